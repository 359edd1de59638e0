"""From the paths, folders, globs and URIs that a user gives to the files they mean."""

import glob
import lzma
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import fs

from tokenloom._errors import FormatError, warn
from tokenloom._reading.options import compression_of, format_of

_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
# What `datasets` saves beside its Arrow files.
_DESCRIPTIONS = {"dataset_dict.json", "dataset_info.json", "state.json"}


@dataclass(frozen=True)
class Source:
    """A file, or a pipe, which has no `filesystem` and can be read only once."""

    name: str  # For messages.
    path: str
    filesystem: Any = None
    size: int = 0
    modified_ns: int | None = None

    @property
    def is_pipe(self) -> bool:
        return self.filesystem is None

    @contextmanager
    def open_raw(self) -> Iterator[Any]:
        """The bytes as stored. Damage met inside the block becomes an error that names the file."""
        if self.path == "-":
            yield sys.stdin.buffer
            return
        is_pipe = self.is_pipe
        with Path(self.path).open("rb") if is_pipe else self._open_file() as stream:
            try:
                yield stream
            except (OSError, EOFError, lzma.LZMAError, pa.ArrowException) as error:
                raise FormatError(
                    f"{self.name} is damaged, cut short or not what its name says: {error}"
                ) from error

    def decompressed(self, raw: Any) -> Any:
        compression = compression_of(self.path)
        if compression == "xz":
            return lzma.LZMAFile(raw)
        return pa.CompressedInputStream(raw, compression) if compression else raw

    def has_changed(self) -> bool:
        now = self.filesystem.get_file_info(self.path)
        return (now.size, now.mtime_ns) != (self.size, self.modified_ns)

    def _open_file(self) -> Any:
        return self.filesystem.open_input_file(self.path)


_STANDARD_INPUT = Source("standard input", "-")


def find_sources(
    files: Iterable[str | os.PathLike[str]], *, any_name: bool = False, without: Path | None = None
) -> list[Source]:
    """In the order given; each folder and glob in order of path.

    A folder gives the files whose names tell their format, or all of them with `any_name`.
    Folders and globs never give hidden files, nor those under `without`.
    """
    sources = []
    for given in (os.fspath(file) for file in files):
        sources += [_STANDARD_INPUT] if given == "-" else _expand(given, any_name, without)
    return sources


def _expand(given: str, any_name: bool, without: Path | None) -> list[Source]:
    filesystem, root, shown_root, pattern = _locate(given)

    def named(info: Any) -> Source:
        below = info.path.removeprefix(root)
        name = shown_root.rstrip("/") + "/" + below.lstrip("/") if below else shown_root
        return Source(name.removeprefix("./"), info.path, filesystem, info.size, info.mtime_ns)

    found = filesystem.get_file_info(root)
    if found.type == fs.FileType.NotFound:
        raise FileNotFoundError(f"{shown_root}: no such file or folder")
    if found.type == fs.FileType.Unknown:
        return [Source(given, given)]
    if found.is_file and not pattern:
        return [named(found)]

    matched, in_folders = [], []
    for info in _glob(filesystem, root, pattern) if pattern else [found]:
        if info.is_file:
            matched.append(info)
        else:
            in_folders += [one for one in _glob(filesystem, info.path, "**/*") if one.is_file]
    in_folders = _outside(without, in_folders)
    known = [info for info in in_folders if any_name or _holds_text(info)]
    chosen = {info.path: info for info in _outside(without, matched) + known}
    if not chosen and pattern:
        raise FileNotFoundError(f"no input file matches {shown_root}/{pattern}")
    if not chosen:
        raise FileNotFoundError(
            f"{shown_root} holds no .txt, .jsonl, .csv, .tsv, .parquet or .arrow file. "
            "To read files with other names, give --input-format."
        )
    if left_out := sorted(info.base_name for info in in_folders if info.path not in chosen):
        warn(
            f"{shown_root}: left out {len(left_out)} of the files, such as {left_out[0]!r}, "
            "whose names are not those of text files or tables. Name a file to have it read."
        )
    return [named(chosen[path]) for path in sorted(chosen)]


def _locate(given: str) -> tuple[Any, str, str, str]:
    """The file system; the path before any wildcard, also as shown; and the pattern after it."""
    is_uri = bool(_URI.match(given))
    location, mark, query = given.partition("?") if is_uri else (given, "", "")
    names = location.split("/")
    fixed = next((n for n, name in enumerate(names) if glob.has_magic(name)), len(names))
    if not is_uri and os.path.lexists(given):
        fixed = len(names)
    root = "/".join(names[:fixed]) or ("/" if given.startswith("/") else ".")
    pattern = "/".join(filter(None, names[fixed:]))
    if not given:
        raise FileNotFoundError("an input file's name is empty")
    if not is_uri:
        return fs.LocalFileSystem(), os.path.abspath(Path(root).expanduser()), root, pattern  # noqa: PTH100
    parts = urlsplit(root)
    shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"  # Without secrets.
    try:
        filesystem, path = fs.FileSystem.from_uri(root + mark + query)
    except pa.ArrowException as error:
        reason = str(error).replace(root + mark + query, shown)
        raise ValueError(f"pyarrow cannot open {shown}: {reason}") from None
    return filesystem, path.rstrip("/") or "/", shown, pattern


def _glob(filesystem: Any, root: str, pattern: str) -> Any:
    if filesystem.type_name != "local":
        from fsspec.utils import glob_translate

        matches = re.compile(f"{re.escape(root)}/(?!(.*/)?[.]){glob_translate(pattern)}").match
        listed = filesystem.get_file_info(fs.FileSelector(root, recursive=True))
        return [info for info in listed if matches(info.path)]
    found = filesystem.get_file_info(list(_local_glob(Path(root), pattern)))
    if broken := [info.path for info in found if info.type == fs.FileType.NotFound]:
        raise FileNotFoundError(f"{broken[0]} is a link to a file that does not exist")
    return found


def _local_glob(root: Path, pattern: str) -> Iterator[str]:
    """`**` is not left to `glob`, which would follow a link to a parent folder again and again."""
    before, is_recursive, after = f"/{pattern}/".partition("/**/")
    for name in glob.glob(before.strip("/"), root_dir=root) if before else [""]:  # noqa: PTH207
        if not is_recursive:
            yield str(root / name)
            continue
        for top, folders, _ in os.walk(root / name, onerror=_raise, followlinks=True):
            real = Path(top).resolve()
            visible = (one for one in folders if not one.startswith("."))
            folders[:] = [one for one in visible if not real.is_relative_to((real / one).resolve())]
            yield from _local_glob(Path(top), after.strip("/") or "*")


def _raise(error: OSError) -> None:
    if not isinstance(error, NotADirectoryError):
        raise error


def _holds_text(info: Any) -> bool:
    return format_of(info.path) is not None and info.base_name not in _DESCRIPTIONS


def _outside(folder: Path | None, infos: list[Any]) -> list[Any]:
    return [info for info in infos if not (folder and Path(info.path).is_relative_to(folder))]
