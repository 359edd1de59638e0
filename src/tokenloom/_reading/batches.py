"""What every format's reader gives: batches of texts that know where they came from."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tokenloom._errors import Explained, placed

# Allocators keep some multiple of this. At 4 MiB a job's peak is about 30 MB higher, and at 1 MiB
# it takes a tenth more processor time.
BATCH_BYTES = 2 << 20


@dataclass(frozen=True)
class Range:
    """A part of a file that can be read alone, in the format's own unit: bytes or row groups."""

    start: int
    stop: int | None  # None reads to the end.
    size: int  # About how many bytes of text it holds.


@dataclass(frozen=True)
class BadRow:
    position: int
    reason: str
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

    def where(self, row: int) -> str:
        return f"{self.file}, {self.unit} {self.positions[row]}"

    def byte_offsets(self) -> NDArray[np.int64]:
        """Where each text starts in its buffer, and where the last one ends."""
        texts = self.texts
        if not len(texts):
            return np.zeros(1, np.int64)
        return np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, 8 * texts.offset)

    def blank_rows(self) -> NDArray[np.intp]:
        """Which texts hold nothing but white space."""
        import pyarrow.compute as pc

        # Not to_numpy, which imports pandas: that takes as long as tokenizing 30 MB.
        is_space = np.from_dlpack(pc.utf8_is_space(self.texts).cast(pa.uint8()))
        return np.flatnonzero(is_space | (np.diff(self.byte_offsets()) == 0))

    def slice(self, start: int, stop: int) -> "TextBatch":
        """These good rows alone."""
        return replace(
            self,
            texts=self.texts[start:stop],
            positions=self.positions[start:stop],
            kept=[column[start:stop] for column in self.kept],
            bad_rows=[],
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
    """One file whose columns have been found."""

    @property
    def kept_types(self) -> Sequence[Any]: ...

    def ranges(self, size: int) -> list[Range]:
        """Consecutive parts of about `size` bytes; a single one where the file cannot be split."""

    def read(self, part: Range | None = None) -> Iterator[TextBatch]: ...


def string_array(texts: Sequence[str | bytes]) -> Any:
    return pa.array(texts, pa.large_string())


def parser_input(data: bytes) -> Any:
    """A stream over a copy that Arrow owns.

    Its threads can let go of their input after the parser has returned. Letting go of Python's
    bytes needs the GIL, and asking for that while Python exits aborts the process.
    """
    copy = pa.allocate_buffer(len(data))
    memoryview(copy).cast("B")[:] = data
    return pa.BufferReader(copy)


def is_valid(array: Any) -> bool:
    """Whether every string is UTF-8."""
    try:
        array.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
