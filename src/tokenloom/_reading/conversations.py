"""Files of conversations. A batch's texts are whole rows as JSON, and its `records` those rows."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from tokenloom._errors import FormatError, Option
from tokenloom._reading import json_kept
from tokenloom._reading.arrow import ArrowReader
from tokenloom._reading.batches import BadRow, Reader, TextBatch, objects, strings_of
from tokenloom._reading.chat_layouts import OTHER_COLUMNS, conversation_columns
from tokenloom._reading.columnar import ColumnarReader, Slice
from tokenloom._reading.columns import KeyPath, find_column
from tokenloom._reading.json_lines import JsonLinesReader, paths_of, value_at
from tokenloom._reading.lines import Block
from tokenloom._reading.options import InputFormat, ReadOptions
from tokenloom._reading.parquet import ParquetReader
from tokenloom._reading.sources import Source


def open_conversations(source: Source, options: ReadOptions) -> Reader:
    kind = options.format_for(source.path)
    if kind not in _READERS:
        raise FormatError(
            f"{source.name}: conversations are read from JSON, Parquet and Arrow files. "
            "If it is one of those, give ",
            Option("input_format"),
        )
    return _READERS[kind](source, options)


class _JsonReader(JsonLinesReader):
    def _choose_columns(self) -> None:
        self._paths = []
        if not (records := self._sample()):
            return
        conversation_columns(self.names, self._options.column, self._name)
        paths = list(dict.fromkeys(path for record in records for path in paths_of(record)))
        self._paths = _kept_paths(paths, self._options, self._name)
        self.kept_types = [
            json_kept.common_type([value_at(record, path) for record in records])
            for path in self._paths
        ]

    def _batch(self, block: Block) -> TextBatch:
        batch, _ = block.parse(self._name, [], self._file.undecodable)
        if len(blank := batch.blank_rows()):
            batch = batch.without(blank.tolist(), [])
        lines: list[str] = batch.texts.to_pylist()
        records = list(map(_parsed, lines))
        batch.records = objects(records)
        misfits: dict[int, str] = {}
        batch.kept = [
            json_kept.column([value_at(r, path) for r in records], kind, ".".join(path), misfits)
            for kind, path in zip(self.kept_types, self._paths, strict=False)
        ]
        reasons: dict[int, Any] = {row: (reason,) for row, reason in misfits.items()}
        reasons |= {
            row: self._record(lines[row].encode())
            for row, record in enumerate(records)
            if type(record) is not dict
        }
        bad_rows = [
            BadRow(int(batch.positions[row]), reason, lines[row].encode())
            for row, reason in reasons.items()
        ]
        return batch.without(list(reasons), bad_rows) if reasons else batch


class _Columnar(ColumnarReader):
    def _choose_columns(self, fields: list[tuple[KeyPath, Any]], options: ReadOptions) -> None:
        name = self._source.name
        own = conversation_columns(self.names, options.column, name)
        self._own = [*own, *(column for column in OTHER_COLUMNS if column in self.names)]
        kept = _kept_paths([path for path, _ in fields], options, name)
        self._column = ""  # No column is read as text.
        self._paths = [(column,) for column in self._own] + kept
        self._keep([(path, dict(fields)[path]) for path in kept])

    def _slices(self, rows: Any) -> Iterator[list[Any]]:
        step = self._rows_in_a_slice(len(rows), rows.nbytes)
        readers = {name: _reader_of(rows.schema.field(name).type) for name in self._own}
        for start in range(0, len(rows), step):
            part = rows.slice(start, step)
            part.select(self._own).validate(full=True)
            records = (
                {name: read(row[name]) for name, read in readers.items() if row[name] is not None}
                for row in part.select(self._own).to_pylist()
            )
            texts = strings_of([_JSON.encode(record).encode() for record in records])
            yield [texts.view(pa.large_binary()), *self._kept_columns(part)]

    def _batch(self, group: list[Slice]) -> TextBatch:
        batch = super()._batch(group)
        batch.records = objects(list(map(json.loads, batch.texts.to_pylist())))
        return batch


class _ParquetReader(_Columnar, ParquetReader):
    pass


class _ArrowReader(_Columnar, ArrowReader):
    pass


_READERS: dict[InputFormat, Callable[[Source, ReadOptions], Reader]] = {
    InputFormat.JSONL: _JsonReader,
    InputFormat.PARQUET: _ParquetReader,
    InputFormat.ARROW: _ArrowReader,
}
# An image's bytes are of no use to a template, and a date is written as text.
_JSON = json.JSONEncoder(default=lambda value: "<bytes>" if type(value) is bytes else str(value))


def _parsed(line: str) -> Any:
    try:
        return json.loads(line.removeprefix("\ufeff"))
    except (RecursionError, ValueError):
        return None


def _kept_paths(paths: Sequence[KeyPath], options: ReadOptions, file: str) -> list[KeyPath]:
    names = [".".join(path) for path in paths]
    return [paths[find_column(name, names, file, "keep")] for name in options.keep]


def _reader_of(kind: Any) -> Callable[[Any], Any]:
    """From what pyarrow gives for a value of this type to the JSON that it was made from.

    A struct has the fields of all rows, so one that is null was absent. Were it kept, a tool call
    would gain the arguments of every other tool.
    """
    if getattr(kind, "extension_name", None) == "arrow.json":
        return json.loads
    if pa.types.is_struct(kind):
        readers = {field.name: _reader_of(field.type) for field in kind}
        return lambda fields: {k: readers[k](v) for k, v in fields.items() if v is not None}
    if pa.types.is_map(kind):
        value = _reader_of(kind.item_type)
        return lambda pairs: {k: v if v is None else value(v) for k, v in pairs}
    if pa.types.is_nested(kind) and hasattr(kind, "value_type"):
        item = _reader_of(kind.value_type)
        return lambda items: [each if each is None else item(each) for each in items]
    return lambda value: value
