"""`tokenloom stats`: how long a corpus's rows are, and how much padding they would need."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

from tokenloom._cli import inputs
from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._errors import FormatError, InputError, Option, parts_of
from tokenloom._spec.spec import unknown_id

if TYPE_CHECKING:
    from tokenloom._reading import TextBatch


def stats(
    enc: TextEncoder,
    files: inputs.Files = None,
    max_length: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Rows are truncated to this before batching, and packed into rows of it. "
            "By default, the model's limit or the longest row.",
        ),
    ] = None,
    batch_size: Annotated[int, typer.Option(min=1, metavar="N", help="Rows in a batch.")] = 32,
    max_tokens: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="The token budget. By default 4096, or the widest row."
        ),
    ] = None,
    round_to: Annotated[
        list[int] | None,
        typer.Option(
            min=1, metavar="N", help="A multiple to compare; repeat it. By default 1, 8 and 64."
        ),
    ] = None,
    pair_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column with each pair's second text.")
    ] = None,
    *,
    reading: inputs.Reading,
) -> None:
    """Measure a corpus's lengths and padding.

    It shows the rows' lengths, the unknown rate, and the padding of each way of batching.

    \b
    Example:
      tokenloom stats google-bert/bert-base-uncased train.tsv --column sentence
    """
    from tokenloom._cli.census import Census
    from tokenloom._cli.stats_report import print_report

    census, unknown = Census(), unknown_id(runtime_of(enc).compiled.spec)
    template = len(enc.tokenize([""], [""] if pair_column else None, add_special_tokens=True).ids)
    if max_length is not None and max_length <= template:
        raise ValueError(f"--max-length must be more than the template's {template} tokens")
    reading["keep"] = (pair_column,) if pair_column else ()
    with inputs.reading_texts(files, reading) as batches:
        for batch in _naming_pair_column(batches):
            with batch.naming_rows():
                tokens = enc.tokenize(batch.texts, _second_texts(batch) if pair_column else None)
            census.add(tokens.lengths + template)
            census.text_tokens += len(tokens.ids)
            if unknown is not None:
                census.unknown_tokens += int(np.count_nonzero(tokens.ids == unknown))
    if not census.rows_by_length:
        raise ValueError("the input has no rows")

    limit = max_length or enc.model_max_length or max(*census.rows_by_length, 1)
    print_report(census, limit, unknown is not None, batch_size, max_tokens, round_to)


def _naming_pair_column(batches: Iterator["TextBatch"]) -> Iterator["TextBatch"]:
    """The reader knows any further column as one of `shard --keep`."""
    try:
        yield from batches
    except FormatError as error:
        parts = [
            Option("pair_column") if part == Option("keep") else part for part in parts_of(error)
        ]
        raise FormatError(*parts, row=error.row, file=error.file, line=error.line) from None


def _second_texts(batch: "TextBatch") -> Any:
    texts = batch.kept[0].to_pylist()
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"the pair's second text is {text!r:.60}, not a string", row=row)
    return texts
