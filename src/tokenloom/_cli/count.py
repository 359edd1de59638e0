"""`tokenloom count`: the tokens in each file, or in each document."""

import json
import sys
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from tokenloom._cli import inputs
from tokenloom._cli.messages import printable
from tokenloom._encoder.text_encoder import TextEncoder

if TYPE_CHECKING:
    from tokenloom._reading import TextBatch

AddSpecialTokens = Annotated[bool, typer.Option(help="Count the model's template too.")]
SplitSpecialTokens = Annotated[
    bool | None,
    typer.Option(help="Whether special-token text stays text. Few models do so by default."),
]
_Counted: TypeAlias = Iterable[tuple["TextBatch", list[int]]]


def count(
    enc: TextEncoder,
    files: inputs.Files = None,
    per_document: Annotated[
        bool, typer.Option("--per-document", help="Write a line of JSON for each document.")
    ] = False,
    add_special_tokens: AddSpecialTokens = False,
    split_special_tokens: SplitSpecialTokens = None,
    *,
    reading: inputs.Reading,
) -> None:
    """Count the tokens in files.

    It prints each file's count, and the total of several. A file of plain text, or standard
    input, is one document; with --input-format text, each line is one.

    \b
    Example:
      tokenloom count google-bert/bert-base-uncased notes.md reviews.jsonl
    """

    def counted(batches: Iterable["TextBatch"]) -> Iterator[tuple["TextBatch", list[int]]]:
        for batch in batches:
            with batch.naming_rows():
                counts = enc.count(
                    batch.texts,
                    add_special_tokens=add_special_tokens,
                    split_special_tokens=split_special_tokens,
                )
            yield batch, counts.tolist()

    with inputs.reading_texts(files, reading, prints_rows=per_document, whole=True) as batches:
        if per_document:
            _print_documents(counted(batches))
            return
        totals = _totals(counted(batches))
    total = sum(tokens for _, tokens in totals)
    if not files:
        print(total)
        return
    for name, tokens in totals if len(totals) == 1 else [*totals, ("total", total)]:
        print(f"{tokens:>{len(str(total))}} {printable(name)}")


def _totals(counted: _Counted) -> list[tuple[str, int]]:
    by_file = groupby(counted, lambda each: each[0].file)
    return [(file, sum(sum(counts) for _, counts in batches)) for file, batches in by_file]


def _print_documents(counted: _Counted) -> None:
    for batch, counts in counted:
        for position, tokens in zip(batch.positions.tolist(), counts, strict=True):
            print(json.dumps(batch.place(position) | {"count": tokens}))
        sys.stdout.flush()
