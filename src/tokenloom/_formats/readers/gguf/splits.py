"""How llama.cpp splits text for byte-level BPE, by the name in `tokenizer.ggml.pre`.

These are the splits that llama.cpp makes. Some are not quite those of the model's tokenizer.json,
because its regular expressions know the case of ASCII letters only.
"""

from typing import NamedTuple

from tokenloom._spec.byte_level import SPLIT_PATTERN
from tokenloom._spec.patterns import Regex
from tokenloom._spec.pre_tokenizers import Split


class Splitting(NamedTuple):
    steps: tuple[Split, ...]
    ignore_merges: bool = False
    add_bos: bool = False  # Unless the file says otherwise.


def _splits(*patterns: str) -> Splitting:
    return Splitting(tuple(Split(Regex(pattern), "Isolated") for pattern in patterns))


def _whole_words(splitting: Splitting, *, add_bos: bool = False) -> Splitting:
    return Splitting(splitting.steps, ignore_merges=True, add_bos=add_bos)


_CONTRACTION = r"(?:'[sStTmMdD]|'[rRvV][eE]|'[lL][lL])"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+[\r\n]*"
_SYMBOLS_AND_SLASH = r" ?[^\s\p{L}\p{N}]+[\r\n/]*"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_DIGIT, _DIGITS, _UP_TO_3_DIGITS = r"\p{N}", r"\p{N}+", r"\p{N}{1,3}"
_FROM_THE_RIGHT = r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))"
_CJK = "[\u4e00-\u9fa5\u3040-\u30ff]+"
_HAN = (
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
    "\U00020000-\U0002a6df\U0002a700-\U0002ebef\U0002f800-\U0002fa1f"
)
_BLOOM = r" ?[^(\s|.,!?…。，、।۔،)]+"
_LINES = r"[^\n]+|\n+"


def _like_llama3(
    digits: str, *, letters: str = r"\p{L}+", symbols: str = _SYMBOLS, spaces: str = _SPACES
) -> str:
    return f"{_CONTRACTION}|{_LEAD}{letters}|{digits}|{symbols}|{spaces}"


def _by_case(digits: str, ending: str = "") -> str:
    upper, lower = r"[\p{L}\p{M}&&[^a-z]]", r"[\p{L}\p{M}&&[^A-Z]]"
    words = f"{_LEAD}{upper}*{lower}+{ending}|{_LEAD}{upper}+{lower}*{ending}"
    return f"{words}|{digits}|{_SYMBOLS_AND_SLASH}|{_SPACES}"


def _caseless(*rest: str) -> str:
    r"""What llama.cpp makes of o200k's words where it reads \p{Lu} and \p{Ll} as \p{L}."""
    return "|".join([rf"{_LEAD}[\p{{L}}\p{{M}}]+{_CONTRACTION}?", *rest, _SPACES])


_DEEPSEEK_WORDS = r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+"
# Most of the letters that have case.
_DEEPSEEK_LETTERS = (
    "A-Za-z\u00b5\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u01ba\u01bc-\u01bf\u01c4-\u0293\u0295-\u02af"
    "\u0370-\u0373\u0376\u0377\u037b-\u037d\u037f\u0386\u0388-\u038a\u038c\u038e-\u03a1"
    "\u03a3-\u03f5\u03f7-\u0481\u048a-\u052f\u0531-\u0556\u10a0-\u10c5\u13a0-\u13f5\u13f8-\u13fd"
    "\u1c90-\u1cba\u1cbd-\u1cbf\u1d00-\u1d2b\u1d6b-\u1d77\u1d79-\u1d9a\u1e00-\u1f15\u1f18-\u1f1d"
    "\u1f20-\u1f45\u1f48-\u1f4d\u1f50-\u1f57\u1f59\u1f5b\u1f5d\u1f5f-\u1f7d\u1f80-\u1fb4"
    "\u1fb6-\u1fbc\u1fbe\u1fc2-\u1fc4\u1fc6-\u1fcc\u1fd0-\u1fd3\u1fd6-\u1fdb\u1fe0-\u1fec"
    "\u1ff2-\u1ff4\u1ff6-\u1ffc\u2102\u2107\u210a-\u2113\u2115\u2119-\u211d\u2124\u2126\u2128"
    "\u212a-\u212d\u212f-\u2134\u2139\u213c-\u213f\u2145-\u2149\u214e\u2183\u2184\u2c00-\u2c7b"
    "\u2c7e-\u2ce4\u2ceb-\u2cee\u2cf2\u2cf3\ua640-\ua66d\ua680-\ua69b\ua722-\ua76f\ua771-\ua787"
    "\ua78b-\ua78e\uab70-\uabbf\ufb00-\ufb06\ufb13-\ufb17\uff21-\uff3a\uff41-\uff5a"
    "\U00010400-\U0001044f\U000104b0-\U000104d3\U000104d8-\U000104fb\U00010c80-\U00010cb2"
    "\U00010cc0-\U00010cf2\U000118a0-\U000118df\U0001e900-\U0001e943"
)
# llama.cpp hides white space from this class.
_DEEPSEEK_SCRIPTS = r"[\u0800-\u9fa5\uac00-\ud7ff&&\S]+"
_POWERS_OF_SPACE = "".join(rf"\s{{{2**power}}}(?!\S)|" for power in range(9, 1, -1))

