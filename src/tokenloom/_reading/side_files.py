"""What other tools keep beside their data, and layouts whose files would repeat documents."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokenloom._errors import FormatError, warn
from tokenloom._reading.options import format_of, has_compressed_name
from tokenloom._reading.signatures import SHARDS_ADVICE
from tokenloom._reading.sources import Source

# Left out without a word: they hold no documents, and nobody would take them for data.
_MERE = re.compile(
    r"dataset_infos?\.json|dataset_dict\.json|state\.json|_SUCCESS|_(common_)?metadata"
    r"|_(started|committed)_\w+|~\$.*"
)
# Left out with a warning.
_DESCRIPTIONS = re.compile(
    r"(readme|licen[cs]e|copying|citation|changelog|(md5|sha\d+|check)sums?)(\.(txt|md))?",
    re.IGNORECASE,
)
_WORK_FOLDERS = re.compile(r"(^|/)(_temporary|_spark_metadata|__MACOSX|__pycache__)/")
_DATASETS_CACHE = re.compile(r"cache-[0-9a-f]{16}(_\d+_of_\d+)?\.arrow")
# A table's log says which of its Parquet files are current.
_TABLE_LOGS = re.compile(r"/(?P<Delta>_delta_log)/|/metadata/(?P<Iceberg>[^/]*\.metadata\.json)$")
_NUMBERED_PART = re.compile(r"(.*?)(\d{4,})([-_]of[-_]\d+)(?:-[0-9a-f]{16})?(\..*)")
_SPLIT = re.compile(r"(?<![a-z])(train|test|valid|validation|val|dev)(?![a-z])")
_LARGEST_DESCRIPTION = 64 << 20


def is_mere(source: Source) -> bool:
    return bool(_MERE.fullmatch(_split(source.path)[1]))


def without_side_files(found: Sequence[Source], root: str, pattern: str) -> list[Source]:
    """Of the files in a folder or glob, those that may be data. Refuses an ambiguous layout."""
    by_folder = defaultdict(list)
    for source in found:
        by_folder[_split(source.path)[0]].append(source)
        if _split(source.path)[1] == "dataset_dict.json":
            splits = ", ".join(map(repr, _read_json(source).get("splits", ())))
            raise FormatError(
                f"{_split(source.name)[0] or '.'} holds a dataset with the splits {splits}. "
                "Name the folder of each split that you want."
            )
        if table := _TABLE_LOGS.search(source.path.replace(os.sep, "/")):
            raise FormatError(
                f"{root} holds a {table.lastgroup} table, whose files include rows that were "
                "replaced or deleted. Export its current rows as Parquet."
            )
    data = {one for sources in by_folder.values() for one in _data_in_folder(sources, root)}
    if not pattern or pattern.rpartition("/")[2].startswith("*"):  # Unlike `**/README.md`.
        data = {one for one in data if not _DESCRIPTIONS.fullmatch(_split(one.path)[1])}
    return [source for source in found if source in data]


def refuse_copies(sources: Sequence[Source]) -> None:
    """A shell has expanded a glob before we see it, so even named files can be a tool's cache."""
    arrow_files = [source for source in sources if source.path.endswith(".arrow")]
    is_cache = {one: bool(_DATASETS_CACHE.fullmatch(_split(one.path)[1])) for one in arrow_files}
    with_data = {_split(one.path)[0] for one in arrow_files if not is_cache[one]}
    for source in arrow_files:
        if is_cache[source] and _split(source.path)[0] in with_data:
            raise FormatError(
                f"{source.name} is a copy that `datasets` made of the data beside it, so documents "
                "would come twice. Name the folder in place of its files."
            )


