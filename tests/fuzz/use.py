"""Uses an encoder that was loaded from a damaged file. Its results may be wrong, but not wild."""

from support.random_pipelines import ADDED
from support.random_text import random_text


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
