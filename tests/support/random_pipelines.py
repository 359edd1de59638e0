"""Builds random tokenizers from every component, and compares them with the reference."""

import base64
import functools
import json
import random

from tokenizers import Tokenizer

import tokenloom
from support.compare import assert_same_row, rows_of
from support.random_text import random_text
from support.split_patterns import PATTERNS
from tokenloom._spec.byte_level import ALPHABET

BEHAVIORS = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
REGEXES = [
    r"\s+",
    " {2,}",
    r"\d",
    r"[a-c]+",
    r"\p{L}+",
    r"\b\w",
    r" $",
    r"^ ",
    r"a(?=b)",
    r"[.,] ?",
]
LITERALS = [" ", "-", "ab", "``", "▁", "中", "\n", "a b"]
ADDED = ["<s>", "[X]", "ab", "a b", "  ", "\n", "中文", "É", "<|e|>", ". ", "the", "я x", "s>"]


def _flags(rng, *names):
    return {name: rng.random() < 0.5 for name in names}


def _pattern(rng):
    if rng.random() < 0.5:
        return {"String": rng.choice(LITERALS)}
    return {"Regex": rng.choice(REGEXES)}


@functools.cache
def _charsmap():
    """SentencePiece's own rules, if it is installed."""
    try:
        from sentencepiece import SentencePieceNormalizer, sentencepiece_model_pb2
    except ImportError:
        return None
    spec = sentencepiece_model_pb2.NormalizerSpec()
    spec.ParseFromString(SentencePieceNormalizer(rule_name="nmt_nfkc").serialized_normalizer_spec())
    return base64.b64encode(spec.precompiled_charsmap).decode()


def _normalizer(rng):
    bert = _flags(rng, "clean_text", "handle_chinese_chars", "lowercase")
    plain = ["Lowercase", "NFC", "NFD", "NFKC", "NFKD", "Nmt", "StripAccents", "ByteLevel"]
    choices = [
        *({"type": name} for name in plain),
        {"type": "BertNormalizer", "strip_accents": rng.choice([None, True, False]), **bert},
        {"type": "Prepend", "prepend": rng.choice(["▁", " ", "ab"])},
        {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
        {"type": "Replace", "pattern": _pattern(rng), "content": rng.choice(["", " ", "▁", "x y"])},
        {"type": "Strip", **_flags(rng, "strip_left", "strip_right")},
    ]
    if _charsmap():
        choices.append({"type": "Precompiled", "precompiled_charsmap": _charsmap()})
    return rng.choice(choices)


def _pre_tokenizer(rng):
    plain = ["BertPreTokenizer", "UnicodeScripts", "Whitespace", "WhitespaceSplit"]
    scheme = rng.choice(["always", "first", "never"])
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme}
    split = {"type": "Split", "behavior": rng.choice(BEHAVIORS), **_flags(rng, "invert")}
    byte_level = {
        "type": "ByteLevel",
        **_flags(rng, "add_prefix_space", "trim_offsets", "use_regex"),
    }
    return rng.choice(
        [
            *({"type": name} for name in plain),
            *[byte_level, metaspace | _flags(rng, "split")] * 2,
            {"type": "CharDelimiterSplit", "delimiter": rng.choice(" -中")},
            {"type": "Digits", **_flags(rng, "individual_digits")},
            {"type": "FixedLength", "length": rng.randint(1, 4)},
            {"type": "Punctuation", "behavior": rng.choice(BEHAVIORS)},
            split | {"pattern": _pattern(rng)},
            split | {"pattern": {"Regex": rng.choice([r"x*", r"\b", r"\s*"])}},
            split | {"pattern": {"Regex": rng.choice(sorted(PATTERNS.values()))}},
        ]
    )


