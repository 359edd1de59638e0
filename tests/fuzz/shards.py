"""A shard folder with one file damaged either reads, or raises FormatError."""

import json
import warnings

from fuzz.mutation import damage_bytes, damage_json
from support.conversations import CONVERSATIONS, TOOL_TEMPLATE, byte_encoder
from support.reading import json_lines

import tokenloom
from tokenloom.corpus import Shards, shard
from tokenloom.training import Mixture

_JOBS = {
    "plain": {},
    "packed": {"pack": 8, "append_eos": True},
    "chat": {"chat": True},
    "chat-packed": {"chat": True, "pack": 200},
}


def prepare(folder):
    warnings.simplefilter("ignore")
    texts, chats = [folder / f"{name}.jsonl" for name in "ab"], folder / "chats.jsonl"
    for path in texts:
        path.write_text(json_lines("red fox"[:size] for size in range(1, 7)))
    chats.write_text((json.dumps({"messages": CONVERSATIONS["plain"]}) + "\n") * 7)
    enc = byte_encoder(TOOL_TEMPLATE)
    for kind in ("megatron", "parquet"):
        for name, options in _JOBS.items():
            inputs = chats if "chat" in name else texts
            shard(enc, inputs, folder / f"{name}-{kind}", format=kind, **options)
    patterns = ["*/manifest.json", "*/*.idx", "*/*.mask", "*/*.starts", "*/*.starts", "*/*.parquet"]
    return [path for pattern in patterns for path in sorted(folder.glob(pattern))]


def _read(rng, folder):
    shards = Shards(folder, verify=rng.random() < 0.1)
    assert [len(row) for row in shards[:]] == shards.lengths.tolist()
    try:
        rows = Shards(folder, columns=["input_ids", *["labels"] * ("chat" in folder.name)])
    except ValueError as error:
        if "has no column" not in str(error):
            raise
        return
    for row, length in zip(rows, shards.lengths, strict=True):
        assert {(value.shape, value.dtype.kind) for value in row.values()} == {((length,), "i")}
    if shards.lengths.any():
        list(Mixture([rows], length=5, rows=4))


def run(rng, paths):
    path = rng.choice(paths)
    sound = path.read_bytes()
    if path.suffix == ".json" and rng.random() < 0.8:
        manifest = json.loads(sound)
        key = rng.choice([*manifest, *["shards", "options"] * len(manifest)])
        path.write_text(json.dumps(manifest | {key: damage_json(rng, manifest[key])}))
    else:
        path.write_bytes(damage_bytes(rng, sound, same_size=rng.random() < 0.9))
    try:
        _read(rng, path.parent)
    except tokenloom.FormatError:
        return "refused"
    finally:
        path.write_bytes(sound)
    return "read"
