"""The `.loom` file: compiled tables and the spec they came from, in a safetensors container.

The format is described in docs/formats.md. What is stored under `spec.` can be read by every later
release; the other tables only by one with the same TABLES_VERSION, and any other recompiles them.
"""

import json
import mmap
import os
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tokenloom._errors import FormatError
from tokenloom._formats.lines import read_head
from tokenloom._spec import ID_LIMIT
from tokenloom._spec.settings import Role, Settings

Arrays: TypeAlias = dict[str, NDArray[Any]]

FORMAT_VERSION = 1
TABLES_VERSION = 1  # Raise it whenever the compiler's output or its meaning changes.

_KEY = "tokenloom"
_HEADER_START = b'{"__metadata__":{"tokenloom":'
_LARGEST_HEADER = 16 << 20
_DTYPES = {"BOOL": "?", "F64": "<f8"} | {
    f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "IU" for size in (1, 2, 4, 8)
}


@dataclass(frozen=True)
class Loom:
    """An opened file. Each section is checked against its checksum when it is asked for."""

    origin: str
    settings: Settings
    is_current: bool  # Whether this release can run its tables.
    _arrays: Arrays
    _checksums: dict[str, Any]

    def section(self, name: str) -> Arrays:
        prefix = f"{name}."
        arrays = {
            k.removeprefix(prefix): a for k, a in self._arrays.items() if k.startswith(prefix)
        }
        if _checksum(arrays) != self._checksums.get(name):
            raise damaged(self.origin, f"its {name} section fails its checksum")
        return arrays


def damaged(origin: str, fault: object) -> FormatError:
    return FormatError(f"{origin} is damaged: {fault}. Copy it again, or compile it again.")


def path_of(source: object) -> Path | None:
    """The source as a path, if it is a `.loom` file by its name or by its first bytes."""
    if not isinstance(source, str | os.PathLike):
        return None
    name = os.path.expanduser(source)  # noqa: PTH111 (Path's raises for an unknown user)
    if not os.path.isfile(name):  # noqa: PTH113 (Path's raises for a name that is too long)
        return None
    path = Path(name)
    with path.open("rb") as file:
        is_marked = file.read(8 + len(_HEADER_START))[8:] == _HEADER_START
    return path if is_marked or path.suffix.lower() == ".loom" else None


def to_bytes(sections: dict[str, Arrays], settings: Settings) -> bytes:
    import safetensors.numpy

    stored_settings = json.dumps(asdict(settings))
    checksums = {name: _checksum(arrays) for name, arrays in sections.items()}
    description = {
        "version": FORMAT_VERSION,
        "tables_version": TABLES_VERSION,
        "settings": stored_settings,
        "checksums": checksums | {"settings": zlib.crc32(stored_settings.encode())},
    }
    arrays = {f"{s}.{name}": array for s in sections for name, array in sections[s].items()}
    return safetensors.numpy.save(arrays, {_KEY: json.dumps(description)})


def open_file(path: Path) -> Loom:
    read_head(path)
    with path.open("rb") as file:
        return from_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), str(path))


def from_buffer(buffer: bytes | mmap.mmap, origin: str) -> Loom:
    """The arrays are views of `buffer`; the safetensors library would copy them."""
    try:
        size = int.from_bytes(buffer[:8], "little")
        if size > min(_LARGEST_HEADER, len(buffer) - 8):
            raise ValueError
        header = json.loads(buffer[8 : 8 + size])
        description = json.loads(header.pop("__metadata__")[_KEY])
        if description["version"] > FORMAT_VERSION:
            raise FormatError(
                f"{origin} has format version {description['version']}, and this tokenloom reads "
                f"up to version {FORMAT_VERSION}. Upgrade tokenloom."
            )
        data = np.frombuffer(buffer, np.uint8, offset=8 + size)
        arrays = {name: _view(data, entry, origin) for name, entry in header.items()}
        checksums = dict(description["checksums"])
        if zlib.crc32(description["settings"].encode()) != checksums["settings"]:
            raise damaged(origin, "its settings fail their checksum")
        is_current = description["tables_version"] == TABLES_VERSION
        return Loom(origin, _settings(description["settings"]), is_current, arrays, checksums)
    except FormatError:
        raise
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise damaged(origin, "it does not start with the header of a .loom file") from None


def is_table(array: NDArray[Any] | None, dtype: type, size: int | None = None) -> bool:
    return array is not None and array.dtype == dtype and size in (None, len(array))


def are_ids(array: NDArray[Any] | None, size: int | None = None) -> bool:
    if array is None or not is_table(array, np.int32, size):
        return False
    return bool(((array >= 0) & (array < ID_LIMIT)).all())


def _view(data: NDArray[np.uint8], entry: dict[str, Any], origin: str) -> NDArray[Any]:
    start, end = entry["data_offsets"]
    if not 0 <= start <= end <= len(data):
        raise damaged(origin, "it is cut short")
    return data[start:end].view(_DTYPES[entry["dtype"]])


def _settings(stored: str) -> Settings:
    fields = json.loads(stored)
    fields["roles"] = {name: Role(**role) for name, role in fields["roles"].items()}
    settings = Settings(**fields | {"model_inputs": tuple(fields["model_inputs"])})
    roles, length = settings.roles.values(), settings.model_max_length
    numbers = [settings.pad_type_id, *(role.id for role in roles)]
    texts = [settings.model_type, settings.chat_template, *(role.token for role in roles)]
    if not (
        all(type(number) is int and 0 <= number < 2**31 for number in numbers)
        and all(isinstance(text, str | None) for text in [*texts, *settings.model_inputs])
        and (length is None or (type(length) is int and length > 0))
        and {settings.padding_side, settings.truncation_side} <= {"left", "right"}
    ):
        raise ValueError
    return settings


def _checksum(arrays: Arrays) -> int:
    checksum = 0
    for name in sorted(arrays):
        label = f"{name}:{arrays[name].dtype.str}:{len(arrays[name])}"
        checksum = zlib.crc32(arrays[name].data, zlib.crc32(label.encode(), checksum))
    return checksum
