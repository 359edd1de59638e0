"""Dividing the inputs into tasks.

The plan depends on the files and the shard size alone, never on who does the work. That is why
threads, ranks, Ray and a resumed job all write the same bytes.
"""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from tokenloom._reading import Range, ReadOptions, Source, open_reader
from tokenloom.corpus._manifest import Json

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

    def inspect(source: Source) -> tuple[list[Range], Sequence[Any], Json]:
        reader = open_reader(source, options)
        return reader.ranges(shard_size), reader.kept_types, _describe(source)

    pool = ThreadPoolExecutor(_INSPECTING_THREADS)
    try:
        ranges, kept_types, inputs = zip(*pool.map(inspect, sources), strict=True)
    finally:
        pool.shutdown(cancel_futures=True)

    groups: list[list[Part]] = []
    room = -1
    for source, ranges_of_source in zip(sources, ranges, strict=True):
        for each in ranges_of_source:
            if each.size > room:
                groups.append([])
                room = shard_size
            groups[-1].append(Part(source, each))
            room -= each.size
    digits = max(5, len(str(len(groups))))
    tasks = [Task(f"{number:0{digits}}", parts) for number, parts in enumerate(groups)]
    filled = [types for types, source in zip(kept_types, sources, strict=True) if source.size]
    return Plan(tasks, list(inputs), _kept_schema(options.keep, filled or kept_types))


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
    with source.open_raw() as raw:
        sample = raw.read(_SAMPLE_BYTES)
        raw.seek(max(0, source.size - _SAMPLE_BYTES))
        sample += raw.read(_SAMPLE_BYTES)
    return {
        "path": source.path if source.filesystem.type_name == "local" else source.name,
        "bytes": source.size,
        "modified_ns": source.modified_ns,
        "ends_sha256": hashlib.sha256(sample).hexdigest(),
    }
