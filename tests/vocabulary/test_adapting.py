import json
import re
import runpy
import sys

import numpy as np
import pytest
from support import HARD_TEXTS, ROOT, corpus, hub_name
from support.vocabularies import (
    DOCUMENTS,
    FAMILIES,
    as_reference,
    assert_same_in_reference,
    made_up_language,
    saved,
    small_encoder,
    tokens_of,
)
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

import tokenloom
from tokenloom.vocabulary import adapt_embeddings, extend, prune, train

GREEK, HELD_OUT = made_up_language("training", 200), made_up_language("held out", 30)
NOT_GREEK = [
    t for t in DOCUMENTS + HARD_TEXTS if not re.search("[\u0370-\u03ff\u1f00-\u1fffµΩ𝐀-𝟿]", t)
]


def size(enc, texts):
    return len(enc.tokenize(texts).ids)


@pytest.mark.parametrize("family", FAMILIES)
def test_extend(family):
    old = small_encoder(family).add_tokens(["<think>", "</think>"])
    new = extend(old, GREEK + DOCUMENTS[:2], new_tokens=150, scripts="Greek")
    first = len(old.vocab)
    assert len(new.vocab) == first + 150
    assert old.vocab.to_dict().items() < new.vocab.to_dict().items()
    assert saved(new)["added_tokens"] == saved(old)["added_tokens"]
    assert new.tokenize(NOT_GREEK).to_list() == old.tokenize(NOT_GREEK).to_list()
    assert_same_in_reference(new, [*HELD_OUT, *HARD_TEXTS, "<think>"])
    assert (new.tokenize(HELD_OUT).ids >= first).mean() > 0.3

    model, produced = as_reference(new).model, set(new.tokenize(GREEK).ids.tolist())
    for token in map(new.vocab.id_to_token, set(range(first, first + 150)) - produced):
        if isinstance(model, models.BPE):  # It merges on in the words. CLIP's needs a last letter.
            text = (
                token.removesuffix("</w>") if family != "clip" or "</w>" in token else token + "0"
            )
            assert model.tokenize(text)[0].value == token
        else:
            assert len(token.removeprefix("##")) == 1


def test_new_merges_are_those_that_training_would_have_gone_on_to():
    texts = [text.partition(",")[0] for text in GREEK]
    short, full = (train(texts, vocab_size=size) for size in (330, 450))
    assert saved(extend(short, texts, new_tokens=120)) == saved(full)


def test_by_default_latin_is_extended_only_where_it_is_most_of_the_text():
    old = train(["0"], vocab_size=258)
    assert size(extend(old, GREEK, new_tokens=200), " USB") == 4
    assert size(extend(old, GREEK, new_tokens=200, scripts=["Greek", "Latin"]), " USB") == 1
    assert size(extend(old, ["a USB stick"], new_tokens=8), " USB") == 1


def test_part_of_a_character_is_learned_only_if_no_other_script_has_it():
    old = train(["0"], vocab_size=258)
    thai = made_up_language(0, 50, "กขคงจนมรส", "\u0e32\u0e31\u0e35\u0e48\u0e40")
    new = extend(old, thai, new_tokens=60)
    assert size(new, "ก") < 3
    others = ["".join(map(chr, [*range(0x80, 0xE00), *range(0xE80, 0xD800)])), " ກ क"]
    assert new.tokenize(others).to_list() == old.tokenize(others).to_list()


def test_rare_characters_wait_their_turn_if_bytes_can_spell_them():
    old = train(["ab"], vocab_size=262, byte_fallback=True)
    new = extend(old, {"αβ": 9, "γ": 1}, new_tokens=3)
    assert tokens_of(new, "αβγ") == [["αβ", "<0xCE>", "<0xB3>"]]


def test_extend_says_what_it_cannot_do():
    old = small_encoder("roberta")
    with pytest.warns(UserWarning, match="gave only 0 of the 5 tokens.*scripts="):
        assert saved(extend(old, GREEK, new_tokens=5, scripts="Armenian"))["model"]["merges"]
    with pytest.raises(ValueError, match=r"such as 'Greek'.*'Elvish'"):
        extend(old, GREEK, new_tokens=5, scripts=["Elvish"])
    with pytest.raises(ValueError, match="no letters"):
        extend(old, ["1, 2"], new_tokens=5)


@pytest.mark.parametrize("family", FAMILIES)
def test_prune(family):
    old, texts = small_encoder(family).add_tokens("<think>"), DOCUMENTS[:12]
    if family == "wordpiece":  # That one lacks letters, and so has dead ends that pruning moves.
        old = train(DOCUMENTS, vocab_size=2500, like=old)
    needed = prune(old, texts)
    options = {"add_special_tokens": True}
    assert tokens_of(needed, texts, **options) == tokens_of(old, texts, **options)
    tokens = [needed.vocab.id_to_token(at) for at in range(len(needed.vocab))]
    assert tokens == sorted(tokens, key=old.vocab.token_to_id) and "<think>" in tokens
    assert len(needed.vocab) < 0.9 * len(old.vocab.to_dict())

    fewer, more = (prune(old, texts, vocab_size=len(tokens) + by) for by in (-100, 100))
    assert (len(fewer.vocab), len(more.vocab)) == (len(tokens) - 100, len(tokens) + 100)
    assert tokens_of(more, texts) == tokens_of(old, texts)
    assert size(fewer, texts) < 1.2 * size(old, texts)
    assert_same_in_reference(fewer, HARD_TEXTS)
    if family != "word-level":  # It loses no character, here or, with bytes, anywhere.
        has_bytes = family not in ("wordpiece", "unigram")
        checked = HARD_TEXTS if has_bytes else texts
        theirs, ours = (e.decode_text(e.tokenize(checked)) for e in (old, fewer))
        assert ours == theirs


