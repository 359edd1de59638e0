"""Parses the keys and values at the start of a GGUF file, and stops before the weights.

The `gguf` package makes several NumPy arrays for each string, which takes it seconds for a
vocabulary, and it cannot read a stream.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._errors import PLACE, FormatError, UnsupportedError
from tokenloom._spec.pieces import Strings

MAGIC = b"GGUF"

_STRING, _ARRAY = 8, 9
# The other types of value, as NumPy's codes.
_NUMBERS = dict(enumerate(["u1", "i1", "u2", "i2", "u4", "i4", "f4", "?"]))
_NUMBERS |= {10: "u8", 11: "i8", 12: "f8"}
_FIRST_READ = 1 << 20
_MOST_MIB = 256
_MOST_ENTRIES = 10_000  # A model has about 50.


class Metadata(NamedTuple):
    # A value is a number, a bool, a str, an array of numbers, or `Strings` that may not be UTF-8.
    values: dict[str, Any]
    content: memoryview  # The file up to the end of its last value.


def read_metadata(path: Path) -> Metadata:
    with path.open("rb") as file:
        return parse_metadata(file.read, str(path))


def parse_metadata(read: Callable[[int], bytes], origin: str) -> Metadata:
    """It reads no more than 1 MiB, or twice the size of the metadata."""
    cursor = _Cursor(read, origin)
    if cursor.take(len(MAGIC)) != MAGIC:
        raise FormatError(PLACE, " is not a GGUF file. Download it again.", file=origin)
    version = cursor.integer(4)
    if version not in (2, 3):
        found = "is big-endian" if version and not version & 0xFFFF else f"has version {version}"
        raise UnsupportedError(
            PLACE, f" {found}; only little-endian GGUF of version 2 or 3 is read", file=origin
        )
    _tensors, entries = cursor.integer(8), cursor.integer(8)
    if entries > _MOST_ENTRIES:
        raise cursor.damaged(f"it claims {entries:,} keys")
    values = {}
    for _ in range(entries):
        key = cursor.text()
        if key in values:
            raise cursor.damaged(f"the key {key!a:.80} occurs twice")
        values[key] = cursor.value(key)
    return Metadata(values, cursor.consumed())


class _Cursor:
    def __init__(self, read: Callable[[int], bytes], origin: str) -> None:
        self._read = read
        self._origin = origin
        self._content = b""
        self._at = 0

    def damaged(self, problem: str) -> FormatError:
        return FormatError(PLACE, f" is damaged: {problem}. Download it again.", file=self._origin)

    def consumed(self) -> memoryview:
        return memoryview(self._content)[: self._at]

    def take(self, size: int) -> bytes:
        while self._at + size > len(self._content):
            self._read_more(self._at + size)
        self._at += size
        return self._content[self._at - size : self._at]

    def integer(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def text(self) -> str:
        """Bytes that are not UTF-8 become lone surrogates. Only the keys in use need be sound."""
        return self.take(self.integer(8)).decode(errors="surrogateescape")

    def value(self, key: str) -> Any:
        kind = self.integer(4)
        if kind == _STRING:
            return self.text()
        if kind != _ARRAY:
            return self._numbers(key, kind, 1).item()
        kind, count = self.integer(4), self.integer(8)
        return self._strings(count) if kind == _STRING else self._numbers(key, kind, count)

    def _numbers(self, key: str, kind: int, count: int) -> NDArray[Any]:
        if kind not in _NUMBERS:
            raise self.damaged(f"the value of {key!a:.80} has the unknown type {kind}")
        dtype = np.dtype(f"<{_NUMBERS[kind]}")
        return np.frombuffer(self.take(count * dtype.itemsize), dtype)

    def _strings(self, count: int) -> Strings:
        while True:
            rest = np.frombuffer(self._content, np.uint8)[self._at :]
            if found := _core.scan_counted_strings(rest, count):
                self._at += 8 * count + len(found[0])
                return Strings(*found)
            self._read_more(max(self._at + 8 * count, len(self._content) + 1))

    def _read_more(self, least_size: int) -> None:
        """Doubles what has been read. The metadata is known to have at least `least_size` bytes."""
        if least_size > _MOST_MIB << 20:
            raise self.damaged(f"its metadata runs past the limit of {_MOST_MIB} MiB")
        more = self._read(max(len(self._content), _FIRST_READ))
        if not more:
            raise self.damaged("it ends inside its metadata")
        self._content += more
