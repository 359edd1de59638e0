"""Real tokenizers decode as the reference does, whole, in pieces and as a stream."""

import random

import pytest
from support import HARD_TEXTS, MODELS, reference
from support.decoding import decoding_of, model_decoding, streamed

pytest.importorskip("tokenizers")


def random_rows(tokenizer):
    """Rows from the whole vocabulary, and rows rich in bytes and added tokens."""
    rng = random.Random(0)
    size = tokenizer.get_vocab_size(with_added_tokens=False)
    ids = rng.sample(range(size), 15_000)
    awkward = [*range(300), *tokenizer.get_added_tokens_decoder()]
    return [
        *(ids[start : start + 50] for start in range(0, len(ids), 50)),
        *(rng.choices(awkward, k=rng.randrange(6)) for _ in range(500)),
    ]


@pytest.mark.parametrize("model", MODELS)
def test_equals_the_reference(model):
    tokenizer, decoding = reference(model), model_decoding(model)
    real = [each.ids for each in tokenizer.encode_batch_fast(HARD_TEXTS)]
    rows = real + random_rows(tokenizer)
    for skip in (False, True):
        texts = decoding.text(rows, skip_special_tokens=skip)
        expected = tokenizer.decode_batch(rows, skip_special_tokens=skip)
        differing = [row for row, text in enumerate(texts) if text != expected[row]]
        assert texts[: len(real)] == expected[: len(real)]
        if model.startswith("mistral"):  # See test_a_broken_byte_spares_its_neighbours.
            flagged = decoding.rows_unlike_reference(rows, texts, skip_special_tokens=skip)
            assert set(differing) <= set(flagged)
            assert all(len(texts[row]) <= len(expected[row]) for row in differing)
        else:
            assert differing == []

        assert decoding.textprocess(decoding.decode(rows, skip_special_tokens=skip)) == texts
        for row, text in list(zip(rows, texts, strict=True))[::10]:
            assert "".join(streamed(decoding, row, skip_special_tokens=skip)) == text


def test_t5_streams_with_its_spaces():
    ids = reference("t5").encode("Tea is ready", add_special_tokens=False).ids
    decoding = decoding_of(reference("t5"), clean_up=True)
    assert streamed(decoding, ids) == ["Tea", " is", " ready", ""]


@pytest.mark.parametrize("model", ["gpt2", "mistral"])
def test_a_split_character_belongs_to_the_token_that_completes_it(model):
    ids = reference(model).encode("a🦩", add_special_tokens=False).ids
    pieces = ["a", *[""] * (len(ids) - 2), "🦩"]
    assert len(ids) > 2
    assert model_decoding(model).decode(ids) == [pieces]
    assert streamed(model_decoding(model), ids) == [*pieces, ""]


def test_threads_do_not_change_the_text():
    rng = random.Random(1)
    rows = [rng.choices(range(50257), k=rng.choice([0, 3, 4000])) for _ in range(500)]
    decoding = decoding_of(reference("gpt2"), threads=3)
    assert decoding.text(rows) == [decoding.text(row) for row in rows]
    rows[470], rows[300] = [60001], [5, 60000]
    with pytest.raises(ValueError, match=r"id 60000 in row 300 .* 50257 tokens"):
        decoding.text(rows)
