"""Reading tables of labelled sentences or sentence pairs."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

USUAL_COLUMNS = [
    ["sentence1", "sentence2"],
    ["question1", "question2"],
    ["premise", "hypothesis"],
    ["question", "sentence"],
    ["text", "text_pair"],
    ["sentence"],
    ["text"],
]


class Table(NamedTuple):
    path: Path
    texts: dict[str, list[str]]  # One column, or two.
    labels: list[str]
    lines: list[int]


def read_table(path: Path, text_columns: list[str] | None, label_column: str) -> Table:
    label_column = label_column.lower()
    rows = _rows(path, label_column)
    header = [name.strip().lower() for name in next(rows)[1]]
    names = [name.lower() for name in text_columns or _text_columns(header, label_column)]
    if len(names) not in (1, 2) or any(header.count(name) != 1 for name in [*names, label_column]):
        raise ValueError(f"{path} has the columns {header}; name one or two with --text_columns")

    table = Table(path, {name: [] for name in names}, [], [])
    for line, cells in rows:
        if len(cells) != len(header):
            raise ValueError(
                f"{path}, line {line}: {len(cells)} cells under {len(header)} columns; a text with "
                "a separator or line break needs quotes, in a .csv file"
            )
        row = dict(zip(header, cells, strict=True))
        if not row[label_column].strip():
            raise ValueError(f"{path}, line {line}: the label is empty; give one or remove the row")
        for name, column in table.texts.items():
            column.append(row[name])
        table.labels.append(row[label_column].strip())
        table.lines.append(line)
    if not table.labels:
        raise ValueError(f"{path} has no rows below its header")
    return table


def _text_columns(header: list[str], label_column: str) -> list[str]:
    """Any two columns would not do: one may hold ids or remarks."""
    others = [name for name in header if name not in ("", label_column)]
    usual = (names for names in USUAL_COLUMNS if set(names) <= set(others))
    return others if len(others) == 1 else next(usual, [])


def _rows(path: Path, label_column: str) -> Iterator[tuple[int, list[str]]]:
    """The first line and the cells of the header, and of each later row that is not empty."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 ({error.reason}); save it as that") from None
    above = _lines_above_header(path, lines, label_column)
    has_quotes = path.suffix.lower() == ".csv" or '"' in lines[above]
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(
        (f"{line}\n" for line in lines[above:]),
        delimiter=max("\t,;", key=lines[above].count),
        quoting=csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE,
        strict=True,
    )
    line = above + 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{path}, line {line}: {error}; check this row's quotes") from None


def _lines_above_header(path: Path, lines: list[str], label_column: str) -> int:
    for number, line in enumerate(lines[:20]):
        names = [name.strip(' "') for name in re.split("[\t,;]", line.lower())]
        if len(names) > 1 and label_column in names:
            return number
    raise ValueError(f"{path} has no header with a column {label_column!r}; pass --label_column")