def _post_processor(rng):
    marks = {"sep": ["</s>", 1], "cls": ["<c>", 2]}
    trimming = _flags(rng, "trim_offsets", "add_prefix_space")
    end, a, b = ({k: {"id": i, "type_id": t}} for k, i, t in _TEMPLATE_PARTS)
    template = {
        "type": "TemplateProcessing",
        "single": [a, end],
        "pair": [a, end, b],
        "special_tokens": {"E": {"id": "E", "ids": [1, 2], "tokens": ["</s>", "<c>"]}},
    }
    byte_level = {"type": "ByteLevel", **trimming}
    return rng.choice(
        [
            None,
            template,
            byte_level,
            {"type": "Sequence", "processors": [byte_level, template]},
            {"type": "BertProcessing", **marks},
            {"type": "RobertaProcessing", **marks, **trimming},
        ]
    )


_TEMPLATE_PARTS = [("SpecialToken", "E", 2), ("Sequence", "A", 0), ("Sequence", "B", 1)]


def _pieces(rng, words, count):
    """Substrings of what the model will be given."""
    pieces = []
    for word in rng.choices(words, k=count):
        start = rng.randrange(len(word))
        pieces.append(word[start : start + rng.choice([1, 1, 2, 2, 3, 5])])
    return pieces


def _numbered(tokens):
    return {token: i for i, token in enumerate(dict.fromkeys(["<unk>", "</s>", "<c>", *tokens]))}


def _bpe(rng, words, chars):
    prefix, suffix = rng.choice([("", ""), ("", ""), ("", ""), ("##", ""), ("", "</w>")])
    tokens = [p + char + s for char in chars for p in ("", prefix) for s in ("", suffix)]
    known, merges = set(tokens), []
    for word in rng.choices(words, k=60):
        symbols = [prefix * (i > 0) + char for i, char in enumerate(word)]
        symbols[-1] += suffix
        for _ in range(min(len(symbols) - 1, 5)):
            at = rng.randrange(len(symbols) - 1)
            left, right = symbols[at : at + 2]
            if left not in known or right not in known:
                break
            merges.append([left, right])
            symbols[at : at + 2] = [left + right[len(prefix) :]]
            tokens.append(symbols[at])
            known.add(symbols[at])
    if rng.random() < 0.5:  # Like SentencePiece's: no token goes on into the next word.
        merges = [[a, b] for a, b in merges if b[0] not in " ▁" or a[-1] in " ▁"]
    if rng.random() < 0.3:
        rng.shuffle(merges)
    byte_fallback = rng.random() < 0.4
    tokens += [f"<0x{b:02X}>" for b in range(rng.choice([256, 256, 0xE4]) * byte_fallback)]
    return {
        "type": "BPE",
        "vocab": _numbered(tokens),
        "merges": merges,
        "unk_token": rng.choice(["<unk>", None]),
        "continuing_subword_prefix": prefix or None,
        "end_of_word_suffix": suffix or None,
        "byte_fallback": byte_fallback,
        "ignore_merges": rng.random() < 0.2,
        **_flags(rng, "fuse_unk"),
    }


