"""What a stream holds back, and how it takes ids."""

import itertools
import random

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
    with pytest.raises(ValueError, match=r"id -1 .* skip_unknown_ids=True"):
        stream.push([1, -1])
    for wrong in (1.0, [1, 1.0], np.array([[1], [1]]), np.ones(1), "a", b"\1", None):
        with pytest.raises(TypeError, match="one integer id"):
            stream.push(wrong)
    assert stream.push(np.array([[1]])) == "é"


def test_several_ids_in_any_container():
    stream = decoding_of(toy(["▁a", "b"], D.Metaspace())).stream()
    forms = [[0, 1], (0, -100, 1), np.array([0, 1]), np.array([[0, 1]]), iter([0, np.int32(1)]), []]
    assert list(map(stream.push, forms)) == ["ab", " ab", " ab", " ab", " ab", ""]
    assert stream.push(token_id=1) == type(stream).push(stream, 1) == "b"


@pytest.mark.parametrize(
    ("decoder", "prompt", "reply", "expected"),
    [
        (D.Metaspace(), ["▁a"], ["▁b"], " b"),
        (D.WordPiece(), ["a"], ["##b", "c"], "b c"),
        (D.BPEDecoder(), ["a</w>"], ["b</w>"], " b"),
        (D.BPEDecoder(), ["a</w>"], [], ""),
        (D.CTC(), ["a"], ["a", "b"], "b"),
        # A character that the prompt starts belongs to the reply only if that completes it.
        (D.ByteLevel(), ["aÃ"], ["©"], "é"),
        (D.ByteLevel(), ["aÃ"], ["b"], "b"),
        (D.ByteLevel(), ["aÃ"], [], ""),
        # Clean-up holds these ends of a prompt back, but they are not given out.
        (D.Fuse(), ["a "], ["b"], "b"),
        (D.Fuse(), ["a "], [" b"], " b"),
        (D.Fuse(), ["a "], ["."], "."),
        (D.Fuse(), ["do n"], ["'", "t"], "'t"),
        (D.Fuse(), ["a '"], [" b"], "b"),
        (D.Fuse(), ["a n"], ["o"], "o"),
    ],
)
def test_the_reply_follows_its_prompt(decoder, prompt, reply, expected):
    tokens = list(dict.fromkeys(prompt + reply))
    decoding = decoding_of(toy(tokens, decoder), clean_up=True)
    prompt_ids, ids = ([tokens.index(token) for token in row] for row in (prompt, reply))
    assert "".join(streamed(decoding, ids, prompt=prompt_ids)) == expected


def test_a_prompt_is_one_row_and_starts_only_the_first():
    decoding = decoding_of(toy(["▁a"], D.Metaspace()))
    stream = decoding.stream(prompt={"input_ids": [[7, 0]], "attention_mask": [[0, 1]]})
    assert [stream.push(0), stream.flush(), stream.push(0)] == [" a", "", "a"]
    with pytest.raises(ValueError, match="prompt= takes one row of ids, not 2"):
        decoding.stream(prompt=[[0], [0]])
    with pytest.raises(ValueError, match="id 1 in row 0 is outside"):
        decoding.stream(prompt=[1])
    with pytest.raises(TypeError, match="Expected token ids"):
        decoding.stream(prompt="a")


def plainly_stopped(text, stops):
    """The text before the stop string that ends first, and that string."""
    for end in range(len(text) + 1):
        for stop in stops:
            if text[:end].endswith(stop):
                return text[: end - len(stop)], stop
    return text, None


def test_stop_strings_against_a_plain_search():
    tokens, rng = ["a", "b", "ab", "aab", "Ã", "©", "©a"], random.Random(0)
    decoding = decoding_of(toy(tokens, D.ByteLevel()))
    for _ in range(1500):
        stops = [
            "".join(rng.choices("aabé�", k=rng.randint(1, 5))) for _ in range(rng.randint(1, 3))
        ]
        stream = decoding.stream(stop=stops)
        for _ in range(2):  # The second row must not see the first.
            plain, ids, seen, given = decoding.stream(), [], "", ""
            for _ in range(rng.randint(1, 6)):
                step = rng.choices(range(len(tokens)), k=rng.randint(1, 3))
                ids, seen, given = ids + step, seen + plain.push(step), given + stream.push(step)
                before, stop = plainly_stopped(seen, stops)
                held = max(n for s in stops for n in range(len(s)) if seen.endswith(s[:n]))
                assert (given, stream.stopped) == (
                    before if stop else seen[: len(seen) - held],
                    stop,
                )
            given += stream.flush()
            assert (given, stream.stopped) == plainly_stopped(decoding.text(ids), stops)


def test_stop_strings_are_sought_only_in_the_text_that_is_given_out():
    decoding = decoding_of(toy(["a", "\n"], D.Fuse(), special=["<s>"]))
    assert streamed(decoding, [1, 0, 1, 1, 0], prompt=[1, 1], stop="\n\n") == ["", "\na", *[""] * 4]
    assert streamed(decoding, [2, 0], stop="<s>") == ["", "", ""]
    assert streamed(decoding, [2, 0], stop="<s>", skip_special_tokens=True) == ["", "a", ""]


@pytest.mark.parametrize(
    ("stop", "error"),
    [
        ("", ValueError),
        (["a", ""], ValueError),
        ("\ud83d", ValueError),
        (b"a", TypeError),
        ([2], TypeError),
    ],
)
def test_wrong_stop_strings(stop, error):
    with pytest.raises(error, match="stop="):
        decoding_of(toy(["a"], None)).stream(stop=stop)
