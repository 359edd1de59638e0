"""tokenloom verify."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support import HARD_TEXTS, tokenizer_json

import tokenloom
from tokenloom._cli import loading


def test_equal_ids(run):
    Path("a.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in HARD_TEXTS))
    result = run("verify", tokenizer_json("mpnet"), "a.jsonl")  # That file pads and truncates.
    assert result.status == 0
    assert result.out.endswith(" ids of 250 texts equal those of tokenizers 0.23.3.\n")


def test_it_says_when_the_reference_did_not_read_the_source(run, bert):
    result = run("verify", bert, given="red fox")
    assert result.status == 0 and "given the tokenizer as tokenloom read it" in result.out


def test_the_first_difference(run, monkeypatch):
    """An encoder with one token more stands in for a faulty one."""
    monkeypatch.setattr(loading, "load", lambda model: tokenloom.load(model).add_tokens("izers"))
    Path("a.txt").write_text("red\nthe \x1b tokenizers\nizers\n")
    result = run("verify", tokenizer_json("bert"), "a.txt")
    assert result.status == 1
    assert result.out.splitlines() == [
        "a.txt, line 2: the ids differ from those of tokenizers 0.23.3",
        r"  first at token 3, near character 11: the \x1b tokenizers",
        "  tokenloom: 30522 'izers' 102 '[SEP]'",
        "  reference: 17629 '##izer' 2015 '##s' 102 '[SEP]'",
    ]


def test_the_reference_reads_a_file_in_the_home_folder(run, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    shutil.copyfile(tokenizer_json("bert"), "tokenizer.json")
    assert run("verify", "~/tokenizer.json", given="red").out.endswith("tokenizers 0.23.3.\n")


def test_a_text_on_which_the_reference_fails(run):
    spaces = tokenloom.from_words(["a"]).add_tokens("<x>", rstrip=True).add_tokens(" ", lstrip=True)
    spaces.save("tokenizer.json")
    result = run("verify", "tokenizer.json", given="a\n<x>  a\n")
    assert result.status == 1 and "line 2: tokenizers 0.23.3 fails on this text" in result.err


def test_no_text_is_not_a_success(run, bert):
    result = run("verify", bert)
    assert result.status == 1 and "no text to compare" in result.err


@pytest.mark.parametrize("version", [None, "1.0.0"])
def test_without_the_reference(run, bert, monkeypatch, version):
    if version:
        monkeypatch.setattr("tokenizers.__version__", version)
    else:
        monkeypatch.setitem(sys.modules, "tokenizers", None)
    assert "pip install tokenizers==0.23.3" in run("verify", bert, given="red").err
