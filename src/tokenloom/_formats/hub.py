"""Finds a model's tokenizer files on the Hugging Face hub, or in its local cache.

One request lists the files and names the commit. Those already cached cost no more.
"""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from huggingface_hub import constants, hf_hub_download, model_info, try_to_load_from_cache
from huggingface_hub.errors import (
    HfHubHTTPError,
    OfflineModeIsEnabled,
    RevisionNotFoundError,
)

from tokenloom._errors import warn
from tokenloom._formats.folders import KNOWN_FILES, needed_files


def fetch(name: str, revision: str | None) -> dict[str, Path]:
    """The local path of each needed file, by its name."""
    try:
        info = model_info(name, revision=revision, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    except Exception as error:  # The client passes on the errors of whichever HTTP library it has.
        return _from_cache(name, revision, error)
    needed = needed_files([file.rfilename for file in info.siblings or ()], name)
    files = _cached(name, info.sha, needed)
    if files and not files.items() & _cached(name, revision, files).items():
        del files[next(iter(files))]  # Fetching one by the revision's name records it for offline.

    def download(file: str) -> Path:
        try:
            return Path(hf_hub_download(name, file, revision=revision))
        except HfHubHTTPError as error:
            raise OSError(f"cannot download {file} of {name!r}: {_reason(error)}") from error

    missing = [file for file in needed if file not in files]
    with ThreadPoolExecutor() as pool:
        files.update(zip(missing, pool.map(download, missing), strict=True))
    return {file: files[file] for file in needed}


def _cached(name: str, revision: str | None, files: Collection[str]) -> dict[str, Path]:
    found = {file: try_to_load_from_cache(name, file, revision=revision) for file in files}
    return {file: Path(path) for file, path in found.items() if isinstance(path, str)}


def _from_cache(name: str, revision: str | None, error: Exception) -> dict[str, Path]:
    files = _cached(name, revision, KNOWN_FILES)
    model = f"{name!r} at revision {revision!r}" if revision else repr(name)
    try:
        needed = needed_files(files, name)
    except ValueError:
        raise FileNotFoundError(
            f"cannot load {model}: it is not a file or folder, and {_reason(error)}"
        ) from None
    if "config.json" not in files and "tokenizer_config.json" not in files:
        warn(
            f"the cached copy of {model} has no configuration files, so its special tokens and "
            "length limit may be unknown. Load it once while the hub can be reached."
        )
    return {file: files[file] for file in needed}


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
