import pickle
import random

import pyarrow as pa
import pytest
from support.budgets import chunking_faults, truncation_faults
from support.compare import encoder, engine_variants
from support.random_encoders import random_encoders
from support.random_pipelines import ADDED
from support.random_text import random_texts

import tokenloom


def texts_of(enc, text, limit, **options):
    return [chunk.text for chunk in enc.chunk(text, limit, **options)]


def prose(rng, paragraphs):
    words = ["the", "ferry", "unbelievable", "Dr.", "3.14", "ёж", "织布机", "x" * 120, "🇫🇷"]
    gaps = [" "] * 30 + [". ", "?” ", "。", "，", "\n", "\r\n", "\n    ", "\t"]
    lengths = (rng.choice([1, 4, 20, 90]) for _ in range(paragraphs))
    return "".join(
        "".join(rng.choice(gaps) + rng.choice(words) for _ in range(length))[1:] + "\n\n"
        for length in lengths
    )


@pytest.mark.parametrize("overlaps", [False, True])
def test_the_guarantees(model, overlaps):
    enc, count, texts = model
    rng = random.Random(overlaps)
    for text in texts[overlaps::2] + [prose(rng, 8) for _ in range(12)]:
        limit = rng.choice([20, 40, 100] if len(text) > 400 else [1, 2, 4, 6, 12, 30])
        overlap = rng.randrange(limit) * overlaps
        try:
            chunks = enc.chunk(text, limit, overlap=overlap)
        except ValueError as error:
            assert "has room for" in str(error)
            assert max(count(list(text))) > limit
        else:
            assert not list(chunking_faults(text, chunks, count, limit, overlap)), (text, limit)


def test_the_guarantees_on_random_pipelines():
    """Their ids are compared with the reference's elsewhere. Here whole parts are counted."""
    checked = 0
    for seed, (_, enc) in random_encoders(range(25)).items():
        rng = random.Random(seed)

        def count(texts, enc=enc):
            return enc.tokenize(texts).lengths.tolist()

        for text in random_texts(seed, 16, ADDED, most=40):
            limit, side = rng.choice([5, 8, 20]), rng.choice(["left", "right"])
            overlap = rng.choice([0, 3])
            try:
                chunks = enc.chunk(text, limit, overlap=overlap)
                kept = enc.truncate(text, limit, side=side)
                faults = [*chunking_faults(text, chunks, count, limit, overlap)]
                faults += truncation_faults(text, kept, count, limit, side)
            except ValueError:  # A character does not fit, or the model has no unknown token.
                continue
            assert not faults, (seed, text, limit)
            checked += 1
    assert checked > 250


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        (9, ["a b c\n\n", "d e\nf g. h i j"]),
        (6, ["a b c d\n\n", "d e f\n", "f g. h i j"]),
        (5, ["a b. ", "c d e f g"]),
        (5, ["a b c\r\n\r\n", "d\r\ne f g"]),
        (5, ["a b c\n", "    d e f"]),
        (2, ["a b ", "c d ", "e"]),
        (6, ["天下雨。”", "他，很不好"]),
        (5, ["天下雨，", "他很不好"]),
        (3, ["天下雨", "他很不", "好"]),
        (6, ["a b c. ", "Dr. d e f"]),
        (6, ["a b! ", "c 3.1 d"]),
        (3, ["a b ", "c\xa0d e"]),
    ],
)
def test_the_strongest_boundary_wins(bert, limit, expected):
    assert texts_of(bert, "".join(expected), limit) == expected


def test_a_heading_joins_a_paragraph_that_must_be_divided_anyway(bert):
    assert texts_of(bert, "title\n\na b c. d e f. g", 8) == ["title\n\na b c. ", "d e f. g"]
    assert texts_of(bert, "title\n\na b c. d e f.", 8) == ["title\n\n", "a b c. d e f."]


def test_white_space_that_does_not_fit_goes_with_the_next_chunk(gpt2):
    assert texts_of(gpt2, "red fox owl hen", 2) == ["red fox", " owl hen"]


def test_overlap(bert):
    assert texts_of(bert, "a b c d e f g", 4, overlap=2) == ["a b c d ", "c d e f ", "e f g"]
    assert texts_of(bert, "a b c. d e. f g.", 8, overlap=4) == ["a b c. d e. ", "d e. f g."]
    assert texts_of(bert, "天下雨他很不好", 4, overlap=1) == ["天下雨他", "他很不好"]
    assert texts_of(bert, "a b c unpick", 3, overlap=2) == ["a b c ", "unpick"]


