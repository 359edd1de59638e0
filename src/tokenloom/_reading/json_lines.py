"""JSON Lines: one object a line.

pyarrow parses a block at once, but cannot say on which line it failed. A block that it refuses,
or in which it does not find one text for each line, is parsed again line by line.
"""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from tokenloom._errors import FormatError
from tokenloom._reading.batches import (
    BadRow,
    Range,
    TextBatch,
    is_valid,
    parser_input,
    string_array,
)
from tokenloom._reading.columns import find_columns
from tokenloom._reading.lines import Block, LineFile
from tokenloom._reading.options import ReadOptions
from tokenloom._reading.sources import Source

_PARSE_BYTES = 512 << 10  # What one of pyarrow's threads takes at a time.
_SAMPLED_LINES = 1000
_NOT_JSON_LINES = re.compile(rb'\{\s*$|\[\s*(?:[{"\]]|$)')
_JSON_NAMES = {
    type(None): "null",
    bool: "true or false",
    int: "a number",
    float: "a number",
    str: "a string",
    list: "a list",
    dict: "an object",
}
_ARROW_TYPES = {
    frozenset([bool]): pa.bool_(),
    frozenset([int]): pa.int64(),
    frozenset([float]): pa.float64(),
    frozenset([int, float]): pa.float64(),
}


class _BadLine(Exception):
    pass


