"""`count`, `truncate` and `chunk` keep their guarantees on random pipelines and texts."""

import re

from support.budgets import chunking_faults, truncation_faults
from support.random_encoders import random_encoders
from support.random_pipelines import ADDED
from support.random_text import random_text

# Our clusters are those of the reference's `\X`. The `regex` module follows Unicode 18, which also
# joins a consonant to a virama that comes after no consonant.
_STRAY_VIRAMA = re.compile("(?<!\u0915)\u094d")


def prepare(_folder):
    return [enc for _, enc in random_encoders(range(60)).values()]


def run(rng, encoders):
    enc, is_long = rng.choice(encoders), rng.random() < 0.2
    text = random_text(rng, [*ADDED, ". ", "\n\n", "Dr. "], most=40)
    if is_long:
        text = text * rng.randrange(40) + random_text(rng, most=2) * rng.randrange(400) + text
    text = _STRAY_VIRAMA.sub("", text)
    options = {"add_special_tokens": rng.random() < 0.3, "split_special_tokens": rng.random() < 0.3}

    def count(texts):
        return enc.tokenize(texts, **options).lengths.tolist()

    try:
        [template, total] = count(["", text])
        room, side = rng.choice([1, 3, 8, 20, 300]), rng.choice(["left", "right"])
        limit, overlap = template + room, rng.choice([0, rng.randrange(room)])
        assert enc.count(text, **options) == total
        kept = enc.truncate(text, limit, side=side, **options)
        chunks = enc.chunk(text, limit, overlap=overlap, **options)
        # Far from any cut, the results fit but are not proven to be the longest.
        faults = [*truncation_faults(text, kept, count, limit, side, 0 if is_long else None)]
        faults += chunking_faults(text, chunks, count, limit, overlap + template)
    except ValueError as error:
        if not any(cause in str(error) for cause in ("unknown token", "has room for")):
            raise
        return "refused"
    faults = [fault for fault in faults if not (is_long and "although it fits" in fault)]
    assert not faults, (faults[0], text, limit, overlap)
    return "divided"
