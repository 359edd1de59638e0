"""Files that appear under their final name only once they are whole and on disk."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from tokenloom._files import replacing


class StagedFile:
    """A write-only file that keeps its own size and checksum."""

    closed = False  # pyarrow asks.

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._hash = hashlib.sha256()
        self._size = 0

    def write(self, data: Any) -> None:
        self._size += self._file.write(data)
        self._hash.update(data)

    def description(self) -> dict[str, Any]:
        return {"bytes": self._size, "sha256": self._hash.hexdigest()}


@contextmanager
def staged(path: Path, workspace: Path) -> Iterator[StagedFile]:
    """Write in `workspace`, where whatever a killed process leaves is found and removed."""
    with replacing(path, workspace) as temporary, temporary.open("wb") as file:
        yield StagedFile(file)


def write_json(path: Path, content: Any, workspace: Path) -> None:
    with staged(path, workspace) as file:
        file.write(json.dumps(content, indent=1).encode() + b"\n")
