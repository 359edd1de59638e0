"""Calls, `pad` and `decode`: the same values, types and errors, and on our engine."""

import copy
import inspect
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

transformers = pytest.importorskip("transformers")
torch = pytest.importorskip("torch")

from support import HARD_TEXTS  # noqa: E402
from support.chat_templates import MARKED, chat  # noqa: E402
from support.drop_in import (  # noqa: E402
    both,
    check_random_calls,
    check_random_tokenizer,
    original_calls,
    outcome,
)

pytestmark = pytest.mark.filterwarnings("ignore:`max_length` is ignored")

MODELS = ["bert", "roberta", "t5", "smollm2", "mistral"]
TEXTS = ["The ferry left at dawn.", "Is it raining in Bergen ?", ""]
WORDS = [["Mara", "", "left", "Oslo"], ["unhappily"]]


def assert_same(model, method, *arguments, is_fast, **options):
    plain, wrapped = both(model)
    expected = outcome(getattr(plain, method), *copy.deepcopy(arguments), **options)
    with original_calls() as calls:
        assert outcome(getattr(wrapped, method), *arguments, **options) == expected
    if is_fast:
        assert "error" not in expected
        assert not calls


@pytest.mark.parametrize("model", MODELS)
def test_random_calls(model):
    assert check_random_calls(*both(model), random.Random(model), 120) > 0.75


def test_random_tokenizers():
    assert sum(check_random_tokenizer(seed, calls=25) for seed in range(16)) > 8


@pytest.mark.parametrize("model", MODELS)
def test_hard_texts_one_by_one(model):
    for text in HARD_TEXTS:
        assert_same(model, "__call__", text, return_offsets_mapping=True, is_fast=False)


@pytest.mark.parametrize("model", ["bert", "t5", "smollm2"])
@pytest.mark.parametrize(
    ("method", "arguments", "options"),
    [
        ("__call__", [TEXTS], {"padding": True, "return_tensors": "pt"}),
        ("__call__", [TEXTS, TEXTS], {"truncation": True, "max_length": 9}),
        ("__call__", [TEXTS[0]], {"return_tensors": transformers.TensorType.NUMPY}),
        ("__call__", [TEXTS], {"text_target": TEXTS[::-1], "max_length": 5, "truncation": True}),
        ("__call__", [WORDS], {"is_split_into_words": True, "return_special_tokens_mask": True}),
        (
            "__call__",
            [["Who?"], [TEXTS[0] * 9]],
            {"truncation": "only_second", "max_length": 16, "stride": 4, "padding": "max_length"}
            | {"return_overflowing_tokens": True, "return_offsets_mapping": True},
        ),
        ("encode", [TEXTS[0], TEXTS[1]], {}),
        ("tokenize", [TEXTS[0]], {}),
        (
            "apply_chat_template",
            [chat("Hi", "Hello")],
            {"chat_template": MARKED.replace("<|", "").replace("|>", "")}
            | {"return_assistant_tokens_mask": True},
        ),
    ],
)
def test_everyday_calls_run_on_our_engine(model, method, arguments, options):
    assert_same(model, method, *arguments, is_fast=True, **options)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ([[]], {}),
        ([["fine", None]], {}),
        ([["fine", "\ud800"]], {}),
        ([np.array(TEXTS)], {}),
        ([TEXTS, TEXTS[:1]], {}),
        ([TEXTS, "a"], {}),
        ([[["a", "b", "c"]]], {}),
        ([["a", ("b", "c")]], {}),
        (["a", ["b"]], {}),
        (["a b"], {"is_split_into_words": True}),
        ([TEXTS], {"max_length": 1, "truncation": True}),
        ([TEXTS], {"max_length": -1, "truncation": True}),
        ([TEXTS], {"max_length": 8.0, "padding": "max_length"}),
        ([TEXTS], {"padding": True, "padding_side": "top"}),
        ([TEXTS], {"return_tensors": "tf"}),
        ([TEXTS], {"add_special_tokens": 0}),
        ([TEXTS], {"max_len": 2}),
    ],
)
def test_odd_calls_end_as_they_did(arguments, options):
    assert_same("bert", "__call__", *arguments, is_fast=False, **options)


def test_the_originals_shifted_offsets_are_kept():
    plain, wrapped = both("t5")
    text = "\x01\x01red fox"
    assert plain(text)[0].offsets[0] == (0, 3)  # It is at (2, 5).
    assert wrapped(text)[0].offsets == plain(text)[0].offsets


