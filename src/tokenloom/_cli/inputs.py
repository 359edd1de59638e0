"""The arguments and options of every command that reads text files."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import typer

from tokenloom._progress import Progress, progress_bar

if TYPE_CHECKING:
    from tokenloom._reading import TextBatch

_PANEL = "Reading files"

Files = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[FILE...]",
        help="Text, JSON, CSV, TSV, Parquet or Arrow files; folders, globs or URIs. "
        "Without any, or for -, lines are read from standard input.",
    ),
]
Encoding = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="Such as utf-16 or cp1252.  [default: utf-8]",
        show_default=False,
        rich_help_panel=_PANEL,
    ),
]

READ_OPTIONS: dict[str, Any] = {
    "column": Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The column or key with the text; a.b for one inside a.  [default: text]",
            rich_help_panel=_PANEL,
        ),
    ],
    "encoding": Encoding,
    "delimiter": Annotated[
        str | None,
        typer.Option(
            metavar="CHAR",
            help="The character between cells, or 'tab'. By default, the header's.",
            rich_help_panel=_PANEL,
        ),
    ],
    "quotes": Annotated[
        bool | None,
        typer.Option(
            "--quotes/--no-quotes",
            help="Whether double quotes enclose cells, or are ordinary text.",
            show_default=False,
            rich_help_panel=_PANEL,
        ),
    ],
    "input_format": Annotated[
        Literal["text", "whole", "jsonl", "csv", "tsv", "parquet", "arrow"] | None,
        typer.Option(
            metavar="FORMAT",
            help="text (a document a line), whole (a document a file), jsonl, csv, tsv, parquet "
            "or arrow. By default, the file's name decides.",
            rich_help_panel=_PANEL,
        ),
    ],
}
Reading: TypeAlias = dict[str, Any]  # Those of READ_OPTIONS that were given.


@contextmanager
def reading_texts(
    files: Sequence[str] | None, reading: Reading, *, prints_rows: bool = False, whole: bool = False
) -> Iterator[Iterator["TextBatch"]]:
    """Yields the texts of the files, and shows how much of them is read."""
    is_in_the_way = (prints_rows and sys.stdout.isatty()) or not files or "-" in files
    with progress_bar(False if is_in_the_way else None, in_bytes=True) as bar:
        yield read_texts(files, bar, whole=whole, **reading)


def read_texts(
    files: Sequence[str] | None,
    progress: Progress = lambda *_: None,
    *,
    whole: bool = False,
    **reading: Any,
) -> Iterator["TextBatch"]:
    """The texts of the files, or of standard input. `reading` holds fields of `ReadOptions`.

    With `whole`, a file of plain text is one document, unless the user has given a format.
    """
    from tokenloom import _reading

    options = _reading.ReadOptions(**reading)
    sources = _reading.find_sources(files or ["-"], any_name=options.input_format is not None)
    done, total = 0, sum(source.size for source in sources)
    for source in sources:
        for batch in _reading.read_texts([source], options, whole=whole):
            progress("Reading", done + batch.share_read * source.size, total or None)
            yield batch
        done += source.size
