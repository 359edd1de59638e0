"""The user's cache of compiled tokenizers: a folder of `.loom` files, each named by its key.

It takes no locks. An entry appears by a rename, is checked whole when read, and is copied into
memory, so other processes may replace or delete it at any time. Any fault is a miss.

A hit skips the readers and the compiler, so neither may warn: the warning would be given once.
"""

import functools
import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from tokenloom import _core
from tokenloom._files import replacing
from tokenloom._formats import loom
from tokenloom._formats.folders import Files
from tokenloom._formats.lines import GGUF_START, check_size, read_head
from tokenloom._formats.settings.keywords import Keywords

MOST_BYTES = 1 << 30

_PACKAGE = Path(__file__).parents[1]
_CODE = ("_arrays", "_compiler", "_formats", "_runtime", "_spec")  # All that an entry comes from.

# Entries, and what a killed writer leaves. The folder may hold other files, which are not ours.
_OURS = r"[0-9a-f]{64}\.loom|\.[0-9a-f]{64}\.loom\..*"


def entry_for(files: Files, keywords: Keywords) -> Path | None:
    """None if the cache is off, or if a file cannot be read, which its reader will explain."""
    if os.environ.get("TOKENLOOM_COMPILED") == "0":
        return None
    try:
        read_head(files.main)
        contents = [(path.name, _file_digest(path)) for path in files.all()]
    except (OSError, ValueError):
        return None
    return entry_for_key([contents, sorted(keywords.items())])


def entry_for_key(source: list[object]) -> Path | None:
    """`source` is all that decides the tables apart from the code. None if the cache is off."""
    named = os.environ.get("TOKENLOOM_COMPILED")
    if named == "0":
        return None
    try:
        caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
        folder = Path(named or caches / "tokenloom" / "compiled").expanduser().absolute()
        key = [loom.TABLES_VERSION, _code(), *source]
    except (OSError, RuntimeError, ValueError):  # RuntimeError: there is no home folder.
        return None
    return folder / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()}.loom"


def read(entry: Path) -> loom.Loom | None:
    try:
        file = loom.from_buffer(np.fromfile(entry, np.uint8).data, str(entry))
        for name in loom.SECTIONS:
            file.section(name)
    except (OSError, ValueError):
        return None
    with suppress(OSError):
        os.utime(entry)  # Marks it as recently used.
    return file if file.is_current else None


def write(entry: Path, parts: list[bytes | memoryview]) -> None:
    with suppress(OSError):
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(entry) as temporary, temporary.open("wb") as file:
            file.writelines(parts)
        _evict(entry.parent)


def _evict(folder: Path) -> None:
    """Keeps the most recently used entries that fit."""
    entries = []
    for path in folder.iterdir():
        with suppress(OSError):
            if re.fullmatch(_OURS, path.name):
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > MOST_BYTES:
            with suppress(OSError):
                path.unlink()


def _file_digest(path: Path) -> str:
    if path.stat().st_size and re.match(GGUF_START, read_head(path)):
        from tokenloom._formats.readers.gguf.metadata import read_metadata

        return hashlib.sha256(read_metadata(path).content).hexdigest()
    check_size(path)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.cache
def _code() -> list[object]:
    """The size and time of each file of the code, which any edit, rebuild or upgrade changes."""
    paths = [_core.__file__]
    for package in _CODE:
        for folder, _, names in os.walk(_PACKAGE / package):
            paths += [f"{folder}/{name}" for name in names if name.endswith((".py", ".json"))]
    stamps = [(status.st_size, status.st_mtime_ns) for status in map(os.stat, sorted(paths))]
    # This file holds the version, which matters where an installer gives every file one time.
    return [*stamps, _file_digest(Path(__file__).parents[1] / "__init__.py")]
