"""What Parquet and Arrow files share. Their rows are counted from 0."""

import io
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokenloom._errors import FormatError, Option
from tokenloom._reading.batches import BATCH_BYTES, BadRow, Mapper, Range, TextBatch
from tokenloom._reading.columns import KeyPath, chat_hint, find_columns
from tokenloom._reading.compression import first_bytes, is_compressed
from tokenloom._reading.options import ReadOptions
from tokenloom._reading.signatures import SHARDS_ADVICE
from tokenloom._reading.sources import Source

MOST_BATCH_ROWS = 1 << 16
_BINARY_TYPES = {
    **dict.fromkeys([pa.string(), pa.binary()], pa.binary()),
    **dict.fromkeys([pa.large_string(), pa.large_binary()], pa.large_binary()),
    **dict.fromkeys([pa.string_view(), pa.binary_view()], pa.binary_view()),
}


class Slice(NamedTuple):
    columns: list[Any]  # The texts, as large_binary, and then the kept columns.
    first_row: int
    share_read: float


class ColumnarReader:
    """A format supplies the schema, and slices of about BATCH_BYTES or less."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._source = source
        with source.open() as raw:
            # pandas names a file .parquet.gz that is compressed only inside, so no name counts.
            if source.is_pipe or is_compressed(first_bytes(raw)):
                raise FormatError(
                    f"{source.name}: Parquet and Arrow are read only from files that are not "
                    "compressed as a whole. Save it as such a file first."
                )
            schema = self._inspect(raw)
            self.names: list[str] = schema.names
            fields = list(_fields(schema))
        if "input_ids" in self.names and not any(_holds_text(kind) for _, kind in fields):
            raise FormatError(f"{source.name} holds {SHARDS_ADVICE}.")
        self._choose_columns(fields, options)

    def _choose_columns(self, fields: list[tuple[KeyPath, Any]], options: ReadOptions) -> None:
        source = self._source
        chosen = [fields[at] for at in find_columns([p for p, _ in fields], options, source.name)]
        self._paths = [path for path, _ in chosen]
        self._column = ".".join(self._paths[0])
        self._keep(chosen[1:])
        if not _holds_text(text_type := chosen[0][1]):
            others = ", ".join(repr(".".join(path)) for path, kind in fields if _holds_text(kind))
            raise FormatError(
                f"{source.name}: the column {self._column!r} holds {text_type}, not text. "
                f"Its text columns are: {others or 'none'}. Pick one with ",
                Option("column"),
                *chat_hint([self._column]),
            )

    def _keep(self, fields: list[tuple[KeyPath, Any]]) -> None:
        self._kept_paths = [path for path, _ in fields]
        self.kept_types = [_without_views(kind) for _, kind in fields]

    def read(self, part: Range | None = None, mapper: Mapper = map) -> Iterator[TextBatch]:
        return mapper(self._batch, self._groups(part))

    def _inspect(self, raw: io.BufferedReader) -> Any:
        """The file's schema."""
        raise NotImplementedError

    def _read(self, raw: io.BufferedReader, part: Range | None) -> Iterator[Slice]:
        raise NotImplementedError

    def _slices(self, rows: Any) -> Iterator[list[Any]]:
        """The wanted columns of a record batch, a few rows at a time, checked but for UTF-8."""
        texts = _field_at(rows, self._paths[0])
        dictionary = None
        if pa.types.is_dictionary(texts.type):
            texts, dictionary = texts.indices, _large_binary(texts.dictionary)
            size = pc.sum(pc.binary_length(dictionary).take(texts)).as_py()
        else:
            size = _text_bytes(texts)
        step = self._rows_in_a_slice(len(rows), size)
        for start in range(0, len(rows), step):
            own = texts[start : start + step]
            cells = _large_binary(own) if dictionary is None else dictionary.take(own)
            yield [cells, *self._kept_columns(rows.slice(start, step))]

    @staticmethod
    def _rows_in_a_slice(rows: int, size: int | None) -> int:
        return min(MOST_BATCH_ROWS, max(1, rows * BATCH_BYTES // (size or 1)))

    def _kept_columns(self, rows: Any) -> Iterator[Any]:
        for path, kind in zip(self._kept_paths, self.kept_types, strict=True):
            column = _field_at(rows, path)
            column.validate(full=True)
            yield _cast(column, kind)

    def _groups(self, part: Range | None) -> Iterator[list[Slice]]:
        """Small slices are joined, so that the work for each batch stays small beside its text."""
        group: list[Slice] = []
        size = 0
        with self._source.open() as raw:
            for each in self._read(raw, part):
                group.append(each)
                if (size := size + sum(one.nbytes for one in each.columns)) >= BATCH_BYTES // 2:
                    yield group
                    group, size = [], 0
        if group:
            yield group

    def _batch(self, group: list[Slice]) -> TextBatch:
        columns = zip(*(each.columns for each in group), strict=True)
        cells, *kept = (pa.concat_arrays(parts) if parts[1:] else parts[0] for parts in columns)
        positions = group[0].first_row + np.arange(len(cells), dtype=np.int64)
        batch = TextBatch(self._source.name, "row", cells.view(pa.large_string()), positions, kept)
        batch.share_read = group[-1].share_read
        if not cells.null_count and _is_valid(batch.texts):
            return batch
        bad_rows = {}
        for row, cell in enumerate(cells.to_pylist()):
            if cell is None:
                bad_rows[row] = BadRow(int(positions[row]), (f"{self._column!r} is null",))
            elif cell.decode(errors="ignore").encode() != cell:
                bad_rows[row] = BadRow(int(positions[row]), ("is not valid utf-8",), cell)
        return batch.without(list(bad_rows), list(bad_rows.values()))


def _fields(fields: Iterable[Any], above: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    for field in fields:
        yield (*above, field.name), field.type
        if pa.types.is_struct(field.type):
            yield from _fields(field.type, (*above, field.name))


def _field_at(rows: Any, path: KeyPath) -> Any:
    column = rows.column(path[0])
    return pc.struct_field(column, list(path[1:])) if path[1:] else column


def _holds_text(kind: Any) -> bool:
    return (kind.value_type if pa.types.is_dictionary(kind) else kind) in _BINARY_TYPES


def _text_bytes(texts: Any) -> int:
    if len(texts) and _BINARY_TYPES[texts.type] == pa.binary_view():  # Views may share bytes.
        texts.validate()
        views = np.frombuffer(texts.buffers()[1], np.int32, 4 * len(texts), 16 * texts.offset)
        return int(views[::4].sum(dtype=np.int64))
    return int(texts.get_total_buffer_size())


def _large_binary(texts: Any) -> Any:
    cells = texts.view(_BINARY_TYPES[texts.type])
    cells.validate(full=True)
    return cells.cast(pa.large_binary())


def _without_views(kind: Any) -> Any:
    """Polars writes string views, which pyarrow cannot filter or write to Parquet."""
    if pa.types.is_dictionary(kind) and kind.value_type == pa.string_view():
        return pa.large_string()
    if pa.types.is_large_list(kind):
        return pa.large_list(kind.value_field.with_type(_without_views(kind.value_type)))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_views(field.type)) for field in kind])
    return {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(
        kind, kind
    )


def _cast(column: Any, kind: Any) -> Any:
    if column.type != kind and pa.types.is_dictionary(column.type):
        return column.dictionary.cast(kind).take(column.indices)
    return column.cast(kind)


def _is_valid(array: Any) -> bool:
    try:
        array.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
