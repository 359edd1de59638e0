"""However ids are divided among pushes, a stream gives their text up to the first stop string."""

from support.random_encoders import random_encoders
from support.random_text import random_text


def prepare(_folder):
    return [enc for _, enc in random_encoders(range(40)).values()]


def _streamed(rng, stream, ids):
    parts, done = [], 0
    while done < len(ids):
        size = rng.choice([1, 1, 2, 9])
        parts.append(stream.push(ids[done] if size == 1 else ids[done : done + size]))
        done += size
    return "".join(parts) + stream.flush()


def run(rng, encoders):
    enc, options = rng.choice(encoders), {"skip_special_tokens": rng.random() < 0.5}
    few = rng.choices(range(len(enc.vocab)), k=rng.choice([2, 5, 100]))
    prompt, ids = (rng.choices(few, k=rng.randrange(most)) for most in (rng.choice([1, 9]), 60))
    text = _streamed(rng, enc.stream(prompt=prompt, **options), ids)
    if not prompt and ids:
        assert text == enc.decode_text(ids, **options)

    stops = []
    for _ in range(rng.choice([1, 3, 30])):
        start = rng.randrange(len(text) + 1)
        near = text[start : start + rng.randrange(12)] + rng.choice(["", random_text(rng, most=1)])
        stops.append(near or "?")
    stream = enc.stream(prompt=prompt, stop=stops, **options)
    given = _streamed(rng, stream, ids)
    found = [stop for stop in stops if stop in text]
    first = min(found, key=lambda stop: text.index(stop) + len(stop), default=None)
    assert (given, stream.stopped) == (text.partition(first)[0] if first else text, first), stops
    return "stopped" if first else "ran to the end"
