"""A pattern is refused, or matches as the reference does: in its table, and in the native core."""

import json

from fuzz.mutation import times
from regex_compiler import random_patterns
from support.random_pipelines import or_panic
from support.random_text import random_text
from support.split_patterns import PATTERNS
from tokenizers import Regex, normalizers

from tokenloom import _core
from tokenloom._compiler.lowering import lower_normalizer
from tokenloom._compiler.tables import flatten
from tokenloom._formats.readers.tokenizer_json import parse

_PARTS = [*random_patterns.SYNTAX, *random_patterns.QUANTIFIERS, *random_patterns.ATOMS]
_PARTS += ["{1000}", "{99999999999}", "\\x{110000}", "\\x{D800}", "\\xff", "\\777", "\0", "😀"]


def prepare(folder):
    return sorted(PATTERNS.values())


def _edited(rng, source):
    for _ in times(rng):
        at = rng.randint(0, len(source))
        source = source[:at] + rng.choice(["", *_PARTS]) + source[at + rng.choice([0, 0, 1, 4]) :]
    return source


def _pattern(rng, real_patterns):
    draw = rng.random()
    if draw < 0.1:
        return _edited(rng, rng.choice(real_patterns))
    if draw < 0.4:
        return _edited(rng, random_patterns.well_formed(rng))
    return random_patterns.jumbled(rng) if draw < 0.7 else random_patterns.well_formed(rng)


def _replaced_natively(source, texts):
    document = {
        "version": "1.0",
        "normalizer": {"type": "Replace", "pattern": {"Regex": source}, "content": "_"},
        "model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"},
    }
    (normalizer,) = parse(json.dumps(document).encode(), origin="the pattern").normalizers
    tables = flatten({"normalizers": [step.tables() for step in lower_normalizer(normalizer)]})
    return _core.normalize(tables, texts)


def _compare(rng, source):
    if not random_patterns.check(lambda _: source, rng.random()):
        return "refused"
    texts = [random_text(rng, source, most=6) for _ in range(10)]
    reference = normalizers.Replace(Regex(source), "_")
    for text, ours in zip(texts, _replaced_natively(source, texts), strict=True):
        assert ours == reference.normalize_str(text), (source, text)
    return "matched"


def run(rng, real_patterns):
    return or_panic(_compare, rng, _pattern(rng, real_patterns)) or "the reference panics"
