import numpy as np
import pytest
import rjieba
from support import HARD_TEXTS
from support.masking import (
    MIXED,
    SENTENCE,
    chosen,
    encoder,
    gold,
    partly_masked,
    restored,
    units,
    word_spans,
)

from tokenloom.training import MaskedLM

ENGLISH = [
    "Unbelievably, tokenization isn't straightforward in 2024, or so we were told.",
    "a snowboarding xylophonist and one of her friends",
]
FAMILIES = ["bert", "bert-cased", "mpnet", "roberta", "modernbert", "xlmr", "albert", "xlnet"]


def spelled(masker, example, text):
    (groups,) = units(masker, [example])
    offsets = masker([example]).offsets[0]
    return [text[offsets[group[0], 0] : offsets[group[-1], 1]] for group in groups]


def half(model, **options):
    return MaskedLM(encoder(model), whole_word=True, rate=0.5, **options)


def test_a_chinese_sentence_has_its_five_words():
    masker = MaskedLM(encoder("bert-chinese"), whole_word=True)
    assert spelled(masker, SENTENCE, SENTENCE) == ["我们", "明天", "去", "图书馆", "看书"]


@pytest.mark.parametrize("source", ["simplified", "traditional", "mixed"])
def test_words_are_whole_and_the_shares_are_right(source):
    enc = encoder("bert-chinese")
    if source == "mixed":
        texts = [a + b + c for a in MIXED for b in MIXED for c in MIXED]
    else:
        texts = [row["text"] for row in gold(source)]
    plain, masker = enc(texts, align=True), MaskedLM(enc, whole_word=True)
    is_text = ~plain.special_tokens_mask
    originals, shown = [], []
    for epoch in range(2):
        masker.set_epoch(epoch)
        batch = masker(texts)
        is_chosen = chosen(batch)
        assert np.array_equal(restored(batch), plain["input_ids"])
        assert not is_chosen[~is_text].any()
        assert 0.13 <= is_chosen.sum() / is_text.sum() <= 0.16
        for text, offsets, flags in zip(texts, plain.offsets, is_chosen, strict=True):
            assert not partly_masked(word_spans(rjieba.cut(text)), offsets, flags), text
        originals += batch["labels"][is_chosen].tolist()
        shown += batch["input_ids"][is_chosen].tolist()
    masked, kept = np.mean(np.equal(shown, enc.vocab.mask_id)), np.mean(np.equal(shown, originals))
    assert [masked, kept, 1 - masked - kept] == pytest.approx([0.8, 0.1, 0.1], abs=0.02)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("他的T恤3.5元", ["他", "的", "T恤", "3.5", "元"]),
        ("我们用tokenization处理“文本”", ["我们", "用", "tokenization", "处理", "“", "文本", "”"]),
        ("我们 明天 go home", ["我们", "明天", "go", "home"]),
    ],
)
def test_mixed_scripts(text, words):
    assert spelled(half("bert-chinese"), text, text) == words


@pytest.mark.parametrize("model", FAMILIES)
def test_outside_han_text_a_word_is_one_word_id(model):
    word_ids = encoder(model)(ENGLISH, align=True).word_ids
    expected = [
        [np.flatnonzero(row == n).tolist() for n in range(row.max() + 1)] for row in word_ids
    ]
    assert units(half(model), ENGLISH) == expected


def test_spaces_end_words_where_the_tokenizer_has_none():
    text = "a snowboarding xylophonist\nplays"
    words = [word.strip(" ") for word in spelled(half("mistral"), text, text)]
    assert words == ["a", "snowboarding", "xylophonist", "\n", "plays"]


