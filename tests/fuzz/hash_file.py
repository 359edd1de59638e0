"""A damaged cuDF hash file raises FormatError, or loads and encodes."""

import string

from fuzz.mutation import damage_bytes, damage_json, times
from fuzz.use import encode_some

import tokenloom
from tokenloom.compat.cudf import hash_vocab


def prepare(folder):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "the", "中", *string.ascii_lowercase, "##s"]
    contents = []
    for count in (4, len(tokens)):
        (folder / "vocab.txt").write_text("\n".join(tokens[:count]), encoding="utf-8")
        hash_vocab(folder / "vocab.txt", folder / "hash.txt")
        contents.append((folder / "hash.txt").read_bytes())
    return folder / "hash.txt", contents


def _with_other_numbers(rng, content):
    lines = [[int(number) for number in line.split()] for line in content.splitlines()]
    for _ in times(rng):
        at = rng.randrange(len(lines))
        lines[at] = rng.choice([damage_json(rng, lines[at]), [0], rng.choice(lines)])
    rows = (line if isinstance(line, list) else [line] for line in lines)
    return "\n".join(" ".join(map(ascii, row)) for row in rows).encode()


def run(rng, prepared):
    path, contents = prepared
    path.write_bytes(rng.choice([damage_bytes, _with_other_numbers])(rng, rng.choice(contents)))
    try:
        enc = tokenloom.load(path, lowercase=True)
    except tokenloom.FormatError:
        return "refused"
    encode_some(rng, enc)
    return "loaded"
