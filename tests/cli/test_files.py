"""What every command does with the files that it is given."""

import contextlib
import gzip
import os
import pty
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

READERS = [["encode"], ["stats"], ["verify"], ["pretraining-data", "--out", "pairs.parquet"]]


@pytest.mark.parametrize("command", READERS, ids=lambda command: command[0])
@pytest.mark.parametrize("options", [[], ["--column", "text"]])
def test_json_on_a_pipe_is_not_tokenized_with_its_braces(run, bert, command, options):
    status, out, err = run(command[0], bert, *command[1:], *options, given='{"text": "red fox"}\n')
    assert (status, out) == (1, "") and "--input-format" in err


def test_a_pipe_may_be_named_json_and_compressed(run, bert):
    given = gzip.compress(b'[{"text": "red fox"}]')
    result = run("encode", bert, "--input-format", "jsonl", given=given)
    assert result.out == '{"input_ids": [101, 2417, 4419, 102]}\n'


@pytest.fixture
def shards(run, bert):
    Path("a.txt").write_text("red fox\nblue\n")
    for format in ["megatron", "parquet"]:
        assert run("shard", bert, "a.txt", "--out", format, "--format", format).status == 0
    stems = ["megatron/shard-00000-00000.bin", "megatron/shard-00000-00000.idx"]
    return ["megatron", "parquet", "parquet/shard-00000-00000.parquet", *stems]


def test_decode_reads_stored_ids(run, bert, shards):
    padded = pa.table({"input_ids": [[2417, 4419], [2630, 0]], "attention_mask": [[1, 1], [1, 0]]})
    feather.write_feather(padded, "ids.feather")
    pq.write_table(padded, "ids")
    for given in [*shards, "ids.feather", "ids"]:
        assert run("decode", bert, given) == (0, "red fox\nblue\n", ""), given


def test_decode_says_what_it_cannot_read(run, bert):
    pq.write_table(pa.table({"text": ["red"]}), "a.parquet")
    pq.write_table(pa.table({"input_ids": [[1], None]}), "b.parquet")
    Path("train.bin").write_bytes(b"\x71\x09\xe9\x11")
    assert "no column 'input_ids'" in run("decode", bert, "a.parquet").err
    assert "b.parquet, row 1" in run("decode", bert, "b.parquet").err
    assert "both its .bin and its .idx" in run("decode", bert, "train.bin").err
    assert "Save it as a file" in run("decode", bert, given=Path("b.parquet").read_bytes()).err


@pytest.mark.parametrize("command", [*READERS, ["shard", "--out", "o"]], ids=lambda one: one[0])
def test_shards_in_place_of_text_are_called_so(run, bert, shards, command):
    for given in shards:
        status, _, err = run(command[0], bert, given, *command[1:])
        assert status == 1 and "ids and not text. `tokenloom decode`" in err, given


@pytest.mark.parametrize(
    ("command", "out"),
    [
        (["shard", "a.txt"], "\x1b[2J"),
        (["pretraining-data", "a.txt"], "\x1b[2J"),
        (["compile"], "\x1b[2J.loom"),
    ],
)
def test_a_summary_shows_an_escape_as_text(run, bert, command, out):
    Path("a.txt").write_text("red fox\nblue sky\n\nold man\nnew day\n")
    result = run(command[0], bert, *command[1:], "--out", out)
    assert "\\x1b[2J" in result.out and "\x1b" not in result.out


@pytest.mark.parametrize("command", ["encode", "stats", "verify"])
def test_progress_goes_to_the_terminal_and_results_do_not(bert, tmp_path, command):
    (tmp_path / "a.txt").write_text("red fox\n")
    screen, terminal = pty.openpty()
    done = subprocess.run(
        [sys.executable, "-m", "tokenloom", command, bert, tmp_path / "a.txt"],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
        check=True,
    )
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError), os.fdopen(screen, "rb", buffering=0) as stream:
        while more := stream.read(1 << 16):
            shown += more
    assert b"Reading" in shown and b"100%" in shown
    assert done.stdout and done.stdout.splitlines()[0] not in shown
