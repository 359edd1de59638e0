"""From the paths, folders, globs and URIs that a user gives to the files they mean."""

import contextlib
import glob
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow as pa

from tokenloom._errors import warn
from tokenloom._files import user_path
from tokenloom._reading import side_files
from tokenloom._reading.options import format_of
from tokenloom._reading.sources import Source, store_errors, stored_state

_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_MOST_NAMED = 3


def find_sources(
    files: Iterable[str | os.PathLike[str]], *, any_name: bool = False, without: Path | None = None
) -> list[Source]:
    """In the order given; each folder and glob in order of path.

    A folder gives the files whose names tell their format, or all of them with `any_name`.
    Folders and globs never give hidden files, other tools' side files, nor those under `without`.
    """
    sources = []
    for given in (os.fspath(file) for file in files):
        if not given:
            raise FileNotFoundError("an input file's name is empty")
        if given == "-":
            sources.append(_standard_input())
            continue
        root = _in_store(given) if _URI.match(given) else _local(given)
        if root.pattern or (named := root.file()) is None:
            sources += _chosen(root, any_name, without)
        else:
            sources.append(named)
    side_files.refuse_copies(sources)
    if empty := [source.name for source in sources if not source.size and not source.is_pipe]:
        warn(f"{empty[0]} is an empty file ({len(empty):,} in all).")
    return sources


def _chosen(root: "_LocalRoot | _StoreRoot", any_name: bool, without: Path | None) -> list[Source]:
    excluded = (os.path.realpath(without) + os.sep,) if without else ()
    folders: dict[str, bool] = {}  # Whether each is outside the output.
    found: dict[Source, bool] = {}  # Whether the pattern matches the file itself, or its folder.
    for source, is_matched in root.files():
        if (folder := source.path.rpartition(os.sep)[0]) not in folders:
            folders[folder] = not (os.path.realpath(folder) + os.sep).startswith(excluded)
        if folders[folder]:
            found[source] = is_matched or found.get(source, False)
    in_order = sorted(found, key=lambda one: one.path)
    data = side_files.without_side_files(in_order, root.shown, root.pattern)
    chosen = [one for one in data if found[one] or any_name or format_of(one.path)]
    if not chosen and root.pattern:
        raise FileNotFoundError(f"no input file matches {root.shown}/{root.pattern}")
    if not chosen:
        raise FileNotFoundError(
            f"{root.shown} holds no .txt, .jsonl, .csv, .tsv, .parquet or .arrow file of data. "
            "Name the files, or give a glob, to have others read."
        )
    if left_out := sorted(one.name for one in found.keys() - chosen if not side_files.is_mere(one)):
        warn(
            f"{root.shown}: left out {len(left_out):,} of the files, such as "
            f"{', '.join(map(repr, left_out[:_MOST_NAMED]))}, whose names are not those of data. "
            "Name a file to have it read."
        )
    side_files.check_mixture(chosen, root.shown)
    return chosen


def _standard_input() -> Source:
    with contextlib.suppress(OSError):  # It may be no file at all.
        if stat.S_ISREG((status := os.fstat(sys.stdin.fileno())).st_mode):
            return Source("standard input", "-", status.st_size, status.st_mtime_ns, is_pipe=True)
    return Source("standard input", "-", is_pipe=True)


def _local(given: str) -> "_LocalRoot":
    """A name that exists is no pattern, whatever characters it has."""
    names = given.split("/")
    fixed = len(names)
    while glob.has_magic(root := "/".join(names[:fixed])) and not os.path.lexists(user_path(root)):
        fixed -= 1
    shown = root or ("/" if given.startswith("/") else ".")
    return _LocalRoot(user_path(shown), shown, "/".join(filter(None, names[fixed:])))


def _in_store(uri: str) -> "_LocalRoot | _StoreRoot":
    from pyarrow import fs

    location, mark, query = uri.partition("?")
    names = location.split("/")
    fixed = next((n for n in range(3, len(names)) if glob.has_magic(names[n])), len(names))
    root, pattern = "/".join(names[:fixed]), "/".join(filter(None, names[fixed:]))
    parts = urlsplit(root, allow_fragments=False)
    shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"  # Without secrets.
    try:
        escaped = root.replace(" ", "%20").replace("#", "%23")
        store, path = fs.FileSystem.from_uri(escaped + mark + query)
    except (OSError, pa.ArrowException) as error:
        reason = str(error).replace(escaped + mark + query, shown)
        raise ValueError(f"pyarrow cannot open {shown}: {reason}") from None
    if store.type_name == "local":
        return _LocalRoot(user_path(path), shown, pattern)
    return _StoreRoot(store, path.rstrip("/"), shown.rstrip("/"), pattern)


