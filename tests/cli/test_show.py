"""tokenloom show."""

import os
import re
import subprocess
import sys

from support import tokenizer_json

COLOUR = re.compile("\x1b\\[[0-9;]*m")


def test_ids_tokens_and_spans(run, bert):
    lines = [line.split() for line in run("show", bert, "Red tokenizers").out.splitlines()]
    assert lines == [
        ["Red", "tokenizers"],
        [],
        ["id", "token", "span", "text"],
        ["101", "[CLS]"],
        ["2417", "red", "0-3", "Red"],
        ["19204", "token", "4-9", "token"],
        ["17629", "##izer", "9-13", "izer"],
        ["2015", "##s", "13-14", "s"],
        ["102", "[SEP]"],
        ["6", "tokens"],
    ]


def test_a_character_split_over_tokens_is_drawn_once(run):
    assert run("show", tokenizer_json("gpt2"), "a😀b").out.splitlines()[0] == "a😀b"


def test_no_tokens(run, bert):
    assert run("show", bert, "", "--no-add-special-tokens").out.endswith("0 tokens\n")


def test_on_a_terminal_tokens_are_coloured_and_text_stays_text(bert, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    text = "[bold]a[/] :smile: \x1b[2J\x9b\r\u202e"
    out = subprocess.check_output([sys.executable, "-m", "tokenloom", "show", bert, text]).decode()
    assert len(set(COLOUR.findall(out))) > 5
    plain = COLOUR.sub("", out)
    assert plain.splitlines()[0] == r"[bold]a[/] :smile: \x1b[2J\x9b\r\u202e"
    assert plain.replace("\n", "").isprintable()


def test_a_terminal_that_lacks_a_character(bert):
    command = [sys.executable, "-m", "tokenloom", "show", bert, "中"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert subprocess.check_output(command, env=environment).startswith(b"\\u4e2d\n")
