"""tokenloom show."""

import json
import os
import re
import subprocess
import sys

import pytest
from support import HUB_MODELS, hub_name, tokenizer_json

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


@pytest.fixture
def gpt2():
    return tokenizer_json("gpt2")


@pytest.fixture
def smol():
    return hub_name(HUB_MODELS["smollm2"])


def chat(answer):
    return [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": answer}]


def labelled(result):
    return re.findall("⟦(.*?)⟧", result.out.rpartition("(between")[0], re.DOTALL)


def test_standard_input_is_one_text(run, gpt2):
    assert run("show", gpt2, given="a b\n渡").out == "a│ b│\\n\n渡₃\n6 tokens\n"
    assert run("show", gpt2, given="").out.endswith("0 tokens\n")
    assert run("show", gpt2, "-", given="other").out.startswith("-\n")


def test_a_file_and_a_row_of_one(run, gpt2, tmp_path):
    (tmp_path / "a.txt").write_text("one\ntwo")
    (tmp_path / "a.csv").write_text("id,body\n1,red\n2,grey\n")
    assert run("show", gpt2, "--file", "a.txt").out == "one│\\n\ntwo\n3 tokens\n"
    assert run("show", gpt2, "--file", "a.txt", "--row", 1).out == "two\n1 token\n"
    table = ["show", gpt2, "--file", "a.csv", "--column", "body"]
    assert run(*table).out.startswith("red\n")
    assert run(*table, "--row", 1).out.startswith("grey\n")
    assert run(*table, "--row", 2).err.endswith("--row 2: its rows are numbered 0 to 1")


def test_a_pair(run, bert, gpt2):
    lines = [line.split() for line in run("show", bert, "Red", "a fox").out.splitlines()]
    assert lines[:2] == [["Red"], ["a", "fox"]]
    assert ["4419", "fox", "2-5", "fox"] in lines
    drawn = run("show", bert, "Red", "🦉", "--no-table").out
    assert drawn == "[CLS]│Red│[SEP]│🦉→[UNK]│[SEP]\n5 tokens\n"
    assert run("show", bert, "a fox", "--no-table").out.startswith("[CLS]│a │fox│[SEP]\n")
    assert run("show", gpt2, "a", "b", "--no-table").out.startswith("a ‖ b\n")


def test_several_models(run, bert, gpt2):
    lines = run("show", bert, "--also", gpt2, given="tokenizers").out.splitlines()
    assert lines[:4] == [str(bert), "[CLS]│token│izer│s│[SEP]", "5 tokens", ""]
    assert lines[4:] == [str(gpt2), "token│izers", "2 tokens"]


def test_a_chat_from_each_place(run, smol, tmp_path):
    rows = "".join(json.dumps({"messages": chat(answer)}) + "\n" for answer in ("No", "Yes"))
    (tmp_path / "rows.jsonl").write_text(rows)
    (tmp_path / "one.json").write_text(json.dumps(chat("Yes"), indent=2))
    for arguments, given in [
        ([json.dumps(chat("Yes"))], ""),
        ([], json.dumps(chat("Yes"))),
        (["--row", 1], rows),
        (["--file", "rows.jsonl", "--row", 1], ""),
        (["--file", "one.json"], ""),
    ]:
        assert labelled(run("show", smol, "--chat", *arguments, given=given)) == ["Yes│<|im_end|>"]
    out = run("show", smol, "--chat", "--file", "one.json", "--table").out
    assert ["2", "<|im_end|>", "2"] in [line.split() for line in out.splitlines()]


def test_a_packed_row_of_shards(run, smol, gpt2, tmp_path):
    rows = "".join(json.dumps({"messages": chat(answer)}) + "\n" for answer in ("No", "Yes"))
    (tmp_path / "rows.jsonl").write_text(rows)
    assert run("shard", smol, "rows.jsonl", "--chat", "--pack", 200, "-o", "out").status == 0
    result = run("show", smol, "--shards", "out")
    assert sorted(labelled(result)) == ["No│<|im_end|>", "Yes│<|im_end|>"]
    assert result.out.count("‖") == 1
    assert "numbered 0 to 0" in run("show", smol, "--shards", "out", "--row", 1).err
    assert "with --shards" in run("show", smol, "--file", "out").err
    with pytest.warns(UserWarning, match="another tokenizer made out"):
        run("show", gpt2, "--shards", "out")


def test_a_long_text_loses_its_middle(run, gpt2):
    text = "first" + " a" * 1500 + " last"
    drawn, total = run("show", gpt2, given=text).out.splitlines()
    assert drawn == "first" + "│ a" * 666 + " … 502 more tokens … " + " a│" * 332 + " last"
    assert total == "1,502 tokens"
    assert run("show", gpt2, "--full", given=text).out.count("│") == 1501


def test_text_cannot_imitate_the_marks_or_command_the_terminal(run, smol):
    result = run("show", smol, "--chat", json.dumps(chat("⟧│\x1b]0;x\x07\u202e[red]")))
    (answer,) = labelled(result)
    plain = re.sub("[│₀-₉]", "", answer)
    assert plain == r"\u27e7\u2502\x1b]0;x\x07\u202e[red]<|im_end|>"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a", "--file", "a.txt"], "only one of"),
        (["a", "--row", "1"], "do not apply to TEXT"),
        (["--shards", "out", "--also", "gpt2"], "one tokenizer"),
        (["--chat", "[]", "[]"], "one conversation"),
        (["--chat", "hello"], "must be a conversation in JSON"),
        (["--chat", "3"], "a list of messages"),
        (["--chat", json.dumps(chat("a"))], "no chat template"),
    ],
)
def test_mistakes(run, bert, arguments, message):
    status, out, err = run("show", bert, *arguments)
    assert (status, out) == (1, "")
    assert message in err
