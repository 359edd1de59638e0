import json
from pathlib import Path

import pytest
from support.vocabularies import DOCUMENTS, made_up_language, saved, small_encoder

import tokenloom
from tokenloom import vocabulary

GREEK = made_up_language(0, 100)


@pytest.fixture
def bert(run):
    small_encoder("wordpiece").save("bert.loom")
    return "bert.loom"


@pytest.fixture
def files(run):
    Path("el.txt").write_text("\n".join(GREEK), encoding="utf-8")
    Path("mixed.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in DOCUMENTS))


def test_train(run, files, bert):
    options = ["--vocab-size", 400, "--special-token", "<a>", "--model", "unigram"]
    assert run("train", "el.txt", *options, "-o", "a/b") == (0, "Wrote a/b: 400 ids\n", "")
    expected = vocabulary.train(GREEK, vocab_size=400, special_tokens=["<a>"], model="unigram")
    assert saved(tokenloom.load("a/b")) == saved(expected)

    options = ["--vocab-size", 200, "--like", bert, "--threads", 1, "-o", "like.loom"]
    assert run("train", *options, given="\n".join(GREEK)).status == 0
    expected = vocabulary.train(GREEK, vocab_size=200, like=tokenloom.load(bert))
    assert saved(tokenloom.load("like.loom")) == saved(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "x.bin"], "end its name with .loom or .json"),
        (["-o", "file"], "file is a file"),
        (["-o", "x", "--lowercase"], "--lowercase is for loading the model of --like"),
        (["-o", "x", "--vocab-size", 9], "--vocab-size 9 is too small"),
    ],
)
def test_mistakes_are_found_before_any_text_is_read(run, options, message):
    Path("file").touch()
    result = run("train", "absent.txt", "--vocab-size", 999, *options)
    assert result.status == 1 and message in result.err
    assert list(Path().iterdir()) == [Path("file")]


def test_extend(run, files, bert):
    options = ["--scripts", "Greek", "Han", "--new-tokens", 50, "-o", "greek"]
    result = run("extend", bert, "el.txt", *options)
    expected = vocabulary.extend(tokenloom.load(bert), GREEK, new_tokens=50)
    assert result.out.startswith(f"Wrote greek: {len(expected.vocab):,} ids\n50 are new.")
    assert tokenloom.load("greek").vocab.to_dict() == expected.vocab.to_dict()


def test_compare(run, files, bert):
    vocabulary.train(GREEK, vocab_size=400).save("mine.json")
    outputs = ["-o", "r.json", "-o", "r.html"]
    result = run("compare", bert, "mine.json", "--on", "el.txt", "mixed.jsonl", *outputs)
    assert result.out.startswith("el.txt: ") and "\n\nmixed.jsonl: " in result.out
    rows = json.loads(Path("r.json").read_text())["rows"]
    assert [(row["group"], row["encoder"]) for row in rows[1::2]] == [
        ("el.txt", "mine.json"),
        ("mixed.jsonl", "mine.json"),
    ]
    assert f"{rows[0]['tokens_per_word']:.2f}" in result.out
    assert "mine.json" in Path("r.html").read_text(encoding="utf-8")
    assert run("compare", bert, "mine.json", "--on=el.txt", "mixed.jsonl").out == result.out
    assert ".json or .html" in run("compare", bert, "--on", "absent.txt", "-o", "r.pdf").err
