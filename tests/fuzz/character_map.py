"""A damaged Precompiled character map raises FormatError, or gives one result on every path."""

import base64
import json
import random

import numpy as np
from fuzz.mutation import damage_array, damage_bytes
from sentencepiece import SentencePieceNormalizer, sentencepiece_model_pb2, set_min_log_level
from support.compare import differing_rows, engine_variant
from support.random_text import FRAGMENTS, random_text

import tokenloom


def _character_map(path, rng):
    """Built by SentencePiece from a few rules of ours, so that most damage hits a used unit."""
    keys = {rng.choice(FRAGMENTS) + rng.choice(["", "", *"\u0301\u0308\n"]) for _ in range(40)}
    rules = [(key, random_text(rng, most=2)) for key in sorted(keys)]
    hexes = [[" ".join(f"{ord(c):X}" for c in side if c != "\0") for side in r] for r in rules]
    path.write_text("".join(f"{old}\t{new}\n" for old, new in dict(hexes).items() if old))
    spec = sentencepiece_model_pb2.NormalizerSpec()
    spec.ParseFromString(SentencePieceNormalizer(rule_tsv=str(path)).serialized_normalizer_spec())
    return spec.precompiled_charsmap


def prepare(folder):
    set_min_log_level(1)
    maps = [_character_map(folder / "rules.tsv", random.Random(seed)) for seed in range(20)]
    return folder / "tokenizer.json", maps


def _damaged(rng, content):
    if rng.random() < 0.4:
        return damage_bytes(rng, content)
    end = 4 + int.from_bytes(content[:4], "little")
    units = damage_array(rng, np.frombuffer(content[4:end], "<u4")).tobytes()
    return len(units).to_bytes(4, "little") + units + content[end:]


def run(rng, prepared):
    path, maps = prepared
    character_map = base64.b64encode(_damaged(rng, rng.choice(maps))).decode()
    pieces = dict.fromkeys(["<unk>", "▁", *FRAGMENTS])
    document = {
        "version": "1.0",
        "normalizer": {"type": "Precompiled", "precompiled_charsmap": character_map},
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
        "model": {"type": "Unigram", "vocab": [[piece, -1.0] for piece in pieces], "unk_id": 0},
    }
    path.write_text(json.dumps(document))
    try:
        enc = tokenloom.load(path)
    except tokenloom.FormatError:
        return "refused"
    texts = [random_text(rng) for _ in range(100)]
    plain = engine_variant(enc, "scalar", 0, 1).tokenize(texts, align=True)
    for field, align in (("ids", False), ("offsets", True)):
        rows = differing_rows(enc.tokenize(texts, align=align), plain, field)
        assert not rows, f"{field} differ for {texts[rows[0]]!a}"
    return "loaded"
