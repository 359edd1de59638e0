"""The one reader of users' text files: sources in, Arrow batches out, with file and line."""

from tokenloom._reading.batches import Mapper, Range, TextBatch
from tokenloom._reading.finding import find_sources
from tokenloom._reading.formats import open_reader, read_texts
from tokenloom._reading.lines import count_lines
from tokenloom._reading.options import InputFormat, ReadOptions
from tokenloom._reading.sources import Source

__all__ = [
    "InputFormat",
    "Mapper",
    "Range",
    "ReadOptions",
    "Source",
    "TextBatch",
    "count_lines",
    "find_sources",
    "open_reader",
    "read_texts",
]
