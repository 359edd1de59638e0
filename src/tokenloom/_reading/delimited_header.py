"""Finds the header of a CSV or TSV file, and with it the delimiter."""

from itertools import product
from typing import NamedTuple

from tokenloom._errors import FormatError
from tokenloom._reading.columns import find_column, matching, wanted_column
from tokenloom._reading.delimited_rows import Rows, Syntax
from tokenloom._reading.lines import HEAD_BYTES, Block, LineFile
from tokenloom._reading.options import ReadOptions

_DELIMITERS = ",;\t|"
_MOST_ROWS_ABOVE_HEADER = 30


class Header(NamedTuple):
    line: int
    syntax: Syntax
    names: list[str]
    text: str  # As it is written.
    titles: list[str]  # The first cell of each row above it.


def find_header(
    file: LineFile, head: list[Block], options: ReadOptions, usual_delimiter: str
) -> Header | None:
    """The first row that names the text's column, under whichever delimiter shows it."""
    name, wanted = file.source.name, wanted_column(options)
    delimiters = options.delimiter or dict.fromkeys(usual_delimiter + _DELIMITERS)
    headers: list[Header] = []
    first_rows = []
    for delimiter, spaced in product(delimiters, [False, True]):
        if spaced and delimiter in "\t ":
            continue
        syntax = Syntax(delimiter, options.quotes is not False, spaced)
        above: list[list[str]] = []
        for cells in (rows := Rows(head, syntax)):
            if len(above) > _MOST_ROWS_ABOVE_HEADER or (
                headers and rows.first_line > headers[0].line
            ):
                break
            if cells and matching(wanted, cells) and all(_is_title(row, cells) for row in above):
                titles = [row[0] for row in above]
                headers.append(Header(rows.first_line, syntax, cells, rows.text(), titles))
                break
            if _filled(cells := [rows.text()] if cells is None else cells):
                above.append(cells)
        first_rows += [next((row for row in above if _filled(row) > 1), row) for row in above[:1]]
    if headers:
        return min(headers, key=_rank)
    if not first_rows:
        if (size := sum(len(part) for block in head for part in block.parts)) < HEAD_BYTES // 2:
            return None
        raise FormatError(f"{name} starts with {size:,} bytes of empty rows")
    if reason := file.undecodable(bytes(head[0].parts[0])):
        raise FormatError(*reason, ".", file=name, line=1)
    find_column(wanted, max(first_rows, key=len), name)
    raise FormatError(
        f"{name}: the row that names {wanted!r} has other rows of cells above it. "
        "Remove them, so that the header comes first."
    )


def _rank(header: Header) -> tuple[int, int, bool]:
    """Best is the earliest, then the widest, then one whose names are not all padded."""
    is_padded = all(name.startswith(" ") for name in header.names[1:] or [""])
    return header.line, -len(header.names), is_padded


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_title(cells: list[str], header: list[str]) -> bool:
    return _filled(cells) < max(2, _filled(header)) or cells[0].startswith("#")
