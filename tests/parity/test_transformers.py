"""Whole batches, keys included, equal AutoTokenizer's."""

import functools
import json
import shutil

import numpy as np
import pytest
from support import HARD_TEXTS, HUB_MODELS, corpus, data, hub_file, hub_name
from support.compare import ShiftDetector, assert_same_rows
from support.random_text import random_texts

import tokenloom

transformers = pytest.importorskip("transformers")

NAMES = {name: HUB_MODELS[name] for name in ("bert", "roberta", "t5")}
NAMES["distilbert"] = "distilbert/distilbert-base-uncased"
# AutoTokenizer rounds T5's scores unlike the reference, which breaks one tie another way.
TEXTS = [text[:150] for text in HARD_TEXTS if text != "ggggg"]

# Our options, and the same in transformers' spelling.
CALLS = [
    ({}, {"padding": True}),
    ({"max_length": 21}, {"padding": True, "truncation": True, "max_length": 21}),
    (
        {"max_length": 40, "padding": "max_length", "padding_side": "left"},
        {"max_length": 40, "padding": "max_length", "padding_side": "left", "truncation": True},
    ),
    (
        {"round_to": 16, "add_special_tokens": False},
        {"padding": True, "pad_to_multiple_of": 16, "add_special_tokens": False},
    ),
]


def assert_same_batches(enc, tokenizer):
    for samples in ((TEXTS,), (TEXTS, TEXTS[::-1])):
        for ours, theirs in CALLS:
            batch = enc(*samples, **ours)
            expected = tokenizer(*samples, return_tensors="np", **theirs)
            assert list(batch) == list(expected)
            for key in batch:
                np.testing.assert_array_equal(batch[key], expected[key], key, strict=True)


@pytest.mark.filterwarnings("ignore:this batch is")
@pytest.mark.parametrize("model", NAMES)
def test_single_and_paired(model):
    name = hub_name(NAMES[model])
    assert_same_batches(tokenloom.load(name), transformers.AutoTokenizer.from_pretrained(name))


def test_xlnet_from_its_sentencepiece_model(tmp_path):
    pytest.importorskip("sentencepiece")
    path = data("tokenizers/xlnet/spiece.model")
    shutil.copyfile(path, tmp_path / path.name)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "xlnet"}))
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    enc = tokenloom.load(path, model_type="xlnet")
    assert_same_batches(enc, functools.partial(tokenizer, return_token_type_ids=True))

    batch = enc(["a", "a a a"], ["a", "a"])
    assert batch["input_ids"][0].tolist() == [5, 5, 24, 4, 24, 4, 3]
    assert batch["token_type_ids"][0].tolist() == [0, 0, 0, 0, 1, 1, 2]


@pytest.mark.parametrize(
    ("model_type", "source"),
    [
        ("albert", "albert-base-v2/spiece.model"),
        ("llama", "mistral/tokenizer.model.v1"),
        ("mistral", "mistral/mistral_instruct_tokenizer_240323.model.v3"),
    ],
)
def test_alignment_from_a_sentencepiece_model(tmp_path, model_type, source):
    pytest.importorskip("sentencepiece")
    name = "spiece.model" if model_type == "albert" else "tokenizer.model"
    shutil.copyfile(data(f"tokenizers/{source}"), tmp_path / name)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
    configuration = {"add_bos_token": True} if name == "tokenizer.model" else {}
    if model_type == "llama":
        configuration["tokenizer_class"] = "LlamaTokenizer"
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(configuration))
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path).backend_tokenizer
    texts = [*HARD_TEXTS, *random_texts(4, 500, ["<s>", "[INST]", "[MASK]"]), *corpus("multi", 20)]
    assert_same_rows(tokenloom.load(tmp_path), theirs, texts, ShiftDetector(theirs))


def test_windows_for_question_answering():
    name = hub_name(NAMES["bert"])
    questions, contexts = ["Who left?", "When?"], [" ".join(TEXTS[:30]), "At dawn."]
    options = {"max_length": 48, "truncation": "only_second"}
    batch = tokenloom.load(name)(questions, contexts, overlap=16, align=True, **options)
    expected = transformers.AutoTokenizer.from_pretrained(name)(
        questions,
        contexts,
        padding=True,
        stride=16,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
        return_special_tokens_mask=True,
        return_tensors="np",
        **options,
    )
    ours = batch | {
        "offset_mapping": batch.offsets,
        "special_tokens_mask": batch.special_tokens_mask,
        "overflow_to_sample_mapping": batch.source_rows,
    }
    assert ours.keys() == expected.keys()
    for key, values in ours.items():
        np.testing.assert_array_equal(values, expected[key], key)
    for name in ("word_ids", "sequence_ids"):
        for row, values in enumerate(getattr(batch, name).tolist()):
            assert values == [-1 if i is None else i for i in getattr(expected, name)(row)]


def test_a_model_gives_the_same_embeddings():
    torch = pytest.importorskip("torch")
    name = hub_name("sentence-transformers/all-MiniLM-L6-v2")
    hub_file(name, "model.safetensors")
    model = transformers.AutoModel.from_pretrained(name).eval()
    texts = ["The ferry left at dawn.", "Is it raining in Zürich?", "", "图书馆"]
    theirs = transformers.AutoTokenizer.from_pretrained(name)(
        texts, padding=True, return_tensors="pt"
    )
    with torch.no_grad():
        ours = model(**tokenloom.load(name)(texts, return_tensors="pt")).last_hidden_state
        assert torch.equal(ours, model(**theirs).last_hidden_state)
