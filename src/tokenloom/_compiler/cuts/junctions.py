"""What is known of every junction as the steps of a pipeline go by."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tokenloom._compiler.lookups import as_partition
from tokenloom._compiler.unicode import EVERYTHING, CharSet, Partition

Flags: TypeAlias = NDArray[np.bool_]
Codes: TypeAlias = NDArray[np.integer[Any]]

NON_ASCII = 128  # The one row for every other character on the left.
SPACE = ord(" ")
LETTER = ord("a")
VISIBLE_ASCII = CharSet.of(range(0x21, 0x7F))
UNKNOWN = -1  # As an image: a character may vanish, or become anything.


class Side:
    """For each byte of the source, the characters that may by now touch the junction."""

    def __init__(self, byte_values: Codes, codes: Codes) -> None:
        self.byte_values = byte_values
        self.codes = codes

    def codes_of(self, byte: int) -> Codes:
        return self.codes[np.flatnonzero(self.byte_values == byte)]

    def presence(self, classes: Codes, shape: tuple[int, int]) -> Flags:
        """Which classes each byte may stand for, given the class of each code."""
        present = np.zeros(shape, bool)
        present[self.byte_values, classes] = True
        return present

    def add(self, where: Flags | Codes, codes: Codes | int) -> None:
        """The characters at `where` may also become `codes`."""
        byte_values = self.byte_values[where]
        self.byte_values = np.concatenate([self.byte_values, byte_values])
        self.codes = np.concatenate([self.codes, np.broadcast_to(codes, byte_values.shape)])

    def replace(self, where: Flags, code: int) -> None:
        self.codes = np.where(where, code, self.codes)

    def translate(self, images: dict[int, int]) -> None:
        table = np.arange(max(self.codes.max(initial=0), max(images, default=0)) + 1)
        table[list(images)] = list(images.values())
        self.codes = table[self.codes]

    def drop(self, settled_bytes: Flags) -> None:
        live = ~settled_bytes[self.byte_values]
        self.byte_values, self.codes = self.byte_values[live], self.codes[live]


class Junctions:
    """Matrices by the byte on the left (or NON_ASCII) and the byte on the right."""

    def __init__(self, *, positional: bool, inside_words: bool = False) -> None:
        self._inside_words = inside_words  # Whether the cuts will be inside words, or between.
        self.positional = positional  # Whether it matters that a text follows an added token.
        ascii_codes = np.arange(NON_ASCII)
        self.left = Side(ascii_codes, ascii_codes)
        codes = np.concatenate([np.arange(0xD800), np.arange(0xE000, 0x10000)])
        leads = np.where(codes < 0x800, 0xC0 | codes >> 6, 0xE0 | codes >> 12)
        self.right = Side(np.where(codes < 0x80, codes, leads), codes)

        self.open = np.zeros((NON_ASCII + 1, 256), bool)
        self.open[:, self.right.byte_values[codes < 0x80]] = self.open[:, 0xC2:0xF0] = True
        self.closed = np.zeros_like(self.open)
        self.inside_word = self.open.copy()  # Certain that no step has ended a word there.
        self._unsafe_ends: CharSet | None = None
        # The characters that, after an indent, are sure to be still there and still visible.
        self.after_indent = VISIBLE_ASCII
        self.cut_indents = CharSet()  # Those before which the indent's last space is cut off.

    def end_step(self) -> CharSet | None:
        """Give up on the bytes whose image is unknown, and return the step's unsafe ends."""
        self.open[self.left.byte_values[self.left.codes == UNKNOWN]] = False
        self.open[:, self.right.byte_values[self.right.codes == UNKNOWN]] = False
        self.left.drop(all_along(~self.open, 1))
        self.right.drop(all_along(~self.open, 0))
        unsafe_ends, self._unsafe_ends = self._unsafe_ends, None
        return unsafe_ends

    def needs_text_on_left(self) -> None:
        """For a step that acts differently if nothing is left of the text before the junction."""
        if self.open[NON_ASCII].any():
            self._add_unsafe_ends(CharSet())

    def refuse_all(self) -> None:
        self.open[:] = False

    def refuse(self, left: CharSet = EVERYTHING, right: CharSet = EVERYTHING) -> None:
        """Refuse every junction with one of these on its left and one of those on its right."""
        if left and right:
            passes = np.array([[True, True], [True, False]])
            self.apply(as_partition(left), passes, right_classes=as_partition(right))

    def refuse_pairs(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Refuse the junctions between exactly these characters."""
        before, after = np.array([(ord(a), ord(b)) for a, b in pairs], int).reshape(-1, 2).T
        self.refuse_code_pairs(before, after)

    def refuse_code_pairs(self, before: Codes, after: Codes) -> None:
        if self._expects_space():
            unsafe_ends = CharSet.of(before[_among(after, self.right.codes_of(SPACE))].tolist())
            if unsafe_ends:
                self._add_unsafe_ends(unsafe_ends)
        assumed_absent = (self._unsafe_ends or CharSet()).contains(before)
        self._refuse_before(NON_ASCII, after[~assumed_absent])
        for code in set(before[_among(before, self.left.codes)].tolist()):
            for byte in self.left.byte_values[self.left.codes == code].tolist():
                self._refuse_before(byte, after[before == code])

    def apply(
        self,
        classes: Partition,
        passes: Flags,
        *,
        closes: Flags | None = None,
        inside_word: Flags | None = None,
        right_classes: Partition | None = None,
    ) -> None:
        """Apply a step's verdicts, each a matrix by the class on the left and on the right."""
        closes = passes & (False if closes is None else closes)
        inside_word = passes & (True if inside_word is None else inside_word)
        left = self.left.presence(classes.lookup(self.left.codes), (NON_ASCII + 1, len(passes)))
        right_classes = right_classes or classes
        right = self.right.presence(right_classes.lookup(self.right.codes), (256, passes.shape[1]))

        left[NON_ASCII] = True
        if self._expects_space() and passes[left[LETTER]][:, right[SPACE]].all():
            for verdict in (passes, inside_word if self._inside_words else closes):
                before_space = all_along(verdict[:, right[SPACE]], 1)
                if before_space[left[LETTER]].all():
                    left[NON_ASCII] &= before_space
            if not left[NON_ASCII].all():
                self._add_unsafe_ends(classes.where(np.flatnonzero(~left[NON_ASCII])))

        def always(verdict: Flags) -> Flags:
            result: Flags = ~(left @ ~verdict @ right.T)
            return result

        self.closed |= self.open & always(closes)
        self.open &= always(passes) & ~self.closed
        self.inside_word &= always(inside_word)

    def close_indents(self, classes: Partition, closes: Flags) -> None:
        """Apply a step's verdict that holds where a visible character comes after the right one."""
        left, right = (classes.lookup(side.codes_of(SPACE)) for side in (self.left, self.right))
        if self.open[SPACE, SPACE] and closes[np.ix_(left, right)].all():
            self.cut_indents = self.after_indent

    def _expects_space(self) -> bool:
        return bool(self.open[NON_ASCII, SPACE] and self.open[LETTER, SPACE])

    def _add_unsafe_ends(self, chars: CharSet) -> None:
        self._unsafe_ends = chars | (self._unsafe_ends or CharSet())

    def _refuse_before(self, left_byte: int, codes: Codes) -> None:
        self.open[left_byte, self.right.byte_values[_among(self.right.codes, codes)]] = False


def all_along(values: NDArray[Any], axis: int) -> Flags:
    return np.asarray(values.all(axis=axis))


def _among(codes: Codes, members: Codes) -> Flags:
    table = np.zeros(max(codes.max(initial=0), members.max(initial=0)) + 1, bool)
    table[members] = True
    return table[codes]
