"""Long stored rows, packed rows, and rows that have labels already."""

import numpy as np
import pytest
import tokenizers
from support.masking import chosen, encoder, restored

import tokenloom
from tokenloom.corpus import Shards, shard
from tokenloom.training import MaskedLM, Mixture, Packing
from tokenloom.training._masking.packed_rows import PACKING_MODELS

TEXTS = [
    " ".join(["red fox", str(number)] * size) for number, size in enumerate([9, 1, 4, 2, 1, 3])
]


def as_lists(batch):
    return {name: array.tolist() for name, array in batch.items()}


def sequences(batch):
    """The original ids of each sequence of a packed batch."""
    found = []
    rows = zip(restored(batch), batch["position_ids"], batch.lengths, strict=True)
    for ids, positions, length in rows:
        starts = np.flatnonzero(np.diff(np.asarray(positions[:length])) <= 0) + 1
        found += [part.tolist() for part in np.split(ids[:length], starts)]
    return found


def test_no_token_of_a_shard_is_left_unused(tmp_path):
    data, enc = pytest.importorskip("torch.utils.data"), encoder("bert")
    texts = [text * 20 for text in TEXTS]
    (tmp_path / "a.txt").write_text("\n".join(texts))
    shard(enc, tmp_path / "a.txt", tmp_path / "out")
    masker = MaskedLM(enc, max_length=128)
    batches = list(data.DataLoader(Shards(tmp_path / "out"), batch_size=4, collate_fn=masker))
    assert {batch["input_ids"].shape[1] for batch in batches} == {128}
    ids = np.concatenate([restored(batch)[batch["attention_mask"] == 1] for batch in batches])
    assert np.array_equal(ids, enc.tokenize(texts).ids)


@pytest.mark.parametrize("model", ["bert", "roberta", "xlnet"])
@pytest.mark.parametrize(
    "options", [{}, {"overlap": 2}, {"overlap": 1, "truncation_side": "left"}], ids=str
)
def test_the_windows_of_stored_rows_are_those_of_their_texts(model, options):
    enc, texts = encoder(model), [*TEXTS, ""]
    expected = MaskedLM(enc, max_length=7, **{"overlap": 0} | options)(texts)
    masker = MaskedLM(enc, max_length=7, add_special_tokens=True, **options)
    bare, finished = (enc.tokenize(texts, add_special_tokens=has) for has in (False, True))
    for rows in bare, finished, bare.to_list(), enc(texts):
        batch = masker(rows)
        assert as_lists(batch) == as_lists(expected)
        assert np.array_equal(batch.source_rows, expected.source_rows)


def test_a_long_pair_is_truncated_with_a_warning():
    enc = encoder("bert-cased")
    masker, pairs = MaskedLM(enc, max_length=7), enc(TEXTS[:2], TEXTS[:2])
    with pytest.warns(UserWarning, match="a stored pair is longer than max_length=7"):
        assert masker(pairs)["input_ids"].shape == (2, 7)
    assert masker([{"input_ids": [7] * 20, "next_sentence_label": 1}]).lengths.tolist() == [7]
    assert len(masker(enc.tokenize(TEXTS[:2], TEXTS[:2]))["input_ids"]) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [({"max_length": 2}, "no room beside"), ({"max_length": 5, "overlap": 3}, "less than the 3")],
)
def test_a_window_needs_room(options, message):
    enc = encoder("bert")
    with pytest.raises(ValueError, match=message):
        MaskedLM(enc, **options)(enc(TEXTS))


def test_only_labelled_tokens_are_chosen_and_other_columns_are_left_out():
    ids = np.arange(2000, 2010, dtype=np.int32)
    rows = [
        {"input_ids": ids, "labels": np.where(ids < 2006, -100, ids), "url": "a", "score": 0.5},
        {"input_ids": ids, "labels": np.where(ids % 2, -100, 1), "url": None, "score": 1.0},
    ]
    batch = MaskedLM(encoder("bert"), rate=1, max_length=5)(rows)
    assert chosen(batch).sum(axis=1).tolist() == [0, 4, 5, 5]
    assert list(batch) == ["input_ids", "token_type_ids", "attention_mask", "labels"]
    assert chosen(MaskedLM(encoder("bert"), rate=1)([{"input_ids": ids, "labels": 3}])).all()


def test_packed_rows_get_the_masks_of_their_sequences():
    enc = encoder("bert")
    packing = Packing(enc.tokenize(TEXTS, add_special_tokens=True), max_length=32)
    masker = MaskedLM(enc, whole_word=True, max_length=32, padding="max_length")
    batch = masker([packing[row] for row in range(len(packing))])
    assert batch["attention_mask"].shape == (len(packing), 1, 32, 32)
    for row in range(len(packing)):
        apart = masker([TEXTS[number] for number, _, _ in packing.spans(row)])
        for name in "input_ids", "labels":
            expected = apart[name][apart["attention_mask"] == 1]
            assert batch[name][row, : len(expected)].tolist() == expected.tolist()
        assert (batch["labels"][row, batch.lengths[row] :] == -100).all()


def test_templates_that_overfill_a_packed_row_cost_no_token():
    enc = encoder("bert")
    packing = Packing(enc.tokenize(TEXTS).to_list(), max_length=30)
    batch = MaskedLM(enc, add_special_tokens=True, max_length=30)(list(packing))
    assert batch["input_ids"].shape[1] <= 30
    assert sorted(sequences(batch)) == sorted(
        enc.tokenize(TEXTS, add_special_tokens=True).to_list()
    )


def test_the_rows_of_a_mixture_keep_their_documents():
    enc = encoder("bert")
    tokens = enc.tokenize(TEXTS)
    mixture = Mixture([tokens], length=20)
    batch = MaskedLM(enc, rate=1)(list(mixture))
    spans = [span for row in range(len(mixture)) for span in mixture.spans(row)]
    assert sequences(batch) == [tokens[at][start:end].tolist() for _, at, start, end in spans]
    assert chosen(batch).all()


@pytest.mark.parametrize("kind", [*PACKING_MODELS, "modernbert"])
@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.filterwarnings("ignore:a modernbert model is not known")
def test_a_packed_batch_has_the_loss_of_its_rows_run_apart(kind, attention):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    tokens = ["[UNK]", "[PAD]", "[MASK]", *"abcdefg"]
    words = tokenizers.models.WordLevel({token: at for at, token in enumerate(tokens)}, "[UNK]")
    roles = {"pad_token": "[PAD]", "mask_token": "[MASK]"}
    enc = tokenloom.load(tokenizers.Tokenizer(words), model_type=kind, **roles)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=10, pad_token_id=1, initializer_range=0.3, intermediate_size=16, **sizes
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForMaskedLM.from_config(config, attn_implementation=attention)
    rows = [np.random.default_rng(size).integers(3, 10, size) for size in (9, 3, 5, 2, 7)]
    masker = MaskedLM(enc, rate=0.5, round_to=8, return_tensors="pt")
    batch = masker(list(Packing(rows, max_length=14)))
    assert len(batch["input_ids"]) == (2 if kind in PACKING_MODELS else 5)
    assert torch.allclose(model.eval()(**batch).loss, model(**masker(rows)).loss, atol=1e-5)
