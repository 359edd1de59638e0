import random

import pytest
from support.budgets import truncation_faults
from support.compare import encoder

import tokenloom

SIDES = ["right", "left"]


@pytest.mark.parametrize("side", SIDES)
def test_it_is_the_longest_that_fits(model, side):
    enc, count, texts = model
    rng = random.Random(0)
    for text in texts[SIDES.index(side) :: 2]:
        limit = rng.choice([0, 1, 2, 3, 5, 8, 20])
        kept = enc.truncate(text[:150], limit, side=side)
        assert not list(truncation_faults(text[:150], kept, count, limit, side)), (text, limit)


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("name", ["bert", "gpt2", "t5"])
def test_text_that_is_longer_than_the_first_window(name, side):
    enc, rng = encoder(name), random.Random(1)
    for alphabet in ("acgt", "织布机上的线很长，。", ["word ", " " * 90, "ёж ", "\n"]):
        text = "".join(rng.choices(alphabet, k=3000))
        for limit in (7, 150, 400):
            kept = enc.truncate(text, limit, side=side)
            assert not list(truncation_faults(text, kept, enc.count, limit, side, 140))


def test_a_count_that_falls_again(bert, gpt2):
    unknown = "ab" * 300  # From its 101st character on, it is one [UNK].
    assert bert.truncate(f"red {unknown} fox owl", 3) == f"red {unknown} fox "
    assert bert.truncate(f"owl fox {unknown} red", 3, side="left") == f" fox {unknown} red"
    assert gpt2.count("a<|endoftext") > 2
    assert gpt2.truncate("a<|endoftext|>b", 2) == "a<|endoftext|>"


def test_characters_stay_whole(gpt2):
    family, flags = "👩\u200d👩\u200d👧", "🇫🇷🇩🇪" * 100
    assert gpt2.truncate("a" + family, gpt2.count(family)) == "a"
    assert gpt2.truncate(family, 5) == gpt2.truncate("中", 0) == ""
    assert gpt2.truncate("cafe\u0301", gpt2.count("cafe")) == "caf"
    assert gpt2.truncate("a\r\nb", 2) == "a"
    assert {len(gpt2.truncate(flags, limit, side="left")) % 2 for limit in range(30)} == {0}


@pytest.mark.parametrize("unit", ["red fox ", "a", "中"])
def test_it_reads_little_more_than_it_keeps(gpt2, unit):
    """Reading the surrogate would be an error."""
    kept = gpt2.truncate(unit * 100_000, 1000)
    text = unit * (int(1.2 * len(kept) + 400) // len(unit))
    assert gpt2.truncate(text + "\ud800", 1000) == kept
    assert gpt2.count(gpt2.truncate("\ud800" + text, 1000, side="left")) >= 999


def test_options(bert):
    assert bert.truncate(["a b c", "", "d"], 2) == ["a b ", "", "d"]
    assert bert.truncate("a b c", 3, add_special_tokens=True) == "a "
    assert bert.truncate("[SEP]", 2, split_special_tokens=True) == "[SEP"
    assert tokenloom.from_words(["a"], list).truncate("a b c", 3) == "a b"


def test_mistakes(bert):
    with pytest.raises(ValueError, match="side must be one of"):
        bert.truncate("a", 1, side="end")
    with pytest.raises(ValueError, match="max_tokens must be from 0"):
        bert.truncate("a", -1)
    with pytest.raises(ValueError, match="max_tokens=1 leaves no room beside the template's 2"):
        bert.truncate("a", 1, add_special_tokens=True)
    with pytest.raises(TypeError, match="row 1: expected a string, not list"):
        bert.truncate(["a", ["b"]], 1)
    with pytest.raises(TypeError, match="replaced annotate stage"):
        bert.replace(annotate=str.lower).truncate("a", 1)
