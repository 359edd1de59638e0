"""Writing a classifier's predictions, one for each row of its input and in the same order."""

import csv
import json
import re
from pathlib import Path

from tokenloom._files import replacing

DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
SUFFIXES = [*DELIMITERS, ".json", ".jsonl"]


def check_path(path: Path, inputs: list[Path | None]) -> None:
    """A file that cannot be written must stop the script before it trains, not after."""
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"{path}: end --predictions with one of {', '.join(SUFFIXES)}")
    if path.is_dir() or not path.parent.is_dir():
        raise ValueError(f"cannot write {path}; give --predictions a file in a folder that exists")
    if path.exists() and any(each and each.exists() and path.samefile(each) for each in inputs):
        raise ValueError(f"{path} is an input; give --predictions another file")


def write(path: Path, rows: list[dict]) -> None:
    suffix = path.suffix.lower()
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        if suffix in DELIMITERS:
            writer = csv.writer(file, delimiter=DELIMITERS[suffix], lineterminator="\n")
            writer.writerows([list(rows[0]), *(map(_cell, row.values()) for row in rows)])
        elif suffix == ".json":
            json.dump(rows, file, ensure_ascii=False)
        else:
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _cell(value):
    """A spreadsheet would run a class such as =1+1 as a formula, but not a number such as -1."""
    is_formula = isinstance(value, str) and re.match(r"[=@]|[+-](?![\d.]*$)", value)
    return f"'{value}" if is_formula else value
