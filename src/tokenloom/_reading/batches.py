"""What every format's reader gives: batches of texts that know where they came from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._errors import Explained, placed

BATCH_BYTES = 1 << 20

# Like `map`, but it may run the calls on other threads.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
Reason = tuple[object, ...]  # The parts of a message, as errors take them.


@dataclass(frozen=True)
class Range:
    """A part of a file that can be read alone, in the format's own unit: bytes or row groups."""

    start: int
    stop: int | None  # None reads to the end.
    size: int  # About how many bytes of text it holds.


@dataclass(frozen=True)
class BadRow:
    position: int
    reason: Reason
    content: bytes = b""


@dataclass
class TextBatch:
    """Good rows, and the bad ones among them.

    A position is a row of the file, from 0, or a line, from 1. Lines are counted from the start
    of the range that was read, since nobody has counted those before it.
    """

    file: str
    unit: str  # "line" or "row"
    texts: Any  # An Arrow large_string array without nulls.
    positions: NDArray[np.int64]
    kept: Sequence[Any] = ()  # One Arrow array for each kept column.
    bad_rows: Sequence[BadRow] = field(default_factory=list)
    lines_read: int = 0  # Of the range, up to the end of this batch.
    share_read: float = 1.0  # Likewise, from 0 to 1.
    records: NDArray[np.object_] | None = None  # For conversations, an object for each row.

    @property
    def size(self) -> int:
        """The bytes of text."""
        offsets = self.byte_offsets()
        return int(offsets[-1] - offsets[0])

    def where(self, row: int) -> str:
        return f"{self.file}, {self.unit} {self.positions[row]}"

    def byte_offsets(self) -> NDArray[np.int64]:
        """Where each text starts in its buffer, and where the last one ends."""
        texts = self.texts
        if not len(texts):
            return np.zeros(1, np.int64)
        return np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, 8 * texts.offset)

    def blank_rows(self) -> NDArray[np.int64]:
        """Which texts hold nothing but white space."""
        data = np.frombuffer(self.texts.buffers()[2] or b"", np.uint8)
        return _core.blank_rows(self.byte_offsets(), data)

    def slice(self, start: int, stop: int) -> "TextBatch":
        """These good rows alone."""
        return replace(
            self,
            texts=self.texts[start:stop],
            positions=self.positions[start:stop],
            kept=[column[start:stop] for column in self.kept],
            bad_rows=[],
            records=None if self.records is None else self.records[start:stop],
        )

    def without(self, rows: list[int], bad_rows: list[BadRow]) -> "TextBatch":
        """With these good rows turned into bad ones."""
        good = np.delete(np.arange(len(self.texts)), rows)
        return replace(
            self,
            texts=self.texts.take(good),
            positions=self.positions[good],
            kept=[column.take(good) for column in self.kept],
            bad_rows=sorted([*self.bad_rows, *bad_rows], key=lambda bad: bad.position),
            records=None if self.records is None else self.records[good],
        )

    def place(self, position: int) -> dict[str, Any]:
        """The keywords that put an error at this position."""
        return {"file": self.file, self.unit: position}

    @contextmanager
    def naming_rows(self) -> Iterator[None]:
        """Move an error about a row of this batch to that row's place in the file."""
        try:
            yield
        except Explained as error:
            if error.row is None:
                raise
            raise placed(error, **self.place(self.positions[error.row])) from None


class Reader(Protocol):
    """One file whose columns have been found. It can be read once, whole or in ranges."""

    @property
    def names(self) -> Sequence[str]:
        """The columns that its start shows."""

    @property
    def kept_types(self) -> Sequence[Any]: ...

    def ranges(self, size: int) -> list[Range]:
        """Consecutive ranges of at most `size` bytes, as far as the file can be divided."""

    def read(self, part: Range | None = None, mapper: Mapper = map) -> Iterator[TextBatch]:
        """What can be done for each batch alone goes through `mapper`."""


def string_array(offsets: NDArray[np.int64], data: Any) -> Any:
    """Over these buffers, unchecked. `pa.array` would import pandas."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def objects(items: Sequence[Any]) -> NDArray[np.object_]:
    return np.fromiter(items, object, len(items))


def strings_of(texts: Sequence[bytes]) -> Any:
    return string_array(np.cumsum([0, *map(len, texts)], dtype=np.int64), b"".join(texts))
