"""What a stream holds back, and how it takes ids."""

import itertools

import numpy as np
import pytest
from support.decoding import decoding_of, streamed, toy

D = pytest.importorskip("tokenizers").decoders


def test_clean_up_holds_back_only_what_it_may_change():
    decoding = decoding_of(toy(["▁it", "▁", "'", "s", "x"], D.Metaspace()), clean_up=True)
    assert streamed(decoding, [0, 1, 2, 3]) == ["it", "", "", "'s", ""]
    assert streamed(decoding, [0, 1, 4, 1]) == ["it", "", " x", "", " "]


def test_every_short_text_is_cleaned_up_the_same_in_a_stream():
    tokens = [" ", "'", ".", "n", "t", "s"]
    decoding = decoding_of(toy(tokens, D.Fuse()), clean_up=True)
    rows = list(itertools.product(range(len(tokens)), repeat=5))
    expected = decoding.textprocess([[tokens[each] for each in row] for row in rows])
    assert decoding.text(rows) == expected
    assert ["".join(streamed(decoding, row)) for row in rows] == expected


def test_a_word_is_released_before_its_suffix_is_decided():
    decoding = decoding_of(toy(["te", "a</w>"], D.BPEDecoder()))
    assert streamed(decoding, [0, 1, 0, 1]) == ["te", "a", " te", "a", ""]


def test_long_runs_are_not_held_back():
    decoder = D.Sequence([D.ByteFallback(), D.Fuse(), D.Strip(" ", 1, 1)])
    decoding = decoding_of(toy(["<0x0A>", "<0xE5>", " "], decoder), clean_up=True)
    assert streamed(decoding, [0] * 1000) == ["\n"] * 1000 + [""]
    for token_id in (1, 2):
        assert max(map(len, streamed(decoding, [token_id] * 1000))) < 16


def test_flush_starts_a_new_row():
    stream = decoding_of(toy(["▁a"], D.Metaspace())).stream()
    assert [stream.push(0), stream.push(0), stream.flush(), stream.push(0)] == ["a", " a", "", "a"]


def test_a_bad_id_leaves_the_stream_usable():
    stream = decoding_of(toy(["Ã", "©"], D.ByteLevel())).stream()
    assert stream.push(np.int64(0)) == stream.push(-100) == ""
    with pytest.raises(ValueError, match="id 2 is outside the vocabulary of 2 tokens"):
        stream.push(2)
    for wrong in ([1], 1.0, np.array([1, 1]), "a"):
        with pytest.raises(TypeError, match="one integer id"):
            stream.push(wrong)
    assert stream.push(np.array([[1]])) == "é"