def check_mixture(chosen: Sequence[Source], root: str) -> None:
    """Refuse two versions of the same data, and warn of mixtures that may well be meant."""
    _check_versions(chosen)
    names = (source.name.removeprefix(root).lower() for source in chosen)
    splits = {found[1] for name in names if (found := _SPLIT.search(name))}
    if "train" in splits and len(splits) > 1:
        warn(f"{root}: files of the splits {', '.join(sorted(splits))} are all read as one corpus.")
    # Only files of the same size and time can be one file, which saves asking about the others.
    seen: dict[tuple[int, int | None], Source] = {}
    for source in (one for one in chosen if one.size and not one.store):
        first = seen.setdefault((source.size, source.modified_ns), source)
        if first is not source and os.path.samefile(first.path, source.path):  # noqa: PTH121
            warn(f"{first.name} and {source.name} are one file, which is read twice.")
            return


def _data_in_folder(sources: list[Source], root: str) -> Iterable[Source]:
    by_name = {_split(source.path)[1]: source for source in sources}
    manifest = by_name.get("manifest.json")
    if manifest and _holds_shards(manifest):
        if _split(manifest.name)[0] in (root.rstrip("/").removeprefix("./"), ""):
            raise FormatError(f"{root} holds shards, which are {SHARDS_ADVICE}.")
        return []
    listed = None
    if any(name.endswith(".arrow") for name in by_name):
        listed = _files_of_dataset(by_name.get("state.json") or _sibling(sources[0], "state.json"))
        if listed is not None and "state.json" in by_name and (lost := listed - by_name.keys()):
            state = by_name["state.json"].name
            raise FormatError(
                f"{state} lists {min(lost)}, which is missing. Copy the folder again."
            )
    return (
        source
        for name, source in by_name.items()
        if (listed is None or name in listed)
        and not (_MERE.fullmatch(name) or _DATASETS_CACHE.fullmatch(name))
        and not _WORK_FOLDERS.search(source.name.removeprefix(root).replace(os.sep, "/"))
    )


def _holds_shards(manifest: Source) -> bool:
    with manifest.open() as raw:
        return b'"format": "tokenloom-shards"' in raw.read(100)


def _files_of_dataset(state: Source | None) -> set[str] | None:
    """Those that `save_to_disk` wrote last. Any other is a cache, or from an earlier save."""
    try:
        return {file["filename"] for file in _read_json(state)["_data_files"]} if state else None
    except (KeyError, TypeError):
        return None


def _check_versions(sources: Sequence[Source]) -> None:
    first_with: dict[object, Source] = {}
    totals: dict[object, str] = {}
    is_warned = False
    for source in sources:
        path = source.path.rpartition(".")[0] if has_compressed_name(source.path) else source.path
        other = first_with.setdefault(path, source)
        if other is source and (part := _NUMBERED_PART.fullmatch(path)):
            start, _, total, end = part.groups()
            first = first_with.setdefault((start, end), source)
            is_stale = totals.setdefault((start, end), total) != total
            other = first if is_stale else first_with.setdefault(part.groups(), source)
        if other is not source:
            raise FormatError(
                f"{other.name} and {source.name} seem to be two versions of the same data. "
                "Remove one, or name the files to read."
            )
        if format_of(path) and not is_warned:
            other = first_with.setdefault((path.rpartition(".")[0],), source)
            if is_warned := other is not source:
                warn(f"{other.name} and {source.name} are both read, though one may be a copy.")


def _sibling(source: Source, name: str) -> Source | None:
    """Its size and time are not known, so they are not checked."""
    path = f"{_split(source.path)[0]}/{name}"
    exists = source.store.get_file_info(path).is_file if source.store else Path(path).is_file()
    return replace(source, name=path, path=path, modified_ns=None) if exists else None


def _read_json(source: Source) -> dict[str, Any]:
    with source.open() as raw:
        content = raw.read(_LARGEST_DESCRIPTION)
    try:
        return dict(json.loads(content))
    except (RecursionError, TypeError, ValueError):
        raise FormatError(f"{source.name} is damaged: it is not a JSON object") from None


def _split(path: str) -> tuple[str, str]:
    folder, _, name = path.replace(os.sep, "/").rpartition("/")
    return folder, name
