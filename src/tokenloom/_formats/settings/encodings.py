"""The named encodings: what a tiktoken rank file leaves to its program."""

from dataclasses import dataclass

from tokenloom._spec.byte_level import SPLIT_PATTERN


@dataclass(frozen=True)
class Encoding:
    pattern: str  # In Oniguruma's syntax. It matches every character.
    special_tokens: dict[str, int]


_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_WORD = rf"{_CONTRACTION}|{_LEAD}\p{{L}}+"

QWEN2_PATTERN = rf"{_WORD}|\p{{N}}|{_SYMBOLS}[\r\n]*|{_SPACES}"
_LLAMA3_PATTERN = rf"{_WORD}|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n]*|{_SPACES}"
# Unlike the copies in tokenizer.json files, tiktoken keeps the whitespace that ends a text whole.
_CL100K_PATTERN = rf"{_WORD}|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n]*|\s+\z|{_SPACES}"
_O200K_PATTERN = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}?|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}?"
    rf"|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n/]*|{_SPACES}"
)


def _numbered(first_id: int, *names: str) -> dict[str, int]:
    return {f"<|{name}|>": token_id for token_id, name in enumerate(names, first_id)}


_GPT2 = Encoding(SPLIT_PATTERN, _numbered(50256, "endoftext"))
_QWEN2 = Encoding(QWEN2_PATTERN, _numbered(151643, "endoftext", "im_start", "im_end"))
_FILL_IN = ("fim_prefix", "fim_middle", "fim_suffix")

ENCODINGS = {
    "cl100k_base": Encoding(
        _CL100K_PATTERN,
        _numbered(100257, "endoftext", *_FILL_IN) | _numbered(100276, "endofprompt"),
    ),
    "gpt2": _GPT2,
    "llama3": Encoding(_LLAMA3_PATTERN, {}),  # Its special tokens differ between releases.
    "o200k_base": Encoding(
        _O200K_PATTERN, _numbered(199999, "endoftext") | _numbered(200018, "endofprompt")
    ),
    "p50k_base": _GPT2,
    "qwen": _QWEN2,
    "qwen2": _QWEN2,
    "r50k_base": _GPT2,
}
