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
    labels: list[str]
    places: list[str]  # Each row's file and line.


def read_table(path: Path, text_columns: list[str] | None, label_column: str, **reading) -> Table:
    label_column = label_column.lower()
    if not path.suffix or path.suffix.lower() == ".txt":
        reading["input_format"] = "tsv"  # Or whichever delimiter the header has.
    header = [name.strip().lower() for name in column_names(path, label_column, **reading)]
    names = [name.lower() for name in text_columns or _text_columns(header, label_column)]
    if len(names) not in (1, 2) or any(header.count(name) != 1 for name in [*names, label_column]):
        raise ValueError(f"{path} has the columns {header}; name one or two with --text_columns")

    table = Table(path, {name: [] for name in names}, [], [])
    for place, *texts, label in read_rows(path, names[0], [*names[1:], label_column], **reading):
        if label is None or not str(label).strip():
            raise ValueError(f"{place}: the label is empty; give one or remove the row")
        for (name, column), text in zip(table.texts.items(), texts, strict=True):
            if not isinstance(text, str):
                raise ValueError(f"{place}: {name!r} is {text!r:.60}, not a string")
            column.append(text)
        table.labels.append(str(label).strip())
        table.places.append(place)
    if not table.labels:
        raise ValueError(f"{path} has no rows below its header")
    return table


def _text_columns(header: list[str], label_column: str) -> list[str]:
    """Any two columns would not do: one may hold ids or remarks."""
    others = [name for name in header if name not in (*ROW_NUMBERS, label_column)]
    usual = (names for names in USUAL_COLUMNS if set(names) <= set(others))
    return others if len(others) == 1 else next(usual, [])
