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
_FORMAT = "tokenloom-shards"
VERSIONS = (1, 2)  # Version 2 adds labels, and where documents start in packed rows.
SHARD_COUNTS = ("documents", "sequences", "tokens", "dropped_tokens")
TASK_COUNTS = ("rejected_rows", "empty_documents")
_SUFFIXES: dict[str, tuple[str, ...]] = {"megatron": (".bin", ".idx"), "parquet": (".parquet",)}
_SECTIONS = ("tokenizer", "options", "inputs", "shards", "first_empty", *SHARD_COUNTS, *TASK_COUNTS)


def heading(*, has_more_than_ids: bool) -> Json:
    """The oldest version that can describe the job, so that older releases read what they can."""
    return {"format": _FORMAT, "version": 2 if has_more_than_ids else 1}


def has_labels(manifest: Json) -> bool:
    return bool(manifest["options"].get("chat"))


def has_starts(manifest: Json) -> bool:
    return bool(manifest["version"] > 1 and manifest["options"].get("pack"))


def read(folder: Path) -> Json:
    path = folder / NAME
    try:
        manifest = json.loads(path.read_bytes())
    except (RecursionError, ValueError) as error:
        raise FormatError(f"{path} is damaged: {error}") from None
    if not isinstance(manifest, dict) or manifest.get("format") != _FORMAT:
        raise FormatError(f"{path} was not written by tokenloom")
    if manifest.get("version") not in VERSIONS:
        raise FormatError(
            f"{path} has version {manifest.get('version')!r}, and this tokenloom reads up to "
            f"version {VERSIONS[-1]}. Upgrade tokenloom."
        )
    if missing := [section for section in _SECTIONS if section not in manifest]:
        raise FormatError(f"{path} is damaged: it has no {missing[0]!r}")
    if not _describes_shards(manifest):
        raise FormatError(f"{path} is damaged: its description of the shards cannot be read")
    return manifest


def _describes_shards(manifest: Json) -> bool:
    """Whether all that a reader takes from it is there, and of the right type."""
    try:
        options = manifest["options"]
        suffixes, kept = _SUFFIXES[options["format"]], options.get("keep", [])
        if options["format"] == "megatron":
            suffixes += (".mask",) * has_labels(manifest) + (".starts",) * has_starts(manifest)
        return (
            isinstance(manifest["tokenizer"]["digest"], str)
            and isinstance(kept, list)
            and all(isinstance(name, str) for name in kept)
            and (not options.get("append_eos") or type(options["eos_id"]) is int)
            and isinstance(manifest["shards"], list)
            and all(
                type(shard["sequences"]) is int
                and shard["sequences"] >= 0
                and shard["files"].keys() == {shard["name"] + suffix for suffix in suffixes}
                and all(type(f["bytes"]) is int and "sha256" in f for f in shard["files"].values())
                for shard in manifest["shards"]
            )
            and manifest["sequences"] == sum(shard["sequences"] for shard in manifest["shards"])
        )
    except (AttributeError, KeyError, TypeError):
        return False


def damaged(path: Path, fault: object) -> FormatError:
    return FormatError(f"{path} is damaged: {fault}. Copy it again, or run the job again.")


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
    if before.get("version") not in VERSIONS:
        return "it was started by another version of tokenloom"
    if before["tokenizer"] != now["tokenizer"]:
        return "it was made with another tokenizer"
    for name, value in ({"chat": None} | now["options"]).items():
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
