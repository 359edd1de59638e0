"""A damaged tokenizer.json, of version 1.0 or 2.0, is refused, or loads, encodes and decodes."""

import json

from fuzz.mutation import damage_bytes, damage_json
from fuzz.use import load_and_use
from support.random_encoders import random_reference

_PIECE_NORMALIZERS = [
    {"type": "PrefixSpace"},
    {"type": "Metaspace", "replacement": "▁", "prepend": "first", "whitespace_match": "only_space"},
]
_TEMPLATE = {
    "type": "TemplateProcessing",
    "single": [{"ids": [0, 1]}, {"seq": "A"}],
    "pair": [{"seq": "A"}, {"ids": [1]}, {"seq": "B", "type_id": 1}],
}


def prepare(folder):
    documents = [random_reference(seed)[0] for seed in range(40)]
    return folder / "tokenizer.json", list(filter(None, documents))


def _as_version_2(rng, document):
    return document | {
        "version": "2.0",
        "model": document["model"] | {"byte_level": rng.random() < 0.3},
        "piece_normalizer": rng.choice(_PIECE_NORMALIZERS),
        "post_processor": _TEMPLATE,
        "role_to_token": {"eos_token": "a", "pad_token": "b"},
    }


def run(rng, prepared):
    path, documents = prepared
    document = rng.choice(documents)
    if rng.random() < 0.5:
        document = _as_version_2(rng, document)
    if rng.random() < 0.7:
        key = rng.choice([*document, *["model"] * 4])
        path.write_text(json.dumps(document | {key: damage_json(rng, document[key])}))
    else:
        text = json.dumps(document, ensure_ascii=rng.random() < 0.5)
        path.write_bytes(damage_bytes(rng, text.encode()))
    return load_and_use(rng, path)
