"""Compares an encoder with the reference, field by field."""

import functools
import itertools
import json
import os
from unittest import mock

import numpy as np

import tokenloom
from support import reference, tokenizer_json
from tokenloom import _core
from tokenloom._encoder.text_encoder import runtime_of
from tokenloom._runtime.runtime import Runtime
from tokenloom._spec.byte_level import ALPHABET


@functools.cache
def encoder(model):
    return tokenloom.load(tokenizer_json(model))


def engine_variant(enc, simd, cache, threads):
    """A fresh encoder over the same tables."""
    with mock.patch.dict(os.environ, TOKENLOOM_SIMD=simd, TOKENLOOM_CACHE=str(cache)):
        return tokenloom.TextEncoder(Runtime(runtime_of(enc).compiled, threads))


def engine_variants(enc):
    """A name and an encoder for each instruction set, cache setting and thread count."""
    for simd, cache, threads in itertools.product(_core.instruction_sets(), (1, 0), (1, 2)):
        name = f"TOKENLOOM_SIMD={simd} TOKENLOOM_CACHE={cache} threads={threads}"
        yield name, engine_variant(enc, simd, cache, threads)


def differing_rows(ours, theirs, field="ids"):
    """The rows in which a field of two `Tokens` differs."""
    flats = getattr(ours, field), getattr(theirs, field)
    if np.array_equal(*flats) and np.array_equal(ours.row_splits, theirs.row_splits):
        return []
    rows = np.split(flats[0], ours.row_splits[1:-1]), np.split(flats[1], theirs.row_splits[1:-1])
    return [i for i, pair in enumerate(zip(*rows, strict=True)) if not np.array_equal(*pair)]


def reference_tokens(reference, texts):
    """The reference's ids, without its template."""
    rows = [each.ids for each in reference.encode_batch_fast(texts, add_special_tokens=False)]
    ids = np.fromiter(itertools.chain.from_iterable(rows), np.int32)
    return tokenloom.Tokens(ids, np.cumsum([0, *map(len, rows)]))


def rows_of(tokens):
    """Each row of aligned `Tokens` as a dict in the reference's terms."""
    fields = {
        "ids": tokens.ids.tolist(),
        "offsets": [tuple(span) for span in tokens.offsets.tolist()],
        "word_ids": [None if word < 0 else word for word in tokens.word_ids.tolist()],
        "type_ids": tokens.type_ids.tolist(),
        "special_tokens_mask": tokens.special_tokens_mask.astype(int).tolist(),
    }
    splits = tokens.row_splits.tolist()
    return [
        {name: values[start:end] for name, values in fields.items()}
        for start, end in itertools.pairwise(splits)
    ]


def assert_same_row(ours, theirs, context, *, ignore=()):
    for name, values in ours.items():
        if name not in ignore:
            expected = getattr(theirs, name)
            assert values == expected, f"{name} differ for {context!a}: {values} != {expected}"


class ShiftDetector:
    """Finds the texts on which the reference's offsets are shifted (docs/differences.md)."""

    def __init__(self, reference):
        import tokenizers

        document = json.loads(reference.to_str())
        model = document["model"]
        self._deleters = [
            tokenizers.Tokenizer.from_str(json.dumps(_bare(document, step))).normalizer
            for step in _steps(document["normalizer"], "normalizers")
            if step["type"] == "Precompiled"
        ]
        self._units = None
        if model["type"] == "BPE" and not model["byte_fallback"] and model["unk_token"] is None:
            self._units = {token for token in model["vocab"] if len(token) == 1}

    def __call__(self, text):
        if any(not each.normalize_str(char) for each in self._deleters for char in set(text)):
            return True
        return self._units is not None and any(
            ALPHABET[b] not in self._units for b in text.encode()
        )


@functools.cache
def shift_detector(model):
    return ShiftDetector(reference(model))


def _steps(section, key):
    return [] if section is None else section.get(key, [section])


def _bare(document, normalizer):
    model = {"type": "WordLevel", "vocab": {}, "unk_token": "?"}
    return {"version": document["version"], "normalizer": normalizer, "model": model}


def assert_equals_reference(model, texts):
    assert_same_rows(encoder(model), reference(model), texts, lambda t: shift_detector(model)(t))


def assert_same_rows(enc, tokenizer, texts, is_shifted):
    """Ids with and without alignment, and everything that alignment adds."""
    expected = tokenizer.encode_batch(texts)
    plain = enc.tokenize(texts, add_special_tokens=True).to_list()
    aligned = rows_of(enc.tokenize(texts, add_special_tokens=True, align=True))
    for text, ids, ours, theirs in zip(texts, plain, aligned, expected, strict=True):
        assert ids == theirs.ids, f"ids differ for {text!a}"
        if ours["offsets"] != theirs.offsets and is_shifted(text):
            assert all(0 <= start <= end <= len(text) for start, end in ours.pop("offsets"))
        assert_same_row(ours, theirs, text)


def as_lists(batch):
    """All that a `Batch` holds, in a form that `==` compares."""
    extras = ("lengths", "source_rows", "offsets", "word_ids", "sequence_ids")
    arrays = batch | {name: getattr(batch, name) for name in extras if hasattr(batch, name)}
    return {name: array.tolist() for name, array in arrays.items()}