_LLAMA3 = _splits(_like_llama3(_UP_TO_3_DIGITS))
_O200K = _splits(_by_case(_UP_TO_3_DIGITS, f"{_CONTRACTION}?"))
# Ends a word after each run of digits, and before the whole groups of three that end the run.
_DIGIT_GROUPS = (
    Split(Regex(_DIGITS), "MergedWithPrevious"),
    Split(Regex(r"(?<=\p{N})(?:\p{N}{3})+\z"), "Isolated"),
)

_NAMES = {
    "default": _splits(r"[\p{P}$+<=>^~|]+", SPLIT_PATTERN, _DIGITS, "[0-9]{3}"),
    "gpt-2 phi-2 mpt olmo jais trillion granite-docling exaone4 gigachat a.x-4.0 mellum "
    "modern-bert roberta-bpe jina-es jina-de jina-v1-en jina-v2-es jina-v2-de jina-v2-code": (
        _splits(SPLIT_PATTERN)
    ),
    "starcoder refact command-r smollm codeshell exaone minerva-7b mellum2": _splits(
        _DIGIT, SPLIT_PATTERN
    ),
    "falcon": _splits(r"[\p{P}$+<=>^~|`]+", SPLIT_PATTERN, "[0-9]{3}"),
    "bloom poro-chat gpt3-finnish": _splits(_BLOOM),
    "viking": _splits(_BLOOM, _DIGIT),
    "llama3 llama-v3 llama-bpe falcon3 falcon-h1 midm-2.0 jina-v5-nano lfm2": _whole_words(
        _LLAMA3, add_bos=True
    ),
    "glm4 glm5": _whole_words(_LLAMA3),
    "dbrx smaug-bpe chatglm-bpe": _LLAMA3,
    "minicpm5": _whole_words(_splits(_UP_TO_3_DIGITS, _like_llama3(_DIGITS))),
    "qwen2 deepseek-r1-qwen kormo f2llmv2 domyn-edge megrez stablelm2 hunyuan solar-open grok-2": (
        _splits(_like_llama3(_DIGIT))
    ),
    "qwen35": _splits(
        _like_llama3(_DIGIT, letters=r"[\p{L}\p{M}]+", symbols=r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*")
    ),
    "laguna": _splits(_LINES, _like_llama3(_DIGIT)),
    "bailingmoe bailingmoe2 llada-moe": _splits(
        _like_llama3(_DIGIT, spaces=r"\s*[\r\n]|\s+(?!\S)|\s+")
    ),
    "seed-coder": _splits(_like_llama3(_DIGIT, symbols=r" ?[^\s\p{L}\p{N}]+")),
    "exaone-moe": _splits(
        _like_llama3(
            _DIGIT,
            letters=r"(?:\p{L}\p{M}*(?: \p{L}\p{M}*)*)+",
            symbols=r" ?[^\s\p{L}\p{N}]+[\r\n/]?",
        )
    ),
    "jais-2": _splits(
        _like_llama3(_UP_TO_3_DIGITS, spaces=rf"\s*[\r\n]+|{_POWERS_OF_SPACE}\s{{1,2}}(?!\S)|\s")
    ),
    "k2-horizon": _splits(
        "'ſ|" + _like_llama3(_UP_TO_3_DIGITS, letters=r"[\p{L}\p{M}\u200c\u200d]+")
    ),
    "ufakzeka": _splits(rf"{_LEAD}\p{{L}}+|{_DIGIT}|{_SYMBOLS}|{_SPACES}"),
    "gpt-4o llama4 kanana2 talkie minimax-m2": _O200K,
    "inkling2 granite-embed-multi-97m": _whole_words(_O200K),
    "tekken pixtral": _whole_words(_splits(_by_case(_DIGIT)), add_bos=True),
    "tekken-num3": _whole_words(_splits(_by_case(_FROM_THE_RIGHT)), add_bos=True),
    "kimi-k2": _splits(
        rf"[{_HAN}]+|{_LEAD}[\p{{L}}&&[^{_HAN}]]+{_CONTRACTION}?"
        f"|{_UP_TO_3_DIGITS}|{_SYMBOLS}|{_SPACES}"
    ),
    "tiny_aya cohere2moe": Splitting(
        _DIGIT_GROUPS + _splits(_caseless(_UP_TO_3_DIGITS, _SYMBOLS_AND_SLASH)).steps
    ),
    "flint": _splits(_UP_TO_3_DIGITS, _CJK, _caseless(r" ?[\p{P}\p{S}]+[\r\n]*")),
    "superbpe": _splits(_DIGITS, "(?=([0-9]{3})+(?![0-9]))"),
    "zonos3": _splits(r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)"),
    "deepseek-v3 hunyuan-dense joyai-llm hy_v4": _splits(
        _UP_TO_3_DIGITS, _CJK, rf"{_DEEPSEEK_WORDS}[\r\n]*|{_SPACES}"
    ),
    "spark2_5": _splits(_UP_TO_3_DIGITS, _CJK, rf"{_DEEPSEEK_WORDS}|[\r\n]|\s+(?!\S)|\s+", _DIGIT),
    "deepseek-coder": _splits(r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _DEEPSEEK_SCRIPTS, _DIGIT),
    "deepseek-llm": _splits(
        r"[\r\n]",
        rf"\s?[{_DEEPSEEK_LETTERS}]+",
        r"\s?[!-/:-~！-／：-～‘-‟、。]+",
        r"\s+\z",
        _DEEPSEEK_SCRIPTS,
        _DIGITS,
    ),
}
SPLITTINGS = {name: splitting for names, splitting in _NAMES.items() for name in names.split()}
GEMMA_SPLITTING = _splits(_LINES)
