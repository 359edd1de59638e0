"""A shard folder with one file damaged either reads, or raises FormatError."""

import json

from fuzz.mutation import damage_bytes, damage_json

import tokenloom
from tokenloom.corpus import Shards, shard


def prepare(folder):
    words = ["the", "red", "fox", "saw", "a", "hen"]
    inputs = [folder / f"{name}.jsonl" for name in "ab"]
    for path in inputs:
        path.write_text(
            "".join(json.dumps({"text": " ".join(words[:n])}) + "\n" for n in range(1, 7))
        )
    enc = tokenloom.from_words(words)
    for kind in ("megatron", "parquet"):
        shard(enc, inputs, folder / kind, format=kind)
    patterns = ["*/manifest.json", "*/*.idx", "*/*.idx", "*/*.parquet"]
    return [path for pattern in patterns for path in sorted(folder.glob(pattern))]


def run(rng, paths):
    path = rng.choice(paths)
    sound = path.read_bytes()
    if path.suffix == ".json" and rng.random() < 0.8:
        manifest = json.loads(sound)
        key = rng.choice([*manifest, *["shards"] * len(manifest)])
        path.write_text(json.dumps(manifest | {key: damage_json(rng, manifest[key])}))
    else:
        path.write_bytes(damage_bytes(rng, sound, same_size=rng.random() < 0.9))
    try:
        shards = Shards(path.parent, verify=rng.random() < 0.1)
        assert [len(row) for row in shards[:]] == shards.lengths.tolist()
    except tokenloom.FormatError:
        return "refused"
    finally:
        path.write_bytes(sound)
    return "read"
