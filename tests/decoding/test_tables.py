"""The decoding tables: unused ids, long rows, laziness, and damage."""

import random

import numpy as np
import pytest
from support.decoding import decoding_of, tables_of, toy

from tokenloom._errors import FormatError
from tokenloom._runtime.decoding import Decoding

tokenizers = pytest.importorskip("tokenizers")
D = tokenizers.decoders


def test_an_unused_id_inside_the_vocabulary_is_passed_over():
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({"a": 0, "b": 2}, "a"))
    ids = [1, 0, 1, 1, 2, 1]
    assert decoding_of(tokenizer).text(ids) == tokenizer.decode(ids) == "a b"


@pytest.mark.parametrize("length", [0, 1, 257, 1024, 1025, 20_000])
def test_one_row_of_any_length_is_one_string(length):
    decoding = decoding_of(toy(["a"], None))
    labels = [0, -100] * length
    assert decoding.text(labels) == decoding.text(np.array(labels)) == " ".join("a" * length)


def test_tables_are_asked_for_once_and_only_when_needed():
    calls = []
    decoding = Decoding(lambda: calls.append(1) or tables_of(toy(["a"], None)), 1)
    assert calls == []
    assert decoding.text([0]) == decoding.stream().push(0) == "a"
    assert calls == [1]


def test_damaged_tables_give_an_error_or_some_text():
    steps = [D.CTC(), D.BPEDecoder(), D.ByteFallback(), D.Fuse(), D.Strip("é", 1, 1)]
    sound = tables_of(toy(["é", "b</w>", "<0xC3>", " ."], D.Sequence(steps)), clean_up=True)
    rng = random.Random(0)
    refused = 0
    for name in [name for name, table in sound.items() if table.size] * 10:
        damaged = sound[name].copy()
        damaged.view(np.uint8)[rng.randrange(damaged.nbytes)] = rng.randrange(256)
        tables = sound | {name: damaged[:-1] if rng.random() < 0.2 else damaged}
        try:
            assert isinstance(Decoding(tables.copy, 1).text([0, 1, 2, 3, 1, 0]), str)
        except FormatError:
            refused += 1
    assert refused > 100
