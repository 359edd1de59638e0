import pytest

import tokenloom


@pytest.fixture(scope="module")
def words():
    """Its template is `<s> text </s>`. The words are ids 0 to 2."""
    return tokenloom.from_words(["a", "b", "c"])


@pytest.fixture(scope="module")
def decoder():
    from support import HUB_MODELS, hub_name

    return tokenloom.load(hub_name(HUB_MODELS["gpt2"]))


@pytest.mark.parametrize("side", ["left", "right"])
def test_the_end_token_survives_truncation(decoder, side):
    options = {"append_eos": True, "max_length": 3, "truncation_side": side}
    texts, ids = ["a b c d", ""], decoder.tokenize("a b c d").ids.tolist()
    expected = [[*(ids[:2] if side == "right" else ids[2:]), 50256], [50256]]
    assert decoder.tokenize(texts, **options).to_list() == expected
    for batch in decoder(texts, **options), tokenloom.Pad(**options)(decoder.tokenize(texts)):
        assert batch["input_ids"].tolist() == [expected[0], [50256] * 3]
        assert batch["attention_mask"].tolist() == [[1, 1, 1], [1, 0, 0]]


def test_pairs_windows_and_alignment(decoder):
    assert (
        decoder.decode_text(decoder([["a", "b"], ["a", "b", "c"]], append_eos=True))[1]
        == "abc<|endoftext|>"
    )
    batch = decoder("a b c", append_eos=True, max_length=3, overlap=1, align=True)
    assert batch["input_ids"][:, -1].tolist() == [50256] * 2
    assert batch.special_tokens_mask.tolist() == [[False, False, True]] * 2


def test_it_is_not_doubled_and_needs_no_other_special_token(words):
    start, end = words.vocab.bos_id, words.vocab.eos_id
    assert words("a", append_eos=True)["input_ids"].tolist() == [[start, 0, end]]
    assert words("a", append_eos=True, add_special_tokens=False)["input_ids"].tolist() == [[0, end]]
    assert words.tokenize("a", append_eos=True).to_list() == [[0, end]]


def test_mistakes(words, decoder):
    with pytest.raises(ValueError, match=r"needs an end token.*eos_token="):
        tokenloom.from_words(["a"], eos_token=None)("a", append_eos=True)
    with pytest.raises(ValueError, match="pass append_eos=True to tokenize"):
        tokenloom.Pad(append_eos=True)(decoder.tokenize("a", max_length=4))
    with pytest.raises(TypeError, match='padding="max_length"'):
        words("a", pad_to_max_length=True)
