import gzip
import json
import random
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest
from support import HARD_TEXTS
from support.random_pipelines import ADDED, or_panic, random_tokenizer
from support.random_text import random_texts
from support.ray_nodes import patient_nodes
from support.vocabularies import DOCUMENTS, saved
from tokenizers import Tokenizer

import tokenloom
from tokenloom import _core
from tokenloom._encoder.text_encoder import runtime_of
from tokenloom._spec.byte_level import ALPHABET
from tokenloom.vocabulary import _counting, train


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def counted(enc, texts, threads=1):
    spec = runtime_of(enc).compiled.spec
    tables = runtime_of(enc).compiled.tables
    is_usable = not tables["cuts.inside_words"].item()
    counter = _core.WordCounter(tables if is_usable else _counting.word_tables(spec))
    counter.add_texts(texts, None, threads)
    words, counts = _counting.take(counter)
    listed = words.tolist()
    order = [(-count, word.encode()) for word, count in zip(listed, counts.tolist(), strict=True)]
    assert order == sorted(order)
    if _counting.runs_on_bytes(spec):
        listed = ["".join(ALPHABET[byte] for byte in word.encode()) for word in listed]
    return dict(zip(listed, counts.tolist(), strict=True))


@pytest.mark.parametrize("seed", range(15))
def test_words_are_the_references_in_random_pipelines(seed):
    texts = random_texts(seed, 60, ADDED) * 2
    document = or_panic(random_tokenizer, random.Random(seed), texts)
    document = {**document, "post_processor": None}
    ours = counted(tokenloom.load(Tokenizer.from_str(json.dumps(document))), texts)
    # With a token for each of our words, the reference's tokens are its words.
    added = {token["content"] for token in document["added_tokens"]}
    vocab = {word: at for at, word in enumerate(dict.fromkeys([*ours, *added, "unknown word"]))}
    document["model"] = {"type": "WordLevel", "vocab": vocab, "unk_token": "unknown word"}
    rows = Tokenizer.from_str(json.dumps(document)).encode_batch_fast(texts)
    theirs = Counter(token_id for row in rows for token_id in row.ids)
    assert all(theirs[at] == ours.get(word, 0) for word, at in vocab.items() if word not in added)


def test_many_distinct_words_on_several_threads():
    """More than a thread's own tables hold, short and long, and in one text that threads share."""
    words = [f"{number * 7919:x}" * (1 + number % 5) for number in range(250_000)]
    words += words[::3]
    enc = tokenloom.from_words([])
    assert counted(enc, [" ".join(words), "", "a"], threads=3) == Counter([*words, "a"])


def test_added_tokens_are_not_words():
    enc = tokenloom.from_words([]).add_tokens("[x]")
    assert counted(enc, ["a[x]a <s> b"]) == {"a": 2, "b": 1}


def vocabulary(*texts, **options):
    return saved(train(*texts, vocab_size=500, **options))


def write_lines(path, texts, opener=open):
    with opener(path, "wt", encoding="utf-8") as file:
        file.writelines(json.dumps({"text": text}) + "\n" for text in texts)


def test_every_kind_of_input_gives_one_vocabulary():
    texts = DOCUMENTS + HARD_TEXTS
    expected = vocabulary(texts, threads=1)
    Path("parts").mkdir()
    write_lines("parts/a.jsonl", texts[:30])
    write_lines("parts/b.jsonl.gz", texts[30:], gzip.open)
    pyarrow.parquet.write_table(pa.table({"body": texts}), "all.parquet")
    assert vocabulary(texts[::-1], threads=2) == expected
    assert vocabulary(iter(texts)) == expected
    assert vocabulary(texts[at : at + 7] for at in range(0, len(texts), 7)) == expected
    assert vocabulary(pa.chunked_array([texts[:5], texts[5:]])) == expected
    assert vocabulary(Counter(texts)) == expected
    assert vocabulary(files="parts", threads=2, progress=True) == expected
    assert vocabulary(files=["all.parquet"], column="body", threads=1) == expected


def test_counts_have_64_bits():
    enc = train({"ab": 2**32 + 1, "cd": 2**31 + 5, "ef": 7, "gh": 0}, vocab_size=261)
    assert saved(enc)["model"]["merges"] == [["a", "b"], ["c", "d"], ["e", "f"]]


def test_a_users_own_functions_see_the_texts():
    like = tokenloom.from_words([], split=lambda text: text.split("|"))
    like = like.replace(annotate=lambda texts: [text.upper() for text in texts])
    Path("a.txt").write_text("a b|c\nc\n")
    enc = train(files="a.txt", vocab_size=6, like=like)
    assert enc.tokenize(["c|a b|d"]).to_list() == [[4, 5, enc.vocab.unk_id]]


def test_a_bad_row_is_named_or_left_out():
    write_lines("a.jsonl", DOCUMENTS)
    expected = vocabulary(files="a.jsonl")
    Path("a.jsonl").write_text(Path("a.jsonl").read_text() + "oops\n[\n")
    with pytest.raises(tokenloom.FormatError, match=r"a\.jsonl, line 41: .*skip_bad_rows=True"):
        vocabulary(files="a.jsonl")
    with pytest.warns(UserWarning, match=r"2 in all\. The first is a\.jsonl, line 41"):
        assert vocabulary(files="a.jsonl", skip_bad_rows=True) == expected


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (None, {}, "either texts or files="),
        (["a"], {"files": "a.txt"}, "either texts or files="),
        ("a.txt", {}, "pass files="),
        ([__file__], {}, "names a file"),
        (["a"], {"column": "x"}, "column= is for reading files="),
        (["a"], {"colum": "x"}, "Did you mean 'column'"),
        (["a"], {"engine": "ray"}, "needs files"),
        (["a"], {"ray_address": "auto"}, "needs engine='ray'"),
        ([], {}, "no words"),
        ([*["a"] * 70_000, None], {}, "row 70000: expected a string"),
        (["a", "b \ud800"], {}, "row 1: .*surrogate"),
        ({"text": ["a"]}, {}, "pass one column"),
        ({"a": -1}, {}, "their counts"),
        ({"a": 2**64}, {}, "scale them down"),
    ],
)
def test_mistakes(texts, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        vocabulary(texts, **options)


def test_ray_gives_the_same_vocabulary(monkeypatch):
    pytest.importorskip("ray")
    from tokenloom.corpus._ray_connection import connection

    monkeypatch.setattr(_counting, "_TASK_BYTES", 8000)
    write_lines("a.jsonl", DOCUMENTS)
    expected = vocabulary(DOCUMENTS)
    with patient_nodes(), connection("local"):
        assert vocabulary(files="a.jsonl", engine="ray") == expected
        Path("a.jsonl").write_text(Path("a.jsonl").read_text() + "oops\n")
        with pytest.raises(tokenloom.FormatError, match=r"^a\.jsonl, line 41: "):
            vocabulary(files="a.jsonl", engine="ray")
