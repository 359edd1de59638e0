"""Finding the columns that the user named among those that a file has."""

from collections.abc import Sequence

from tokenloom._errors import FormatError, Option
from tokenloom._reading.options import ReadOptions

DEFAULT_COLUMN = "text"
_MOST_LISTED = 40

KeyPath = tuple[str, ...]  # A column's name, then those of the fields inside it.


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
        reason = f"{file}: {len(found)} columns match {wanted!r}. Its columns are: {listed}. Give "
        raise FormatError(reason, Option(option), " an exact name that only one of them has.")
    reason = f"{file} has no column {wanted!r}. Its columns are: {listed}. Pick one with "
    raise FormatError(reason, Option(option), *(chat_hint(names) if option == "column" else ()))


def chat_hint(names: Sequence[str]) -> tuple[object, ...]:
    if {"messages", "conversations"}.isdisjoint(names):
        return ()
    return ". To shard conversations, give ", Option("chat", True)


def find_columns(paths: Sequence[KeyPath], options: ReadOptions, file: str) -> list[int]:
    """The text's column, then the kept ones. A file's only column needs no naming.

    `doc.text` names a field inside `doc`, unless a column has that very name.
    """
    names = [".".join(path) for path in paths]

    def find(wanted: str, option: str) -> int:
        if paths.count((wanted,)) == 1:
            return paths.index((wanted,))
        return find_column(wanted, names, file, option)

    is_only = options.column is None and len(paths) == 1
    text = 0 if is_only else find(wanted_column(options), "column")
    return [text, *(find(name, "keep") for name in options.keep)]


def wanted_column(options: ReadOptions) -> str:
    return DEFAULT_COLUMN if options.column is None else options.column