@pytest.mark.parametrize("model", ["bert-multi", "roberta", "xlmr", "qwen", "mistral"])
def test_no_family_splits_a_chinese_word(model):
    enc, masker = encoder(model), half(model)
    plain = enc(MIXED, align=True)
    for epoch in range(10):
        masker.set_epoch(epoch)
        batch = masker(MIXED)
        assert np.array_equal(restored(batch), plain["input_ids"])
        assert 0.4 < chosen(batch).sum() / (~plain.special_tokens_mask).sum() < 0.6
        for text, offsets, flags in zip(MIXED, plain.offsets, chosen(batch), strict=True):
            spans = [s for s in word_spans(rjieba.cut(text)) if text[slice(*s)] != " "]
            assert not partly_masked(spans, offsets, flags), text


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    "options", [{"max_length": 17}, {"max_length": 64, "padding_side": "left"}]
)
def test_pairs_and_truncated_words(side, options):
    enc, seconds = encoder("bert-chinese"), MIXED[::-1]
    plain = enc(MIXED, seconds, align=True, truncation_side=side, **options)
    masker = half("bert-chinese", truncation_side=side, **options)
    for epoch in range(10):
        masker.set_epoch(epoch)
        batch = masker(MIXED, seconds)
        assert np.array_equal(restored(batch), plain["input_ids"])
        for row, pair in enumerate(zip(MIXED, seconds, strict=True)):
            for segment, text in enumerate(pair):
                cells = plain.sequence_ids[row] == segment
                offsets, flags = plain.offsets[row, cells], chosen(batch)[row, cells]
                assert not partly_masked(word_spans(rjieba.cut(text)), offsets, flags)


def test_each_window_is_masked_by_words():
    masker = MaskedLM(encoder("bert-chinese"), whole_word=True, rate=0.3, max_length=8, overlap=2)
    first, second = units(masker, [SENTENCE])
    assert first[:2] == [[1, 2], [3, 4]]
    assert second == [[1], [2, 3, 4], [5, 6]]


def test_other_segmenters():
    words = ["我们明天", "去图", "书馆看书"]
    assert spelled(half("bert-chinese", segmenter=lambda _: words), SENTENCE, SENTENCE) == words
    assert spelled(half("bert-chinese"), {"text": SENTENCE, "words": words}, SENTENCE) == words
    assert spelled(half("bert-chinese", segmenter=None), SENTENCE, SENTENCE) == list(SENTENCE)
    spaced = " ".join(words)
    assert spelled(half("bert-chinese", segmenter=str.split), spaced, spaced) == words
    expected = [[[1, 2, 3, 4], [5, 6], [7, 8, 9, 10]]]
    assert units(half("bert-chinese", is_split_into_words=True), [words]) == expected
    with_offsets = half("bert-chinese", segmenter=rjieba.tokenize)
    assert units(with_offsets, MIXED) == units(half("bert-chinese"), MIXED)


def test_gold_words_decide_when_they_are_given():
    rows = gold("simplified")[:100]
    batch = half("bert-chinese")(rows)
    for row, offsets, flags in zip(rows, batch.offsets, chosen(batch), strict=True):
        if "".join(row["words"]) == row["text"]:
            assert not partly_masked(word_spans(row["words"]), offsets, flags)


def test_a_segmenter_that_changes_the_text_is_named():
    masker = half("bert-chinese", segmenter=lambda text: [text.replace("书", "書")])
    with pytest.raises(ValueError, match=r"row 1: the word .* is not in the text"):
        masker(["你好", SENTENCE])


@pytest.mark.parametrize("model", ["bert-chinese", "roberta", "xlmr", "xlnet", "mistral"])
@pytest.mark.filterwarnings("ignore:.*script without spaces")
def test_hard_texts_keep_their_ids(model):
    plain = encoder(model)(HARD_TEXTS, max_length=64)
    masker = half(model, max_length=64, spans=(1, 1))
    assert np.array_equal(restored(masker(HARD_TEXTS)), plain["input_ids"])
    assert np.array_equal(restored(masker(plain)), plain["input_ids"])


@pytest.mark.parametrize("model", [*FAMILIES, "bert-chinese", "qwen", "mistral"])
def test_words_are_found_again_in_bare_ids(model):
    texts = ENGLISH
    if model in ("bert-chinese", "roberta", "xlmr", "qwen", "mistral"):
        texts = [*texts, SENTENCE, "我们用tokenization处理3.5万个文本，效果很好。"]
    rows = encoder(model).tokenize(texts, add_special_tokens=True).to_list()
    assert units(half(model), rows, 60) == units(half(model), texts, 60)
