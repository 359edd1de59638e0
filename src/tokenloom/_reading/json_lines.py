"""JSON Lines: one object a line.

The core checks each line and extracts its text. Python's `json` parses only the first lines, to
find the keys; the kept values; and each bad line, to say what is wrong with it.
"""

import functools
import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from tokenloom._errors import FormatError, Option
from tokenloom._reading import json_kept
from tokenloom._reading.batches import BadRow, Mapper, Range, Reason, TextBatch
from tokenloom._reading.columns import KeyPath, chat_hint, find_columns, wanted_column
from tokenloom._reading.json_values import (
    ONE_OBJECT_EACH,
    STARTS_LIKE_VALUES,
    ValueBlock,
    value_blocks,
)
from tokenloom._reading.lines import Block, LineFile, numbered
from tokenloom._reading.options import ReadOptions
from tokenloom._reading.sources import Source

_SAMPLED_LINES = 1000
_DEEPEST_PATH = 8
_LONGEST_EXPLAINED_LINE = 16 << 20  # `json` takes ten times a line's size, or more.
_JSON_NAMES = {
    type(None): "null",
    bool: "true or false",
    int: "a number",
    float: "a number",
    str: "a string",
    list: "a list",
    dict: "an object",
}
_TWICE = object()  # The value of a key that an object has twice.


class JsonLinesReader:
    """The first lines tell the keys, and the types of the kept ones."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._name = source.name
        self._options = options
        self._file = LineFile(source, options.encoding)
        self._has_lines = not STARTS_LIKE_VALUES.match(self._file.start)
        self._paths: list[KeyPath] = [(wanted_column(options),)]
        self.kept_types: list[Any] = [pa.large_string()] * len(options.keep)
        self._first_line, self._head = self._find_head()
        self._choose_columns()

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(key for record in self._sample() for key in record))

    def ranges(self, size: int) -> list[Range]:
        whole = Range(0, None, self._file.source.size)
        return self._file.ranges(size) if self._has_lines else [whole]

    def read(self, part: Range | None = None, mapper: Mapper = map) -> Iterator[TextBatch]:
        if self._has_lines:
            return numbered(mapper(self._batch, self._file.blocks(part)))
        return mapper(self._batch_of_values, value_blocks(self._file.contents(), self._name))

    def _find_head(self) -> tuple[int, Block]:
        """The first block that is not blank, and the number of its first line that is not."""
        if not self._has_lines:
            for values in value_blocks(self._file.contents(peek=True), self._name):
                return values.first_lines[0], values
        line = 1
        for block in self._file.blocks(peek=True) if self._has_lines else ():
            for part in map(bytes, block.parts):
                if rest := len(part.lstrip()):
                    return line + part.count(b"\n", 0, len(part) - rest), block
                line += part.count(b"\n")
        return line, Block([], 1.0)

    def _has_text(self, block: Block, path: KeyPath) -> bool:
        return len(block.parse(self._name, [path], lambda _: ())[0].texts) > 0

    def _sample(self) -> list[dict[str, Any]]:
        lines = islice(filter(bytes.strip, self._head.lines()), _SAMPLED_LINES)
        parsed = list(map(self._record, lines))
        records = [record for record in parsed if isinstance(record, dict)]
        if parsed and not records:
            raise FormatError(*parsed[0], ".", file=self._name, line=self._first_line)
        return records

    def _choose_columns(self) -> None:
        options = self._options
        if not options.keep and self._has_text(self._head, self._paths[0]):
            return
        if not (records := self._sample()):
            return
        if len(records) == 1 and self._name.lower().endswith(".json"):
            # A file of settings may well have one key, which is then no text column.
            options = replace(options, column=wanted_column(options))
        paths = list(dict.fromkeys(path for record in records for path in paths_of(record)))
        self._paths = [paths[at] for at in find_columns(paths, options, self._name)]
        self.kept_types = [
            json_kept.common_type([value_at(record, path) for record in records])
            for path in self._paths[1:]
        ]

    def _batch(self, block: Block) -> TextBatch:
        batch, kept_json = block.parse(self._name, self._paths, self._explain)
        misfits: dict[int, str] = {}
        batch.kept = [
            json_kept.column(json.loads(f"[{values[:-1]}]"), kind, ".".join(path), misfits)
            for values, kind, path in zip(kept_json, self.kept_types, self._paths[1:], strict=False)
        ]
        if not misfits:
            return batch
        lines = block.lines()
        bad_rows = [
            BadRow(line := int(batch.positions[row]), (reason,), lines[line - 1].rstrip(b"\r"))
            for row, reason in misfits.items()
        ]
        return batch.without(list(misfits), bad_rows)

    def _batch_of_values(self, block: ValueBlock) -> TextBatch:
        batch, lines = self._batch(block), np.array([0, *block.first_lines], np.int64)
        batch.positions = lines[batch.positions]
        batch.bad_rows = [replace(bad, position=int(lines[bad.position])) for bad in batch.bad_rows]
        return batch

    def _record(self, line: bytes) -> dict[str, Any] | Reason:
        """The line's object, or why it has none."""
        if len(line) > _LONGEST_EXPLAINED_LINE and not self._options.chat:
            wanted = wanted_column(self._options)
            if not self._has_text(Block([line + b"\n"], 1.0), tuple(wanted.split("."))):
                reason = f"is {len(line) >> 20} MiB long, and no JSON with a string at {wanted!r}. "
                return (reason + ONE_OBJECT_EACH + ". For another key, give ", Option("column"))
        if undecodable := self._file.undecodable(line):
            return undecodable
        try:
            record = json.loads(line.decode("utf-8-sig"), object_pairs_hook=_object)
        except json.JSONDecodeError as error:
            reason = error.msg.removesuffix(" at")
            near = error.doc[max(0, error.pos - 15) : error.pos + 15].strip()
            return (f"is not valid JSON: {reason} at column {error.colno}, near {near!r}",)
        except (RecursionError, ValueError) as error:
            return (f"is JSON that cannot be read: {error}",)
        if not isinstance(record, dict):
            return (f'is {_JSON_NAMES[type(record)]}, not an object like {{"text": "..."}}',)
        return record

    def _explain(self, line: bytes) -> Reason:
        """Why the core found this line bad."""
        record = self._record(line)
        if not isinstance(record, dict):
            return record
        for path in self._paths:
            if value_at(record, path) is _TWICE:
                return (f"has the key {'.'.join(path)!r} twice",)
        path, key = self._paths[0], ".".join(self._paths[0])
        if path not in paths_of(record):
            return (f"has no key {key!r}, only {[name[:60] for name in record][:10]}",)
        if not isinstance(text := value_at(record, path), str):
            return (f"{key!r} is {_JSON_NAMES[type(text)]}, not a string", *chat_hint([key]))
        return (json_kept.half_surrogate(text, key) or "is JSON that is nested too deeply",)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for key, value in pairs:
        record[key] = _TWICE if key in record else value
    return record


def paths_of(record: dict[str, Any], above: KeyPath = ()) -> Iterator[KeyPath]:
    for key, value in record.items():
        yield (*above, key)
        if isinstance(value, dict) and len(above) + 1 < _DEEPEST_PATH:
            yield from paths_of(value, (*above, key))


def value_at(record: Any, path: KeyPath) -> Any:
    def inside(value: Any, key: str) -> Any:
        return value.get(key) if isinstance(value, dict) else value if value is _TWICE else None

    return functools.reduce(inside, path, record)
