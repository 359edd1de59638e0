"""The arguments and options of every command that reads text files."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from tokenloom.corpus._reader import TextBatch

_PANEL = "Reading files"

Files = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[FILE...]",
        help="Text, JSON Lines, CSV, TSV, Parquet or Arrow files; folders, globs or URIs. "
        "Without any, or for -, lines are read from standard input.",
        show_default=False,
    ),
]
Column = Annotated[
    str | None,
    typer.Option(
        help="The column or key with the text.", show_default="text", rich_help_panel=_PANEL
    ),
]
Encoding = Annotated[str, typer.Option(help="Such as utf-16 or cp1252.", rich_help_panel=_PANEL)]
Delimiter = Annotated[
    str | None,
    typer.Option(
        help="The character between cells, or 'tab'.",
        show_default="the header's",
        rich_help_panel=_PANEL,
    ),
]
Quotes = Annotated[
    bool | None,
    typer.Option(
        "--quotes/--no-quotes",
        help="Whether double quotes enclose cells, or are ordinary text.",
        show_default=False,
        rich_help_panel=_PANEL,
    ),
]
InputFormat = Annotated[
    Literal["text", "whole", "jsonl", "csv", "tsv", "parquet", "arrow"] | None,
    typer.Option(
        help="text is one document a line; whole is one a file.",
        show_default="from the file's name",
        rich_help_panel=_PANEL,
    ),
]


def read_texts(
    files: Sequence[str | os.PathLike[str]] | None,
    *,
    column: str | None = None,
    keep: Sequence[str] = (),
    encoding: str = "utf-8",
    delimiter: str | None = None,
    quotes: bool | None = None,
    input_format: str | None = None,
) -> Iterator["TextBatch"]:
    """The files' texts in order: `batch.texts` is an Arrow array, `batch.where(row)` its place.

    `batch.kept` has an Arrow array for each column named in `keep`.
    """
    from tokenloom.corpus import _reader

    options = _reader.ReadOptions(
        column=column,
        keep=tuple(keep),
        encoding=encoding,
        delimiter=delimiter,
        quotes=quotes,
        input_format=input_format,
    )
    sources = _reader.find_sources(files or ["-"], any_name=input_format is not None)
    return _reader.read_texts(sources, options)
