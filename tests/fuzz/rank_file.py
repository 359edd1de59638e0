"""A damaged rank file is refused, or loads. The ranks that are read are those in its lines."""

import base64

from fuzz.mutation import damage_bytes
from fuzz.use import load_and_use

import tokenloom

_PATTERNS = ["gpt2", "cl100k_base", "o200k_base", r"\s*\S+|\s+"]


def prepare(folder):
    return folder / "ranks.tiktoken"


def run(rng, path):
    longer = [bytes(rng.choices(b"ab \xc3\xa9", k=rng.randint(2, 5))) for _ in range(40)]
    tokens = [*(bytes([byte]) for byte in range(256)), *dict.fromkeys(longer)]
    ranks = rng.sample(range(len(tokens) + rng.choice([0, 50])), len(tokens))
    lines = [b"%s %d\n" % (base64.b64encode(t), n) for t, n in zip(tokens, ranks, strict=True)]
    sound = rng.choice([0, 256, 256, len(lines)])
    content = b"".join(lines[:sound]) + damage_bytes(rng, b"".join(lines[sound:]))
    path.write_bytes(content)
    pattern = rng.choice(_PATTERNS)
    if (outcome := load_and_use(rng, path, pattern=pattern)) == "loaded":
        ours = tokenloom.load(path, pattern=pattern, special_tokens={}).vocab.token_bytes()
        for token, rank in map(bytes.split, filter(bytes.strip, content.splitlines())):
            assert ours[int(rank)] == base64.b64decode(token), (token, rank)
    return outcome
