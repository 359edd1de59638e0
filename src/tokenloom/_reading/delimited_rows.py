"""The rows of CSV and TSV, from the `csv` module, each with the lines that it was made of."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tokenloom._reading.lines import Block

LONGEST_CELL = 64 << 20  # In characters.


class Syntax(NamedTuple):
    delimiter: str
    quotes: bool
    spaced: bool  # Spaces after a delimiter belong to it, as in `id, text`.


class Rows:
    """Iterating gives each row's cells, or None for a row that breaks the rules of RFC 4180.

    Bytes that are not UTF-8 become surrogates.
    """

    def __init__(self, blocks: Iterable[Block], syntax: Syntax) -> None:
        # The limit is one for the whole process, so it is never lowered.
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
        self.first_line = 1  # Of the last row.
        self.lines = lines = _Lines(blocks)
        self._reader = csv.reader(
            lines,
            delimiter=syntax.delimiter,
            quoting=csv.QUOTE_MINIMAL if syntax.quotes else csv.QUOTE_NONE,
            skipinitialspace=syntax.spaced,
            strict=True,
        )

    def __iter__(self) -> "Rows":
        return self

    def __next__(self) -> list[str] | None:
        self.first_line += len(self.lines.taken)
        self.lines.taken = []
        try:
            return next(self._reader)
        except csv.Error:
            if len(self.lines.taken) > 1:
                self.lines.leading_to_error = len(self.lines.taken) - 1
            self.end_after_first_line()
            return None

    def end_after_first_line(self) -> None:
        """The other lines of the last row will be read again, as rows of their own."""
        self.lines.returned += self.lines.taken[:0:-1]
        del self.lines.taken[1:]

    def text(self) -> str:
        """The last row as it was written."""
        return "".join(self.lines.taken).rstrip("\r\n")


class _Lines:
    def __init__(self, blocks: Iterable[Block]) -> None:
        self.taken: list[str] = []  # For the last row.
        self.returned: list[str] = []  # The next one is last.
        # So many of the next lines were inside the quotes of a row that failed. Another row that
        # goes on into them fails alike, and to read them for each row would take quadratic time.
        self.leading_to_error = 0
        self.share_read = 0.0
        self.has_ended = self.has_undecodable = False
        self._blocks = iter(blocks)
        self._unread: Iterator[bytes] = iter(())

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        if self.leading_to_error:
            if self.taken:
                raise csv.Error
            self.leading_to_error -= 1
        if self.returned:
            line = self.returned.pop()
        else:
            while not (data := next(self._unread, None)):
                if (block := next(self._blocks, None)) is None:
                    self.has_ended = True
                    raise StopIteration
                self._unread, self.share_read = io.BytesIO(b"".join(block.parts)), block.share_read
            try:
                line = data.decode()
            except UnicodeDecodeError:
                line, self.has_undecodable = data.decode(errors="surrogateescape"), True
        self.taken.append(line)
        return line
