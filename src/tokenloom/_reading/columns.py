"""Finding the columns that the user named among those that a file has."""

from collections.abc import Sequence

from tokenloom._errors import FormatError, Option
from tokenloom._reading.options import ReadOptions

DEFAULT_COLUMN = "text"
_MOST_LISTED = 40


def matching(wanted: str, names: Sequence[str]) -> list[int]:
    """The exact matches or, without any, those that differ in letter case or outer spaces."""
    exact = [index for index, name in enumerate(names) if name == wanted]
    folded = wanted.strip().casefold()
    return exact or [index for index, name in enumerate(names) if name.strip().casefold() == folded]


def find_column(wanted: str, names: Sequence[str], file: str, option: str = "column") -> int:
    found = matching(wanted, names)
    if len(found) == 1:
        return found[0]
    listed = ", ".join(repr(name[:60]) for name in names[:_MOST_LISTED]) or "none"
    if len(names) > _MOST_LISTED:
        listed += f" and {len(names) - _MOST_LISTED} more"
    if found:
        raise FormatError(
            f"{file}: {len(found)} columns match {wanted!r}. Its columns are: {listed}. Give ",
            Option(option),
            " an exact name that only one of them has.",
        )
    raise FormatError(
        f"{file} has no column {wanted!r}. Its columns are: {listed}. Pick one with ",
        Option(option),
    )


def find_columns(names: Sequence[str], options: ReadOptions, file: str) -> list[int]:
    """The text's column, then the kept ones. A file's only column needs no naming."""
    if options.column is None and len(names) == 1:
        text = 0
    else:
        text = find_column(options.column or DEFAULT_COLUMN, names, file)
    return [text, *(find_column(name, names, file, "keep") for name in options.keep)]
