"""A random pipeline gives the same tokens on the fast path, the plain path and the reference.

The batches are large enough to cross stages, rounds and jobs, and to fill the cache's sets.
"""

from support.compare import differing_rows, engine_variant, reference_tokens
from support.random_encoders import random_reference
from support.random_pipelines import ADDED, check_random_pipeline, or_panic
from support.random_text import FRAGMENTS, random_text

import tokenloom
from tokenloom import _core


def prepare(folder):
    return None


def _long_rows(rng):
    short = [random_text(rng, ADDED) for _ in range(rng.choice([20, 300]))]
    widest = rng.choice([0x7F, 0xFF, 0xFFFF, 0x10FFFF])
    narrow = ["".join(char for char in text if ord(char) <= widest) for text in short]
    return [
        *rng.choices(short, k=rng.choice([10, 2500])),
        *("".join(rng.choices(narrow, k=rng.choice([30, 3000]))) for _ in range(3)),
        "".join(rng.choices(FRAGMENTS, k=3)) * rng.choice([50, 2000]),  # Few cuts hold, or all.
        "".join(rng.choices(short, k=rng.choice([10, 10, 10, 20000]))),
    ]


def _assert_same(ours, theirs, fields, what):
    for field in fields:
        rows = differing_rows(ours, theirs, field)
        assert not rows, f"{what}: {field} differ in rows {rows[:5]}"


def run(rng, _):
    seed = rng.getrandbits(32)
    if rng.random() < 0.5:
        return "short texts" if check_random_pipeline(seed) else "the reference panics"
    _, reference = random_reference(seed)
    if reference is None:
        return "the reference panics"
    enc, texts = tokenloom.load(reference), _long_rows(rng)
    rng.shuffle(texts)
    plain = engine_variant(enc, "scalar", 0, 1).tokenize(texts, align=True)
    fast = engine_variant(enc, rng.choice(_core.instruction_sets()), 1, rng.choice([1, 3]))
    for _ in ("cold", "warm"):
        _assert_same(fast.tokenize(texts), plain, ["ids"], "fast")
        _assert_same(
            fast.tokenize(texts, align=True), plain, ["ids", "offsets", "word_ids"], "fast"
        )
    if (theirs := or_panic(reference_tokens, reference, texts)) is None:
        return "long texts, without the reference"
    _assert_same(plain, theirs, ["ids"], "reference")
    return "long texts"
