"""CSV and TSV, with every cell as text."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from tokenloom._errors import FormatError, Option, warn
from tokenloom._reading.batches import (
    BATCH_BYTES,
    BadRow,
    Mapper,
    Range,
    Reason,
    TextBatch,
    strings_of,
)
from tokenloom._reading.columns import find_columns
from tokenloom._reading.delimited_header import Header, find_header
from tokenloom._reading.delimited_rows import LONGEST_CELL, Rows
from tokenloom._reading.lines import HEAD_BYTES, Block, LineFile
from tokenloom._reading.options import ReadOptions
from tokenloom._reading.sources import Source

_MOST_BATCH_ROWS = 1 << 14
_PLAIN_QUOTES = (Option("quotes", False), " if quotes are ordinary text in this file")


class DelimitedReader:
    def __init__(self, source: Source, options: ReadOptions, usual_delimiter: str) -> None:
        self._source = source
        self._file = LineFile(source, options.encoding, has_header=True)
        self.kept_types = [pa.large_string()] * len(options.keep)
        head = self._head()
        self._header = header = find_header(self._file, head, options, usual_delimiter)
        self.names = header.names if header else []
        if header is None:
            return
        self._columns = find_columns([(name,) for name in self.names], options, source.name)
        if header.titles:
            title = header.titles[0][:60]
            warn(f"{source.name}: left out what stands above the header, from {title!r} on")
        if header.syntax.spaced:
            warn(f"{source.name}: left out the spaces that start cells, since the header has them")

        # Spreadsheets and pandas quote TSV cells, and most programs do not.
        is_tsv = header.syntax.delimiter == "\t"
        self._must_see_quoting = is_tsv and options.quotes is None and '"' not in header.text
        self._is_quoted: bool | None = None
        if self._must_see_quoting:
            for cells in (rows := _below(header, head)):
                if self._is_quoted is not None or rows.lines.has_ended:
                    break
                self._is_quoted = self._shown_quoting(rows, cells)

    def ranges(self, size: int) -> list[Range]:
        """One: from the middle of a file, nobody can tell whether a line feed is inside quotes."""
        return [Range(0, None, self._source.size)]

    def read(self, part: Range | None = None, mapper: Mapper = map) -> Iterator[TextBatch]:
        if self._header is None:
            return
        rows = _below(self._header, self._file.blocks())
        good: list[list[str]] = []
        lines: list[int] = []
        bad: list[BadRow] = []
        size = 0
        for line, row in self._checked(rows, self._header):
            if isinstance(row, BadRow):
                bad.append(row)
                size += len(row.content)
            else:
                good.append(row)
                lines.append(line)
                size += sum(map(len, row))
            if size >= BATCH_BYTES or len(good) + len(bad) >= _MOST_BATCH_ROWS:
                yield self._batch(good, lines, bad, rows.lines.share_read)
                good, lines, bad, size = [], [], [], 0
        yield self._batch(good, lines, bad, 1.0)

    def _head(self) -> list[Block]:
        head, size = [], 0
        for block in self._file.blocks(peek=True):
            head.append(block)
            if (size := size + sum(map(len, block.parts))) >= HEAD_BYTES // 2:
                break
        return head

    def _checked(self, rows: Rows, header: Header) -> Iterator[tuple[int, list[str] | BadRow]]:
        """Each row's line, and its cells."""
        width, first_blank, lines = len(header.names), None, rows.lines
        column, last_name = self._columns[0], header.names[-1]
        for cells in rows:
            if (  # Most rows are plainly none of the cases below.
                cells
                and len(cells) == width
                and cells[column].strip()
                and not (last_name in cells or cells[0].startswith("\ufeff"))
                and not (first_blank or lines.has_undecodable)
                and not (self._must_see_quoting and '"' in lines.taken[0])
            ):
                yield rows.first_line, cells
                continue
            line, text = rows.first_line, rows.text()
            if self._must_see_quoting and '"' in text:
                cells = self._cells_of_tsv(rows, cells)
                text = rows.text()
            if width == 1 and not text:  # An empty cell, unless only such lines follow.
                first_blank = first_blank or line
                continue
            for blank in range(first_blank or line, line):
                yield blank, [""] * width
            first_blank = None
            if width > 1 and not text.strip(header.syntax.delimiter + " "):
                continue
            if len(text) < 2 * len(header.text) + 16 and self._repeats(header, cells, text, line):
                continue
            content = text.encode(errors="surrogateescape")
            reason = self._file.undecodable(content)
            if not reason and cells is not None and len(cells) == width:
                yield line, cells
            else:
                yield line, BadRow(line, reason or _fault(header, cells, text), content)

    def _repeats(self, header: Header, cells: list[str] | None, text: str, line: int) -> bool:
        """Whether this row is the header of a further file that was joined to the first."""
        is_marked = text.startswith("\ufeff")
        if is_marked:
            unmarked = Block([f"{text[1:]}\n".encode(errors="surrogateescape")], 0.0)
            cells = next(Rows([unmarked], header.syntax))
        if cells == header.names:
            if is_marked or len(cells) > 1:
                return True
            warn(
                f"{self._source.name}, line {line}: kept as a document, though it equals the header"
            )
        elif cells and len(cells) > 1 and sorted(cells) == sorted(header.names):
            reason = "is a second header, with the columns in another order. Keep such files apart."
            raise FormatError(reason, file=self._source.name, line=line)
        return False

    def _cells_of_tsv(self, rows: Rows, cells: list[str] | None) -> list[str] | None:
        """For a row with a quote in it. The file itself must show what its quotes mean."""
        shown = self._shown_quoting(rows, cells)
        if self._is_quoted is None:
            self._is_quoted = shown
        is_sound = cells is not None and len(cells) == len(self.names)
        if (self._is_quoted is None and is_sound) or shown not in (None, self._is_quoted):
            reason = "has quotes that may enclose a cell or be text, and the rest of the file does "
            parts = (reason + "not settle which. Give ", *_PLAIN_QUOTES, ", or else ")
            raise FormatError(
                *parts, Option("quotes", True), ".", file=self._source.name, line=rows.first_line
            )
        if self._is_quoted is not False:
            return cells
        rows.end_after_first_line()
        return rows.text().split("\t")

    def _shown_quoting(self, rows: Rows, cells: list[str] | None) -> bool | None:
        """True if only a program that quotes would write this row; False if only another would."""
        text, width = rows.text(), len(self.names)
        if '"' not in text:
            return None
        fits = [line.count("\t") == width - 1 for line in rows.lines.taken if line.strip("\r\n")]
        with_quotes = (cell.replace('"', '""') for cell in cells or () if '"' in cell)
        if cells is None or len(cells) != width or any(f'"{c}"' not in text for c in with_quotes):
            return False if fits[0] else None
        return True if '""' in text or not all(fits) else None

    def _batch(
        self, good: list[list[str]], lines: list[int], bad: list[BadRow], share_read: float
    ) -> TextBatch:
        texts, *kept = (strings_of([row[n].encode() for row in good]) for n in self._columns)
        positions = np.array(lines, np.int64)
        return TextBatch(self._source.name, "line", texts, positions, kept, bad, 0, share_read)


def _below(header: Header, blocks: Iterator[Block] | list[Block]) -> Rows:
    rows = Rows(blocks, header.syntax)
    for _ in rows:
        if rows.first_line >= header.line:
            break
    return rows


def _fault(header: Header, cells: list[str] | None, text: str) -> Reason:
    if cells is not None:
        return (
            f"has {len(cells)} {'cell' if len(cells) == 1 else 'cells'}, but the header has "
            f"{len(header.names)}. Cells are separated by {header.syntax.delimiter!r} (see ",
            Option("delimiter"),
            "), and one that holds this or a line break needs double quotes",
        )
    if '"' in text and header.syntax.quotes:
        return (
            f"has a quoted cell that is not closed (within {LONGEST_CELL:,} characters) or goes on "
            'after its closing quote. Write a quote inside such a cell as "", or give ',
            *_PLAIN_QUOTES,
        )
    if len(text) > LONGEST_CELL:
        return (f"has a cell of more than {LONGEST_CELL:,} characters. Save it as JSON Lines",)
    return ("has a carriage return inside a cell that is not quoted",)
