"""The rows and cells of CSV and TSV, as regular expressions."""

import re
from collections.abc import Iterator

_QUOTED = rb'"(?:[^"]++|"")*+'
# The last choice in a group under `*+`. Without one, Python before 3.11.5 keeps what a failed turn
# has read (CPython's gh-100061).
_NEVER = rb"(?!)"


class Syntax:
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
