"""The one reader of users' text files: sources in, Arrow batches out, with file and line."""

from tokenloom.corpus._reader.batches import BadRow, Span, TextBatch
from tokenloom.corpus._reader.formats import open_reader, read_texts
from tokenloom.corpus._reader.lines import count_lines
from tokenloom.corpus._reader.options import InputFormat, ReadOptions
from tokenloom.corpus._reader.sources import Source, find_sources

__all__ = [
    "BadRow",
    "InputFormat",
    "ReadOptions",
    "Source",
    "Span",
    "TextBatch",
    "count_lines",
    "find_sources",
    "open_reader",
    "read_texts",
]
