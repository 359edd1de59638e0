"""Finds a model's tokenizer files on the Hugging Face hub, or in its local cache.

One request lists the files and names the commit. If they are cached, no more are made.
"""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import constants, hf_hub_download, model_info, snapshot_download
from huggingface_hub.errors import (
    HfHubHTTPError,
    LocalEntryNotFoundError,
    OfflineModeIsEnabled,
    RevisionNotFoundError,
)

from tokenloom._errors import FormatError, warn
from tokenloom._formats.folders import Files, files_in, needed_files

_BUSY = (429, 500, 502, 503, 504)
_WAITS = (1, 2, 4, 8)  # In seconds, unless the hub names a time.
_LONGEST_WAIT = 60


def fetch(name: str, revision: str | None) -> Files:
    """While the hub is busy, a cached copy is used at once. Without one, it is asked again."""
    for wait in _WAITS:
        try:
            return _fetch(name, revision)
        except OSError as error:
            response = _response(error)
            if response is None or response.status_code not in _BUSY:
                raise
            asked = response.headers.get("Retry-After", "")
            time.sleep(min(int(asked), _LONGEST_WAIT) if asked.isdecimal() else wait)
    return _fetch(name, revision)


def _fetch(name: str, revision: str | None) -> Files:
    try:
        info = model_info(name, revision=revision, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    except Exception as error:  # The client passes on the errors of whichever HTTP library it has.
        return _offline(name, revision, error)
    needed = needed_files([file.rfilename for file in info.siblings or ()], name)
    folder = _cached(name, revision)
    if not (folder and folder.name == info.sha and all((folder / n).is_file() for n in needed)):
        folder = _download(name, revision, needed)
    return files_in(folder, name, needed)


def _download(name: str, revision: str | None, needed: list[str]) -> Path:
    """`snapshot_download` would also list the repository's tree, which some mirrors lack."""
    try:
        paths = [Path(hf_hub_download(name, file, revision=revision)) for file in needed]
    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
        raise OSError(f"cannot download {name!r}: {_reason(error)}") from error
    return paths[-1].parents[needed[-1].count("/")]


def _cached(name: str, revision: str | None) -> Path | None:
    """The folder with whatever has been downloaded of this revision."""
    try:
        return Path(
            snapshot_download(name, revision=revision, allow_patterns=[], local_files_only=True)
        )
    except FileNotFoundError:
        return None


def _offline(name: str, revision: str | None, error: Exception) -> Files:
    model = f"{name!r} at revision {revision!r}" if revision else repr(name)
    folder, files = _cached(name, revision), None
    with suppress(FormatError):
        files = files_in(folder, name) if folder else None
    if not files:
        raise FileNotFoundError(
            f"cannot load {model}: it is not a file or folder, and {_reason(error)}"
        ) from error
    if files.configuration.keys().isdisjoint(["config.json", "tokenizer_config.json"]):
        warn(
            f"the cached copy of {model} has no configuration files, so its special tokens and "
            "length limit may be unknown. Load it once while the hub can be reached."
        )
    return files


def _response(error: BaseException | None) -> Any:
    """The hub's answer that led to the error, if there was one."""
    while error and not isinstance(error, HfHubHTTPError):
        error = error.__cause__
    return getattr(error, "response", None)


def _reason(error: Exception) -> str:
    if isinstance(error, OfflineModeIsEnabled):
        return "it is not in the hub's cache. Unset HF_HUB_OFFLINE to download it."
    if isinstance(error, RevisionNotFoundError):
        return "the Hugging Face hub has no such revision of it."
    status = getattr(_response(error), "status_code", None)
    if status in (401, 403, 404):
        said = _response(error).headers.get("X-Error-Message")
        said = said or getattr(error, "server_message", None)
        detail = f"HTTP {status}: {said!r:.500}" if said else f"HTTP {status}"
        return (
            f"the Hugging Face hub has no such model, or denies access to it ({detail}). "
            "Check the name; for a private or gated model, run `hf auth login`."
        )
    cause = f"HTTP {status}" if status else type(error).__name__
    return f"the Hugging Face hub cannot be reached ({cause}). Check the connection."
