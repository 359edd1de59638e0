"""The Split patterns of published tokenizers.

gpt2 to tekken and clip are as in tokenizer files, tiktoken 0.14.0 and transformers 5.27.1. The
DeepSeek and Falcon texts are as llama.cpp's source gives them; bloom and kimi_k2 are as several
public ports quote them.
"""

_CONTRACTIONS = r"'s|'t|'re|'ve|'m|'ll|'d"
_ANY_CASE_CONTRACTIONS = f"(?i:{_CONTRACTIONS})"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s+(?!\S)|\s+"
_LINES = rf"\s*[\r\n]+|{_SPACES}"
_UPPER = r"\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}"
_LOWER = r"\p{Ll}\p{Lm}\p{Lo}\p{M}"


def _cased_words(ending="", restriction=""):
    upper, lower = f"[{_UPPER}{restriction}]", f"[{_LOWER}{restriction}]"
    return f"{_LEAD}{upper}*{lower}+{ending}|{_LEAD}{upper}+{lower}*{ending}"


PATTERNS = {
    "gpt2": rf"{_CONTRACTIONS}| ?\p{{L}}+| ?\p{{N}}+|{_SYMBOLS}|{_SPACES}",
    "gpt2_tiktoken": (
        r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
    ),
    "cl100k": (
        rf"{_ANY_CASE_CONTRACTIONS}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n]*|" + _LINES
    ),
    # tiktoken reads {1,3}+ and $ differently from Oniguruma, whose meaning is the one tested.
    "cl100k_tiktoken": (
        r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+"
        r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
    ),
    "qwen2": rf"{_ANY_CASE_CONTRACTIONS}|{_LEAD}\p{{L}}+|\p{{N}}|{_SYMBOLS}[\r\n]*|{_LINES}",
    "qwen3_5": (
        rf"{_ANY_CASE_CONTRACTIONS}|{_LEAD}[\p{{L}}\p{{M}}]+|\p{{N}}"
        rf"| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{_LINES}"
    ),
    "o200k": (
        _cased_words(f"{_ANY_CASE_CONTRACTIONS}?") + rf"|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n/]*|{_LINES}"
    ),
    "tekken": _cased_words() + rf"|\p{{N}}|{_SYMBOLS}[\r\n/]*|{_LINES}",
    "clip": (
        rf"<\|startoftext\|>|<\|endoftext\|>|{_CONTRACTIONS}"
        r"|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
    ),
    "deepseek_v3_digits": r"\p{N}{1,3}",
    "deepseek_v3_cjk": "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    "deepseek_v3_words": (
        r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+"""
        r"|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|" + _LINES
    ),
    "falcon_punctuation": r"[\p{P}\$\+<=>\^~\|`]+",
    "falcon_digits": "[0-9][0-9][0-9]",
    "bloom": r" ?[^(\s|[.,!?…。，、।۔،])]+",
    "kimi_k2": (
        r"[\p{Han}]+|"
        + _cased_words(f"{_ANY_CASE_CONTRACTIONS}?", r"&&[^\p{Han}]")
        + rf"|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n]*|{_LINES}"
    ),
}

# Digits grouped from the right, which takes unbounded lookahead.
DIGIT_GROUPINGS = {
    "tiny_aya_digits": r"\d{1,3}(?=(?:\d{3})*\b)",
    "superbpe_digits": r"(?=(\d{3})+(?!\d))",
}


def _byte_level_after(*patterns, behavior="Isolated", invert=False):
    splits = [
        {"type": "Split", "pattern": {"Regex": each}, "behavior": behavior, "invert": invert}
        for each in patterns
    ]
    flags = {"add_prefix_space": False, "trim_offsets": True, "use_regex": False}
    return {"type": "Sequence", "pretokenizers": [*splits, {"type": "ByteLevel", **flags}]}


_SPACES_BY_POWERS_OF_TWO = "".join(rf"\s{{{2**power}}}(?!\S)|" for power in range(9, 1, -1))

# The pre-tokenizers of recent models as tokenizer.json has them, with llama.cpp's patterns.
RECENT_PRE_TOKENIZERS = {
    "aya": _byte_level_after(DIGIT_GROUPINGS["tiny_aya_digits"], PATTERNS["o200k"]),
    "bloom": _byte_level_after(PATTERNS["bloom"]),
    "exaone-moe": _byte_level_after(
        rf"{_ANY_CASE_CONTRACTIONS}|{_LEAD}(?:\p{{L}}\p{{M}}*(?: \p{{L}}\p{{M}}*)*)+|\p{{N}}"
        rf"|{_SYMBOLS}[\r\n/]?|\s*[\r\n]|{_SPACES}"
    ),
    "jais2": _byte_level_after(
        PATTERNS["cl100k"].replace(_SPACES, _SPACES_BY_POWERS_OF_TWO + r"\s{1,2}(?!\S)|\s{1}")
    ),
    "kimi": _byte_level_after(PATTERNS["kimi_k2"]),
    "laguna": _byte_level_after(r"[^\n]+|[\n]+", PATTERNS["qwen2"]),
    "ling": _byte_level_after(
        rf"'(?i:[sdmt]|ll|ve|re)|{_LEAD}+\p{{L}}+|\p{{N}}|{_SYMBOLS}+[\r\n]*|\s*[\r\n]|{_SPACES}"
    ),
    "o200k": _byte_level_after(PATTERNS["o200k"]),
    "phi4": _byte_level_after(PATTERNS["cl100k"], behavior="Removed", invert=True),
    "superbpe": _byte_level_after(r"\p{N}+", DIGIT_GROUPINGS["superbpe_digits"]),
    "superbpe2": _byte_level_after(r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)"),
    "tekken": _byte_level_after(PATTERNS["tekken"]),
    "tekken-num3": _byte_level_after(
        _cased_words()
        + r"|\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))|\p{N}{1,2}"
        + rf"|{_SYMBOLS}[\r\n/]*|{_LINES}"
    ),
}
