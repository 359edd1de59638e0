"""Each place where we differ from the reference on purpose, beside what the reference gives."""

import pytest
from support.decoding import decoding_of, toy

tokenizers = pytest.importorskip("tokenizers")
D = tokenizers.decoders


def assert_differs(tokenizer, ids, *, ours, theirs, skip=False):
    decoding = decoding_of(tokenizer)
    assert tokenizer.decode(ids, skip_special_tokens=skip) == theirs
    texts = decoding.text([[0], ids], skip_special_tokens=skip)
    assert texts[1] == ours
    assert decoding.rows_unlike_reference([[0], ids], texts, skip_special_tokens=skip) == [1]


def test_an_added_token_is_not_read_as_bytes():
    tokenizer = toy(["a"], D.ByteLevel(), added=["café"])
    assert_differs(tokenizer, [1], ours="café", theirs="caf\ufffd")


def test_an_added_token_that_spells_bytes_is_still_read_as_bytes():
    tokenizer = toy(["Ã", "©"], D.ByteLevel(), added=["Ã", "ĠcafÃ©"])
    assert decoding_of(tokenizer).text([0, 1, 2]) == tokenizer.decode([0, 1, 2]) == "é café"


def test_a_broken_byte_spares_its_neighbours():
    tokenizer = toy(["a", "<0x0A>", "<0xE5>", "<0x8F>"], D.ByteFallback())
    assert_differs(tokenizer, [1, 2, 3], ours="\n\ufffd\ufffd", theirs="\ufffd" * 3)


def test_a_normalized_special_token_is_skipped():
    special = tokenizers.AddedToken("<END>", normalized=True, special=True)
    tokenizer = toy(["a"], D.Fuse())
    tokenizer.normalizer = tokenizers.normalizers.Lowercase()
    tokenizer.add_special_tokens([special])
    assert_differs(tokenizer, [0, 1], ours="a", theirs="a<end>", skip=True)


def test_stripping_a_token_away_does_not_panic():
    tokenizer = toy(["a"], D.Strip("a", 1, 1))
    with pytest.raises(BaseException, match="slice index"):
        tokenizer.decode([0])
    assert decoding_of(tokenizer).text([0]) == ""


@pytest.mark.parametrize("unknown", [2, -1, 2**40])
def test_an_unknown_id_is_an_error(unknown):
    tokenizer = toy(["a", "b"], D.Fuse())
    assert tokenizer.decode([0, 2]) == "a"
    decoding = decoding_of(tokenizer)
    for call in (decoding.text, decoding.decode):
        with pytest.raises(ValueError, match=f"id {unknown} in row 2 .* vocabulary of 2 tokens"):
            call([[0], [], [1, 1, unknown, 1]])
        with pytest.raises(ValueError, match=f"id {unknown} in row 0 "):
            call([0, -100, unknown])
