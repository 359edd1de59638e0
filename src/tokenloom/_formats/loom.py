"""The `.loom` file: compiled tables and the spec they came from, in a safetensors container.

The format is described in docs/formats.md. What is stored under `spec.` can be read by every later
release; the other tables only by one with the same TABLES_VERSION, and any other recompiles them.
"""

import functools
import json
import mmap
import os
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import xxhash
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._errors import PLACE, FormatError
from tokenloom._formats.lines import read_head
from tokenloom._spec import ID_LIMIT
from tokenloom._spec.pieces import Pieces, Strings
from tokenloom._spec.settings import Role, Settings

Arrays: TypeAlias = dict[str, NDArray[Any]]

FORMAT_VERSION = 2
TABLES_VERSION = 6  # Raise it whenever the compiler's output or its meaning changes.
SECTIONS = ("encode", "decode", "lookup", "spec")

_KEY = "tokenloom"
_HEADER_START = b'{"__metadata__":{"tokenloom":'
_LARGEST_HEADER = 16 << 20
_DTYPES = {"BOOL": "?", "F64": "<f8"} | {
    f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "IU" for size in (1, 2, 4, 8)
}


class Loom(NamedTuple):
    """An opened file. Each section is checked against its checksum when it is asked for."""

    origin: str
    settings: Settings
    version: int
    is_current: bool  # Whether this release can run its tables.
    arrays: Arrays
    checksums: dict[str, Any]

    def section(self, name: str) -> Arrays:
        prefix = f"{name}."
        arrays = {k.removeprefix(prefix): a for k, a in self.arrays.items() if k.startswith(prefix)}
        if _checksum(arrays, self.version) != self.checksums.get(name):
            raise damaged(self.origin, f"its {name} section fails its checksum")
        return arrays


def damaged(origin: str, fault: object) -> FormatError:
    return FormatError(
        PLACE, f" is damaged: {fault}. Copy it again, or compile it again.", file=origin
    )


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


def file_parts(sections: dict[str, Arrays], settings: Settings) -> list[bytes | memoryview]:
    """A file's content, as views of the arrays. The safetensors library would copy them twice."""
    stored_settings = json.dumps(asdict(settings))
    checksums = {name: _checksum(arrays) for name, arrays in sections.items()}
    description = {
        "version": FORMAT_VERSION,
        "tables_version": TABLES_VERSION,
        "settings": stored_settings,
        "checksums": checksums | {"settings": zlib.crc32(stored_settings.encode())},
    }
    arrays = {f"{s}.{name}": array for s in sections for name, array in sections[s].items()}
    header: dict[str, object] = {"__metadata__": {_KEY: json.dumps(description)}}
    names = sorted(arrays, key=lambda name: (-arrays[name].itemsize, name))  # Keeps each aligned.
    kinds, start = {np.dtype(dtype): kind for kind, dtype in _DTYPES.items()}, 0
    for name in names:
        array, end = arrays[name], start + arrays[name].nbytes
        header[name] = {
            "dtype": kinds[array.dtype],
            "shape": [len(array)],
            "data_offsets": [start, end],
        }
        start = end
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    return [len(text).to_bytes(8, "little"), text, *(arrays[name].data for name in names)]


def open_file(path: Path) -> Loom:
    read_head(path)
    with path.open("rb") as file:
        return from_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), str(path))


def from_buffer(buffer: bytes | mmap.mmap | memoryview, origin: str) -> Loom:
    """The arrays are views of `buffer`."""
    try:
        size = int.from_bytes(buffer[:8], "little")
        if size > min(_LARGEST_HEADER, len(buffer) - 8):
            raise ValueError
        header = json.loads(bytes(buffer[8 : 8 + size]))
        description = json.loads(header.pop("__metadata__")[_KEY])
        if (version := description["version"]) > FORMAT_VERSION:
            raise FormatError(
                PLACE,
                f" has format version {version}, and this tokenloom reads up to version "
                f"{FORMAT_VERSION}. Upgrade tokenloom.",
                file=origin,
            )
        data = np.frombuffer(buffer, np.uint8, offset=8 + size)
        arrays = {name: _view(data, entry, origin) for name, entry in header.items()}
        checksums = dict(description["checksums"])
        if zlib.crc32(description["settings"].encode()) != checksums["settings"]:
            raise damaged(origin, "its settings fail their checksum")
        is_current = description["tables_version"] == TABLES_VERSION
        settings = _settings(description["settings"])
        return Loom(origin, settings, version, is_current, arrays, checksums)
    except FormatError:
        raise
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise damaged(origin, "it does not start with the header of a .loom file") from None


