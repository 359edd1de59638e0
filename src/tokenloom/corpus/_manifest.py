"""`manifest.json`: what a job was asked, and what it wrote."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tokenloom._errors import FormatError

Json = dict[str, Any]

NAME = "manifest.json"
REJECTS_NAME = "rejects.jsonl"
HEADING = {"format": "tokenloom-shards", "version": 1}
SHARD_COUNTS = ("documents", "sequences", "tokens", "dropped_tokens")
TASK_COUNTS = ("rejected_rows", "empty_documents")
_SECTIONS = ("tokenizer", "options", "inputs", "shards", "first_empty", *SHARD_COUNTS, *TASK_COUNTS)


def read(folder: Path) -> Json:
    path = folder / NAME
    try:
        manifest = json.loads(path.read_bytes())
    except ValueError as error:
        raise FormatError(f"{path} is damaged: {error}") from None
    if not isinstance(manifest, dict) or manifest.get("format") != HEADING["format"]:
        raise FormatError(f"{path} was not written by tokenloom")
    if manifest.get("version") != HEADING["version"]:
        raise FormatError(
            f"{path} has version {manifest.get('version')!r}, and this tokenloom reads version "
            f"{HEADING['version']}. Upgrade tokenloom."
        )
    if missing := [section for section in _SECTIONS if section not in manifest]:
        raise FormatError(f"{path} is damaged: it has no {missing[0]!r}")
    return manifest


def first_fault(folder: Path, shards: Iterable[Json], *, checksums: bool = False) -> str | None:
    """What is wrong with the first file that is not as it was written."""
    for shard in shards:
        for name, described in shard["files"].items():
            path = folder / name
            if not path.is_file():
                return f"{path} is missing"
            if (size := path.stat().st_size) != described["bytes"]:
                return f"{path} has {size:,} bytes, but was written with {described['bytes']:,}"
            if checksums:
                with path.open("rb") as file:
                    if hashlib.file_digest(file, "sha256").hexdigest() != described["sha256"]:
                        return f"{path} does not have the checksum it was written with"
    return None


def first_difference(before: Json, now: Json) -> str | None:
    """How two jobs differ in what they were asked."""
    if before.get("version") != now["version"]:
        return "it was started by another version of tokenloom"
    if before["tokenizer"] != now["tokenizer"]:
        return "it was made with another tokenizer"
    for name, value in now["options"].items():
        if before["options"].get(name) != value:
            return f"it was made with {name}={before['options'].get(name)!r}, not {value!r}"
    for old, new in zip(before["inputs"], now["inputs"], strict=False):
        if old["path"] != new["path"]:
            return f"it read {old['path']} where this job reads {new['path']}"
        if old != new:
            return f"the input {new['path']} has changed since"
    if len(before["inputs"]) != len(now["inputs"]):
        return f"it had {len(before['inputs'])} input files, and this job has {len(now['inputs'])}"
    return None
