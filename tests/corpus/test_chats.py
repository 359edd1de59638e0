"""Files of conversations to labelled shards, and those to batches."""

import gzip
import itertools
import json
import os
import pickle
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
from support import HARD_TEXTS
from support.conversations import TOOL_TEMPLATE, TOOLS, byte_encoder, call, reply, result, user

from tokenloom import FormatError
from tokenloom.corpus import BatchTokenizer, Shards, shard
from tokenloom.training import Collator, PackedCollator, Packing, TokenBudgetSampler

COLUMNS = ["input_ids", "labels"]
FORMATS = ["megatron", "parquet"]
TEXTS = [text[:60] for text in HARD_TEXTS if "<" not in text][:40]
OTHER_CALL = {"type": "function", "function": {"name": "wind", "arguments": {"knots": 3}}}
RECORDS = [
    *({"messages": [user(a), reply(b)]} for a, b in itertools.pairwise(TEXTS)),
    {"messages": [user("a"), call("", 1), result(1), reply("b")], "tools": TOOLS},
    {"messages": [user("a"), reply("", tool_calls=[OTHER_CALL])]},
]


@pytest.fixture(scope="module")
def chatty():
    return byte_encoder(TOOL_TEMPLATE)


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def expected(enc, records, **options):
    messages, tools = ([each.get(key) for each in records] for key in ("messages", "tools"))
    rows = enc.tokenize_chat(messages, tools=tools, labels=True, **options)
    return [(rows[n].tolist(), rows[[n]].labels.tolist()) for n in range(len(rows))]


def stored(folder):
    return [
        (r["input_ids"].tolist(), r["labels"].tolist()) for r in Shards(folder, columns=COLUMNS)
    ]


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("format", FORMATS)
def test_every_kind_of_file(chatty, write, format):
    table = pa.Table.from_struct_array(pa.array(RECORDS))  # Each call gains the other's arguments.
    pyarrow.parquet.write_table(table, "a.parquet", row_group_size=7)
    pyarrow.feather.write_feather(table, "a.arrow")
    as_text = [
        {key: json.dumps(each.get(key, [])) for key in ("messages", "tools")} for each in RECORDS
    ]
    pyarrow.parquet.write_table(pa.Table.from_pylist(as_text), "text.parquet")
    files = [
        *("a.parquet", "a.arrow", "text.parquet"),
        write("a.jsonl", lines(RECORDS)),
        write("windows.jsonl", "\ufeff" + lines(RECORDS).replace("\n", "\r\n\r\n")),
        write("a.jsonl.gz", gzip.compress(lines(RECORDS).encode())),
        write("a.json", json.dumps(RECORDS, indent=1)),
    ]
    manifest = shard(chatty, files, "out", chat=True, format=format, shard_size=4000)
    assert stored("out") == expected(chatty, RECORDS) * len(files)
    assert manifest["labelled_tokens"] == sum(x != -100 for _, row in stored("out") for x in row)
    assert (manifest["version"], manifest["warnings"]) == (2, [])


def test_every_layout(chatty, write):
    function, arguments = TOOLS[0]["function"], {"name": "tide", "arguments": {"port": "ours1"}}
    turns = [("human", "a"), ("function_call", json.dumps(arguments)), ("observation", "theirs1")]
    sharegpt = [{"from": speaker, "value": text} for speaker, text in [*turns, ("gpt", "b")]]
    openai = call(None, 1)
    openai["tool_calls"][0]["function"]["arguments"] = '{"port":"ours1"}'
    history = [user("a"), reply("b"), user("c")]
    system = {"role": "system", "content": "s"}
    records = [
        {"conversations": sharegpt, "tools": json.dumps([function])},
        {"messages": [user("a"), openai, result(1), reply("b")], "tools": TOOLS},
        {"prompt": "a", "completion": "b", "system": "s"},
        {"prompt": history, "completion": [reply("d")]},
    ]
    same = [
        *[RECORDS[-2]] * 2,
        {"messages": [system, user("a"), reply("b")]},
        {"messages": [user("a"), reply("b", weight=0), user("c"), reply("d")]},
    ]
    assert shard(chatty, write("a.jsonl", lines(records)), "out", chat=True)["warnings"] == []
    assert stored("out") == expected(chatty, same)