def test_prune_keeps_the_commonest_tokens_with_their_ancestors():
    old = train({"abc": 9, "xy": 5, "pq": 1}, vocab_size=262)
    assert saved(prune(old, ["pq", "abc", "abc"], vocab_size=260))["model"]["merges"] == [
        ["a", "b"],
        ["ab", "c"],
    ]
    with pytest.raises(ValueError, match=r"too small.* 258 ids"):
        prune(old, ["abc"], vocab_size=200)


@pytest.mark.parametrize("family", ["roberta", "mistral-legacy", "unigram-byte-fallback"])
def test_a_new_row_is_the_mean_of_the_pieces_that_the_reference_gives(family):
    old = small_encoder(family)
    new = extend(old, GREEK, new_tokens=100)
    first, model = len(old.vocab), as_reference(old).model
    table = np.random.default_rng(0).normal(size=(first + 3, 4)).astype(np.float32)
    rows = adapt_embeddings(table, old, new)
    assert (rows.shape, rows.dtype) == ((first + 100, 4), np.float32)
    assert (rows[:first] == table[:first]).all()
    for new_id in range(first, first + 100):
        pieces = [piece.id for piece in model.tokenize(new.vocab.id_to_token(new_id))]
        assert rows[new_id] == pytest.approx(table[pieces].mean(axis=0), abs=1e-6)


def word_piece(*tokens):
    tokenizer = Tokenizer(models.WordPiece({t: at for at, t in enumerate(["[UNK]", *tokens])}))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Whitespace(), decoders.WordPiece()
    return tokenloom.load(tokenizer)


def test_rows_follow_their_tokens():
    old = word_piece("a", "##a", "##b", "##ab")
    new = word_piece("##b", "aab", "##abb", "ω", "aω").add_tokens("a a")
    bias = np.array([0.0, 1, 10, 100, 1000])
    assert adapt_embeddings(bias, old, new).tolist() == [0, 100, 500.5, 550, 222.2, 1, 1]
    assert adapt_embeddings(bias, old, prune(old, ["aab"])).tolist() == bias.tolist()


def test_rows_for_another_kind_of_vocabulary_come_from_the_text():
    old, new = word_piece("a", "##b", "c"), train({" ab": 9}, vocab_size=260)
    rows = adapt_embeddings(np.array([0.0, 2, 4, 10]), old, new)
    assert [rows[new.vocab.token_to_id(token)] for token in ("Ġab", "c", "Î")] == [3, 10, 4]


def test_tensors():
    torch = pytest.importorskip("torch")
    old, new = word_piece("a", "##b"), word_piece("ab", "ω", "a")
    weight = torch.nn.Parameter(torch.tensor([[0, 0], [1, 2], [2, 4]], dtype=torch.bfloat16))
    rows = adapt_embeddings(weight, old, new)
    assert (rows.dtype, rows.requires_grad) == (torch.bfloat16, False)
    assert rows.tolist() == [[0, 0], [1.5, 3], [1, 2], [1, 2]]


@pytest.mark.parametrize(
    ("table", "message"),
    [(np.zeros((2, 4)), "has 3 ids"), (np.zeros((3, 4), np.int8), "floats"), ([0.0], "NumPy")],
)
def test_a_wrong_table(table, message):
    with pytest.raises((TypeError, ValueError), match=message):
        adapt_embeddings(table, word_piece("a", "b"), word_piece("a"))


def test_the_example(tmp_path, monkeypatch, capsys):
    transformers = pytest.importorskip("transformers")
    greek = [text for text in corpus("multi", 1500) if len(re.findall("[α-ω]", text)) > 200]
    (tmp_path / "el.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in greek))
    options = ["--models", hub_name("distilbert/distilgpt2"), "--new_tokens", 1000]
    options += ["--loss_texts", 2, "--max_length", 16, "--output_dir", tmp_path]
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr(sys, "argv", ["", *map(str, [tmp_path / "el.jsonl", *options])])
    runpy.run_path(str(ROOT / "examples" / "extend_vocabulary.py"), run_name="__main__")
    printed = capsys.readouterr().out.rpartition(": ")[2]
    before, after, with_random, with_adapted = map(float, re.findall(r"\d+\.\d+", printed))
    assert after < before / 2 and with_adapted < with_random

    folder = tmp_path / "distilgpt2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    assert tokenizer(greek[:9]).input_ids == tokenloom.load(folder).tokenize(greek[:9]).to_list()
    assert transformers.AutoConfig.from_pretrained(folder).vocab_size == len(tokenizer) == 51257
