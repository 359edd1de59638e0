"""Compares a wrapped tokenizer with the plain one, and sees which of the two did the work."""

import contextlib
import functools
import json
import random
from collections import Counter
from unittest import mock

import numpy as np
from tokenizers import Tokenizer
from transformers import AutoTokenizer, TokenizersBackend

from support import HUB_MODELS, hub_name, tokenizer_json
from support.random_pipelines import ADDED, random_tokenizer
from support.random_text import random_text
from tokenloom.compat.transformers import wrap
from tokenloom.compat.transformers._original import Snapshot

ROW_FIELDS = ["ids", "tokens", "offsets", "word_ids", "sequence_ids", "n_sequences"]


def load_plain(model):
    if model in HUB_MODELS:
        tokenizer = AutoTokenizer.from_pretrained(hub_name(HUB_MODELS[model]))
    else:
        tokenizer = TokenizersBackend(tokenizer_file=str(tokenizer_json(model)))
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token or tokenizer.convert_ids_to_tokens(0)
    return tokenizer


@functools.cache
def both(model):
    """The plain tokenizer and a wrapped one. Shared: do not change them."""
    plain = load_plain(model)
    return plain, wrap(plain)


@contextlib.contextmanager
def original_calls():
    """Counts the times that the original encodes, pads or decodes, by method."""
    counts = Counter()

    def counting(owner, name):
        method = getattr(owner, name)

        def counted(*arguments, **options):
            counts[name] += 1
            return method(*arguments, **options)

        return mock.patch.object(owner, name, counted)

    with contextlib.ExitStack() as stack:
        for name in ("_encode_plus", "_pad", "_decode"):
            stack.enter_context(counting(TokenizersBackend, name))
        stack.enter_context(counting(Snapshot, "encodings"))
        yield counts


def exactly(value):
    """A form in which equal values of different types, shapes or key orders differ."""
    if hasattr(value, "keys"):
        return type(value), [(key, exactly(item)) for key, item in value.items()]
    if hasattr(value, "dtype"):
        items = value.tolist()
        is_ragged = isinstance(value, np.ndarray) and value.dtype == object
        return type(value), value.dtype, value.shape, exactly(items) if is_ragged else items
    if isinstance(value, list) and any(hasattr(item, "dtype") for item in value):
        return list(map(exactly, value))
    return repr(value)


def outcome(function, *arguments, **options):
    """The result with its rows' encodings, or the error."""
    try:
        result = function(*arguments, **options)
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        return {"error": (type(error).__name__, str(error))}
    rows = getattr(result, "encodings", None) or []
    fields = {name: [getattr(row, name) for row in rows] for name in ROW_FIELDS}
    return {"value": exactly(result), "segments": getattr(result, "n_sequences", None), **fields}


def random_call(rng, specials):
    """The arguments and options of a call, of any form that transformers takes."""
    split = rng.random() < 0.2

    def text():
        if split:
            return [random_text(rng, specials, 3) for _ in range(rng.randrange(6))]
        return random_text(rng, specials)

    def texts(count):
        return text() if count is None else [text() for _ in range(count)]

    count = rng.choice([None, 1, 2, 5])
    arguments = [texts(count) for _ in range(rng.choice([1, 1, 2]))]
    if count and len(arguments) == 2 and rng.random() < 0.3:
        arguments = [list(map(rng.choice([list, tuple]), zip(*arguments, strict=True)))]
    choices = {
        "padding": [True, True, "max_length", "longest", False],
        "truncation": [True, True, "only_first", "only_second", False],
        "max_length": [4, 8, 12, 16, 24, 64],
        "return_tensors": ["pt", "np"],
    }
    rare_choices = {
        "add_special_tokens": [False],
        "stride": [1, 3],
        "pad_to_multiple_of": [4, 8],
        "padding_side": ["left", "right"],
        "return_token_type_ids": [True, False],
        "return_attention_mask": [True, False],
        "return_overflowing_tokens": [True],
        "return_special_tokens_mask": [True],
        "return_offsets_mapping": [True],
        "return_length": [True],
        "split_special_tokens": [True],
    }
    options = {name: rng.choice(each) for name, each in choices.items() if rng.random() < 0.6}
    options |= {name: rng.choice(each) for name, each in rare_choices.items() if rng.random() < 0.2}
    return arguments, options | {"is_split_into_words": split}


def check_random_calls(plain, wrapped, rng, count):
    """Returns the share of the calls that succeed which ran on our engine."""
    succeeded = fast = 0
    for _ in range(count):
        arguments, options = random_call(rng, list(plain.get_added_vocab())[:6])
        expected = outcome(plain, *arguments, **options)
        with original_calls() as calls:
            found = outcome(wrapped, *arguments, **options)
        for name, value in expected.items():
            assert found.get(name) == value, f"{name} of {arguments!a} with {options}"
        succeeded += "error" not in expected
        fast += "error" not in expected and not calls["_encode_plus"]
    return fast / max(succeeded, 1)


def check_random_tokenizer(seed, calls):
    """The same, for a tokenizer of random components."""
    rng = random.Random(seed)
    texts = [random_text(rng, ADDED) for _ in range(100)]
    built = []
    outcome(lambda: built.append(Tokenizer.from_str(json.dumps(random_tokenizer(rng, texts)))))
    if not built:
        return 0
    plain = TokenizersBackend(tokenizer_object=built[0], pad_token="</s>")
    plain.backend_tokenizer.post_processor = built[0].post_processor
    plain.truncation_side = rng.choice(["left", "right"])
    return check_random_calls(plain, wrap(plain), rng, calls)
