"""A caller's own Ray connection, kept on loopback. test_resume.py has the two-node cluster."""

import json
from pathlib import Path

import pytest
from support import HARD_TEXTS
from support.conversations import CONVERSATIONS, TOOL_TEMPLATE, byte_encoder
from support.ray_nodes import patient_nodes

from tokenloom import FormatError
from tokenloom.corpus import BatchTokenizer, shard
from tokenloom.corpus._ray_connection import connection


@pytest.fixture(scope="module")
def ray():
    ray = pytest.importorskip("ray")
    with patient_nodes(), connection("local"):
        yield ray


def test_a_bad_row_reads_as_it_does_locally(ray, enc, corpus):
    corpus.write_text(corpus.read_text() + "oops\n")
    message = f"^corpus.jsonl, line {len(HARD_TEXTS) + 1}: is not valid JSON"
    with pytest.raises(FormatError, match=message):
        shard(enc, corpus, "ray", shard_size=3000, engine="ray")
    options = {"shard_size": 3000, "skip_bad_rows": True}
    assert shard(enc, corpus, "ray", engine="ray", **options) == shard(enc, corpus, "a", **options)
    assert Path("ray/rejects.jsonl").read_bytes() == Path("a/rejects.jsonl").read_bytes()
    assert ray.is_initialized()


def test_ray_data_maps_with_the_callable(ray, enc, expected):
    data = pytest.importorskip("ray.data")
    texts = data.from_items(
        [{"n": n, "text": t} for n, t in enumerate(HARD_TEXTS)], override_num_blocks=2
    )
    mapped = texts.map_batches(BatchTokenizer(enc), batch_format="pyarrow", batch_size=100)
    assert {row["n"]: list(row["input_ids"]) for row in mapped.take_all()} == dict(
        enumerate(expected)
    )


def test_uv_run_does_not_make_ray_upload_the_working_folder(ray):
    from ray._private import worker
    from ray._private.runtime_env import uv_runtime_env_hook as uv

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(uv, "_get_uv_run_cmdline", lambda: ["uv", "run", "tokenloom"])
        patch.setattr(uv, "hook", lambda _: {"working_dir": "."})
        assert worker._maybe_modify_runtime_env(None, _skip_env_hook=True) is None


def test_conversations_give_the_same_shards(ray, write):
    enc = byte_encoder(TOOL_TEMPLATE)
    rows = [json.dumps({"messages": each}) for each in CONVERSATIONS.values()]
    file = write("a.jsonl", "\n".join([*rows, "oops"]))
    options = {"chat": True, "shard_size": 1500, "skip_bad_rows": True, "pack": 500}
    assert shard(enc, file, "ray", engine="ray", **options) == shard(enc, file, "a", **options)
