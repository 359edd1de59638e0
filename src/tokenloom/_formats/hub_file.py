"""Fetches one named file of a hub repository. Of a GGUF file, it fetches only the metadata."""

import hashlib
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub.errors import HfHubHTTPError

from tokenloom._files import replacing
from tokenloom._formats.readers.gguf.metadata import parse_metadata


def fetch_file(name: str, revision: str | None, filename: str) -> Path:
    fetch = _fetch_metadata if filename.lower().endswith(".gguf") else _fetch_whole
    try:
        return fetch(name, revision, filename)
    except ValueError as error:
        if not isinstance(error, OSError):  # Some of the client's errors are both.
            raise
        raise _failure(name, filename, error) from error
    except Exception as error:  # The client passes on the errors of whichever HTTP library it has.
        raise _failure(name, filename, error) from error


def _failure(name: str, filename: str, error: Exception) -> OSError:
    is_absent = _is_refusal(error) or isinstance(error, FileNotFoundError | ConnectionError)
    kind = FileNotFoundError if is_absent else OSError
    return kind(f"cannot load the file {filename!r} of {name!r}: {error}")


def _is_refusal(error: Exception) -> bool:
    return isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404)


def _fetch_whole(name: str, revision: str | None, filename: str) -> Path:
    return Path(hub.hf_hub_download(name, filename, revision=revision))


def _fetch_metadata(name: str, revision: str | None, filename: str) -> Path:
    """It is kept in the hub's cache of assets, as a GGUF file that ends before its tensors."""
    folder = hub.cached_assets_path("tokenloom", name, _digest(f"{revision or 'main'}/{filename}"))
    try:
        remote = hub.get_hf_file_metadata(hub.hf_hub_url(name, filename, revision=revision))
    except Exception as error:
        whole = hub.try_to_load_from_cache(name, filename, revision=revision)
        kept = sorted(folder.glob("*/[!.]*"), key=lambda path: path.stat().st_mtime)
        if _is_refusal(error) or not (kept or isinstance(whole, str)):
            raise
        return kept[-1] if kept else Path(str(whole))

    path = folder / _digest(str(remote.etag)) / Path(filename).name
    if not path.is_file():
        files = hub.HfFileSystem(skip_instance_cache=True)
        # A stream, because a server may answer a request for a range with the whole file.
        with files.open(f"{name}/{filename}", revision=remote.commit_hash, block_size=0) as stream:
            metadata = parse_metadata(stream.read, f"{name}/{filename}")
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as temporary:
            temporary.write_bytes(metadata.content)
    return path


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
