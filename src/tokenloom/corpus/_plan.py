"""Dividing the inputs into tasks.

The plan depends on the files and the shard size alone, never on who does the work. That is why
threads, ranks, Ray and a resumed job all write the same bytes.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from tokenloom._reading import Mapper, Range, ReadOptions, Source, open_reader
from tokenloom.corpus._manifest import Json
from tokenloom.corpus._threads import side_by_side

# Raise it when the same request would give other tasks or shards, which cannot be mixed with those
# of an unfinished job.
VERSION = 2

_SAMPLE_BYTES = 64 << 10
_INSPECTING_THREADS = 8  # They mostly wait for a disk or a network.


@dataclass(frozen=True)
class Part:
    source: Source
    range: Range


@dataclass(frozen=True)
class Task:
    """Consecutive parts that one worker turns into one or more shards."""

    name: str
    parts: list[Part]

    @property
    def size(self) -> int:
        return sum(part.range.size for part in self.parts)


@dataclass(frozen=True)
class Plan:
    tasks: list[Task]
    inputs: list[Json]  # As the manifest describes them.
    kept: Any  # The Arrow schema of the kept columns.


def make_plan(sources: Sequence[Source], options: ReadOptions, shard_size: int) -> Plan:
    """Looks into every file, so that a missing column stops the job before any work."""

    found: dict[int, tuple[list[Range], Sequence[Any], Json]] = {}

    def inspect(number: int, _: Mapper) -> None:
        reader = open_reader(sources[number], options)
        found[number] = reader.ranges(shard_size), reader.kept_types, _describe(sources[number])

    side_by_side(inspect, range(len(sources)), _INSPECTING_THREADS)
    ranges, kept_types, inputs = zip(*(found[number] for number in sorted(found)), strict=True)
    parts = [
        Part(source, each) for source, own in zip(sources, ranges, strict=True) for each in own
    ]
    groups = _even_groups(parts, shard_size)
    digits = max(5, len(str(len(groups))))
    tasks = [Task(f"{number:0{digits}}", parts) for number, parts in enumerate(groups)]
    filled = [types for types, source in zip(kept_types, sources, strict=True) if source.size]
    return Plan(tasks, list(inputs), _kept_schema(options.keep, filled or kept_types))


def _even_groups(parts: list[Part], size: int) -> list[list[Part]]:
    """Groups of about equal size, none below half of `size` unless all the input is.

    Megatron divides each shard into training, validation and test documents, and fails on one
    that is too small to have some of each.
    """
    groups: list[list[Part]] = []
    left = sum(part.range.size for part in parts)
    filled, even_size = 0, 0.0
    for part in parts:
        is_full = filled + part.range.size / 2 > even_size
        if not groups or (is_full and min(filled, left) >= max(1, size // 2)):
            groups.append([])
            filled, even_size = 0, left / (-(-left // size) or 1)
        groups[-1].append(part)
        filled, left = filled + part.range.size, left - part.range.size
    return groups


def _kept_schema(names: Sequence[str], types_by_file: Sequence[Sequence[Any]]) -> Any:
    """The widest type that the files give each column, or text where they have none in common."""
    fields = []
    for name, types in zip(names, zip(*types_by_file, strict=True), strict=True):
        schemas = [pa.schema([(name, kind)]) for kind in dict.fromkeys(types)]
        try:
            fields.append(pa.unify_schemas(schemas, promote_options="permissive").field(0))
        except pa.ArrowException:
            fields.append(pa.field(name, pa.large_string()))
    return pa.schema(fields)


def _describe(source: Source) -> Json:
    """Enough to notice a change without reading all of the file."""
    with source.open() as raw:
        sample = raw.read(_SAMPLE_BYTES)
        raw.seek(max(0, source.size - _SAMPLE_BYTES))
        sample += raw.read(_SAMPLE_BYTES)
    return {
        "path": source.name if source.store else source.path,
        "bytes": source.size,
        "modified_ns": source.modified_ns,
        "ends_sha256": hashlib.sha256(sample).hexdigest(),
    }