def test_variables_allowed_tokens_and_another_column(write):
    enc = byte_encoder("{{ mood }}<image>" + TOOL_TEMPLATE)
    messages = [user("<image>"), reply("b")]
    records = [{"talk": messages}, {"talk": messages, "chat_template_kwargs": {"mood": "sad"}}]
    options = {"chat": True, "column": "talk", "allowed_special": ["<image>"]}
    shard(enc, write("a.jsonl", lines(records)), "out", variables={"mood": "glad"}, **options)
    assert stored("out") == [
        expected(enc, [{"messages": messages}], variables={"mood": mood}, allowed_special="all")[0]
        for mood in ("glad", "sad")
    ]
    with pytest.raises(FileExistsError, match="another job"):
        shard(enc, "a.jsonl", "out", variables={"mood": "mad"}, **options)


BAD_LINES = {
    "oops": "is not valid JSON",
    "[1]": "is a list, not an object",
    '{"messages": null}': "has no 'messages', 'conversations', or 'prompt' and 'completion'",
    '{"messages": []}': "the conversation is empty",
    '{"messages": "Hi"}': "'messages' is text that is not JSON",
    '{"messages": [{"content": "a"}]}': "message 0 needs a role",
    '{"messages": [{"role": "user", "content": "\\ud800"}]}': "half of a surrogate pair",
    '{"messages": [{"role": "pirate", "content": "a"}]}': "refused these messages: no such role",
    '{"conversations": [{"from": "Jo", "value": "a"}]}': "turn 0 needs .* one of human",
    '{"prompt": 1, "completion": "a"}': "'prompt' must be text or a list",
}


def test_bad_rows_stop_the_job_or_are_listed(chatty, write):
    for number, (line, reason) in enumerate(BAD_LINES.items()):
        with pytest.raises(FormatError, match=f"a.jsonl, line 3: .*{reason}.*skip_bad_rows"):
            shard(chatty, write("a.jsonl", lines(RECORDS[:2]) + line), f"out{number}", chat=True)
    write("a.jsonl", lines(RECORDS[:2]) + "\n".join(BAD_LINES) + "\n" + lines(RECORDS[2:]))
    shard(chatty, "a.jsonl", "out", chat=True, skip_bad_rows=True, shard_size=500)
    assert stored("out") == expected(chatty, RECORDS)
    rejects = list(map(json.loads, Path("out/rejects.jsonl").read_text().splitlines()))
    assert [(each["line"], each["content"]) for each in rejects] == list(enumerate(BAD_LINES, 3))


def test_doubtful_rows_are_counted_and_placed(chatty, write):
    records = [*RECORDS, *[{"messages": [user("a")]}] * 30]
    with pytest.warns(UserWarning, match=f"a.jsonl, line {len(RECORDS) + 1}: .*no labels.*: 30 of"):
        shard(chatty, write("a.jsonl", lines(records)), "out", chat=True, shard_size=500)


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("a.jsonl", {"append_eos": True}, "leave out append_eos"),
        ("a.jsonl", {"column": "talk"}, "has no column 'talk'. Its columns are: 'messages'"),
        ("a.jsonl", {"chat": False, "variables": {"a": 1}}, "variables= needs chat=True"),
        ("a.jsonl", {"chat": False}, "chat=True"),
        ("a.txt", {}, "read from JSON, Parquet and Arrow"),
    ],
)
def test_mistakes(chatty, write, file, options, message):
    with pytest.raises(ValueError, match=message):
        shard(chatty, write(file, lines(RECORDS[:3])), "out", **{"chat": True} | options)


def test_a_stopped_job_and_two_ranks_write_the_same_bytes(chatty, write, monkeypatch):
    content = lines(RECORDS[-12:]) + "oops\n"
    files = [write("a.jsonl", content), write("b.jsonl.gz", gzip.compress(content.encode() * 2))]
    options = {"chat": True, "shard_size": 1200, "skip_bad_rows": True, "pack": 600}
    monkeypatch.setattr(os, "fsync", lambda _: None)
    shard(chatty, files, "clean", **options)
    for rank in 1, 0:
        shard(chatty, files, "ranks", rank=rank, world_size=2, **options)
    assert contents("ranks") == contents("clean")

    for step in range(2, 20, 4):
        steps = itertools.count()

        def sync(_, step=step, steps=steps):
            if next(steps) == step:
                raise KeyboardInterrupt

        monkeypatch.setattr(os, "fsync", sync)
        with pytest.raises(KeyboardInterrupt):
            shard(chatty, files, f"out{step}", **options)
        shard(chatty, files, f"out{step}", **options)
        assert contents(f"out{step}") == contents("clean")


