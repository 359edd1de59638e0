"""Finds the header of a CSV or TSV file, and with it the delimiter."""

from dataclasses import dataclass
from itertools import islice, product

from tokenloom._errors import FormatError
from tokenloom._reading.columns import DEFAULT_COLUMN, find_column, matching
from tokenloom._reading.delimited_syntax import Syntax
from tokenloom._reading.lines import HEAD_BYTES, LineFile
from tokenloom._reading.options import ReadOptions

_DELIMITERS = ",;\t|"
_MOST_ROWS_ABOVE_HEADER = 30


@dataclass(frozen=True)
class Header:
    syntax: Syntax
    names: list[str]
    start: int
    end: int
    lines_above: list[str]

    def rank(self) -> tuple[int, int, bool]:
        """Best is the earliest, then the widest, then one whose names are not all padded."""
        is_padded = all(name.startswith(" ") for name in self.names[1:] or [""])
        return self.start, -len(self.names), is_padded


def find_header(
    file: LineFile, name: str, options: ReadOptions, usual_delimiter: str
) -> Header | None:
    """The first row that names the text's column, under whichever delimiter shows it."""
    head, wanted = file.head, options.column or DEFAULT_COLUMN
    delimiters = options.delimiter or dict.fromkeys(usual_delimiter + _DELIMITERS)
    headers, first_rows = [], []
    for delimiter, spaced in product(delimiters, [False, True]):
        syntax = Syntax(delimiter, options.quotes is not False, spaced)
        above: list[list[str]] = []
        for start, end, names in islice(syntax.rows(head), _MOST_ROWS_ABOVE_HEADER + 1):
            if matching(wanted, names) and all(_is_title(row, names) for row in above):
                headers.append(Header(syntax, names, start, end, [row[0] for row in above]))
                break
            above.append(names)
        first_rows += [next((row for row in above if _filled(row) > 1), row) for row in above[:1]]
    if headers:
        return min(headers, key=Header.rank)
    if not first_rows:
        if len(head) < HEAD_BYTES // 2:
            return None
        raise FormatError(f"{name} starts with {len(head):,} bytes of empty rows")
    if reason := file.undecodable(head.partition(b"\n")[0]):
        raise FormatError(f"{name}, line 1: {reason}.")
    names = max(first_rows, key=len)
    find_column(wanted, names, name)
    raise FormatError(
        f"{name}: the row that names {wanted!r} has other rows of cells above it. "
        "Remove them, so that the header comes first."
    )


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_title(cells: list[str], header: list[str]) -> bool:
    return _filled(cells) < max(2, _filled(header)) or cells[0].startswith("#")