def test_a_character_that_does_not_fit(gpt2):
    family = "👩\u200d👩\u200d👧"
    assert texts_of(gpt2, "a" + family, gpt2.count(family)) == ["a", family]
    assert "".join(texts_of(gpt2, family, 4)) == family  # Only now is it divided.
    message = r"row 1: the character U\+1F469 at index 2 takes 2 tokens, .* 1; raise max_tokens"
    with pytest.raises(ValueError, match=message) as caught:
        gpt2.chunk(["a", "a " + family], 1)
    assert (caught.value.row, caught.value.option) == (1, "max_tokens")


@pytest.mark.parametrize("unit", ["a", "a ", "a" + " " * 200, "。", "a\n\n", "🇫🇷", "\u0301"])
@pytest.mark.parametrize("overlap", [0, 1])
def test_work_is_linear(unit, overlap):
    """A split function sees every character that is counted."""
    read = 0

    def every_fourth_character(text):
        nonlocal read
        read += len(text)
        return list(text.replace(" ", "")[::4])

    enc, totals = tokenloom.from_words(["a"], every_fourth_character), []
    for size in (8000, 32_000):
        enc.chunk(unit * (size // len(unit)), 16 if len(unit) < 9 else 2, overlap=overlap)
        totals.append(read)
    assert totals[1] - totals[0] < 5.5 * totals[0]  # Quadratic work would be 16 times as much.


@pytest.mark.parametrize("name", ["bert", "gpt2", "t5"])
@pytest.mark.parametrize("unit", ["ab", " ", "\n", "。", "”", "🇫🇷", "\u0301", "한"])
def test_one_huge_word(name, unit):
    """Quadratic time would take minutes."""
    enc, text = encoder(name), unit * (60_000 // len(unit.encode()))
    chunks = enc.chunk(text, 32)
    assert "".join(chunk.text for chunk in chunks) == text
    counts = enc.count([chunk.text for chunk in chunks])
    assert counts.tolist() == [chunk.count for chunk in chunks]
    assert counts.max() <= 32
    assert counts[:-1].min(initial=32) > 24


def test_results_depend_on_neither_threads_nor_the_cache(gpt2):
    rng = random.Random(2)
    texts = [prose(rng, 6) for _ in range(40)]
    expected = [gpt2.chunk(text, 50, overlap=9) for text in texts]
    whole = gpt2.chunk("".join(texts), 50)
    for name, enc in list(engine_variants(gpt2))[:4]:
        assert enc.chunk(texts, 50, overlap=9) == expected, name
        assert enc.chunk("".join(texts), 50) == whole, name


def test_results(bert):
    chunk = tokenloom.Chunk(text="ёж", start=0, end=2, count=2)
    assert bert.chunk("ёж", 9) == [chunk] == pickle.loads(pickle.dumps([chunk]))
    assert type(bert.chunk("ёж", 9)[0]) is tokenloom.Chunk
    assert bert.chunk(pa.array(["ёж", ""]), 9) == [[chunk], []]
    assert bert.chunk("", 9) == bert.chunk([], 9) == []
    assert bert.chunk(" ", 9) == [(" ", 0, 1, 0)]


def test_options(bert):
    assert bert.chunk("a b c", 4, add_special_tokens=True) == [("a b ", 0, 4, 4), ("c", 4, 5, 3)]
    assert texts_of(bert, "[SEP] a", 3, split_special_tokens=True) == ["[SEP] ", "a"]


def test_mistakes(bert):
    with pytest.raises(ValueError, match="max_tokens must be from 1"):
        bert.chunk("a", 0)
    with pytest.raises(TypeError, match="max_tokens must be an integer"):
        bert.chunk("a", 8.0)
    with pytest.raises(ValueError, match="overlap=2 must be less than the 2 tokens of text"):
        bert.chunk("a", 4, overlap=2, add_special_tokens=True)
    with pytest.raises(TypeError, match="Did you mean 'overlap'"):
        bert.chunk("a", 4, chunk_overlap=1)
    with pytest.raises(ValueError, match=r"row 1: .*surrogate"):
        bert.chunk(["a", "b " * 300 + "\ud800"], 4)
