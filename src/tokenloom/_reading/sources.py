"""One input: a local file, a pipe or an object in a store."""

import contextlib
import errno
import io
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from tokenloom._errors import FormatError
from tokenloom._reading.compression import DAMAGE

# Each read from a store is a request, which takes tens of milliseconds whatever its size.
_REQUEST_BYTES = 8 << 20


@dataclass(frozen=True)
class Source:
    name: str  # For messages.
    path: str  # "-" is standard input.
    size: int = 0
    modified_ns: int | None = None
    is_pipe: bool = False  # It can be read only once, from its start.
    store: Any = field(default=None, compare=False)  # The pyarrow file system, unless it is local.

    @contextlib.contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        """The bytes as stored. It is an error if the block meets damage or the file changes."""
        with self._opened() as raw:
            if not self.store:
                self.check_unchanged(raw)
            try:
                yield raw
            except MemoryError as error:  # A damaged size can ask for petabytes.
                raise MemoryError(
                    f"{self.name} is damaged, or a part of it does not fit in memory"
                ) from error
            except (*DAMAGE, OSError, UnicodeDecodeError, pa.ArrowException) as error:
                self.check_unchanged(raw)
                if isinstance(error, OSError) and error.errno:  # From the system or the store.
                    raise OSError(error.errno, error.strerror, self.name) from None
                raise FormatError(
                    f"{self.name} is damaged, cut short or not what its name says: {error}"
                ) from error
            self.check_unchanged(raw)

    def check_unchanged(self, raw: io.BufferedReader | None = None) -> None:
        """Also asked before a row is called bad, since a change is then the real cause."""
        if self.modified_ns is None:
            return
        if self.store:
            with store_errors(self.name):
                now = stored_state(self.store.get_file_info(self.path))
        else:
            status = os.stat(raw.fileno() if raw else 0 if self.path == "-" else self.path)  # noqa: PTH116
            now = status.st_size, status.st_mtime_ns
        if now != (self.size, self.modified_ns):
            raise OSError(
                f"{self.name} has changed since the command began, or this worker sees another "
                "file of that name. Inputs must stay as they are until the command ends."
            )

    def _opened(self) -> contextlib.AbstractContextManager[Any]:
        if self.store:
            return io.BufferedReader(_StoredObject(self))
        if self.path == "-":
            return contextlib.nullcontext(sys.stdin.buffer)
        return Path(self.path).open("rb")


def stored_state(info: Any) -> tuple[int, int]:
    """Size and time, in whole seconds: S3 gives fractions in a listing, but not for one object."""
    return info.size, (info.mtime_ns or 0) // 10**9 * 10**9


@contextlib.contextmanager
def store_errors(name: str) -> Iterator[None]:
    """The client has retried already. The number tells these errors from those of damage."""
    try:
        yield
    except OSError as error:
        remedy = "Check the store's address, region and credentials, or try again"
        number = error.errno or errno.EIO
        raise OSError(number, f"{str(error).strip().rstrip('.')}. {remedy}", name) from None


class _StoredObject(io.RawIOBase):
    """While reads follow each other, each request asks for twice as much as the last."""

    def __init__(self, source: Source) -> None:
        self._name = source.name
        with store_errors(source.name):
            self._file = source.store.open_input_file(source.path)
        self._position = self._start = 0
        self._held = memoryview(b"")  # The object's bytes from `_start` on.

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._file.size())[whence]
        return self._position

    def readinto(self, out: Any) -> int:
        at = self._position - self._start
        if not 0 <= at < len(self._held) and self._position < self._file.size():
            ahead = min(2 * at, _REQUEST_BYTES) if at == len(self._held) else 0
            with store_errors(self._name):
                self._held = memoryview(self._file.read_at(max(len(out), ahead), self._position))
            self._start, at = self._position, 0
        data = self._held[at : at + len(out)]
        out[: len(data)] = data
        self._position += len(data)
        return len(data)
