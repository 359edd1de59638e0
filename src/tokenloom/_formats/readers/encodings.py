"""The named encodings: what a tiktoken rank file leaves to its publisher's program."""

from dataclasses import dataclass, field

from tokenloom._spec.byte_level import SPLIT_PATTERN


@dataclass(frozen=True)
class Encoding:
    pattern: str  # In Oniguruma's syntax. It matches every character.
    special_tokens: dict[str, int]
    roles: dict[str, str] = field(default_factory=dict)
    add_bos: bool = False
    # A file with this many ranks gets the special tokens, even if it has another name.
    rank_count: int | None = None


_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_WORD = rf"{_CONTRACTION}|{_LEAD}\p{{L}}+"


def _words_by_case(restriction: str = "") -> str:
    upper = rf"[\p{{Lu}}\p{{Lt}}\p{{Lm}}\p{{Lo}}\p{{M}}{restriction}]"
    lower = rf"[\p{{Ll}}\p{{Lm}}\p{{Lo}}\p{{M}}{restriction}]"
    return f"{_LEAD}{upper}*{lower}+{_CONTRACTION}?|{_LEAD}{upper}+{lower}*{_CONTRACTION}?"


QWEN2_PATTERN = rf"{_WORD}|\p{{N}}|{_SYMBOLS}[\r\n]*|{_SPACES}"
_LLAMA3_PATTERN = rf"{_WORD}|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n]*|{_SPACES}"
# Unlike the copies in tokenizer.json files, tiktoken keeps the whitespace that ends a text whole.
_CL100K_PATTERN = rf"{_WORD}|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n]*|\s+\z|{_SPACES}"
_O200K_PATTERN = rf"{_words_by_case()}|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n/]*|{_SPACES}"
_WITHOUT_HAN = _words_by_case(r"&&[^\p{Han}]")
_KIMI_PATTERN = rf"[\p{{Han}}]+|{_WITHOUT_HAN}|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n]*|{_SPACES}"


def _numbered(first_id: int, *names: str) -> dict[str, int]:
    return {f"<|{name}|>": token_id for token_id, name in enumerate(names, first_id)}


def _reserved(kind: str, start: int, stop: int) -> list[str]:
    return [f"{kind}reserved_special_token_{number}" for number in range(start, stop)]


def _named_or_reserved(ids: range, spelling: str, named: dict[str, int]) -> dict[str, int]:
    names = {token_id: text for text, token_id in named.items()}
    return {names.get(token_id, spelling.format(token_id)): token_id for token_id in ids}


_FILL_IN = ("fim_prefix", "fim_middle", "fim_suffix")
_META_ROLES = {"bos": "<|begin_of_text|>", "eos": "<|end_of_text|>"}

_GPT2 = Encoding(SPLIT_PATTERN, _numbered(50256, "endoftext"))
_QWEN2 = Encoding(QWEN2_PATTERN, _numbered(151643, "endoftext", "im_start", "im_end"))
_HARMONY = Encoding(
    _O200K_PATTERN,
    _named_or_reserved(
        range(199998, 201088),
        "<|reserved_{}|>",
        _numbered(199998, "startoftext", "endoftext")
        | _numbered(200002, "return", "constrain")
        | _numbered(200005, "channel", "start", "end", "message")
        | _numbered(200012, "call"),
    )
    | _numbered(200018, "endofprompt"),  # The second spelling of this id.
    {"bos": "<|startoftext|>", "eos": "<|endoftext|>"},
    rank_count=199998,
)
# As in Meta's llama-models 0.3.0. Llama 3.0 left more of them reserved, and so numbered them anew.
_LLAMA3 = Encoding(
    _LLAMA3_PATTERN,
    _numbered(
        128000,
        *("begin_of_text", "end_of_text", *_reserved("", 0, 2), "finetune_right_pad_id", "step_id"),
        *("start_header_id", "end_header_id", "eom_id", "eot_id", "python_tag", "image"),
        *_reserved("", 2, 246),
    ),
    _META_ROLES | {"pad": "<|finetune_right_pad_id|>"},
    add_bos=True,
    rank_count=128000,
)
_LLAMA4 = Encoding(
    _O200K_PATTERN,
    _numbered(
        200000,
        *("begin_of_text", "end_of_text", *_FILL_IN, "header_start", "header_end"),
        *("eom", "eot", "step", *_reserved("text_post_train_", 0, 6)),
        *("python_start", "python_end", "finetune_right_pad"),
        *_reserved("text_post_train_", 8, 69),
        *("image_start", "image_end", *_reserved("vision_", 0, 2)),
        *("tile_x_separator", "tile_y_separator", *_reserved("vision_", 2, 6)),
        *("image", *_reserved("vision_", 6, 7), "patch", *_reserved("vision_", 7, 1048)),
        *(*_reserved("reasoning_", 0, 8), "reasoning_thinking_start", "reasoning_thinking_end"),
        *_reserved("", 0, 904),
    ),
    _META_ROLES | {"pad": "<|finetune_right_pad|>"},
    add_bos=True,
    rank_count=200000,
)


def kimi_special_tokens(first_id: int, configured: dict[str, int]) -> dict[str, int]:
    """Kimi has 256 after its ranks. Its configuration names some, and the rest are reserved."""
    return _named_or_reserved(range(first_id, first_id + 256), "<|reserved_token_{}|>", configured)


_KIMI = Encoding(
    _KIMI_PATTERN,
    kimi_special_tokens(
        163584,
        {"[BOS]": 163584, "[EOS]": 163585, "[EOT]": 163593, "[UNK]": 163838, "[PAD]": 163839}
        | _numbered(163586, "im_end", "im_user", "im_assistant")
        | _numbered(163590, "start_header_id", "end_header_id")
        | _numbered(163594, "im_system", "tool_calls_section_begin", "tool_calls_section_end")
        | _numbered(163597, "tool_call_begin", "tool_call_argument_begin", "tool_call_end")
        | _numbered(163601, "im_middle"),
    ),
    {"bos": "[BOS]", "eos": "[EOS]", "unk": "[UNK]", "pad": "[PAD]"},
    rank_count=163584,
)

ENCODINGS = {
    "cl100k_base": Encoding(
        _CL100K_PATTERN,
        _numbered(100257, "endoftext", *_FILL_IN) | _numbered(100276, "endofprompt"),
    ),
    "gpt2": _GPT2,
    "kimi": _KIMI,
    "llama3": _LLAMA3,
    "llama4": _LLAMA4,
    "o200k_base": Encoding(
        _O200K_PATTERN, _numbered(199999, "endoftext") | _numbered(200018, "endofprompt")
    ),
    "o200k_harmony": _HARMONY,
    "p50k_base": _GPT2,
    "qwen": _QWEN2,
    "qwen2": _QWEN2,
    "r50k_base": _GPT2,
}

# Meta calls both of its files tokenizer.model, so they are known by their SHA-256.
DIGESTS = {
    "82e9d31979e92ab929cd544440f129d9ecd797b69e327f80f17e1c50d5551b55": "llama3",
    "d0bdbaf59b0762c8c807617e2d8ea51420eb1b1de266df2495be755c8e0ed6ed": "llama4",
}
