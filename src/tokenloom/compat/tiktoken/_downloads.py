"""Reads a file by its path or address, keeping downloads in tiktoken's own cache folder."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from tokenloom._errors import PLACE, FormatError
from tokenloom._files import replacing

_CACHE_VARIABLES = ("TIKTOKEN_CACHE_DIR", "DATA_GYM_CACHE_DIR")
_SILENT_SECONDS = 60  # How long a server may send nothing.


def read_checked(address: str, sha256: str | None) -> bytes:
    """A local file is read afresh each time. tiktoken caches it, and so misses changes to it."""
    if "://" not in address:
        return _checked(Path(address).read_bytes(), address, sha256)
    named = next((os.environ[name] for name in _CACHE_VARIABLES if name in os.environ), None)
    cached = _cache_path(address, named)
    if cached:
        with suppress(OSError, FormatError):
            return _checked(cached.read_bytes(), address, sha256)
    try:
        content = _checked(download(address), address, sha256)
    except OSError as error:
        if cached:
            error.add_note(f"Cannot download {address}. To work offline, copy it to {cached}.")
        raise
    if cached:
        try:
            cached.parent.mkdir(parents=True, exist_ok=True)
            with replacing(cached) as temporary:
                temporary.write_bytes(content)
        except OSError:
            if named:  # The default folder may belong to another user, which is no fault.
                raise
    return content


def download(address: str) -> bytes:
    if not address.startswith(("http://", "https://")):
        import fsspec

        with fsspec.open(address, "rb") as file:
            return bytes(file.read())

    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(address, timeout=_SILENT_SECONDS) as response:
            return bytes(response.read())
    except HTTPException as error:
        raise ConnectionError(f"the reply from {address} is broken: {error!r}") from None


def _cache_path(address: str, folder: str | None) -> Path | None:
    """An empty name for the folder turns the cache off."""
    name = hashlib.sha1(address.encode(), usedforsecurity=False).hexdigest()
    if folder is None:
        import tempfile

        return Path(tempfile.gettempdir(), "data-gym-cache", name)
    return Path(folder, name) if folder else None


def _checked(content: bytes, address: str, sha256: str | None) -> bytes:
    if sha256 and (found := hashlib.sha256(content).hexdigest()) != sha256:
        raise FormatError(
            "Hash mismatch: ",
            PLACE,
            f" has the SHA-256 {found}, not {sha256}. Download or copy it again.",
            file=address,
        )
    return content
