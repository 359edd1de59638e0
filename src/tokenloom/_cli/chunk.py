"""`tokenloom chunk`: documents to JSON Lines of parts that fit a number of tokens."""

import json
import sys
from typing import Annotated

import typer

from tokenloom._budget.chunk import Chunk
from tokenloom._cli import inputs
from tokenloom._cli.count import AddSpecialTokens, SplitSpecialTokens
from tokenloom._encoder.text_encoder import TextEncoder


def chunk(
    enc: TextEncoder,
    files: inputs.Files = None,
    *,
    max_tokens: Annotated[
        int, typer.Option(min=1, metavar="N", help="The most tokens in a chunk.")
    ],
    overlap: Annotated[
        int,
        typer.Option(min=0, metavar="N", help="The most tokens repeated from the chunk before."),
    ] = 0,
    add_special_tokens: AddSpecialTokens = False,
    split_special_tokens: SplitSpecialTokens = None,
    reading: inputs.Reading,
) -> None:
    """Divide documents into chunks that fit a token limit.

    Each chunk becomes one line of JSON, with its text and where it came from. A file of plain
    text, or standard input, is one document; with --input-format text, each line is one.

    \b
    Example:
      tokenloom chunk google-bert/bert-base-uncased notes.md --max-tokens 256
    """

    def divide(texts: list[str]) -> list[list[Chunk]]:
        return enc.chunk(
            texts,
            max_tokens,
            overlap=overlap,
            add_special_tokens=add_special_tokens,
            split_special_tokens=split_special_tokens,
        )

    divide([])  # Refuses a wrong option before any file is read.
    with inputs.reading_texts(files, reading, prints_rows=True, whole=True) as batches:
        for batch in batches:
            with batch.naming_rows():
                documents = divide(batch.texts.to_pylist())
            for position, chunks in zip(batch.positions.tolist(), documents, strict=True):
                place = batch.place(position)
                for each in chunks:
                    sys.stdout.write(json.dumps(place | each._asdict()) + "\n")
            sys.stdout.flush()
