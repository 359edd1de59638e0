from itertools import groupby

import numpy as np
import pytest
from support import tokenizer_json
from support.masking import SENTENCE, chosen, encoder, restored

import tokenloom
from tokenloom.training import MaskedLM


def random_rows(count, length):
    return np.random.default_rng(0).integers(2000, 3000, (count, length))


@pytest.mark.parametrize(
    ("length", "options", "expected"),
    [
        (100, {}, 15),
        (2, {}, 1),
        (30, {}, 4),
        (100, {"max_predictions": 7}, 7),
        (100, {"rate": 0}, 0),
        (100, {"rate": 1}, 100),
        (100, {"spans": (0, 0, 0, 1)}, 15),
    ],
)
def test_each_row_has_its_budget(length, options, expected):
    batch = MaskedLM(encoder("bert"), **options)(random_rows(50, length))
    assert set(chosen(batch).sum(axis=1)) == {expected}


def test_a_long_word_never_passes_the_cap():
    masker = MaskedLM(encoder("bert-chinese"), whole_word=True, rate=0.5, max_predictions=2)
    texts = [SENTENCE + str(number) for number in range(100)]
    assert chosen(masker(texts)).sum(axis=1).max() == 2


def test_every_place_is_as_likely():
    shares = chosen(MaskedLM(encoder("bert"))(random_rows(8000, 20))).mean(axis=0)
    assert shares == pytest.approx([0.15] * 20, abs=0.015)


def test_the_outcome_is_drawn_for_each_token():
    enc = encoder("bert-chinese")
    batch = MaskedLM(enc, whole_word=True, rate=1)([f"我们{number}" for number in range(4000)])
    both = (batch["input_ids"][:, 1:3] == enc.vocab.mask_id).all(axis=1)
    assert both.mean() == pytest.approx(0.8**2, abs=0.03)


def test_the_outcome_can_be_drawn_once_for_a_word():
    enc = encoder("bert-chinese")
    masker = MaskedLM(enc, whole_word=True, rate=1, draw_per_word=True)
    batch = masker([f"我们明天{number}" for number in range(4000)])
    shown, labels = batch["input_ids"][:, 1:5], batch["labels"][:, 1:5]
    outcomes = np.select([shown == enc.vocab.mask_id, shown == labels], [0, 1], 2)
    assert (outcomes[:, 0] == outcomes[:, 1]).mean() > 0.999  # A random token may be the true one.
    assert np.bincount(outcomes[:, 0]) / 4000 == pytest.approx([0.8, 0.1, 0.1], abs=0.02)
    assert (outcomes[:, 1] == outcomes[:, 2]).mean() == pytest.approx(0.66, abs=0.03)
    assert (shown[:, 0] != shown[:, 1])[outcomes[:, 0] == 2].mean() > 0.99


def test_spans_have_the_lengths_asked_for():
    enc = tokenloom.load(tokenizer_json("bert"), model_max_length=5000)
    rows = chosen(MaskedLM(enc, rate=0.02, spans=(4, 3, 2, 1))(random_rows(100, 5000)))
    lengths = [len(list(run)) for row in rows for flag, run in groupby(row.tolist()) if flag]
    shares = np.bincount(lengths)[1:5] / len(lengths)
    assert shares == pytest.approx([0.4, 0.3, 0.2, 0.1], abs=0.03)


def test_a_span_stays_in_its_segment():
    masker = MaskedLM(encoder("bert"), rate=0.5, spans=(0, 0, 1))
    batch = masker([f"{n} a" for n in range(50)], ["b c"] * 50)
    assert {tuple(np.flatnonzero(row)) for row in chosen(batch)} == {(1, 2), (4, 5)}


@pytest.mark.parametrize("model", ["bert", "roberta", "xlnet"])
def test_control_tokens_are_never_chosen_or_drawn(model):
    enc = encoder(model)
    texts = ["a b", f"c {enc.vocab.id_to_token(enc.vocab.mask_id)} d e f"]
    plain = enc(texts, texts)["input_ids"]
    batch = MaskedLM(enc, rate=1)(texts, texts)
    assert np.array_equal(chosen(batch), ~np.isin(plain, list(enc.vocab.special_ids)))
    assert np.array_equal(restored(batch), plain)


def test_replacements_are_all_the_ordinary_tokens(tmp_path):
    (tmp_path / "vocab.txt").write_text("a\n[PAD]\n[UNK]\nb\n[CLS]\n[SEP]\n[MASK]\nc\n")
    enc = tokenloom.load(tmp_path / "vocab.txt", lowercase=True)
    batch = MaskedLM(enc, rate=1, mask_share=0, random_share=1)("a unknown " * 50)
    assert chosen(batch).sum() == 100
    assert set(batch["input_ids"][chosen(batch)]) == {0, 3, 7}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"rate": 15}, ValueError, "such as 0.15"),
        ({"rate": float("nan")}, ValueError, "from 0 to 1"),
        ({"mask_share": 0.95}, ValueError, "more than 1"),
        ({"spans": 3}, ValueError, "weights of spans"),
        ({"spans": (0, 0)}, ValueError, "weights of spans"),
        ({"max_predictions": 0}, ValueError, "max_predictions"),
        ({"seed": 1.5}, TypeError, "seed"),
        ({"segmenter": "ltp"}, ValueError, "'rjieba'"),
        ({"segmenter": str.split}, ValueError, "whole_word=True"),
        ({"draw_per_word": True}, ValueError, "whole_word=True"),
        ({"whole_words": True}, TypeError, "Did you mean 'whole_word'"),
        ({"mlm_probability": 0.2}, TypeError, "Did you mean 'rate'"),
        ({"max_length": 512, "round_to": 80}, ValueError, "560"),
    ],
)
def test_wrong_options(options, error, message):
    with pytest.raises(error, match=message):
        MaskedLM(encoder("bert"), **options)


def test_a_model_without_a_mask_token_gets_the_remedy():
    with pytest.raises(ValueError, match="mask_token="):
        MaskedLM(tokenloom.load(tokenizer_json("gpt2")))
