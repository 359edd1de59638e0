"""Compares an encoder with the reference, field by field."""

import functools
import json

import tokenloom
from support import tokenizer_json
from tokenloom._spec.byte_level import ALPHABET


@functools.cache
def encoder(model):
    return tokenloom.load(tokenizer_json(model))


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
        for start, end in zip(splits, splits[1:], strict=False)
    ]


def assert_same_row(ours, theirs, context, *, ignore=()):
    for name, values in ours.items():
        if name not in ignore:
            assert values == getattr(theirs, name), f"{name} differ for {context!a}"


class ShiftDetector:
    """Finds the texts on which the reference's offsets are shifted (docs/differences.md)."""

    def __init__(self, reference):
        from tokenizers import Tokenizer

        self._reference = reference
        document = json.loads(reference.to_str())
        model = document["model"]
        self._deleters = [
            Tokenizer.from_str(json.dumps(_bare(document, step))).normalizer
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


def _steps(section, key):
    return [] if section is None else section.get(key, [section])


def _bare(document, normalizer):
    model = {"type": "WordLevel", "vocab": {}, "unk_token": "?"}
    return {"version": document["version"], "normalizer": normalizer, "model": model}


def assert_equals_reference(enc, reference, texts, is_shifted):
    """Ids with and without alignment, and everything that alignment adds."""
    expected = reference.encode_batch(texts)
    plain = enc.tokenize(texts, add_special_tokens=True).to_list()
    aligned = rows_of(enc.tokenize(texts, add_special_tokens=True, align=True))
    for text, ids, ours, theirs in zip(texts, plain, aligned, expected, strict=True):
        assert ids == theirs.ids, f"ids differ for {text!a}"
        if ours["offsets"] != theirs.offsets and is_shifted(text):
            assert all(0 <= start <= end <= len(text) for start, end in ours.pop("offsets"))
        assert_same_row(ours, theirs, text)
