"""The rows of docs/differences.md, beside what the reference gives.

Those about decoding are in tests/decoding/test_differences.py.
"""

import pytest
from support import reference
from support.compare import encoder
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers
from tokenizers import pre_tokenizers as splitters
from tokenizers import processors as post

import tokenloom


def word_level(**components):
    tokenizer = Tokenizer(models.WordLevel({"a": 0, "?": 1, "S": 2}, "?"))
    for name, component in components.items():
        setattr(tokenizer, name, component)
    return tokenizer


def assert_offsets(tokenizer, text, *, ours, theirs, enc=None):
    tokens = (enc or tokenloom.load(tokenizer)).tokenize(text, align=True)
    expected = tokenizer.encode(text, add_special_tokens=False)
    assert tokens.ids.tolist() == expected.ids
    assert (list(map(tuple, tokens.offsets.tolist())), expected.offsets) == (ours, theirs)


def test_offsets_after_precompiled_deletes_a_character():
    spans = {"ours": [(1, 6), (7, 12)], "theirs": [(0, 5), (6, 11)]}
    assert_offsets(reference("t5"), "\x01hello world", enc=encoder("t5"), **spans)


def test_offsets_after_bpe_drops_a_character():
    tokenizer = Tokenizer(models.BPE({"a": 0, "b": 1}, []))
    assert_offsets(tokenizer, "a?b", ours=[(0, 1), (2, 3)], theirs=[(0, 1), (1, 2)])
    spans = {"ours": [(1, 2), (2, 3)], "theirs": [(0, 1), (0, 1)]}
    assert_offsets(reference("smollm2"), "\x04!?", enc=encoder("smollm2"), **spans)


def test_offsets_of_an_unknown_character_before_fallback_bytes():
    model = models.BPE({"<unk>": 0, "<0x62>": 1}, [], unk_token="<unk>", byte_fallback=True)
    assert_offsets(Tokenizer(model), "中b", ours=[(1, 2), (0, 1)], theirs=[(0, 1), (0, 2)])


def test_offsets_of_fallback_bytes_that_spell_a_prefix():
    vocab = {"a": 0, "<0x23>": 1, "<0x62>": 2}
    model = models.BPE(vocab, [], byte_fallback=True, continuing_subword_prefix="#")
    spans = {"ours": [(0, 1), (1, 2), (1, 2)], "theirs": [(0, 1), (1, 2), (2, 3)]}
    assert_offsets(Tokenizer(model), "ab", **spans)


def test_ten_million_spaces_under_a_pattern_that_backtracks():
    tokenizer = word_level(pre_tokenizer=splitters.Split(Regex(r"\s*[\r\n]+|\s+"), "isolated"))
    text = "a" + " " * 10**7 + "S"
    assert tokenloom.load(tokenizer).tokenize(text).ids.tolist() == [0, 1, 2]
    with pytest.raises(BaseException, match="retry-limit-in-match"):
        tokenizer.encode(text)


def templated():
    template = post.TemplateProcessing("$A S", "$A S $B:0 S", [("S", 2)])
    return word_level(pre_tokenizer=splitters.WhitespaceSplit(), post_processor=template)


def test_type_ids_of_later_windows():
    tokenizer = templated()
    enc = tokenloom.load(tokenizer, model_inputs=["input_ids", "token_type_ids"])
    batch = enc("a", "a a", max_length=4, truncation="only_second", overlap=0)
    assert batch["token_type_ids"].tolist() == [[0, 0, 0, 0], [0, 0, 0, 0]]
    tokenizer.enable_truncation(4, strategy="only_second")
    first = tokenizer.encode("a", "a a")
    assert [row.type_ids for row in (first, *first.overflowing)] == [[0, 0, 0, 0], [0, 0, 1, 0]]


def test_max_length_below_the_template():
    tokenizer = templated()
    with pytest.raises(ValueError, match="row 0: max_length=1 is less than the 2 special tokens"):
        tokenloom.load(tokenizer)("a", "a", max_length=1)
    tokenizer.enable_truncation(1)
    assert len(tokenizer.encode("a", "a")) == 4


