"""CSV and TSV.

pyarrow makes the cells, all as text. It knows no line numbers and lets an unclosed quote swallow
the rest of a file, so a regular expression first finds each row, and only sound rows reach it.
"""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tokenloom._errors import FormatError
from tokenloom.corpus._reader.batches import BadRow, Span, TextBatch, string_array
from tokenloom.corpus._reader.columns import DEFAULT_COLUMN, find_column, find_columns, matching
from tokenloom.corpus._reader.lines import HEAD_BYTES, Block, LineFile, make_block
from tokenloom.corpus._reader.options import ReadOptions
from tokenloom.corpus._reader.sources import Source

_DELIMITERS = ",;\t|"
_MOST_ROWS_ABOVE_HEADER = 30
_LONGEST_QUOTED_ROW = 64 << 20
_QUOTED = rb'"(?:[^"]++|"")*+'
# The last choice in a group under `*+`. Without one, Python before 3.11.5 keeps what a failed turn
# has read (CPython's gh-100061).
_NEVER = rb"(?!)"


class _Syntax:
    """Rows as RFC 4180 has them; without `quotes`, a quotation mark is text like any other.

    With `spaced`, a space after a delimiter belongs to the delimiter, as in `id, text`.
    """

    def __init__(self, delimiter: str, quotes: bool, spaced: bool = False) -> None:
        self.delimiter, self.quotes, self.spaced = delimiter, quotes, spaced
        escaped = re.escape(delimiter.encode())
        self._separator = escaped + b" ?+" if spaced else escaped
        bare = rb"[^%s\r\n]*+" % escaped
        self._cell = rb'(?:%s"|(?!")%s)' % (_QUOTED, bare) if quotes else bare
        self._cells = re.compile(rb"(%s)(?:%s|\r*\n\Z)" % (self._cell, self._separator))
        self.any_row = self.row(b"*+")
        self.blank_row = re.compile(rb"(?:%s| )*+\r*\n" % self._separator)
        self.unfinished_row = re.compile(
            rb"(?:%s%s|%s)*+%s\Z" % (self._cell, self._separator, _NEVER, _QUOTED)
            if quotes
            else _NEVER
        )

    def row(self, more_cells: bytes) -> re.Pattern[bytes]:
        next_cell = rb"(?:%s%s|%s)" % (self._separator, self._cell, _NEVER)
        return re.compile(rb"%s%s%s\r*+\n" % (self._cell, next_cell, more_cells))

    def plain(self, row: bytes) -> bytes:
        """A sound row as pyarrow reads it, without its line end."""
        if self.spaced:
            return self.delimiter.encode().join(self._cells.findall(row))
        return row.rstrip(b"\r\n")

    def cells(self, row: bytes) -> list[str]:
        cells = [cell.decode(errors="replace") for cell in self._cells.findall(row)]
        return [
            cell[1:-1].replace('""', '"') if self.quotes and cell.startswith('"') else cell
            for cell in cells
        ]

    def rows(self, data: bytes) -> Iterator[tuple[int, int, list[str]]]:
        """The start, end and cells of each row that is not blank; a broken one is one cell."""
        start = 0
        while start < len(data):
            found = self.any_row.match(data, start)
            end = found.end() if found else data.index(b"\n", start) + 1
            row = data[start:end]
            if not self.blank_row.match(row):
                yield start, end, self.cells(row) if found else [row.decode(errors="replace")]
            start = end


@dataclass(frozen=True)
class _Header:
    syntax: _Syntax
    names: list[str]
    start: int
    end: int
    lines_above: list[str]

    def rank(self) -> tuple[int, int, bool]:
        """Best is the earliest, then the widest, then one whose names are not all padded."""
        is_padded = all(name.startswith(" ") for name in self.names[1:] or [""])
        return self.start, -len(self.names), is_padded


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
        self._header = header = self._find_header(options, usual_delimiter)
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

    def spans(self, size: int) -> list[Span]:
        """One: from the middle of a file, nobody can tell whether a line feed is inside quotes."""
        return [Span(0, None, self._source.size)]

    def read(self, span: Span | None = None) -> Iterator[TextBatch]:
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

    def _find_header(self, options: ReadOptions, usual_delimiter: str) -> _Header | None:
        """The first row that names the text's column, under whichever delimiter shows it."""
        head, wanted = self._file.head, options.column or DEFAULT_COLUMN
        delimiters = options.delimiter or dict.fromkeys(usual_delimiter + _DELIMITERS)
        headers, first_rows = [], []
        for delimiter, spaced in product(delimiters, [False, True]):
            syntax = _Syntax(delimiter, options.quotes is not False, spaced)
            above: list[list[str]] = []
            for start, end, names in islice(syntax.rows(head), _MOST_ROWS_ABOVE_HEADER + 1):
                if matching(wanted, names) and all(_is_title(row, names) for row in above):
                    headers.append(_Header(syntax, names, start, end, [row[0] for row in above]))
                    break
                above.append(names)
            first_rows += [
                next((row for row in above if _filled(row) > 1), row) for row in above[:1]
            ]
        if headers:
            return min(headers, key=_Header.rank)
        if not first_rows:
            if len(head) < HEAD_BYTES // 2:
                return None
            raise FormatError(f"{self._source.name} starts with {len(head):,} bytes of empty rows")
        if reason := self._file.undecodable(head.partition(b"\n")[0]):
            raise FormatError(f"{self._source.name}, line 1: {reason}.")
        names = max(first_rows, key=len)
        find_column(wanted, names, self._source.name)
        raise FormatError(
            f"{self._source.name}: the row that names {wanted!r} has other rows of cells above it. "
            "Remove them, so that the header comes first."
        )

    def _use(self, syntax: _Syntax) -> None:
        assert self._header is not None
        self._syntax = syntax
        self._width = len(self._header.names)
        self._header_row = self._file.head[self._header.start : self._header.end]
        self._sound_row = syntax.row(b"{%d}" % (self._width - 1))

    def _choose_quoting(self, header: _Header) -> None:
        """Spreadsheets quote TSV cells and most programs do not. A file that breaks the rules of
        quoting, and is sound without them, is of the second kind."""
        head = make_block(self._file.head, 1, 0.0)
        is_whole = len(head.data) >= self._source.size
        if self._rows(head, header.end, is_last=is_whole).bad and b'"' not in self._header_row:
            self._use(_Syntax("\t", quotes=False, spaced=header.syntax.spaced))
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
            pa.BufferReader(data),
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


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_title(cells: list[str], header: list[str]) -> bool:
    return _filled(cells) < max(2, _filled(header)) or cells[0].startswith("#")
