"""ByT5's bytes and wav2vec2's characters, against their classes in transformers."""

import json
import random

import pytest
from support import HARD_TEXTS, hub_name

import tokenloom

transformers = pytest.importorskip("transformers")


def mixtures(parts, count=400):
    rng = random.Random(0)
    return ["".join(rng.choices(parts, k=rng.randrange(8))) for _ in range(count)]


@pytest.mark.parametrize("is_saved", [False, True])
def test_byt5(tmp_path, is_saved):
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "ByT5Tokenizer"}')
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path)
    if is_saved:
        theirs.save_pretrained(tmp_path)
    enc = tokenloom.load(tmp_path)
    texts = [*HARD_TEXTS, *mixtures(["a", " ", "é", "\n", "<pad>", "</s>x", "<extra_id_7>"])]
    texts = [text for text in texts if not text.rstrip().endswith("</s>")]
    assert enc.tokenize(texts, add_special_tokens=True).to_list() == theirs(texts)["input_ids"]
    batch = enc(["red", "中"], ["fox", "é"])
    expected = theirs(["red", "中"], ["fox", "é"], padding=True)
    assert {key: batch[key].tolist() for key in batch} == dict(expected)
    assert enc.decode_text(expected["input_ids"]) == theirs.batch_decode(expected["input_ids"])
    assert len(enc.vocab) == len(theirs) == 384


def assert_like_wav2vec2(source):
    enc, theirs = tokenloom.load(source), transformers.AutoTokenizer.from_pretrained(source)
    texts = mixtures([*"AB'| a\né", "CH", "  ", "<s>", "<unk>", "<pad>", "[PAD]"])
    assert enc.tokenize(texts).to_list() == theirs(texts)["input_ids"]
    rng = random.Random(0)
    rows = [rng.choices(range(7), k=rng.randint(1, 12)) for _ in range(300)]
    for skip in (False, True):
        expected = theirs.batch_decode(rows, skip_special_tokens=skip)
        assert enc.decode_text(rows, skip_special_tokens=skip) == expected
    assert (enc.vocab.pad_id, len(enc.vocab)) == (theirs.pad_token_id, len(theirs))


def test_wav2vec2():
    assert_like_wav2vec2(hub_name("facebook/wav2vec2-base-960h"))


def test_a_vocabulary_made_for_fine_tuning(tmp_path):
    vocab = {text: i for i, text in enumerate(["A", "B", "|", "CH", "[UNK]", "[PAD]"])}
    (tmp_path / "vocab.json").write_text(json.dumps(vocab))
    options = {"unk_token": "[UNK]", "pad_token": "[PAD]"}
    transformers.Wav2Vec2CTCTokenizer(tmp_path / "vocab.json", **options).save_pretrained(tmp_path)
    assert_like_wav2vec2(tmp_path)
    options["do_lower_case"] = True
    transformers.Wav2Vec2CTCTokenizer(tmp_path / "vocab.json", **options).save_pretrained(tmp_path)
    with pytest.raises(tokenloom.UnsupportedError, match="do_lower_case"):
        tokenloom.load(tmp_path)


def test_other_classes_are_not_taken_for_these(tmp_path):
    (tmp_path / "vocab.json").write_text('{"a": 0, "<unk>": 1}')
    (tmp_path / "config.json").write_text('{"model_type": "wav2vec2"}')
    (tmp_path / "tokenizer_config.json").write_text(
        '{"tokenizer_class": "Wav2Vec2PhonemeCTCTokenizer"}'
    )
    with pytest.raises(tokenloom.FormatError, match="holds no tokenizer"):
        tokenloom.load(tmp_path)
