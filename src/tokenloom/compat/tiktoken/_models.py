"""Which encoding each of OpenAI's models uses."""

from tokenloom.compat.tiktoken._encoding import Encoding
from tokenloom.compat.tiktoken._registry import get_encoding


def _by_model(**models_of_encoding: list[str]) -> dict[str, str]:
    return {model: name for name, models in models_of_encoding.items() for model in models}


_SIZES = ("ada", "babbage", "curie", "davinci")

MODEL_TO_ENCODING = _by_model(
    o200k_base=["o1", "o3", "o4-mini", "gpt-5", "gpt-4.1", "gpt-4o"],
    cl100k_base=[
        *("gpt-4", "gpt-3.5-turbo", "gpt-3.5", "gpt-35-turbo", "davinci-002", "babbage-002"),
        *("text-embedding-ada-002", "text-embedding-3-small", "text-embedding-3-large"),
    ],
    p50k_base=[
        *("text-davinci-002", "text-davinci-003", "davinci-codex", "cushman-codex"),
        *("code-davinci-001", "code-davinci-002", "code-cushman-001", "code-cushman-002"),
    ],
    p50k_edit=["text-davinci-edit-001", "code-davinci-edit-001"],
    r50k_base=[
        *_SIZES,
        *(f"text-{size}-001" for size in _SIZES),
        *(f"text-similarity-{size}-001" for size in _SIZES),
        *(f"text-search-{size}-doc-001" for size in _SIZES),
        *("code-search-ada-code-001", "code-search-babbage-code-001"),
    ],
    gpt2=["gpt2", "gpt-2"],
)

# The first that fits counts, so "ft:gpt-4o" must come before "ft:gpt-4".
MODEL_PREFIX_TO_ENCODING = _by_model(
    o200k_base=[
        *("o1-", "o3-", "o4-mini-", "gpt-5", "gpt-4.5-", "gpt-4.1-", "gpt-4o-", "chatgpt-4o-"),
        "ft:gpt-4o",
    ],
    o200k_harmony=["gpt-oss-"],
    cl100k_base=[
        *("gpt-4-", "gpt-3.5-turbo-", "gpt-35-turbo-"),
        *("ft:gpt-4", "ft:gpt-3.5-turbo", "ft:davinci-002", "ft:babbage-002"),
    ],
)


def encoding_name_for_model(model_name: str) -> str:
    """The encoding's name, by the whole `model_name` or else by its start; or a KeyError.

    >>> import tokenloom.compat.tiktoken as tiktoken
    >>> tiktoken.encoding_name_for_model("gpt-4o-mini")
    'o200k_base'
    """
    by_prefix = (n for start, n in MODEL_PREFIX_TO_ENCODING.items() if model_name.startswith(start))
    if name := MODEL_TO_ENCODING.get(model_name) or next(by_prefix, None):
        return name
    raise KeyError(
        f"No encoding is known for the model {model_name!r:.80}. Name one with get_encoding, or "
        "read the model's own tokenizer with tokenloom.load."
    )


def encoding_for_model(model_name: str) -> Encoding:
    """The `Encoding` of the model called `model_name`. An unknown model is a KeyError.

    >>> import tokenloom.compat.tiktoken as tiktoken
    >>> tiktoken.encoding_for_model("gpt-4")
    <Encoding 'cl100k_base'>
    """
    return get_encoding(encoding_name_for_model(model_name))
