"""Finds the rows of ids in the files of `tokenloom decode`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from tokenloom._errors import FormatError
from tokenloom._files import user_path
from tokenloom._reading import InputFormat, ReadOptions, Source, find_sources, read_texts
from tokenloom._reading.compression import first_bytes
from tokenloom._reading.options import format_of
from tokenloom._reading.signatures import ARROW, PARQUET

# Each row's place, as errors take it, and its ids: a line of text, an array or a record.
Rows = Iterable[tuple[dict[str, Any], Any]]

_COLUMNS = ("input_ids", "attention_mask")
_ROWS_AT_ONCE = 256


def read_ids(files: Sequence[str], encoding: str) -> Iterator[Rows]:
    """In groups, so that what a pipe has given can be answered before it gives more."""
    for given in files:
        if (user_path(given) / "manifest.json").is_file():
            from tokenloom.corpus import Shards

            rows = Shards(given, columns=["input_ids"])
            yield _numbered(given, (row["input_ids"] for row in rows))
            continue
        for source in find_sources([given]):
            if stored := _stored_rows(source):
                yield _numbered(source.name, stored)
                continue
            for batch in read_texts([source], ReadOptions(encoding=encoding, input_format="text")):
                yield zip(map(batch.place, batch.positions), batch.texts.to_pylist(), strict=True)


def _numbered(file: str, rows: Iterable[Any]) -> Rows:
    return (({"file": file, "row": number}, row) for number, row in enumerate(rows))


def _stored_rows(source: Source) -> Iterator[Any] | None:
    """None for a file of lines."""
    path = Path(source.path)
    if path.suffix in (".bin", ".idx") and not source.store:
        from tokenloom.corpus._megatron import MegatronShard

        if not all(path.with_suffix(suffix).exists() for suffix in (".bin", ".idx")):
            raise FormatError(
                f"{source.name} seems to be half of a Megatron shard. Its rows can be read only "
                "with both its .bin and its .idx."
            )
        shard = MegatronShard(path.with_suffix(""))
        return map(shard.row, range(len(shard.lengths)))
    if source.is_pipe and source.path != "-":  # Closing it would lose what a look had read.
        return None
    with source.open() as raw:
        start = first_bytes(raw)
    is_parquet = PARQUET.match(start) or format_of(source.path) == InputFormat.PARQUET
    if not is_parquet and not ARROW.match(start):
        return None
    if source.is_pipe:
        raise FormatError(
            f"{source.name} holds Parquet or Arrow. Save it as a file, and name that."
        )
    return _records(source, bool(is_parquet))


def _records(source: Source, is_parquet: bool) -> Iterator[dict[str, Any]]:
    import pyarrow.parquet

    from tokenloom._reading.arrow import open_ipc, record_batches

    with source.open() as raw:
        file = pyarrow.parquet.ParquetFile(raw, pre_buffer=False) if is_parquet else open_ipc(raw)
        schema = file.schema_arrow if is_parquet else file.schema
        names = [name for name in _COLUMNS if name in schema.names]
        if "input_ids" not in names or not pa.types.is_nested(schema.field("input_ids").type):
            raise FormatError(
                f"{source.name} has no column 'input_ids' with a list in each row. "
                f"Its columns are: {', '.join(map(repr, schema.names)):.500}."
            )
        if is_parquet:
            batches = file.iter_batches(_ROWS_AT_ONCE, columns=names, use_threads=False)
        else:
            wanted = sorted(map(schema.names.index, names))
            batches = (rows for rows, _ in record_batches(raw, wanted, source.size))
        for rows in batches:
            rows.validate(full=True)
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                yield from rows[start : start + _ROWS_AT_ONCE].to_pylist()
