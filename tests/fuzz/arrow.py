"""Damaged Arrow buffers raise ValueError, or give the tokens of the strings that they now hold."""

import struct
from itertools import pairwise

import numpy as np
import pyarrow as pa
from fuzz.mutation import damage_array, damage_bytes
from support.random_encoders import encoders_of_each_kind
from support.random_text import random_text

_INDEX_TYPES = {pa.string(): np.int32, pa.large_string(): np.int64, pa.string_view(): np.int32}
_LONGEST_INLINE = 12


def prepare(folder):
    return [enc for _, enc in encoders_of_each_kind().values()]


def _part(data, start, end):
    if not 0 <= start <= end <= len(data):
        raise IndexError
    return bytes(data[start:end]).decode()


def _viewed(view, buffers):
    size, _, buffer, start = struct.unpack("<iiIi", view)
    if size <= _LONGEST_INLINE:
        return _part(view[4:], 0, size)
    return _part(buffers[buffer], start, start + size)


def _strings(kind, index, buffers, rows):
    """What the Arrow format says that the rows hold; None if they are not all strings."""
    try:
        if kind == pa.string_view():
            return [_viewed(index[4 * row : 4 * row + 4].tobytes(), buffers) for row in rows]
        bounds = index[rows.start : rows.stop + 1].tolist()
        return [_part(buffers[0], start, end) for start, end in pairwise(bounds)]
    except (IndexError, UnicodeDecodeError):
        return None


def run(rng, encoders):
    kind, count = rng.choice(list(_INDEX_TYPES)), rng.randint(1, 12)
    _, index, *data = pa.array([random_text(rng) for _ in range(count)], kind).buffers()
    # Copies of exactly their size, past whose ends a sanitizer sees any read.
    index = np.frombuffer(index, _INDEX_TYPES[kind]).copy()
    buffers = [np.frombuffer(buffer or b"", np.uint8).copy() for buffer in data]
    column = pa.Array.from_buffers(kind, count, [None, *map(pa.py_buffer, [index, *buffers])])
    # pyarrow checks some of this when it builds an array, so the damage is done afterwards.
    if buffers and rng.random() < 0.5:
        damaged = damage_bytes(rng, buffers[0].tobytes(), same_size=True)
        buffers[0][:] = np.frombuffer(damaged, np.uint8)
    else:
        index[:] = np.resize(damage_array(rng, index), len(index))

    rows = range(rng.choice([0, rng.randrange(count)]), count)
    strings = _strings(kind, index, buffers, rows)
    enc, align = rng.choice(encoders), rng.random() < 0.5
    try:
        tokens = enc.tokenize(column.slice(rows.start), align=align)
    except ValueError:
        assert strings is None, f"refused {strings!a}"
        return "refused"
    assert strings is not None, "took a damaged column"
    assert tokens.to_list() == enc.tokenize(strings).to_list()
    return "read"
