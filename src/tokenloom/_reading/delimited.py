"""CSV and TSV.

pyarrow makes the cells, all as text. It knows no line numbers and lets an unclosed quote swallow
the rest of a file, so a regular expression first finds each row, and only sound rows reach it.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tokenloom._reading.batches import BadRow, Range, TextBatch, parser_input, string_array
from tokenloom._reading.columns import find_columns
from tokenloom._reading.delimited_header import Header, find_header
from tokenloom._reading.delimited_syntax import Syntax
from tokenloom._reading.lines import Block, LineFile, make_block
from tokenloom._reading.options import ReadOptions
from tokenloom._reading.sources import Source

_LONGEST_QUOTED_ROW = 64 << 20


@dataclass
class _Rows:
    """A block's sound rows, its bad ones, and where its unfinished last row starts."""

    sound: list[bytes] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    bad: list[BadRow] = field(default_factory=list)
    end: int = 0


class DelimitedReader:
    def __init__(self, source: Source, options: ReadOptions, usual_delimiter: str) -> None:
        self._source = source
        self._file = LineFile(source, options.encoding, has_header=True)
        self.kept_types = [pa.large_string()] * len(options.keep)
        self._header = header = find_header(self._file, source.name, options, usual_delimiter)
        if header is None:
            return
        self._columns = find_columns(header.names, options, source.name)
        self._use(header.syntax)
        if header.lines_above:
            warnings.warn(
                f"{source.name}: left out what stands above the header, from "
                f"{header.lines_above[0][:60]!r} on",
                stacklevel=2,
            )
        self._quoting_is_guessed = False
        if options.quotes is None and header.syntax.delimiter == "\t":
            self._choose_quoting(header)
            self._quoting_is_guessed = True

    def ranges(self, size: int) -> list[Range]:
        """One: from the middle of a file, nobody can tell whether a line feed is inside quotes."""
        return [Range(0, None, self._source.size)]

    def read(self, part: Range | None = None) -> Iterator[TextBatch]:
        if self._header is None:
            return
        rest, start = make_block(b"", 1, 0.0), self._header.end
        for block in self._file.blocks():
            block = make_block(rest.data + block.data, rest.first_line, block.share_read)
            if start > len(block.data):
                rest = block
                continue
            rows = self._rows(block, start, is_last=False)
            rest, start = make_block(block.data[rows.end :], _line(block, rows.end), 1.0), 0
            yield self._batch(block, rows)
        if rest.data:
            yield self._batch(rest, self._rows(rest, 0, is_last=True))

    def _use(self, syntax: Syntax) -> None:
        assert self._header is not None
        self._syntax = syntax
        self._width = len(self._header.names)
        self._header_row = self._file.head[self._header.start : self._header.end]
        self._sound_row = syntax.row(b"{%d}" % (self._width - 1))

    def _choose_quoting(self, header: Header) -> None:
        """Spreadsheets quote TSV cells and most programs do not. A file that breaks the rules of
        quoting, and is sound without them, is of the second kind."""
        head = make_block(self._file.head, 1, 0.0)
        is_whole = len(head.data) >= self._source.size
        if self._rows(head, header.end, is_last=is_whole).bad and b'"' not in self._header_row:
            self._use(Syntax("\t", quotes=False, spaced=header.syntax.spaced))
            if self._rows(head, header.end, is_last=is_whole).bad:
                self._use(header.syntax)

    def _rows(self, block: Block, start: int, *, is_last: bool) -> _Rows:
        data, rows, syntax = block.data, _Rows(), self._syntax
        is_text = self._file.undecodable(data) is None
        # In a table of one column a blank line is an empty cell, unless only such lines follow.
        stop = data.index(b"\n", len(data.rstrip(b"\r\n"))) + 1 if data.strip(b"\r\n") else 0
        while start < stop:
            if self._width > 1 and (blank := syntax.blank_row.match(data, start)):
                start = blank.end()
                continue
            if found := self._sound_row.match(data, start):
                row = found.group()
                if reason := (not is_text and self._file.undecodable(row)) or self._doubt(row):
                    rows.bad.append(BadRow(_line(block, start), reason, row.rstrip(b"\r\n")))
                elif self._width == 1 or row != self._header_row:  # Joined files repeat it.
                    rows.sound.append(row)
                    rows.starts.append(start)
                start = found.end()
                continue
            may_go_on = not is_last and len(data) - start < _LONGEST_QUOTED_ROW
            if may_go_on and syntax.unfinished_row.match(data, start):
                break
            end, reason = self._fault(data, start)
            rows.bad.append(BadRow(_line(block, start), reason, data[start:end].rstrip(b"\r\n")))
            start = end
        rows.end = start
        return rows

    def _doubt(self, row: bytes) -> str | None:
        """Two stray quotes in an unquoted TSV file make one sound row of all the lines between."""
        if not self._quoting_is_guessed or self._width == 1 or row.count(b"\n") == 1:
            return None
        if any(line.count(b"\t") != self._width - 1 for line in row.splitlines() if line):
            return None
        return (
            "starts a quoted cell of several lines, each of which is also a row by itself. "
            "Give --no-quotes if quotes are ordinary text in this file, or else --quotes"
        )

    def _fault(self, data: bytes, start: int) -> tuple[int, str]:
        """Where the bad row at `start` ends, and what is wrong with it."""
        if found := self._syntax.any_row.match(data, start):
            cells = len(self._syntax.cells(found.group()))
            return found.end(), (
                f"has {cells} {'cell' if cells == 1 else 'cells'}, but the header has "
                f"{self._width}. Cells are separated by {self._syntax.delimiter!r} (see "
                "--delimiter), and one that holds this or a line break needs double quotes"
            )
        end = data.index(b"\n", start) + 1
        if b'"' not in data[start:end] or not self._syntax.quotes:
            return end, "has a carriage return inside a cell that is not quoted"
        return end, (
            f"has a quoted cell that is not closed (within {_LONGEST_QUOTED_ROW >> 20} MiB) or "
            'goes on after its closing quote. Write a quote inside such a cell as "", or give '
            "--no-quotes if quotes are ordinary text in this file"
        )

    def _batch(self, block: Block, rows: _Rows) -> TextBatch:
        texts, *kept = self._cells(rows.sound)
        positions = block.first_line + np.searchsorted(block.line_ends, rows.starts)
        name = self._source.name
        return TextBatch(name, "line", texts, positions, kept, rows.bad, 0, block.share_read)

    def _cells(self, rows: list[bytes]) -> list[Any]:
        if not rows:
            return [string_array([])] * len(self._columns)
        names = [str(index) for index in range(self._width)]
        wanted = [names[index] for index in self._columns]
        # The first row is a filler: pyarrow would drop a byte-order mark at the very start.
        filler = self._syntax.delimiter.encode() * (self._width - 1)
        data = b"\n".join([filler, *map(self._syntax.plain, rows), b""])
        table = pyarrow.csv.read_csv(
            parser_input(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=self._syntax.delimiter,
                quote_char='"' if self._syntax.quotes else False,
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=list(dict.fromkeys(wanted)),
                column_types=dict.fromkeys(wanted, pa.large_string()),
            ),
        )
        assert len(table) == 1 + len(rows)
        return [table[name].combine_chunks()[1:] for name in wanted]


def _line(block: Block, byte: int) -> int:
    return block.first_line + int(np.searchsorted(block.line_ends, byte))