class JsonLinesReader:
    """The first lines tell the keys, and the types of the kept ones."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._name = source.name
        self._options = options
        self._file = LineFile(source, options.encoding, promptly=True)
        self._keys: list[str] = []
        self.kept_types: list[Any] = [pa.large_string()] * len(options.keep)
        self._find_keys(self._file.head, first_line=1)

    def ranges(self, size: int) -> list[Range]:
        return self._file.ranges(size)

    def read(self, part: Range | None = None) -> Iterator[TextBatch]:
        for block in self._file.blocks(part):
            if not self._keys:  # Only blank lines so far.
                self._find_keys(block.data, block.first_line)
            yield (self._keys and self._at_once(block)) or self._line_by_line(block)

    def _find_keys(self, data: bytes, first_line: int) -> None:
        records, problems = [], []
        lines = data.lstrip().split(b"\n", _SAMPLED_LINES)[:_SAMPLED_LINES]
        first_line += data[: len(data) - len(data.lstrip())].count(b"\n")
        for line in filter(bytes.strip, lines):
            try:
                records.append(self._record(line))
            except _BadLine as problem:
                problems.append(str(problem))
        if _NOT_JSON_LINES.match(lines[0]):
            raise FormatError(
                f"{self._name}, line {first_line}: starts a JSON list or an object of several "
                "lines, but JSON Lines has one object a line. Convert it with `jq -c '.[]'` "
                "(a list) or `jq -c .` (objects)."
            )
        if problems and not records:
            raise FormatError(f"{self._name}, line {first_line}: {problems[0]}.")
        if records:
            names = list(dict.fromkeys(key for record in records for key in record))
            self._keys = [names[at] for at in find_columns(names, self._options, self._name)]
            self.kept_types = [
                _common_type([record.get(key) for record in records]) for key in self._keys[1:]
            ]

    def _at_once(self, block: Block) -> TextBatch | None:
        lengths = np.diff(block.line_ends, prepend=-1)
        rows = np.flatnonzero(lengths > len(b"\r\n"))
        blank = block.line_ends[lengths == len(b"\r\n")] - 1
        if any(not block.data[at : at + 1].isspace() for at in blank):
            return None
        types = dict(zip(self._keys, [pa.large_string(), *self.kept_types], strict=True))
        try:
            table = pyarrow.json.read_json(
                parser_input(block.data),
                pyarrow.json.ReadOptions(block_size=max(_PARSE_BYTES, int(lengths.max()))),
                pyarrow.json.ParseOptions(
                    explicit_schema=pa.schema(types), unexpected_field_behavior="ignore"
                ),
            )
        except (pa.ArrowException, OverflowError):
            return None
        texts, *kept = (table[key].combine_chunks() for key in self._keys)
        if len(texts) != len(rows) or texts.null_count or not all(map(is_valid, [texts, *kept])):
            return None
        return self._batch(block, texts, block.first_line + rows, kept, [])

    def _line_by_line(self, block: Block) -> TextBatch:
        texts, kept_rows, positions, bad_rows = [], [], [], []
        for position, line in enumerate(block.data.split(b"\n"), block.first_line):
            if not line.strip():
                continue
            try:
                record = self._record(line)
                text, kept_row = self._text(record), self._kept_values(record)
            except _BadLine as problem:
                bad_rows.append(BadRow(position, str(problem), line.rstrip(b"\r")))
                continue
            texts.append(text)
            kept_rows.append(kept_row)
            positions.append(position)
        kept = [
            pa.array([row[index] for row in kept_rows], kind)
            for index, kind in enumerate(self.kept_types)
        ]
        return self._batch(block, string_array(texts), positions, kept, bad_rows)

    def _batch(
        self, block: Block, texts: Any, lines: Any, kept: list[Any], bad_rows: list[BadRow]
    ) -> TextBatch:
        positions = np.asarray(lines, np.int64)
        return TextBatch(
            self._name, "line", texts, positions, kept, bad_rows, block.last_line, block.share_read
        )

    def _record(self, line: bytes) -> dict[str, Any]:
        if reason := self._file.undecodable(line):
            raise _BadLine(reason)
        try:
            record = json.loads(line.decode("utf-8-sig"), object_pairs_hook=self._object)
        except json.JSONDecodeError as error:
            reason = error.msg.removesuffix(" at")
            near = error.doc[max(0, error.pos - 15) : error.pos + 15].strip()
            raise _BadLine(
                f"is not valid JSON: {reason} at column {error.colno}, near {near!r}"
            ) from None
        except (RecursionError, ValueError) as error:
            raise _BadLine(f"is JSON that cannot be read: {error}") from None
        if not isinstance(record, dict):
            raise _BadLine(f'is {_JSON_NAMES[type(record)]}, not an object like {{"text": "..."}}')
        return record

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        record = dict(pairs)
        if len(record) < len(pairs):
            for key in self._keys:
                if sum(name == key for name, _ in pairs) > 1:
                    raise _BadLine(f"has the key {key!r} twice")
        return record

    def _text(self, record: dict[str, Any]) -> bytes:
        key = self._keys[0]
        if key not in record:
            raise _BadLine(f"has no key {key!r}, only {[name[:60] for name in record][:10]}")
        if not isinstance(record[key], str):
            raise _BadLine(f"{key!r} is {_JSON_NAMES[type(record[key])]}, not a string")
        return _utf8(record[key], key)

    def _kept_values(self, record: dict[str, Any]) -> list[Any]:
        keys = zip(self._keys[1:], self.kept_types, strict=False)
        return [_fitted(record.get(key), kind, key) for key, kind in keys]


def _common_type(values: list[Any]) -> Any:
    """Numbers, truth values and lists of one type keep it; all else is kept as text."""
    kinds = frozenset(type(value) for value in values if value is not None)
    if kinds == {list}:
        items = [item for value in values if value for item in value]
        if items and not any(isinstance(item, list | dict) for item in items):
            return pa.list_(_common_type(items))
    return _ARROW_TYPES.get(kinds, pa.large_string())


def _fitted(value: Any, kind: Any, key: str) -> Any:
    """The value for a column of this type, if it fits without loss."""
    if value is None:
        return None
    if kind == pa.large_string():
        return _utf8(
            value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), key
        )
    if pa.types.is_list(kind) and isinstance(value, list):
        return [_fitted(item, kind.value_type, key) for item in value]
    own_kind = _ARROW_TYPES.get(frozenset([type(value)]))
    if own_kind == kind or (own_kind, kind) == (pa.int64(), pa.float64()):
        with contextlib.suppress(OverflowError, pa.ArrowInvalid):
            return pa.scalar(value, kind).as_py()
    raise _BadLine(f"{key!r} holds {value!r:.60}, but the file's first lines made it {kind}")


def _utf8(text: str, key: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        half = f"\\u{ord(text[error.start]):04x}"
        raise _BadLine(f"{key!r} holds {half}, half of a surrogate pair") from None
