"""Reading tables of labelled sentences or sentence pairs."""

from pathlib import Path
from typing import NamedTuple

from text_files import column_names, read_rows

USUAL_COLUMNS = [
    ["sentence1", "sentence2"],
    ["question1", "question2"],
    ["premise", "hypothesis"],
    ["question", "sentence"],
    ["text", "text_pair"],
    ["sentence"],
    ["text"],
]
ROW_NUMBERS = ["", "id", "idx", "index", "unnamed: 0"]


class Table(NamedTuple):
    path: Path
    texts: dict[str, list[str]]  # One column, or two.
    labels: list[str]  # Empty for a file without any.
    places: list[str]  # Each row's file and line.


def read_table(path: Path, text_columns: list[str] | None, label_column: str, **reading) -> Table:
    label_column = label_column.lower()
    header = _header(path, label_column, reading)
    names = text_columns or _text_columns(header, label_column)
    return _read(path, header, names, [label_column], reading)


def read_unlabelled(path: Path, text_columns: list[str] | None, **reading) -> Table:
    """Without a label column to find the header by, the texts' names must be given or usual."""
    for names in [text_columns] if text_columns else USUAL_COLUMNS:
        try:
            header = _header(path, names[0].lower(), reading)
        except ValueError as error:
            fault = error
            continue
        if text_columns or set(names) <= set(header):
            return _read(path, header, names, [], reading)
        fault = ValueError(f"{path} has the columns {header}")
    raise ValueError(f"{str(fault).rstrip('.')}. Name the texts with --text_columns")


def _header(path: Path, column: str, reading: dict) -> list[str]:
    return [name.strip().lower() for name in column_names(path, column, **_options(path, reading))]


def _options(path: Path, reading: dict) -> dict:
    is_unnamed = not path.suffix or path.suffix.lower() == ".txt"
    return reading | {"input_format": "tsv"} if is_unnamed else reading  # Or any other delimiter.


def _read(path: Path, header: list[str], names: list[str], labels: list[str], reading) -> Table:
    """`labels` has the name of the label column, if there is one."""
    names = [name.lower() for name in names]
    if len(names) not in (1, 2) or any(header.count(name) != 1 for name in [*names, *labels]):
        raise ValueError(f"{path} has the columns {header}; name one or two with --text_columns")

    table = Table(path, {name: [] for name in names}, [], [])
    for place, *cells in read_rows(
        path, names[0], [*names[1:], *labels], **_options(path, reading)
    ):
        for label in cells[len(names) :]:
            if label is None or not str(label).strip():
                raise ValueError(f"{place}: the label is empty; give one or remove the row")
            table.labels.append(str(label).strip())
        for (name, column), text in zip(table.texts.items(), cells, strict=False):
            if not isinstance(text, str):
                raise ValueError(f"{place}: {name!r} is {text!r:.60}, not a string")
            column.append(text)
        table.places.append(place)
    if not table.places:
        raise ValueError(f"{path} has no rows below its header")
    return table


def _text_columns(header: list[str], label_column: str) -> list[str]:
    """Any two columns would not do: one may hold ids or remarks."""
    others = [name for name in header if name not in (*ROW_NUMBERS, label_column)]
    usual = (names for names in USUAL_COLUMNS if set(names) <= set(others))
    return others if len(others) == 1 else next(usual, [])
