"""tokenloom encode."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

RED, FOX = [101, 2417, 102], [101, 4419, 102]


def records(result):
    assert (result.status, result.err) == (0, "")
    return [json.loads(line) for line in result.out.splitlines()]


def ids(result):
    return [record["input_ids"] for record in records(result)]


def test_one_line_out_for_each_line_in(run, bert):
    assert ids(run("encode", bert, given="red\n\nfox")) == [RED, [101, 102], FOX]
    assert ids(run("encode", bert, given="")) == []


def test_files_of_each_kind_in_order(run, bert):
    Path("a.txt").write_bytes("red\r\nfox\r\n".encode("utf-8-sig"))
    Path("b.jsonl").write_text('{"text": "fox"}\n')
    Path("c.csv").write_text("id;Body\n1;red\n")
    assert ids(run("encode", bert, "a.txt", "-", "b.jsonl", given="red")) == [RED, FOX, RED, FOX]
    assert ids(run("encode", bert, "c.csv", "--column", "body")) == [RED]


def test_options(run, bert):
    assert ids(run("encode", bert, "--max-length", 3, given="red fox")) == [RED]
    bare = ("encode", bert, "--no-add-special-tokens")
    assert ids(run(*bare, given="[SEP]")) == [[102]]
    assert ids(run(*bare, "--split-special-tokens", given="[SEP]")) == [[1031, 19802, 1033]]
    assert records(run("encode", bert, "--align", given=" red")) == [
        {"input_ids": RED, "offsets": [[0, 0], [1, 4], [0, 0]], "word_ids": [-1, 0, -1]}
    ]


def test_a_bare_vocabulary(run):
    Path("vocab.txt").write_text("[UNK]\nred\nRed\n")
    assert ids(run("encode", "vocab.txt", "--lowercase", given="Red")) == [[1]]
    assert ids(run("encode", "vocab.txt", "--no-lowercase", given="Red")) == [[2]]
    assert "--lowercase" in run("encode", "vocab.txt", given="Red").err


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("absent.txt", None, [], "absent.txt"),
        ("a.txt", b"red\ncaf\xe9\n", [], "a.txt, line 2"),
        ("a.jsonl", b'{"text": "a"}\n{"text": \n', [], "a.jsonl, line 2"),
        ("a.jsonl", b'{"text": "a"}\n{"text": "\\ud800"}\n', [], "a.jsonl, line 2"),
        ("a.txt", b"red\n", ["--max-length", 1], "a.txt, line 1: --max-length 1 is less than"),
    ],
)
def test_bad_input_is_named(run, bert, name, content, options, message):
    if content:
        Path(name).write_bytes(content)
    result = run("encode", bert, name, *options)
    assert result.status == 1 and message in result.err


def test_a_reader_that_stops_early(bert, tmp_path):
    (tmp_path / "long.txt").write_text("red fox\n" * 100_000)
    command = [sys.executable, "-m", "tokenloom", "encode", bert, tmp_path / "long.txt"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline()) == {"input_ids": [101, 2417, 4419, 102]}
        process.stdout.close()
        assert process.stderr.read() == b""
