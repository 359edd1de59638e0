"""The text of a cuDF hash file: unsigned decimals, in this order.

multiplier, addend, bin count   a line each
coefficient and offset          a line for each bin
slot count                      one line
slot                            a line for each slot
unknown, first, separator id    a line each
"""

import re
from pathlib import Path

import numpy as np

from tokenloom._errors import FormatError
from tokenloom._formats.lines import read_lines
from tokenloom._formats.readers.hash_file.table import HashTable, Numbers
from tokenloom._spec.hashed import ID_BITS

_FIRST_BIN_LINE = 4
_ROLES = {"unk": "unknown", "cls": "first", "sep": "separator"}
_NUMBER = r"[ \t]*[0-9]{1,20}"
_LINE_OF = {1: re.compile(_NUMBER), 2: re.compile(rf"{_NUMBER}[ \t]{_NUMBER}")}


def format_table(table: HashTable) -> str:
    bins = zip(table.coefficients.tolist(), table.offsets.tolist(), strict=True)
    lines = [
        *(table.multiplier, table.addend, len(table.coefficients)),
        *(f"{coefficient} {offset}" for coefficient, offset in bins),
        *(len(table.slots), *table.slots.tolist()),
        *(table.role_ids[role] for role in _ROLES),
    ]
    return "".join(f"{line}\n" for line in lines)


def parse_table(path: Path) -> HashTable:
    """A table in which every token can be looked up, and has an id of its own."""
    lines = _Lines(path)
    multiplier, addend = lines.number("the multiplier"), lines.number("the addend")
    bin_count = lines.number("the number of bins", least=1)
    bins = lines.numbers("a bin's coefficient and offset", bin_count, per_line=2)
    slots = lines.numbers("a slot", lines.number("the number of slots"))
    role_ids = {
        role: lines.number(f"the id of the {name} token", limit=2**ID_BITS)
        for role, name in _ROLES.items()
    }
    lines.finish()
    table = HashTable(
        multiplier=multiplier,
        addend=addend,
        coefficients=bins[0::2],
        offsets=bins[1::2],
        slots=slots,
        role_ids=role_ids,
    )
    _check_bins(table, path)
    _check_slots(table, path)
    return table


class _Lines:
    """Takes numbers from the top of the file down."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines = read_lines(path).tolist()
        self._taken = 0

    def numbers(self, what: str, count: int, *, per_line: int = 1) -> Numbers:
        lines = self._lines[self._taken : self._taken + count]
        is_sound = _LINE_OF[per_line].fullmatch
        numbers: list[int] = []
        for line in lines:
            self._taken += 1
            if not is_sound(line) or max(found := [*map(int, line.split())]) >= 2**64:
                raise _damaged(self._path, self._taken, f"expected {what}, found {line[:50]!r}")
            numbers += found
        if len(lines) < count:
            raise _damaged(self._path, self._taken + 1, f"expected {what}, but the file ends")
        return np.array(numbers, np.uint64)

    def number(self, what: str, *, least: int = 0, limit: int = 2**64) -> int:
        number = int(self.numbers(what, 1)[0])
        if not least <= number < limit:
            bound = f"at least {least}" if number < least else f"below {limit}"
            raise _damaged(self._path, self._taken, f"{what} must be {bound}, not {number}")
        return number

    def finish(self) -> None:
        if self._taken < len(self._lines):
            raise _damaged(self._path, self._taken + 1, "expected the file to end")


def _check_bins(table: HashTable, path: Path) -> None:
    count = np.uint64(len(table.slots))
    is_outside = (table.sizes > 0) & (np.minimum(table.offsets, count) + table.sizes > count)
    if is_outside.any():
        line = _FIRST_BIN_LINE + int(is_outside.argmax())
        raise _damaged(path, line, f"this bin reaches past the {count} slots")


def _check_slots(table: HashTable, path: Path) -> None:
    """The file has no checksum, but a changed digit nearly always breaks one of these rules."""
    used = np.flatnonzero(table.slots)
    lines = used + _FIRST_BIN_LINE + len(table.coefficients) + 1
    keys, ids = table.keys[used], table.ids[used]

    is_lost = table.slots_for(keys) != table.slots[used]
    if is_lost.any():
        lost = is_lost.argmax()
        bin_line = _FIRST_BIN_LINE + int(table.bins_of(keys)[lost])
        fault = f"lines 1 to 3 and the bin on line {bin_line} do not lead to this slot"
        raise _damaged(path, lines[lost], fault)

    _, firsts, groups = np.unique(ids, return_index=True, return_inverse=True)
    is_repeat = keys != keys[firsts[groups]]
    if is_repeat.any():
        repeat = is_repeat.argmax()
        fault = f"this token and that on line {lines[firsts[groups[repeat]]]} share an id"
        raise _damaged(path, lines[repeat], fault)


def _damaged(path: Path, line: int, fault: str) -> FormatError:
    return FormatError(
        f"{fault}. The hash file is damaged: copy it again, or load the "
        "vocab.txt that it was made from.",
        file=path,
        line=line,
    )
