"""Finds a model's tokenizer files on the Hugging Face hub, or in its local cache.

One request lists the files and names the commit. If they are cached, no more are made.
"""

import glob
from contextlib import suppress
from pathlib import Path

from huggingface_hub import constants, model_info, snapshot_download
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled, RevisionNotFoundError

from tokenloom._errors import FormatError, warn
from tokenloom._formats.folders import Files, files_in, needed_files


def fetch(name: str, revision: str | None) -> Files:
    try:
        info = model_info(name, revision=revision, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    except Exception as error:  # The client passes on the errors of whichever HTTP library it has.
        return _offline(name, revision, error)
    needed = needed_files([file.rfilename for file in info.siblings or ()], name)
    folder = _cached(name, revision)
    if not (folder and folder.name == info.sha and all((folder / n).is_file() for n in needed)):
        patterns = list(map(glob.escape, needed))
        try:
            folder = Path(snapshot_download(name, revision=revision, allow_patterns=patterns))
        except HfHubHTTPError as error:
            raise OSError(f"cannot download {name!r}: {_reason(error)}") from error
    return files_in(folder, name, needed)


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
        )
    if files.configuration.keys().isdisjoint(["config.json", "tokenizer_config.json"]):
        warn(
            f"the cached copy of {model} has no configuration files, so its special tokens and "
            "length limit may be unknown. Load it once while the hub can be reached."
        )
    return files


def _reason(error: Exception) -> str:
    if isinstance(error, OfflineModeIsEnabled):
        return "it is not in the hub's cache. Unset HF_HUB_OFFLINE to download it."
    if isinstance(error, RevisionNotFoundError):
        return "the Hugging Face hub has no such revision of it."
    status = error.response.status_code if isinstance(error, HfHubHTTPError) else None
    if status in (401, 403, 404):
        return (
            f"the Hugging Face hub has no such model, or denies access to it (HTTP {status}). "
            "Check the name; for a private or gated model, run `hf auth login`."
        )
    cause = f"HTTP {status}" if status else type(error).__name__
    return f"the Hugging Face hub cannot be reached ({cause}). Check the connection."