def test_rare_questions_are_answered_for_the_call_as_it_was():
    plain, wrapped = both("roberta")
    texts, options = list(TEXTS), {"padding": True, "truncation": True, "max_length": 12}
    expected, found = plain(texts, texts, **options), wrapped(texts, texts, **options)
    texts.reverse()
    found["input_ids"][0][1] = 0
    wrapped("Another call, with other options.", padding="max_length")

    def answers(batch):
        row = batch[-2]
        return [
            batch.char_to_token(0, 5, sequence_index=1),
            batch.word_to_chars(1, 2),
            batch.token_to_word(2),
            batch.word_to_tokens(0, 1),
            (len(row), row.ids, row.type_ids, row.attention_mask, row.special_tokens_mask),
            [window.ids for window in row.overflowing],
            [each.ids for each in batch[:2]],
            repr(batch.encodings),
        ]

    assert answers(found) == answers(expected)
    for copied in (pickle.loads(pickle.dumps(found)), copy.deepcopy(found)):
        assert type(copied.encodings) is list
        assert answers(copied) == answers(expected)
    assert type(copy.copy(found[0])) is type(expected[0])


def test_each_thread_gets_its_own_length():
    _, wrapped = both("bert")

    def lengths(limit):
        calls = (wrapped("rain " * 900, max_length=limit, truncation=True) for _ in range(200))
        return {len(each["input_ids"]) for each in calls}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lengths, [8, 16, 24, 32])) == [{8}, {16}, {24}, {32}]


def test_the_call_has_the_originals_parameters():
    """The fast forms repeat private signatures, so a new parameter there must not go unseen."""
    from tokenloom.compat.transformers import _encoding, _padding

    def parameters(function):
        found = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in found if p.default is not p.empty]

    base = transformers.TokenizersBackend
    assert parameters(_encoding.encode) == parameters(base._encode_plus)[1:]
    assert parameters(_padding.pad) == parameters(base.pad)


def features(**more):
    rows = [[5, 6, 7], [], [8]]
    return [{"input_ids": ids, **{k: make(ids) for k, make in more.items()}} for ids in rows]


@pytest.mark.parametrize("kind", ["pt", "np"])
@pytest.mark.parametrize(
    ("inputs", "options", "is_fast"),
    [
        (features(), {}, True),
        (features(label=len, weight=lambda ids: 0.5), {"pad_to_multiple_of": 4}, True),
        (features(token_type_ids=list, special_tokens_mask=list), {"padding_side": "left"}, True),
        (features(attention_mask=list), {"padding": "max_length", "max_length": 5}, True),
        ({"input_ids": [[1], [2, 3]], "label": [0, 1]}, {"return_attention_mask": False}, True),
        (features(attention_mask=list), {"return_attention_mask": False}, False),
        (features(attention_mask=lambda ids: [True] * len(ids)), {}, False),
        (features(attention_mask=lambda ids: [1]), {}, False),
        (features(labels=list), {}, False),
        (features(), {"padding": "max_length", "max_length": 2}, False),
        (features(), {"padding": False}, False),
        (features(input_ids=torch.tensor), {}, False),
        ({"input_ids": [1, 2]}, {"pad_to_multiple_of": 4}, False),
        ({"input_ids": []}, {}, False),
        ({"ids": [[1]]}, {}, False),
    ],
)
def test_pad(inputs, options, is_fast, kind):
    inputs = copy.deepcopy(inputs)
    assert_same("bert", "pad", inputs, return_tensors=kind, is_fast=is_fast, **options)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("skip", [False, True])
def test_decode(model, skip):
    plain, _ = both(model)
    real = plain(HARD_TEXTS, truncation=True, max_length=40, padding=True, return_tensors="pt")
    drawn = np.random.default_rng(0).integers(0, [len(plain), 400], (20, 30, 2)).reshape(20, 60)
    for ids in (real["input_ids"], drawn, drawn.tolist()):
        for method in ("decode", "batch_decode"):
            assert_same(model, method, ids, skip_special_tokens=skip, is_fast=True)
    for row in (drawn[0], drawn[0].tolist()):
        assert_same(model, "decode", row, skip, is_fast=True)
    for clean_up in (False, True):
        options = {"clean_up_tokenization_spaces": clean_up, "is_fast": False}
        assert_same(model, "batch_decode", real["input_ids"], skip, **options)


@pytest.mark.parametrize("last", [-100, -1, 10**6, 2**40, 1.0, None])
def test_odd_ids_end_as_they_did(last):
    ids = [*range(2000, 2060), last]
    for method in ("decode", "batch_decode"):
        for given in (ids, [ids], np.array([ids])):
            assert_same("bert", method, given, is_fast=False)
