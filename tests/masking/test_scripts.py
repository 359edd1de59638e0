"""Whole words in scripts other than Han. The sentences and their words are model-written."""

import warnings

import numpy as np
import pytest
from support.masking import chosen, encoder, partly_masked, restored, units, word_spans

from tokenloom.training import MaskedLM

WORDS = {
    "Thai": "วันนี้ อากาศ ดี มาก เรา จึง ไป เดิน เล่น ที่ สวน",
    "Lao": "ມື້ນີ້ ອາກາດ ດີ ຫຼາຍ ພວກເຮົາ ໄປ ຕະຫຼາດ",
    "Khmer": "ថ្ងៃនេះ ខ្ញុំ ទៅ ផ្សារ ជាមួយ ម្តាយ",
    "Myanmar": "ကျွန်တော် ကျောင်း ကို သွား မယ်",
    "Kana": "わたし は まいにち コーヒー を のみます",
}
THAI = WORDS["Thai"].replace(" ", "")


def half(model, **options):
    return MaskedLM(encoder(model), whole_word=True, rate=0.5, **options)


@pytest.mark.parametrize("script", WORDS)
@pytest.mark.parametrize("model", ["xlmr", "roberta"])
def test_a_given_segmenter_runs_on_every_script(script, model):
    words = WORDS[script].split()
    text = "".join(words)
    offsets = encoder(model)(text, align=True).offsets[0]
    masker = half(model, segmenter=lambda _: words)
    with warnings.catch_warnings(action="error"):
        (groups,) = units(masker, [text], 40)
        assert units(masker, encoder(model)(text)["input_ids"], 40) == [groups]
        assert units(half(model), [{"text": text, "words": words}], 40) == [groups]
    assert len(groups) >= 3
    for group in groups:
        assert not partly_masked(word_spans(words), offsets, np.isin(range(len(offsets)), group))


@pytest.mark.parametrize("model", ["xlmr", "bert-multi"])
@pytest.mark.parametrize(
    "words",
    [["학교", "에서", " 공부", "합니다"], ["học sinh ", "đi ", "thư viện"], ["Haus", "tür"]],
)
def test_it_decides_alone_in_scripts_with_spaces_too(model, words):
    text = "".join(words)
    masker = MaskedLM(encoder(model), whole_word=True, rate=0.6, segmenter=lambda _: words)
    offsets = encoder(model)(text, align=True).offsets[0]
    (groups,) = units(masker, [text], 40)
    found = [text[offsets[group[0], 0] : offsets[group[-1], 1]].strip() for group in groups]
    assert found == [word.strip() for word in words]


def test_stored_word_pieces_get_their_spaces_back_for_a_segmenter():
    texts = ["Привет, большой мир! Это 3.5 метра.", WORDS["Kana"]]
    masker = half("bert-multi", segmenter=str.split)
    rows = encoder("bert-multi").tokenize(texts, add_special_tokens=True).to_list()
    assert units(masker, rows, 40) == units(masker, texts, 40)


@pytest.mark.parametrize("segmenter", ["rjieba", None])
@pytest.mark.parametrize("stored", [False, True])
def test_without_one_every_row_gets_labels_and_one_warning_comes(segmenter, stored):
    enc = encoder("xlmr")
    texts = [words.replace(" ", "") for words in WORDS.values()] + ["私は毎日コーヒーを飲みます"]
    masker = MaskedLM(enc, whole_word=True, segmenter=segmenter)
    examples = enc(texts) if stored else texts
    with pytest.warns(UserWarning, match="script without spaces.*segmenter=") as caught:
        for epoch in range(5):
            masker.set_epoch(epoch)
            batch = masker(examples)
            assert chosen(batch).any(axis=1).all()
            assert np.array_equal(restored(batch), enc(texts)["input_ids"])
    assert len(caught) == 1


def test_chinese_without_a_segmenter_is_such_a_script():
    text = "我们明天去图书馆看书然后回家吃饭"
    with warnings.catch_warnings(action="error"):
        half("xlmr")(text)
        half("bert-chinese", segmenter=None)(text)
    with pytest.warns(UserWarning, match="script without spaces"):
        assert chosen(MaskedLM(encoder("xlmr"), whole_word=True, segmenter=None)(text)).any()


@pytest.mark.filterwarnings("ignore:.*script without spaces")
def test_words_of_other_scripts_in_the_same_row_stay_whole():
    text = f"{THAI} xylophonist"
    offsets = encoder("xlmr")(text, align=True).offsets[0]
    last = units(half("xlmr"), [text], 40)[0][-1]
    assert len(last) > 1 and text[offsets[last[0], 0] :].strip() == "xylophonist"


def test_a_row_without_words_falls_back_on_the_segmenter():
    rows = [{"text": "我们明天", "words": ["我", "们明天"]}, {"text": "我们明天", "words": None}]
    assert units(half("bert-chinese"), rows, 40) == [[[1], [2, 3, 4]], [[1, 2], [3, 4]]]