class _LocalRoot:
    """The part of an argument before any wildcard, and the pattern after it."""

    def __init__(self, path: Path, shown: str, pattern: str) -> None:
        self.path, self.shown, self.pattern = path, shown, pattern
        if not os.path.lexists(path):
            raise FileNotFoundError(f"{shown}: no such file or folder")

    def file(self) -> Source | None:
        return _local_file(str(self.path), self.shown.removeprefix("./"))

    def files(self) -> Iterator[tuple[Source, bool]]:
        """Each file, and whether the pattern matches it rather than a folder above it."""
        for match in _glob(str(self.path), self.pattern) if self.pattern else [str(self.path)]:
            if source := self._below(match):
                yield source, True
            else:
                yield from ((one, False) for one in map(self._below, _glob(match, "**")) if one)

    def _below(self, path: str) -> Source | None:
        name = f"{self.shown.rstrip('/')}/{path.removeprefix(str(self.path)).lstrip(os.sep)}"
        return _local_file(path, name.removeprefix("./"))


def _local_file(path: str, name: str) -> Source | None:
    """None for a folder."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path takes longer to make than this call)
    except FileNotFoundError:
        raise FileNotFoundError(f"{name} is a link to a file that does not exist") from None
    if stat.S_ISREG(status.st_mode):
        return Source(name, path, status.st_size, status.st_mtime_ns)
    return None if stat.S_ISDIR(status.st_mode) else Source(name, path, is_pipe=True)


def _glob(root: str, pattern: str) -> Iterator[str]:
    """`**` is not left to `glob`, which would follow a link to a parent folder again and again."""
    before, is_recursive, after = f"/{pattern}/".partition("/**/")
    names = glob.glob(before.strip("/"), root_dir=root) if before else None  # noqa: PTH207
    for path in [root] if names is None else (os.path.join(root, name) for name in names):  # noqa: PTH118
        if is_recursive:
            for folder in _folders(Path(path)):
                yield from _glob(str(folder), after.strip("/") or "*")
        else:
            yield path


def _folders(top: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """`top` and every folder under it that is not hidden. One that cannot be listed is an error."""
    real = top.resolve()
    if top.is_dir() and not any(folder.is_relative_to(real) for folder in above):
        with os.scandir(top) as entries:
            names = [one.name for one in entries if one.is_dir() and not one.name.startswith(".")]
        yield top
        for name in names:
            yield from _folders(top / name, (*above, real))


class _StoreRoot:
    """Like `_LocalRoot`. A store lists everything under a prefix, a thousand names a request."""

    def __init__(self, store: "pa.fs.FileSystem", path: str, shown: str, pattern: str) -> None:
        self.store, self.path, self.shown, self.pattern = store, path, shown, pattern

    def file(self) -> Source | None:
        with store_errors(self.shown):
            info = self.store.get_file_info(self.path)
        return self._source(info) if info.is_file else None

    def files(self) -> Iterator[tuple[Source, bool]]:
        from fsspec.utils import glob_translate
        from pyarrow.fs import FileSelector

        with store_errors(self.shown):
            listed = self.store.get_file_info(FileSelector(self.path, True, recursive=True))
        if not listed:
            raise FileNotFoundError(f"{self.shown}: no such file or folder")
        matches = re.compile(glob_translate(self.pattern)).match
        is_inside = re.compile(
            glob_translate(f"{self.pattern}/**".lstrip("/").replace("**/**", "**"))
        )
        for info in listed:
            below = info.path.removeprefix(self.path).lstrip("/")
            if (
                info.is_file
                and "/." not in f"/{below}"
                and (matches(below) or is_inside.match(below))
            ):
                yield self._source(info), bool(matches(below))

    def _source(self, info: "pa.fs.FileInfo") -> Source:
        name = self.shown + info.path.removeprefix(self.path)
        return Source(name, info.path, *stored_state(info), store=self.store)
