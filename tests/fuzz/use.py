"""Uses an encoder that was loaded from a damaged file. Its results may be wrong, but not wild."""

from support.random_pipelines import ADDED
from support.random_text import random_text

import tokenloom


def encode_some(rng, enc):
    texts = [random_text(rng, ADDED) for _ in range(rng.choice([1, 30]))]
    texts.append("".join(texts) * rng.choice([1, 5]))
    try:
        enc.tokenize(texts[0])
        enc.tokenize(texts, align=True, split_special_tokens=rng.random() < 0.2)
        enc(texts, texts, max_length=24, truncation=True, align=rng.random() < 0.5)
        return enc.tokenize(texts, add_special_tokens=True)
    except ValueError as error:
        if not any(cause in str(error) for cause in ("unknown token", "pad", "max_length")):
            raise
        return None


def load_and_use(rng, path, **keywords):
    """What loads must also encode, decode, and give the same ids once saved and loaded again."""
    try:
        enc = tokenloom.load(path, **keywords)
    except (tokenloom.FormatError, tokenloom.UnsupportedError):
        return "refused"
    except ValueError as error:
        if getattr(error, "file", None) is None and getattr(error, "option", None) is None:
            raise
        return "asked for a keyword"
    if (tokens := encode_some(rng, enc)) is not None:
        enc.decode_text(tokens)
        text = random_text(rng, ADDED)
        enc.save(copy := path.with_name("copy.loom"))
        assert _outcome(tokenloom.load(copy), text) == _outcome(enc, text)
    return "loaded"


def _outcome(enc, text):
    try:
        return enc.tokenize(text, add_special_tokens=True).to_list()
    except ValueError as error:
        return str(error)
