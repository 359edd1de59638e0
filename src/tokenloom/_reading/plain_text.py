"""Plain text: one document a line, or one a file."""

import re
from collections.abc import Iterator

import numpy as np

from tokenloom._errors import FormatError, Option, warn
from tokenloom._reading.batches import BadRow, Mapper, Range, TextBatch, strings_of
from tokenloom._reading.columns import DEFAULT_COLUMN, matching
from tokenloom._reading.lines import Block, LineFile, numbered, undecodable, utf8_contents
from tokenloom._reading.options import ReadOptions
from tokenloom._reading.sources import Source

_JSON_START = re.compile(rb'\s*(?:\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*"\s*:')
_HEADER = re.compile(r'[\w."-]*(?:[,;\t|][\w."-]+)+\r*')  # Names without spaces.
_SAMPLED_LINES = 20


class TextReader:
    """Every line is a document, an empty one too."""

    names = kept_types = ()

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._file = LineFile(source, options.encoding)
        _refuse_columns(source, options)
        if not options.input_format:
            _refuse_structure(source.name, self._file.start, "text")

    def ranges(self, size: int) -> list[Range]:
        return self._file.ranges(size)

    def read(self, part: Range | None = None, mapper: Mapper = map) -> Iterator[TextBatch]:
        return numbered(mapper(self._batch, self._file.blocks(part)))

    def _batch(self, block: Block) -> TextBatch:
        return block.parse(self._file.source.name, [], self._file.undecodable)[0]


class WholeFileReader:
    """The file is one document, with its line ends as they are."""

    names = kept_types = ()

    def __init__(self, source: Source, options: ReadOptions) -> None:
        _refuse_columns(source, options)
        self._source = source
        self._encoding = options.encoding
        self._contents = utf8_contents(source, options.encoding)
        self._start, _ = next(self._contents, (b"", 1.0))
        if not options.input_format:
            _refuse_structure(source.name, self._start, "whole")

    def ranges(self, size: int) -> list[Range]:
        return [Range(0, None, self._source.size)]

    def read(self, part: Range | None = None, mapper: Mapper = map) -> Iterator[TextBatch]:
        texts, bad_rows = [b"".join([self._start, *(data for data, _ in self._contents)])], []
        try:
            texts[0].decode()
        except UnicodeDecodeError as error:
            content = texts.pop()
            line = 1 + content.count(b"\n", 0, error.start)
            bad_rows.append(BadRow(line, undecodable(self._encoding, content[error.start])))
        positions = np.ones(len(texts), np.int64)
        yield TextBatch(self._source.name, "line", strings_of(texts), positions, (), bad_rows)


def _refuse_columns(source: Source, options: ReadOptions) -> None:
    if options.keep or options.column is not None:
        raise FormatError(
            f"{source.name} is read as plain text, which has no columns to pick or keep. "
            "If it is a table, give ",
            Option("input_format", "csv"),
            ", tsv or jsonl.",
        )


def _refuse_structure(name: str, start: bytes, own_format: str) -> None:
    """Nothing but its name, or the lack of one, says that this file is plain text."""
    lines = [line.decode(errors="replace") for line in start.split(b"\n", _SAMPLED_LINES)[:-1]]
    header = lines[0] if lines and _HEADER.fullmatch(lines[0]) else ""
    as_it_stands = (", or ", Option("input_format", own_format), " to read it as it stands.")
    if _JSON_START.match(start):
        kind, what = "jsonl", "JSON"
    elif matching(DEFAULT_COLUMN, re.findall(r"[\w.-]+", header)):
        kind, what = "tsv" if "\t" in header else "csv", "a table"
    else:
        tabs = {line.strip().count("\t") for line in lines}
        if len(lines) > 1 and len(tabs) == 1 and 0 not in tabs:
            reason = f"{name} is read as plain text, but its lines have cells like a table's. Give "
            warn(reason, Option("input_format", "tsv"), *as_it_stands)
        return
    reason = f"{name} starts like {what}, but no name says so. Give "
    raise FormatError(reason, Option("input_format", kind), *as_it_stands)
