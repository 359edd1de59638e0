"""Files that appear under their final name only once they are whole and on disk."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from tokenloom._files import replacing

_WRITE_BACK_BYTES = 4 << 20


class StagedFile:
    """A write-only file that keeps its own size and checksum."""

    closed = False  # pyarrow asks.

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._hash = hashlib.sha256()
        self._size = self._sent = 0

    def write(self, data: Any) -> None:
        self._size += self._file.write(data)
        self._hash.update(data)
        if self._size - self._sent >= _WRITE_BACK_BYTES and hasattr(os, "posix_fadvise"):
            # Linux then starts to write these bytes to disk, which leaves little for the last sync.
            unsent = self._size - self._sent
            os.posix_fadvise(self._file.fileno(), self._sent, unsent, os.POSIX_FADV_DONTNEED)
            self._sent = self._size

    def description(self) -> dict[str, Any]:
        return {"bytes": self._size, "sha256": self._hash.hexdigest()}


@contextmanager
def staged(path: Path, workspace: Path) -> Iterator[StagedFile]:
    """Write in `workspace`, where whatever a killed process leaves is found and removed."""
    with replacing(path, workspace) as temporary, temporary.open("wb") as file:
        yield StagedFile(file)


def write_json(path: Path, content: dict[str, Any], workspace: Path) -> None:
    """With a line for each key and each item of a list.

    `indent=` would take the encoder written in Python, and gigabytes for a large manifest.
    """
    members = []
    for key, value in content.items():
        is_list = isinstance(value, list) and value
        text = (
            "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]"
            if is_list
            else json.dumps(value)
        )
        members.append(f" {json.dumps(key)}: {text}")
    with staged(path, workspace) as file:
        file.write(("{\n" + ",\n".join(members) + "\n}\n").encode())
