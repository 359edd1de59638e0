"""A job on malformed conversations shards or rejects each row, or refuses the whole file."""

import json
import shutil
import warnings

import pyarrow as pa
from fuzz.columnar import write_table
from fuzz.mutation import damage_bytes, damage_json, times
from support.conversations import CONVERSATIONS, TOOL_TEMPLATE, TOOLS, byte_encoder, reply, user

import tokenloom
from tokenloom.corpus import Shards, shard

_TURNS = [("human", "a"), ("function_call", '{"name": "f", "arguments": "{}"}'), ("gpt", "b")]
_ROWS = [
    *({"messages": messages} for messages in CONVERSATIONS.values()),
    {"messages": CONVERSATIONS["tool"], "tools": TOOLS, "documents": [{"text": "a"}]},
    {"messages": json.dumps(CONVERSATIONS["plain"]), "chat_template_kwargs": {"a": 1}},
    {"messages": [user("a"), reply("b", weight=0), reply("c", weight=1)], "system": "d"},
    {"conversations": [{"from": a, "value": b} for a, b in _TURNS], "tools": json.dumps(TOOLS)},
    {"prompt": "a", "completion": "b"},
    {"prompt": CONVERSATIONS["plain"][:3], "completion": [reply("b")]},
]


def prepare(folder):
    warnings.simplefilter("ignore")
    return folder, byte_encoder(TOOL_TEMPLATE)


def _file(rng, rows, folder):
    if rng.random() < 0.3:
        try:
            path = write_table(rng, pa.Table.from_pylist(rows[-1:] * len(rows)), folder)
        except (AttributeError, OverflowError, TypeError, ValueError, pa.ArrowException):
            pass  # These formats cannot hold that row.
        else:
            return path
    (path := folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def run(rng, prepared):
    folder, enc = prepared
    rows = rng.choices(_ROWS, k=12)
    for number in range(1, len(rows)):
        for _ in times(rng):
            rows[number] = damage_json(rng, rows[number])
    path, is_damaged = _file(rng, rows, folder), rng.random() < 0.3
    if is_damaged:
        path.write_bytes(damage_bytes(rng, path.read_bytes(), same_size=True))
    shutil.rmtree(out := folder / "out", ignore_errors=True)
    options = {"pack": rng.choice([None, 64]), "format": rng.choice(["megatron", "parquet"])}
    try:
        manifest = shard(enc, path, out, chat=True, skip_bad_rows=True, **options)
    except (MemoryError, tokenloom.FormatError):
        if path.suffix == ".jsonl" and not is_damaged:
            raise
        return "refused"
    assert is_damaged or manifest["documents"] + manifest["rejected_rows"] == len(rows)
    for row in Shards(out, columns=["input_ids", "labels"]):
        assert ((row["labels"] == row["input_ids"]) | (row["labels"] == -100)).all()
    return "sharded"
