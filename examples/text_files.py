"""Reading files as the `tokenloom` command does. docs/corpus.md describes the formats."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow.parquet

from tokenloom._reading import ReadOptions, find_sources, open_reader, read_texts


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", default="utf-8", help="of the files (default: %(default)s)")
    parser.add_argument(
        "--quotes",
        action=argparse.BooleanOptionalAction,
        help="whether double quotes enclose the cells of a table, or are ordinary text",
    )


def column_names(path: Path, column: str | None = None, **reading) -> Sequence[str]:
    """A CSV or TSV file's header is the first row that names `column`."""
    source, options = find_sources([path])[0], ReadOptions(column=column, **reading)
    if options.format_for(source.path) == "parquet":
        return pyarrow.parquet.read_schema(source.path).names
    return open_reader(source, options).names


def read_rows(path: Path, column: str | None, others: list[str], **reading) -> Iterator[tuple]:
    """Each row's file and line, its text, and its values in the other columns."""
    options = ReadOptions(column=column, keep=tuple(others), **reading)
    for batch in read_texts(find_sources([path]), options):
        places = map(batch.where, range(len(batch.texts)))
        yield from zip(
            places, *(each.to_pylist() for each in [batch.texts, *batch.kept]), strict=True
        )
