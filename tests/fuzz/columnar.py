"""A sound Arrow, Feather or Parquet file gives back its texts. A damaged one is read or refused."""

import contextlib
import warnings

import pyarrow as pa
import pyarrow.parquet
from fuzz.mutation import damage_bytes
from support.random_text import random_text
from support.reading import texts

import tokenloom

_TYPES = [pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())]


def prepare(folder):
    warnings.simplefilter("ignore")
    return folder


def write_table(rng, table, folder):
    """In one of the three layouts, compressed or not. Returns the file."""
    compression, rows = rng.choice([None, "lz4", "zstd"]), rng.choice([2, 1000])
    path = folder / rng.choice(["rows.parquet", "rows.feather", "rows.feather", "rows.arrows"])
    path.unlink(missing_ok=True)  # The last case's file may still be mapped.
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(table, path, compression=compression, row_group_size=rows)
        return path
    new = pa.ipc.new_file if path.suffix == ".feather" else pa.ipc.new_stream
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    with contextlib.closing(new(str(path), table.schema, options=options)) as writer:
        writer.write_table(table, max_chunksize=rows)
    return path


def run(rng, folder):
    documents = [random_text(rng) for _ in range(rng.choice([1, 5, 40]))]
    columns = {"text": pa.array(documents, rng.choice(_TYPES))}
    before = rng.choice([1, [1, 2], {"a": "b"}, None])
    table = pa.table({"before": [before] * len(documents), **columns})
    path, keep = write_table(rng, table, folder), rng.choice([(), (), ("before",)])
    if rng.random() < 0.1:
        assert texts(str(path), keep=keep) == documents
        return "read"
    path.write_bytes(damage_bytes(rng, path.read_bytes(), same_size=rng.random() < 0.9))
    try:
        texts(str(path), keep=keep)
    except tokenloom.FormatError:
        return "refused"
    except MemoryError as error:
        if path.name not in str(error):
            raise
        return "too large"
    return "read although damaged"
