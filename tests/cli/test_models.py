"""tokenloom compile, and what every command says of a model that cannot be loaded."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import tokenizer_json

import tokenloom

DROPOUT = {"version": "1.0", "model": {"type": "BPE", "vocab": {}, "merges": [], "dropout": 10}}


def test_compile(run):
    result = run("compile", tokenizer_json("bert"), "--out", "bert.loom", "--eos-token", "[MASK]")
    assert result.status == 0 and result.out.startswith("Wrote bert.loom: 30,522 ids")
    enc = tokenloom.load("bert.loom")
    assert (enc.tokenize("fox").to_list(), enc.vocab.eos_id) == ([[4419]], 103)
    assert run("compile", "bert.loom", "-o", "tokenizer.json").status == 0
    assert tokenloom.load("tokenizer.json").vocab.to_dict() == enc.vocab.to_dict()


@pytest.mark.parametrize(
    ("out", "message"),
    [("x.bin", ".loom or .json"), ("absent/x.loom", "create the folder"), ("a.loom", "a folder")],
)
def test_compile_to_a_wrong_name(run, bert, out, message):
    Path("a.loom").mkdir()
    result = run("compile", bert, "-o", out)
    assert result.status == 1 and message in result.err
    assert list(Path().iterdir()) == [Path("a.loom")]


@pytest.mark.parametrize(
    "command", [["encode"], ["show", "a"], ["compile", "-o", "x.loom"], ["verify"]], ids=str
)
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tokenizer.json", None, "no such file"),
        ("x.loom", None, "no such file"),
        ("tokenizer.json", "", "is empty"),
        ("tokenizer.json", '{"version": "1.0", "model": {"voc', "JSON"),
        ("tokenizer.json", json.dumps(DROPOUT), "dropout"),
        ("bad.loom", "not compiled", "is damaged"),
    ],
)
def test_one_message_for_a_bad_model(run, command, name, content, message):
    if content is not None:
        Path(name).write_text(content)
    result = run(command[0], name, *command[1:])
    assert (result.status, result.out) == (1, "")
    assert result.err.startswith("tokenloom: ") and "\n" not in result.err
    assert name in result.err and message in result.err


def test_an_unknown_name_gives_no_traceback(tmp_path):
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    command = [sys.executable, "-m", "tokenloom", "show", "nobody/nothing", "a"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert line.startswith("tokenloom: ") and "nobody/nothing" in line


@pytest.mark.parametrize("name", ["\x1b[2J.loom", "threads=2.loom", "revision=a/pattern=b-c.loom"])
def test_a_name_in_a_message_stays_text(run, name):
    assert repr(name) in run("show", name, "a").err
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("not compiled")
    assert run("show", name, "a").err.startswith(f"tokenloom: {repr(name)[1:-1]} is damaged")