def _model(rng, words):
    chars = sorted({char for word in words for char in word})
    if set(chars) <= set(ALPHABET):
        chars = list(ALPHABET)
    if rng.random() < 0.4:
        chars = rng.sample(chars, len(chars) * 9 // 10)
    kind = rng.choice(["BPE", "BPE", "BPE", "Unigram", "WordPiece", "WordLevel"])
    if kind == "BPE":
        return _bpe(rng, words, chars)
    tokens = [*chars, *_pieces(rng, words, 150)]
    if kind == "Unigram":
        tokens += [f"<0x{b:02X}>" for b in range(rng.choice([256, 0xE4]))]
        vocab = [[token, -rng.randint(1, 40) / 10] for token in _numbered(tokens)]
        return {"type": kind, "vocab": vocab, "unk_id": 0, **_flags(rng, "byte_fallback")}
    if kind == "WordLevel":
        return {"type": kind, "vocab": _numbered([*tokens, *words[::2]]), "unk_token": "<unk>"}
    prefix = rng.choice(["##", "", "▁"])
    return {
        "type": kind,
        "vocab": _numbered([*tokens, *(prefix + token for token in tokens[::-1])]),
        "unk_token": "<unk>",
        "continuing_subword_prefix": prefix,
        "max_input_chars_per_word": rng.choice([100, 6]),
    }


def random_tokenizer(rng, texts):
    """The reference's tokenizer, with a vocabulary made from what its steps do to `texts`."""
    normalizers = [_normalizer(rng) for _ in range(rng.choice([0, 1, 1, 2, 3]))]
    splitters = [_pre_tokenizer(rng) for _ in range(rng.choice([0, 1, 1, 1, 2, 3]))]
    document = {
        "version": "1.0",
        "normalizer": {"type": "Sequence", "normalizers": normalizers},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": splitters},
        "post_processor": _post_processor(rng),
        "model": {"type": "WordLevel", "vocab": {}, "unk_token": "?"},
    }
    steps = Tokenizer.from_str(json.dumps(document))
    normalized = [steps.normalizer.normalize_str(text) for text in texts]
    words = [word for text in normalized for word, _ in steps.pre_tokenizer.pre_tokenize_str(text)]
    document["model"] = _model(rng, [word for word in words if word] or ["a"])
    # The reference may never return on a token that normalizes to nothing, and picks at random
    # between two that normalize alike (docs/differences.md).
    contents = rng.sample(ADDED, rng.choice([0, 1, 2, 4]))
    by_form = {steps.normalizer.normalize_str(content): content for content in contents}
    document["added_tokens"] = [
        {"id": 0, "content": content, **_flags(rng, "special", "normalized")}
        | {flag: rng.random() < 0.25 for flag in ("single_word", "lstrip", "rstrip")}
        for form, content in by_form.items()
        if form
    ]
    return document


def may_shift(document):
    """Whether the reference's offsets can be shifted under this tokenizer (docs/differences.md)."""
    return any(step["type"] == "Precompiled" for step in document["normalizer"]["normalizers"])


def or_panic(call, *arguments):
    """The reference's result, or None where it panics."""
    try:
        return call(*arguments)
    except BaseException as error:
        if type(error).__name__ != "PanicException":
            raise


def _has_unknown_units(document, reference, text):
    """Whether BPE meets a character that it lacks, after which the reference's offsets shift."""
    model = document["model"]
    if model["type"] != "BPE" or (model["unk_token"] and not model["byte_fallback"]):
        return False
    if (
        model["unk_token"] is None
        or model["continuing_subword_prefix"]
        or model["end_of_word_suffix"]
    ):
        reference = _strict(json.dumps(document), reference.encode_special_tokens)
    return "<unk>" in reference.encode(text).tokens


@functools.lru_cache(maxsize=1)
def _strict(serialized, encode_special_tokens):
    document = json.loads(serialized)
    document["model"] |= {"unk_token": "<unk>", "byte_fallback": False, "ignore_merges": False}
    tokenizer = Tokenizer.from_str(json.dumps(document))
    tokenizer.encode_special_tokens = encode_special_tokens
    return tokenizer


def check_random_pipeline(seed, texts_per_pipeline=120):
    """Returns how many texts were compared."""
    rng = random.Random(seed)
    texts = [random_text(rng, ADDED) for _ in range(texts_per_pipeline)]
    document = or_panic(random_tokenizer, rng, texts)
    reference = document and or_panic(Tokenizer.from_str, json.dumps(document))
    if reference is None:
        return 0
    split_special = reference.encode_special_tokens = rng.random() < 0.2
    enc = tokenloom.load(reference)
    options = {"add_special_tokens": True, "split_special_tokens": split_special}
    plain = enc.tokenize(texts, **options).to_list()
    aligned = rows_of(enc.tokenize(texts, align=True, **options))

    compared = 0
    for text, ids, ours in zip(texts, plain, aligned, strict=True):
        if (theirs := or_panic(reference.encode, text)) is None:
            continue
        assert ids == theirs.ids, f"seed {seed}: ids differ for {text!a}"
        differs = ours["offsets"] != theirs.offsets
        shifted = differs and (
            (may_shift(document) and _has_deleted(text))
            or _has_unknown_units(document, reference, text)
        )
        assert_same_row(ours, theirs, (seed, text), ignore=["offsets"] if shifted else [])
        compared += 1
    return compared


def _has_deleted(text):
    return any(
        (ord(char) < 0x20 and char not in "\0\t\n\f\r") or char in "\x7f\x8f\x9f" for char in text
    )
