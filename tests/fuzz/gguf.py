"""A damaged GGUF file raises FormatError or UnsupportedError, or loads and encodes."""

import numpy as np
from fuzz.mutation import damage_bytes, times
from fuzz.use import encode_some
from support.gguf_files import byte_level, gguf_bytes, scored, unigram, word_pieces

import tokenloom

_VALUES = [None, True, 0, 5, 2**32 - 1, "", "t5", "bert", b"\xff", [], [""], [b"\xc3"], ["a b"]]
_VALUES += [np.zeros(0, np.int32), np.full(300, np.nan, np.float32), np.arange(9, dtype=np.uint8)]
_OTHER_KEYS = ["add_bos_token", "add_eos_token", "pre", "precompiled_charsmap", "mask_token_id"]


def prepare(folder):
    pieces = scored({"▁": -9, "a": -9, "b": -9, "ab": -1, "▁a": -2, "▁▁": -3, "▁▁▁": -3})
    return folder / "model.gguf", [
        byte_level(["a b", "Ġ ab"], pre="llama3"),
        pieces,
        pieces | {"model": "gemma4", "merges": ["a b", "▁ a"], "bos_token_id": 1},
        word_pieces(),
        unigram(remove_extra_whitespaces=True),
    ]


def _with_other_values(rng, keys):
    keys = dict(keys)
    for _ in times(rng):
        key = rng.choice([*keys, *_OTHER_KEYS])
        value = keys.get(key)
        if isinstance(value, list | np.ndarray) and len(value) and rng.random() < 0.8:
            keys[key] = value = value.copy()
            others = ["", " ", "▁", "é"] if isinstance(value, list) else range(7)
            value[-rng.randrange(min(len(value), 12))] = rng.choice([*others, value[-1]])
        else:
            keys[key] = rng.choice(_VALUES)
    return gguf_bytes(keys)


def run(rng, prepared):
    path, models = prepared
    keys = rng.choice(models)
    is_raw = rng.random() < 0.5
    path.write_bytes(
        damage_bytes(rng, gguf_bytes(keys)) if is_raw else _with_other_values(rng, keys)
    )
    try:
        enc = tokenloom.load(path)
    except (tokenloom.FormatError, tokenloom.UnsupportedError):
        return "refused"
    if (tokens := encode_some(rng, enc)) is not None:
        enc.decode_text(tokens)
    return "loaded"
