"""The patterns of published tokenizers split text as the reference does."""

import json
import random

import pytest
from regex_compiler.runner import assert_same_matches
from support import HARD_TEXTS, corpus, tokenizer_json
from support.split_patterns import DIGIT_GROUPINGS, PATTERNS

from tokenloom._compiler import regex
from tokenloom._errors import UnsupportedError


def texts_over_every_class(source, count):
    classes = regex.build_dfa(regex.parse(source)).classes
    edges = [start - step for start in classes.starts.tolist() for step in (0, 1)]
    rare = [chr(edge) for edge in edges if edge >= 0 and not 0xD800 <= edge < 0xE000]
    one_of_each = list({int(classes.lookup(ord(char))): char for char in rare}.values())
    common = [*one_of_each, *"   \n\r'aA1", "'ll", "'RE", "'ſ", "<|endoftext|>"]
    rng = random.Random(0)
    return ["".join(rare), *("".join(rng.choices(common, k=12)) for _ in range(count))]


@pytest.mark.parametrize("name", PATTERNS)
def test_hard_and_random_texts(name):
    assert_same_matches(PATTERNS[name], HARD_TEXTS + texts_over_every_class(PATTERNS[name], 500))


@pytest.mark.parametrize("name", ["gpt2", "o200k", "kimi_k2"])
def test_real_text(name):
    assert_same_matches(PATTERNS[name], [text[:1000] for text in corpus("multi", 40)])


@pytest.mark.parametrize(
    ("name", "model"),
    [("cl100k", "dolma2"), ("qwen2", "qwen"), ("tekken", "tekken"), ("clip", "clip")],
)
def test_the_texts_are_those_of_real_files(name, model):
    steps = json.loads(tokenizer_json(model).read_bytes())["pre_tokenizer"]["pretokenizers"]
    assert steps[0]["pattern"] == {"Regex": PATTERNS[name]}


@pytest.mark.parametrize("source", DIGIT_GROUPINGS.values())
def test_right_aligned_digits_are_refused(source):
    with pytest.raises(UnsupportedError, match="lookahead that is more than one character"):
        regex.parse(source)
