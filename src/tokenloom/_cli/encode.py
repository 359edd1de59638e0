"""`tokenloom encode`: text to JSON Lines."""

import json
import sys
from itertools import pairwise
from typing import Annotated

import typer

from tokenloom._arrays.tokens import Tokens
from tokenloom._cli import inputs
from tokenloom._cli.count import SplitSpecialTokens
from tokenloom._encoder.text_encoder import TextEncoder


def encode(
    enc: TextEncoder,
    files: inputs.Files = None,
    add_special_tokens: Annotated[bool, typer.Option(help="Apply the model's template.")] = True,
    max_length: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Truncate each row to this many tokens.")
    ] = None,
    align: Annotated[bool, typer.Option("--align", help="Add offsets and word ids.")] = False,
    split_special_tokens: SplitSpecialTokens = None,
    *,
    reading: inputs.Reading,
) -> None:
    """Turn text into ids.

    Each line or row of text becomes one line of JSON.

    \b
    Example:
      echo "red fox" | tokenloom encode google-bert/bert-base-uncased
    """
    with inputs.reading_texts(files, reading, prints_rows=True) as batches:
        for batch in batches:
            with batch.naming_rows():
                tokens = enc.tokenize(
                    batch.texts,
                    add_special_tokens=add_special_tokens,
                    max_length=max_length,
                    align=align,
                    split_special_tokens=split_special_tokens,
                )
            _write(tokens, align)


def _write(tokens: Tokens, align: bool) -> None:
    fields = {"input_ids": tokens.ids}
    if align:
        fields |= {"offsets": tokens.offsets, "word_ids": tokens.word_ids}
    for start, end in pairwise(tokens.row_splits.tolist()):
        record = {name: values[start:end].tolist() for name, values in fields.items()}
        sys.stdout.write(json.dumps(record) + "\n")
    sys.stdout.flush()
