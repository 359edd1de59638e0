"""Writes GGUF files that hold only metadata."""

import random
import struct

import numpy as np

from tokenloom._spec.byte_level import ALPHABET

_ARRAY_TYPES = {"uint8": 0, "int8": 1, "uint32": 4, "int32": 5, "float32": 6, "float64": 12}


def _string(text):
    raw = text if isinstance(text, bytes) else text.encode()
    return struct.pack("<Q", len(raw)) + raw


def _value(value):
    match value:
        case bool():
            return struct.pack("<I?", 7, value)
        case int():
            return struct.pack("<II", 4, value)
        case str() | bytes():
            return struct.pack("<I", 8) + _string(value)
        case list():
            return struct.pack("<IIQ", 9, 8, len(value)) + b"".join(map(_string, value))
    return struct.pack("<IIQ", 9, _ARRAY_TYPES[value.dtype.name], len(value)) + value.tobytes()


def gguf_bytes(tokenizer, others=()):
    """`tokenizer` has the keys under tokenizer.ggml. A value of None leaves its key out."""
    values = {"general.architecture": "llama", **dict(others)}
    values |= {f"tokenizer.ggml.{k}": value for k, value in tokenizer.items() if value is not None}
    entries = b"".join(_string(key) + _value(value) for key, value in values.items())
    return b"GGUF" + struct.pack("<IQQ", 3, 0, len(values)) + entries


def byte_level(merges=(), unreachable=(), **keys):
    """The ids are 0 for <s>, 1 for </s>, then the bytes, the merges' results and the rest."""
    tokens = ["<s>", "</s>", *ALPHABET, *(each.replace(" ", "") for each in merges), *unreachable]
    types = np.ones(len(tokens), np.int32)
    types[:2] = 3
    usual = {"model": "gpt2", "pre": "gpt-2", "bos_token_id": 0, "eos_token_id": 1}
    return usual | {"tokens": tokens, "token_type": types, "merges": list(merges)} | keys


def every_pair(**keys):
    """Any two bytes merge, so a split in another place is likely to give other ids."""
    merges = [f"{left} {right}" for left in ALPHABET for right in ALPHABET]
    random.Random(0).shuffle(merges)
    return byte_level(merges, ["Ġthe"], **keys)


def scored(scores, **keys):
    """A SentencePiece vocabulary: <unk>, <s>, </s>, 256 bytes, and from id 259 these pieces."""
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *scores]
    return {
        "model": "llama",
        "tokens": tokens,
        "scores": np.array([0] * 259 + list(scores.values()), np.float32),
        "token_type": np.array([2, 3, 3] + [6] * 256 + [1] * len(scores), np.int32),
    } | keys


def word_pieces(**keys):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "▁red", "▁fox", "es", "▁Red", "▁#", "▁e"]
    ids = {"unknown_token_id": 1, "bos_token_id": 2, "seperator_token_id": 3}
    types = np.array([3] * 4 + [1] * 6, np.int32)
    return {"model": "bert", "tokens": tokens, "token_type": types, **ids} | keys


def unigram(**keys):
    scores = {"<pad>": 0, "</s>": 0, "<unk>": 0, "▁": -3, "a": -2, "b": -2, "▁a": -1, "ab": -2.5}
    return {
        "model": "t5",
        "tokens": list(scores),
        "scores": np.array(list(scores.values()), np.float32),
        "token_type": np.array([3, 3, 2] + [1] * 5, np.int32),
    } | keys
