"""tokenloom decode."""

import json
import os
import subprocess
import sys

import pytest
from support.decoding import toy
from typer.testing import CliRunner

from tokenloom._cli import app

tokenizers = pytest.importorskip("tokenizers")


@pytest.fixture
def model(tmp_path):
    tokenizer = toy(["red", "föx", "a\nb\u2028", "\x1b[2J\x9b"], None, special=["<s>"])
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    return str(tmp_path / "tokenizer.json")


def run(*arguments, given=None):
    return CliRunner().invoke(app, arguments, input=given, catch_exceptions=False).stdout


@pytest.mark.parametrize("options", [[], ["--align"]])
def test_it_reads_what_encode_writes(model, options):
    text = "red föx\n\nföx\n"
    assert run("decode", model, given=run("encode", model, *options, given=text)) == text


def test_every_form_of_line_in_a_file_saved_on_windows(model, tmp_path):
    lines = ["0 1", " 0,\t1 ", "0;1", "[0, -100, 1]", '{"ids": [0, 1]}']
    lines.append('{"input_ids": [0, 1, 0], "attention_mask": [1, 1, 0]}')
    path = tmp_path / "ids.jsonl"
    path.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert run("decode", model, str(path)) == "red föx\n" * len(lines)


def test_special_tokens_can_be_skipped(model):
    assert run("decode", model, given="4 0") == "<s> red\n"
    assert run("decode", model, "--skip-special-tokens", given="4 0") == "red\n"


def test_jsonl_has_one_line_for_each_row(model):
    lines = run("decode", model, "--format", "jsonl", given="2\n3\n").splitlines()
    assert [json.loads(line)["text"] for line in lines] == ["a\nb\u2028", "\x1b[2J\x9b"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 red", "'red' is not an id"),
        ("0 9", "is outside the vocabulary of 5 tokens"),
        ("[0, 1", "not valid JSON"),
        ("[[0], [1]]", r"\[0\] is not an id"),
        ("[0.5]", "0.5 is not an id"),
        ('{"text": "red"}', "no list of ids"),
        ('{"input_ids": [0], "attention_mask": [1, 1]}', "'attention_mask' must have the same"),
    ],
)
def test_a_bad_line_is_named(model, line, message):
    with pytest.raises(ValueError, match=f"standard input, line 2:? {message}"):
        run("decode", model, given=f"0\n{line}\n")


def test_control_characters_are_escaped_on_a_terminal_only(model):
    pty = pytest.importorskip("pty")
    command = [sys.executable, "-c", "from tokenloom._cli import main; main()", "decode", model]
    assert subprocess.check_output(command, input=b"3") == "\x1b[2J\x9b\n".encode()
    screen, terminal = pty.openpty()
    try:
        subprocess.run(command, input=b"3", stdout=terminal, check=True)
        assert os.read(screen, 100).strip() == rb"\u001b[2J\u009b"
    finally:
        os.close(screen)
        os.close(terminal)
