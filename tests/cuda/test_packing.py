"""The core writes any range of a column's UTF-8, as Python's own encoder would."""

import random

import numpy as np
import pyarrow as pa
import pytest
from support import HARD_TEXTS

from tokenloom._arrays.texts import as_column
from tokenloom._core import TextPacker

JOB = 64 << 10
TEXTS = [
    "",
    *HARD_TEXTS,
    *(letter * (JOB + extra) for letter in "aé中😀" for extra in (-1, 0, 1)),
    "",
    "aé" * 3 * JOB,
    "x中é😀" * JOB,
    *(str(number) for number in range(30_000)),
    *[""] * 20_000,
]

COLUMNS = {
    "list": list,
    "arrow": lambda texts: pa.chunked_array([texts[:100], [], texts[100:]], pa.string()),
    "views": lambda texts: pa.array(texts, pa.string_view()),
}


def measured(column, threads=1):
    packer = TextPacker(column, threads)
    offsets = np.full(len(packer) + 1, -1)
    packer.measure(offsets)
    return packer, offsets


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("threads", [1, 3])
def test_any_range_and_any_rows(kind, threads):
    encoded = [text.encode() for text in TEXTS]
    packer, offsets = measured(as_column(COLUMNS[kind](TEXTS)), threads)
    assert offsets.tolist() == np.cumsum([0, *map(len, encoded)]).tolist()

    whole, rng = b"".join(encoded), random.Random(0)
    ranges = [sorted(rng.choices(range(len(whole)), k=2)) for _ in range(20)]
    ranges += [(begin, begin + 1) for begin, _ in ranges]
    for begin, end in [(0, len(whole)), (0, 0), (len(whole), len(whole)), *ranges]:
        out = np.full(end - begin + 16, 0xFF, np.uint8)
        packer.pack(begin, out[8:-8])
        assert out.tobytes() == b"\xff" * 8 + whole[begin:end] + b"\xff" * 8

    rows = np.array([0, 7, 254, 261, len(TEXTS) - 1])
    assert packer.pack_rows(rows).tobytes() == b"".join(encoded[row] for row in rows)


def test_the_list_may_change_afterwards():
    texts = [letter * 3 for letter in "é中"]
    packer, offsets = measured(texts)
    texts.clear()
    packer.pack(0, out := np.empty(offsets[-1], np.uint8))
    assert out.tobytes().decode() == "ééé中中中"


def test_nothing_is_written_out_of_bounds_or_to_a_copy():
    with pytest.raises(ValueError, match="outside the measured column"):
        TextPacker(["abc"], 1).pack(0, np.empty(1, np.uint8))
    packer, _ = measured(["abc"])
    for begin in (-1, 2, 2**63 - 1):
        with pytest.raises(ValueError, match="outside the measured column"):
            packer.pack(begin, np.empty(2, np.uint8))
    with pytest.raises(ValueError, match=r"rows \+ 1 offsets"):
        packer.measure(np.empty(1, np.int64))
    with pytest.raises(TypeError):
        packer.measure(np.empty(2, np.int32))
    for row in (-1, 1):
        with pytest.raises(IndexError):
            packer.pack_rows(np.array([row]))
