import re

from support.gguf_files import byte_level, gguf_bytes


def described(run, *arguments):
    status, out, err = run("info", *arguments)
    assert (status, err) == (0, "")
    return {label.strip(): text for label, text in re.findall(r"(?m)^  (\S.{15})(.*)", out)}


def test_bert(run, bert):
    found = described(run, bert, "--eos-token", "[SEP]")
    assert (found["model"], found["ids"], found["length limit"]) == ("WordPiece", "30,522", "512")
    assert found["pair"] == "[CLS] $A [SEP] $B:1 [SEP]:1"
    assert found["eos"] == "[SEP] (id 102), from a keyword"
    assert found["fast path"].startswith("yes")
    assert found["GPU"].startswith("yes")


def test_a_file_cannot_write_to_the_terminal(run, tmp_path):
    keys = byte_level(["a b"], pre="superbpe")
    keys["tokens"][0] = "\x1b[2J"
    (tmp_path / "x.gguf").write_bytes(gguf_bytes(keys, {"tokenizer.chat_template.rag": "abc"}))
    found = described(run, "x.gguf")
    assert found["bos"] == r"\x1b[2J (id 0), from the tokenizer's file"
    assert found["pad"] == "none; batches are padded with id 1"
    assert (found["merges"], found["chat"]) == ("1", "none")
    assert found["named chat"] == "rag, 3 characters of Jinja"
    assert not found["fast path"].startswith("yes")
    assert found["GPU"].startswith("no")
