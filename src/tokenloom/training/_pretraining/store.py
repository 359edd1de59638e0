"""A tokenized corpus in temporary files."""

import struct
from collections.abc import Callable
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from tokenloom.training._masking.candidates import Flags, Indices
from tokenloom.training._pretraining.marks import MarkedLines

NewFile = Callable[[], IO[bytes]]


class TokenStore:
    """Add all the lines, call `finish`, then read. Places count tokens from the corpus's start.

    The files are read, not mapped: mapped pages would count as the process's memory.
    """

    def __init__(self, new_file: NewFile) -> None:
        self._ids, self._marks, self._bounds = new_file(), new_file(), new_file()
        self._last_start = -1
        self.token_count = self.document_count = 0

    def add(self, lines: MarkedLines, opens_document: Flags) -> None:
        """`opens_document` has a flag for each line. A document without tokens is left out."""
        starts = np.unique(self.token_count + lines.line_splits[:-1][opens_document])
        self._ids.write(lines.ids.tobytes())
        self._marks.write(lines.marks.tobytes())
        self.token_count += len(lines.ids)
        self._add_bounds(starts)

    def finish(self) -> None:
        self._add_bounds(np.array([self.token_count], np.int64))
        self.document_count -= 1  # The last bound opens nothing.

    def document(self, number: int) -> tuple[int, int]:
        start, end = struct.unpack("=2q", _read(self._bounds, 8 * number, 16))
        return start, end

    def marks(self, start: int, end: int) -> bytes:
        return _read(self._marks, start, end - start)

    def gather(self, starts: Indices, ends: Indices) -> tuple[NDArray[Any], NDArray[np.uint8]]:
        """The ids and the marks of these ranges, one after another."""
        ranges = list(zip(starts.tolist(), ends.tolist(), strict=True))
        ids = b"".join([_read(self._ids, 4 * start, 4 * (end - start)) for start, end in ranges])
        marks = b"".join([self.marks(start, end) for start, end in ranges])
        return np.frombuffer(ids, np.int32), np.frombuffer(marks, np.uint8)

    def _add_bounds(self, places: Indices) -> None:
        if len(new := places[places > self._last_start]):
            self._bounds.write(new.tobytes())
            self._last_start = int(new[-1])
            self.document_count += len(new)


def _read(file: IO[bytes], start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size)