def is_table(array: NDArray[Any] | None, dtype: type, size: int | None = None) -> bool:
    return array is not None and array.dtype == dtype and size in (None, len(array))


def are_ids(array: NDArray[Any] | None, size: int | None = None) -> bool:
    if array is None or not is_table(array, np.int32, size):
        return False
    return bool(array.view(np.uint32).max(initial=0) < ID_LIMIT)


def store_pieces(name: str, pieces: Pieces) -> Arrays:
    arrays = pieces.texts.tables() | {"ids": pieces.ids}
    return {f"{name}.{part}": array for part, array in arrays.items()}


def take_pieces(
    stored: Arrays, name: str, origin: str, slots: NDArray[Any] | None = None
) -> Pieces:
    """What `store_pieces` stored, once it is known to be sound."""
    data, splits, ids = (
        stored.get(f"{name}.{part}", np.empty(0)) for part in ("bytes", "splits", "ids")
    )
    is_typed = (
        is_table(data, np.uint8) and are_ids(ids) and is_table(splits, np.uint32, len(ids) + 1)
    )
    if not (is_typed and _core.are_utf8_strings(Strings(data, splits).tables())):
        raise damaged(origin, f"the table {name!r} is missing or wrong")
    return Pieces(Strings(data, splits), ids, slots)


def _view(data: NDArray[np.uint8], entry: dict[str, Any], origin: str) -> NDArray[Any]:
    start, end = entry["data_offsets"]
    if not 0 <= start <= end <= len(data):
        raise damaged(origin, "it is cut short")
    return data[start:end].view(_DTYPES[entry["dtype"]])


def _settings(stored: str) -> Settings:
    fields = json.loads(stored)
    fields["roles"] = {name: Role(**role) for name, role in fields["roles"].items()}
    for name in ("named_chat_templates", "named_tokens"):
        fields[name] = tuple((key, value) for key, value in fields.get(name, ()))
    settings = Settings(**fields | {"model_inputs": tuple(fields["model_inputs"])})
    roles, length = settings.roles.values(), settings.model_max_length
    numbers = [settings.pad_type_id, *(role.id for role in roles)]
    texts = [settings.model_type, settings.chat_template, *(role.token for role in roles)]
    texts += [*(role.source for role in roles), settings.source_language, settings.target_language]
    texts += [settings.tokenizer_class, settings.decoding_rule, settings.target_template]
    texts += [
        text for pair in settings.named_chat_templates + settings.named_tokens for text in pair
    ]
    if not (
        all(type(number) is int and 0 <= number < 2**31 for number in numbers)
        and all(isinstance(text, str | None) for text in [*texts, *settings.model_inputs])
        and (length is None or (type(length) is int and length > 0))
        and {settings.padding_side, settings.truncation_side} <= {"left", "right"}
        and settings.split_special_tokens in (True, False)
        and (settings.dropout is None or 0 <= settings.dropout <= 1)
    ):
        raise ValueError
    return settings


def _checksum(arrays: Arrays, version: int = FORMAT_VERSION) -> int:
    """XXH3 is about ten times as fast as the CRC-32 of version 1, and every load waits for it."""
    parts: list[Any] = []
    for name, array in sorted(arrays.items()):
        parts += [f"{name}:{array.dtype.str}:{len(array)}".encode(), array.data]
    if version == 1:
        return functools.reduce(lambda crc, part: zlib.crc32(part, crc), parts, 0)
    checksum = xxhash.xxh3_64()
    for part in parts:
        checksum.update(part)
    return checksum.intdigest()
