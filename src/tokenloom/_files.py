"""Users' paths, and writing a file so that a reader sees all of it or none of it."""

import contextlib
import errno
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

if sys.platform != "win32":
    import fcntl

PathLike: TypeAlias = str | os.PathLike[str]

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_TEMPORARY = re.compile(r"\.(.*)\.[0-9a-f]{8}\.tmp", re.DOTALL)


def user_path(given: str | os.PathLike[str]) -> Path:
    """The absolute path of what the system would open, with `~` as a shell reads it."""
    path = Path(given if os.path.lexists(given) else os.path.expanduser(given)).absolute()  # noqa: PTH111
    # After a link, `..` is the parent of the link's target, so it cannot be dropped as text.
    last = next((one for one in [path, *path.parents] if one.name == ".."), None)
    return last.resolve() / path.relative_to(last) if last and last.is_dir() else path


@contextlib.contextmanager
def replacing(path: Path, workspace: Path | None = None) -> Iterator[Path]:
    """Yield a path beside `path` or in `workspace`, and rename it if the block succeeds.

    A link stays a link, and a file keeps its mode. What a killed writer of this file left behind
    is removed. An error of the system names `path`.
    """
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: create the folder {target.parent} first")
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder; name a file")
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it is a pipe or a device; name a file")
    folder, name = workspace or target.parent, target.name[:50]  # Names have at most 255 bytes.
    temporary = None
    try:
        remove_abandoned(folder, name)
        while True:
            temporary = folder / f".{name}.{os.urandom(4).hex()}.tmp"
            with temporary.open("xb") as held:
                _lock(held, wait=True)
                if not temporary.exists():  # Another writer removed it before it was locked.
                    continue
                with contextlib.suppress(OSError):  # There is no such file yet, or modes are fixed.
                    temporary.chmod(target.stat().st_mode & 0o777 | 0o200)
                yield temporary
                os.fsync(held.fileno())
                with contextlib.suppress(OSError):
                    shutil.copymode(target, temporary)
                if sys.platform == "win32":  # It cannot rename an open file.
                    held.close()
                temporary.replace(target)
                return
    except OSError as error:
        is_about_temporary = temporary is not None and error.filename == str(temporary)
        if is_about_temporary or (error.errno in NO_ROOM and error.filename is None):
            raise OSError(error.errno, os.strerror(error.errno or 0), str(path)) from None
        raise
    finally:
        if temporary:
            with contextlib.suppress(OSError):
                temporary.unlink()


def remove_abandoned(folder: Path, name: str | None = None) -> bool:
    """Remove temporary files that no writer holds. Returns whether any is still being written."""
    is_in_use = False
    for path in folder.glob(".*.tmp"):
        if (found := _TEMPORARY.fullmatch(path.name)) and name in (None, found[1]):
            try:
                with path.open("r+b") as file:
                    if not _lock(file, wait=False):
                        raise BlockingIOError
                    if sys.platform == "win32":  # There, removing fails while a writer has it open.
                        file.close()
                    path.unlink()
            except OSError:
                is_in_use = is_in_use or path.exists()
    return is_in_use


def _lock(file: BinaryIO, *, wait: bool) -> bool:
    """The system lets go when the process dies. Some cluster file systems have no locks."""
    try:
        if sys.platform != "win32":
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except OSError:
        return False
    return True
