import json
import math
import pickle
from html.parser import HTMLParser
from pathlib import Path

import pytest
from support import HARD_TEXTS
from support.vocabularies import FAMILIES, as_reference, small_encoder
from tokenizers import Tokenizer, models, pre_tokenizers

import tokenloom
from tokenloom.vocabulary import compare, train

TEXTS = ["ab abbb, aλ", "λ ab 中中"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def encoders():
    tokens = ["[UNK]", "a", "ab", "##b", ",", "z", "##a"]
    tokenizer = Tokenizer(models.WordPiece({token: at for at, token in enumerate(tokens)}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.add_special_tokens(["[UNK]"])
    return {"pieces": tokenloom.load(tokenizer), "bytes": train({"ab": 9}, vocab_size=259)}


def test_measures_that_can_be_counted_by_eye(encoders):
    pieces, on_bytes = compare(encoders, TEXTS).rows
    assert (pieces.encoder, pieces.group, pieces.bytes, pieces.words) == ("pieces", "text", 24, 7)
    assert (pieces.tokens, pieces.bytes_per_token, pieces.tokens_per_word) == (9, 24 / 9, 9 / 7)
    assert (pieces.unknown_rate, pieces.fallback_rate, pieces.unused_tokens) == (3 / 9, 0, 3)
    assert pieces.worst_words == (("abbb", 1, ("ab", "##b", "##b")),)
    assert pieces.unknown_characters == (("λ", 2), ("中", 2))
    assert [tuple(part) for part in pieces.sample[-3:]] == [
        (",", 1, False),
        (" ", 0, False),
        ("aλ", 1, True),
    ]
    assert (on_bytes.tokens, on_bytes.unknown_tokens, on_bytes.fallback_tokens) == (21, 0, 10)
    assert on_bytes.worst_words[0] == ("中", 2, ("ä", "¸", "Ń"))
    assert on_bytes.sample[-1] == ("λ", 2, False)


@pytest.mark.parametrize("family", FAMILIES)
def test_counts_are_the_references_and_a_drawing_has_all_the_text(family):
    enc = small_encoder(family)
    reference = as_reference(enc)
    reference.encode_special_tokens = True
    rows = reference.encode_batch(HARD_TEXTS, add_special_tokens=False)
    sample = " ".join(HARD_TEXTS)
    [row] = compare([enc], HARD_TEXTS, sample=sample).rows
    assert row.tokens == sum(map(len, rows))
    if "<0x00>" in enc.vocab:
        assert row.fallback_tokens == sum(t.startswith("<0x") for r in rows for t in r.tokens) > 0
    assert "".join(part.text for part in row.sample) == sample
    assert sum(part.tokens for part in row.sample) == len(
        reference.encode(sample, add_special_tokens=False)
    )


def figures(report):
    return [(row.group, row.encoder, row.tokens, row.words) for row in report.rows]


def test_groups_are_names_or_files_or_the_values_of_a_column(encoders):
    groups = {"a.txt": ["ab", "ab ab"], "b.txt": ["λ"]}
    expected = figures(compare(encoders, groups))
    assert expected[::2] == [("a.txt", "pieces", 3, 3), ("b.txt", "pieces", 1, 1)]
    for name, texts in groups.items():
        Path(name).write_text("\n".join(texts), encoding="utf-8")
    assert figures(compare(encoders, files=list(groups))) == expected
    Path("all.csv").write_text("text,lang\nab,a.txt\nλ,b.txt\nab ab,a.txt\n", encoding="utf-8")
    assert figures(compare(encoders, files="all.csv", by="lang")) == expected


def test_json(encoders):
    report = compare(encoders, {"text": TEXTS, "no words": ["!"]})
    report.save("report.json")
    document = json.loads(Path("report.json").read_text(), parse_constant=pytest.fail)
    assert document == report.to_dict() == pickle.loads(pickle.dumps(report)).to_dict()
    assert document["version"] == 1
    assert document["rows"][0]["unknown_characters"] == {"λ": 2, "中": 2}
    assert document["rows"][2]["tokens_per_word"] is None
    assert math.isnan(report.rows[2].tokens_per_word)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.markup, self.text = set(), ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.markup |= {tag, *(name for name, _ in attributes)}

    def handle_data(self, data):
        self.text += data


def test_users_text_stays_text(encoders):
    marked = '</p><img src="x"> &amp; \x1b[2J\u202e'
    report = compare({marked: encoders["pieces"], **encoders}, {marked: [marked]})
    report.save("marked.html")
    compare(encoders, TEXTS).save("plain.html")
    page = Page("marked.html")
    assert page.markup == Page("plain.html").markup
    assert not page.markup & {"script", "src", "href"}
    assert page.text.count('</p><img src="x"> &amp; \\x1b[2J\\u202e') >= 5
    assert all(line.isprintable() for line in str(report).split("\n"))


def test_mistakes(encoders):
    with pytest.raises(TypeError, match="sample must be one sentence, not True"):
        compare(encoders, ["a"], sample=True)
    with pytest.raises(TypeError, match="a list of encoders"):
        compare(encoders["bytes"], TEXTS)
    with pytest.raises(ValueError, match="by= names a column of files"):
        compare(encoders, TEXTS, by="lang")
    with pytest.raises(ValueError, match="no words"):
        compare(encoders, [])
    with pytest.raises(TypeError, match="row 1: expected a string"):
        compare(encoders, ["a", None])
    with pytest.raises(ValueError, match=r"\.json or \.html"):
        compare(encoders, TEXTS).save("report.pdf")