def sequences(batch):
    bounds = list(itertools.pairwise(batch["cu_seq_lens_q"].tolist()))
    return [tuple(batch[name][0, a:b].tolist() for name in COLUMNS) for a, b in bounds]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("pack", [None, 600])
def test_shards_feed_packing_and_the_collators(chatty, write, format, pack):
    shard(chatty, write("a.jsonl", lines(RECORDS)), "out", chat=True, format=format, pack=pack)
    rows = pickle.loads(pickle.dumps(Shards("out", columns=COLUMNS)))
    assert rows.lengths.tolist() == [len(row["input_ids"]) for row in rows]
    assert (len(rows) < len(RECORDS) / 3) if pack else (len(rows) == len(RECORDS))
    for items in rows, Packing(rows, max_length=1000):
        assert sorted(sequences(PackedCollator(chatty)(items))) == sorted(expected(chatty, RECORDS))
    if pack:
        assert rows.lengths.max() <= pack
        with pytest.warns(UserWarning, match="use PackedCollator"):
            Collator(byte_encoder(TOOL_TEMPLATE))(rows[:2])
    else:
        batches = [[rows[n] for n in each] for each in TokenBudgetSampler(rows, max_tokens=999)]
        count = sum((Collator(chatty)(each)["labels"] != -100).sum() for each in batches)
        assert count == rows.manifest["labelled_tokens"]


def test_a_conversation_too_long_to_pack_loses_its_end_with_a_warning(chatty, write):
    ((ids, labels),) = expected(chatty, RECORDS[-2:-1])
    with pytest.warns(UserWarning, match=f"longer than pack=200 .* {len(ids) - 200} tokens"):
        shard(chatty, write("a.jsonl", lines(RECORDS[-2:-1])), "out", chat=True, pack=200)
    assert stored("out") == [(ids[:200], labels[:200])]


@pytest.mark.parametrize("format", FORMATS)
def test_packed_text_keeps_its_documents(chatty, write, format):
    texts = ["abc", "", "defghijkl", "m", "no", "pqr", "st"]
    with pytest.warns(UserWarning, match="empty"):
        shard(chatty, write("a.txt", "\n".join(texts)), "out", pack=6, format=format)
    batch = PackedCollator(chatty)(Shards("out", columns=["input_ids"]))
    found = [chatty.decode_text(ids) for ids, _ in sequences(batch)]
    assert found == ["abc", "def", "ghijkl", "m", "no", "pqr"]


def test_shards_that_an_earlier_release_packed_are_divided_at_end_tokens(chatty, write):
    arguments, options = (
        (chatty, write("a.txt", "ab\ncdef\n"), "out"),
        {"append_eos": True, "pack": 4},
    )
    manifest = shard(*arguments, **options) | {"version": 1}
    for each in manifest["shards"]:
        del each["files"][each["name"] + ".starts"]
    write("out/manifest.json", json.dumps(manifest))
    rows = Shards("out", columns=["input_ids"])
    assert [row["position_ids"].tolist() for row in rows] == [[0, 1, 2, 0], [0, 1, 2, 3]]
    assert shard(*arguments, **options) == manifest


def test_kept_columns(chatty, write):
    records = [
        each | {"n": n, "id": f"r{n}", "votes": [n, 1]} for n, each in enumerate(RECORDS[:5])
    ]
    pyarrow.parquet.write_table(pa.Table.from_pylist(records), "a.parquet")
    files = ["a.parquet", write("a.jsonl", lines(records))]
    shard(chatty, files, "out", chat=True, format="parquet", keep=["n", "id", "votes"])
    for row in Shards("out", columns=["id", "n", "votes"])[3::5]:
        assert row | {"votes": row["votes"].tolist()} == {"id": "r3", "n": 3, "votes": [3, 1]}
    with pytest.raises(ValueError, match=r"no column 'label'.*'labels', 'n'"):
        Shards("out", columns=["label"])
    with pytest.warns(UserWarning, match="these shards have labels"):
        assert Shards("out")[0].dtype == np.int32


def test_a_users_annotate_stage_gets_strings(chatty, write):
    enc = chatty.replace(annotate=lambda rows: [row.replace("<br>", " ") for row in rows])
    shard(enc, write("a.txt", "a<br>b\nc\n"), "out")
    assert enc.decode_text(list(Shards("out"))) == ["a b", "c"]
    ids = BatchTokenizer(enc)(pa.table({"text": ["a<br>b"]}))["input_ids"]
    assert enc.decode_text(ids.to_pylist()) == ["a b"]