def test_windows_without_room_for_a_token():
    tokenizer = templated()
    with pytest.raises(ValueError, match="row 0: overlap=0 is not less than the 0 tokens"):
        tokenloom.load(tokenizer)("a a", max_length=1, overlap=0)
    tokenizer.enable_truncation(1)
    assert [len(window) for window in tokenizer.encode("a a").overflowing] == [3]


def test_an_overlap_as_long_as_the_window():
    tokenizer = templated()
    with pytest.raises(ValueError, match="row 0: overlap=1 is not less than the 1 tokens"):
        tokenloom.load(tokenizer)("a a", max_length=2, overlap=1)
    tokenizer.enable_truncation(2, stride=1)
    with pytest.raises(BaseException, match="must be strictly less"):
        tokenizer.encode("a a")


def test_a_whitespace_token_inside_what_rstrip_takes():
    tokenizer = word_level()
    tokenizer.add_tokens([AddedToken("<x>", rstrip=True), AddedToken(" ", lstrip=True)])
    tokens = tokenloom.load(tokenizer).tokenize("<x>  a", align=True)
    assert (tokens.ids.tolist(), tokens.offsets.tolist()) == ([3, 0], [[0, 5], [5, 6]])
    with pytest.raises(BaseException, match="bad split"):
        tokenizer.encode("<x>  a")


def test_added_tokens_that_normalize_alike():
    theirs = set()
    for _ in range(60):
        tokenizer = word_level(normalizer=normalizers.Lowercase())
        tokenizer.add_tokens(["Cat", "CAT"])
        theirs.update(tokenizer.encode("cat").ids)
    assert theirs == {3, 4}
    assert tokenloom.load(tokenizer).tokenize("cat CAT").ids[[0, -1]].tolist() == [3, 3]


def test_an_added_token_that_normalizes_to_nothing():
    """The reference is not run: it would take all memory."""
    enc = tokenloom.load(word_level(normalizer=normalizers.BertNormalizer()))
    with pytest.raises(tokenloom.UnsupportedError, match=r"deletes all of .*\\u200b.*normalized"):
        enc.add_tokens("\u200b")
    assert enc.add_tokens("\u200b", normalized=False).tokenize("\u200b").to_list() == [[3]]


BERT_TEMPLATE = post.BertProcessing(("S", 2), ("S", 2))
TRIMMER = post.ByteLevel(trim_offsets=True)


@pytest.mark.parametrize(
    ("components", "message"),
    [
        ({"post_processor": post.Sequence([BERT_TEMPLATE] * 2)}, "more than one template"),
        ({"post_processor": post.Sequence([TRIMMER] * 2)}, "more than one post-processor trims"),
        ({"pre_tokenizer": splitters.Split(Regex(r"(a)\1"), "isolated")}, "Split.*backreference"),
        ({"normalizer": normalizers.Replace(Regex("a(?=bc)"), "")}, "Replace.*lookahead"),
        ({"decoder": decoders.Sequence([decoders.Fuse(), decoders.ByteLevel()])}, "ByteLevel"),
    ],
)
def test_refused_at_load(components, message):
    tokenizer = word_level(**components)
    assert 0 in tokenizer.encode("a").ids
    with pytest.raises(tokenloom.UnsupportedError, match=message):
        tokenloom.load(tokenizer)


def test_dropout_is_applied_only_on_request():
    model = models.BPE({"a": 0, "aa": 1}, [("a", "a")], dropout=1.0)
    tokenizer = word_level(model=model)
    with pytest.warns(UserWarning, match="only on request"):
        enc = tokenloom.load(tokenizer)
    assert (tokenizer.encode("aa").ids, enc.tokenize("aa").ids.tolist()) == ([0, 0], [1])


def test_the_known_fault_in_trimming():
    """Here the reference is right. Once this is mended, drop that section of the page too."""
    tokenizer = word_level(
        model=models.WordLevel({"xĠĠ": 0}, "?"),
        normalizer=normalizers.Replace("a", "xĠĠ"),
        post_processor=TRIMMER,
    )
    assert_offsets(tokenizer, "a", ours=[(0, 0)], theirs=[(0, 1)])
