"""Compares an encoder on a GPU, real or emulated, with the same tables on the CPU."""

import json
import random
import warnings
from importlib import import_module

import numpy as np
import pyarrow as pa

import tokenloom
from support.random_text import random_texts
from tokenloom._encoder.text_encoder import runtime_of
from tokenloom._runtime.runtime import Runtime

_ALIGNMENT = ("offsets", "word_ids", "sequence_ids")


def on_device(enc, device):
    return tokenloom.TextEncoder(Runtime(runtime_of(enc).compiled, None, device))


def device_column(texts, offset_type=np.int32):
    """Offsets and bytes on the GPU. A text may be given as bytes."""
    cupy = import_module("cupy")
    encoded = [text if isinstance(text, bytes) else text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)]).astype(offset_type)
    return cupy.asarray(offsets), cupy.asarray(np.frombuffer(b"".join(encoded), np.uint8))


def assert_same_array(ours, theirs, name):
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), name
    if not np.array_equal(ours, theirs):
        first = tuple(np.argwhere(ours != theirs)[0].tolist())
        raise AssertionError(f"{name} at {first}: {ours[first]} != {theirs[first]}")


def assert_same_tokens(ours, theirs, *, align):
    names = ["row_splits", "ids", "type_ids", "source_rows", *(_ALIGNMENT if align else ())]
    for name in names:
        assert_same_array(getattr(ours, name), getattr(theirs, name), name)


def assert_same_batch(ours, theirs, *, align=False):
    assert list(ours) == list(theirs)
    for name, array in theirs.items():
        assert_same_array(ours[name].get(), array, name)
    for name in ["lengths", "source_rows", *(_ALIGNMENT if align else ())]:
        assert_same_array(getattr(ours, name), getattr(theirs, name), name)


class Twins:
    """One tokenizer on both devices. Its methods assert that they give the same."""

    def __init__(self, enc):
        self.cpu, self.gpu = enc, on_device(enc, "cuda")

    def tokenize(self, *texts, **options):
        for align in (False, True):
            ours, theirs = (e.tokenize(*texts, align=align, **options) for e in self._both)
            assert_same_tokens(ours, theirs, align=align)
        return ours

    def pad(self, *texts, **options):
        """The GPU's batch. An error fails the test, even if both raise it."""
        batch = self.pad_or_refuse(*texts, **options)
        if isinstance(batch, Exception):
            raise AssertionError(f"both devices raised {batch!r}") from batch
        return batch

    def refuse(self, *texts, **options):
        """The message of the error that both must raise."""
        error = self.pad_or_refuse(*texts, **options)
        assert isinstance(error, Exception), "neither device raised"
        return str(error)

    def pad_or_refuse(self, *texts, **options):
        """The GPU's batch, or the error that both raise. The caller must check which."""
        ours, theirs = (_outcome(enc, texts, options) for enc in self._both)
        if isinstance(ours, Exception) or isinstance(theirs, Exception):
            assert repr(ours) == repr(theirs)
        else:
            assert_same_batch(ours, theirs, align=options.get("align", False))
        return ours

    @property
    def _both(self):
        return self.gpu, self.cpu


def _outcome(enc, texts, options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That the batch is wider than the model takes.
        try:
            return enc(*texts, **options)
        except (TypeError, ValueError) as error:
            return error


def every_code_point(codes):
    """A row for each, which holds it alone, inside a word, and beside itself."""
    chars = (chr(code) for code in codes if not 0xD800 <= code < 0xE000)
    return pa.array([f"{char} a{char}b {char}{char}" for char in chars])


_NORMALIZERS = ["Lowercase", "NFC", "NFD", "NFKC", "NFKD", "Nmt", "StripAccents"]
_BERT_FLAGS = ["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"]
_WORD_SPLITTERS = ["BertPreTokenizer", "Whitespace", "WhitespaceSplit"]
_CHAR_SPLITTERS = [
    {"type": "Punctuation", "behavior": "Isolated"},
    {"type": "Digits", "individual_digits": True},
]
_ADDED = ["[X]", "<m>", "ab", "abc", "the ing", " s", "É", "中文", "한", "##", "😀"]


def check_random_tokenizer(seed, folder):
    """Any steps that the kernels take, with a vocabulary made from what they do to the texts."""
    rng = random.Random(seed)
    texts = random_texts(seed, 400, _ADDED, most=8)
    path = folder / f"{seed}.json"
    path.write_text(json.dumps(_random_document(rng, texts)))
    twins = Twins(tokenloom.load(path))
    twins.tokenize(texts)
    twins.tokenize(texts, split_special_tokens=True)


def _random_document(rng, texts):
    from tokenizers import Tokenizer as Reference

    bert = {"type": "BertNormalizer", **{flag: rng.random() < 0.7 for flag in _BERT_FLAGS}}
    normalizers = [{"type": name} for name in rng.sample(_NORMALIZERS, rng.choice([0, 0, 1, 2, 3]))]
    normalizers += [bert] * (rng.random() < 0.6)
    splitters = [{"type": name} for name in rng.sample(_WORD_SPLITTERS, rng.choice([1, 1, 2]))]
    splitters += rng.sample(_CHAR_SPLITTERS, rng.choice([0, 0, 1, 2]))
    rng.shuffle(normalizers)
    rng.shuffle(splitters)
    document = {
        "version": "1.0",
        "normalizer": {"type": "Sequence", "normalizers": normalizers},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": splitters},
        "model": {"type": "WordLevel", "vocab": {}, "unk_token": "?"},
    }
    normalize = Reference.from_str(json.dumps(document)).normalizer.normalize_str
    words = [word for text in texts for word in normalize(text).split()]
    chars = sorted(set("".join(words)))
    pieces = rng.sample(chars, len(chars) * 19 // 20)
    pieces += [word[rng.randrange(len(word)) :][:3] for word in rng.sample(words, 150)]
    prefix = rng.choice(["##", "", "▁"])
    tokens = dict.fromkeys(["<unk>", *pieces, *(prefix + piece for piece in pieces)])
    document["model"] = {
        "type": "WordPiece",
        "vocab": {token: number for number, token in enumerate(tokens)},
        "unk_token": "<unk>",
        "continuing_subword_prefix": prefix,
        "max_input_chars_per_word": rng.choice([100, 6]),
    }
    document["added_tokens"] = [
        {"id": 0, "content": content}
        | {flag: rng.random() < 0.5 for flag in ("special", "normalized")}
        | {flag: rng.random() < 0.15 for flag in ("single_word", "lstrip", "rstrip")}
        for content in rng.sample(_ADDED, rng.choice([0, 2, 4]))
    ]
    return document
