import json
import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import rjieba
from support import HUB_MODELS, hub_name
from support.masking import MIXED, chosen, encoder, gold, restored, word_spans
from typer.testing import CliRunner

from tokenloom._cli import app, documents
from tokenloom.training import Collator
from tokenloom.training._pretraining import shuffle

SEP = 102


@pytest.fixture(autouse=True)
def in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, model="bert-chinese", out="out.parquet"):
    command = ["pretraining-data", hub_name(HUB_MODELS[model]), *map(str, arguments), "--out", out]
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return pq.read_table(out).to_pylist()


def write(documents, name="a.txt", line_end="\n"):
    text = (line_end * 2).join(line_end.join(sentences) for sentences in documents)
    Path(name).write_bytes(text.encode())
    return name


def counting_documents(count=40):
    """No Han character occurs twice, so each tells its document and its place."""
    vocab, generator = encoder("bert-chinese").vocab, random.Random(0)
    chars = (vocab.id_to_token(number) for number in range(700, 7900))
    return [
        [
            "".join(next(chars) for _ in range(generator.randint(2, 20))) + "。"
            for _ in range(generator.randint(1, 12))
        ]
        for _ in range(count)
    ]


def segments(row):
    ids = restored(row).tolist()
    middle = ids.index(SEP)
    assert (ids[0], ids[-1], ids.count(SEP)) == (101, SEP, 2)
    assert row["token_type_ids"] == [0] * (middle + 1) + [1] * (len(ids) - middle - 1)
    return ids[1:middle], ids[middle + 1 : -1]


def as_text(ids):
    return "".join(map(chr, ids))


def plain(documents):
    enc = encoder("bert-chinese")
    return [as_text(enc.tokenize(sentences).ids) for sentences in documents]


def test_chinese_documents_get_whole_words_and_half_random_pairs():
    sentences = [row["text"] for row in gold("simplified")[:300]] + MIXED
    texts = [sentences[start : start + 10] for start in range(0, len(sentences), 10)]
    rows = run(write(texts), "--whole-word", "--dupe-factor", 8)

    tokens = encoder("bert-chinese").tokenize(sentences, align=True)
    corpus, inside_word = as_text(tokens.ids), []
    for text, offsets in zip(
        sentences, np.split(tokens.offsets, tokens.row_splits[1:-1]), strict=True
    ):
        edges = {start for start, _ in word_spans(rjieba.cut(text))}
        inside_word += [start not in edges for start in offsets[:, 0]]
    inside_word = np.array([*inside_word, False])
    for row in rows:
        first, second = segments(row)
        assert first and second and len(row["input_ids"]) <= 128
        for ids, column in ((first, 1), (second, len(first) + 2)):
            start = corpus.index(as_text(ids))
            if corpus.count(as_text(ids)) == 1:
                flags = chosen(row)[column : column + len(ids)]
                joined = inside_word[start + 1 : start + len(ids)]
                assert np.array_equal(flags[1:][joined], flags[:-1][joined])
                assert not inside_word[[start, start + len(ids)]].any()
    assert np.mean([row["next_sentence_label"] for row in rows]) == pytest.approx(0.5, abs=0.04)
    predictions = sum(chosen(row).sum() for row in rows)
    assert 0.13 <= predictions / sum(len(row["labels"]) - 3 for row in rows) <= 0.16


@pytest.mark.parametrize("max_length", [5, 9, 48])
@pytest.mark.parametrize("masking", [[], ["--whole-word"]])
def test_a_label_tells_where_the_second_segment_came_from(max_length, masking):
    texts = counting_documents()
    sources = plain(texts)
    rows = run(write(texts), "--max-length", max_length, "--dupe-factor", 2, *masking)
    assert max(len(row["input_ids"]) for row in rows) == max_length
    for row in rows:
        first, second = map(as_text, segments(row))
        assert first and second
        homes = [[text for text in sources if part in text] for part in (first, second)]
        if row["next_sentence_label"] == 0:
            assert any(first + second in text for text in sources)
        else:
            assert any(one != other for one in homes[0] for other in homes[1])


def test_sentence_order_uses_each_token_once_and_needs_one_document():
    texts = [[sentence for sentences in counting_documents() for sentence in sentences]]
    rows = run(write(texts), "--pairs", "sentence-order", "--dupe-factor", 1, "--max-length", 32)
    pairs = [segments(row)[:: -1 if row["sentence_order_label"] else 1] for row in rows]
    parts, (source,) = [as_text(first + second) for first, second in pairs], plain(texts)
    in_order = sorted(parts, key=source.index)
    assert "".join(in_order) in (source, source[:-1])
    assert parts != in_order
    assert 0.35 < np.mean([row["sentence_order_label"] for row in rows]) < 0.65


def test_long_words_in_short_documents_do_not_tilt_the_labels():
    name = write([["a b"], ["xylophonist snowboarding"]] * 100)
    rows = run(name, "--whole-word", model="bert")
    assert np.mean([row["next_sentence_label"] for row in rows]) == pytest.approx(0.5, abs=0.04)


def test_short_examples_and_the_cap():
    name = write([[sentence] * 100 for sentence in MIXED])
    for rate, least, most in (
        (0, 0, 0.1),
        (0.5, 0.2, 0.35),
    ):  # Each document ends with a short one.
        rows = run(name, "--short-rate", rate, "--max-predictions", 5)
        assert least <= np.mean([len(row["labels"]) < 64 for row in rows]) <= most
        assert max(chosen(row).sum() for row in rows) == 5


def test_each_copy_of_a_pair_has_its_own_mask():
    name = write([[MIXED[0], MIXED[3]]])
    rows = run(name, "--pairs", "sentence-order", "--short-rate", 0, "--dupe-factor", 20)
    assert len({str(row["labels"]) for row in rows}) == len(rows) == 20


def test_only_the_seed_and_the_documents_decide_the_examples(monkeypatch):
    texts = counting_documents()
    expected = run(write(texts), "--whole-word")
    content = Path("out.parquet").read_bytes()
    run("a.txt", "--whole-word", "--threads", 1)
    assert Path("out.parquet").read_bytes() == content
    assert run("a.txt", "--whole-word", "--seed", 1) != expected

    monkeypatch.setattr(documents, "_GROUP_CHARACTERS", 50)
    for joint in ("\n", ""):
        rows = (json.dumps({"text": joint.join(sentences)}) + "\n" for sentences in texts)
        Path("a.jsonl").write_text("".join(rows))
        assert run("a.jsonl", "--whole-word") == expected
    Path("lines.txt").write_text("\n".join(map("".join, texts)))
    assert run("lines.txt", "--line-documents", "--whole-word") == expected
    assert run(write(texts, line_end=" \r\n"), "--whole-word") == expected
    assert run(write(texts[:1]), write(texts[1:], "b.txt"), "--whole-word") == expected


def test_many_piles_hold_the_same_examples_well_mixed(monkeypatch):
    texts = counting_documents()
    expected = run(write(texts), "--max-length", 16)
    monkeypatch.setattr(shuffle, "PILE_SIZE", 300)
    rows = run("a.txt", "--max-length", 16)
    assert len(rows) > 1500
    assert sorted(map(str, rows)) == sorted(map(str, expected))
    places = [max(segments(row)[0]) for row in rows]
    assert abs(np.corrcoef(places, range(len(rows)))[0, 1]) < 0.1
    assert abs(np.corrcoef(places[1:], places[:-1])[0, 1]) < 0.1


def test_segmented_text_and_special_token_text():
    name = write([["甲乙丙 丁戊己 [SEP] 庚辛壬 癸子丑"] * 3] * 2)
    options = ["--whole-word", "--segmenter", "spaces", "--rate", 0.4, "--short-rate", 0]
    vocab = encoder("bert-chinese").vocab
    for row in run(name, *options):
        segments(row)
        hidden = "".join(vocab.id_to_token(label) for label in row["labels"] if label >= 0)
        assert hidden.count("甲") == hidden.count("甲乙丙") == hidden.count("丙")


def test_the_file_describes_itself_and_trains_a_step():
    transformers = pytest.importorskip("transformers")
    enc, rows = encoder("bert-chinese"), run(write(counting_documents()), "--whole-word")
    description = json.loads(pq.read_schema("out.parquet").metadata[b"tokenloom"])
    assert (description["format"], description["version"]) == ("pretraining-data", 1)
    assert description["options"]["whole_word"] is True

    torch = pytest.importorskip("torch")
    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "intermediate_size": 16,
    }
    config = transformers.BertConfig(vocab_size=len(enc.vocab), **sizes)
    model = transformers.BertForPreTraining(config).eval()
    batch = Collator(enc, return_tensors="pt")(rows[:4])
    before = model(**batch).loss
    before.backward()
    assert model.cls.seq_relationship.weight.grad.any()
    torch.optim.SGD(model.parameters(), lr=0.01).step()
    assert model(**batch).loss < before


def test_another_family_gets_its_own_template():
    rows = run(write([["One fish.", "Two fish."], ["Red fish.", "Blue fish."]]), model="roberta")
    assert list(rows[0]) == ["input_ids", "labels", "next_sentence_label"]
    texts = encoder("roberta").decode_text([restored(row) for row in rows])
    assert "<s>One fish.</s></s>Two fish.</s>" in texts


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("你好\n世界\n\n\u200b\n", [], "only one document"),
        ("\n \n", [], "no text"),
        ("", [], "no text"),
        ("你\n\n好", [], "no document has two words"),
        ("你好\n\n世界", ["--max-length", 4], "at least 5"),
        ("你好\n\n世界", ["--max-length", 513], "limit of 512"),
        ("你好\n\n世界", ["--spans", "long"], "weights such as"),
        ("你好\n\n世界", ["--rate", 15], "such as 0.15"),
    ],
)
def test_a_refusal_leaves_nothing_behind(text, options, message):
    Path("a.txt").write_text(text)
    with pytest.raises(ValueError, match=message):
        run("a.txt", *options)
    assert [path.name for path in Path().iterdir()] == ["a.txt"]


def test_no_other_file_is_replaced():
    content = Path(write(counting_documents(2))).read_bytes()
    with pytest.raises(ValueError, match="is not pretraining data"):
        run("a.txt", out="a.txt")
    assert Path("a.txt").read_bytes() == content
    with pytest.raises(ValueError, match="is not a file"):
        run("a.txt", out=".")


def hidden_texts(rows):
    vocab = encoder("bert-chinese").vocab
    return [
        "".join(vocab.id_to_token(label) for label in row["labels"] if label >= 0) for row in rows
    ]


def threes(text):
    return [text[start : start + 3] for start in range(0, len(text), 3)]


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_a_words_column_decides_the_words(name):
    words = ["我们明", "天去图", "书馆看"]
    rows = [{"text": " 我们明天去图书馆看\n\n我们明 天去图书馆看", "words": words * 2}] * 4
    rows.append({"text": "你好世界", "words": None})
    Path("a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    pq.write_table(pa.Table.from_pylist(rows), "a.parquet")
    hidden = hidden_texts(run(name, "--whole-word", "--rate", 0.4))
    found = {w for text in hidden for w in threes(text.replace("你好", "").replace("世界", ""))}
    assert found == set(words)


def test_a_words_column_that_does_not_fit_is_named():
    rows = [{"text": "你好", "words": ["你好"]}, {"text": "世界", "words": ["你好"]}]
    Path("a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    with pytest.raises(ValueError, match=r"a\.jsonl, line 2: the word '你好' is not in the text"):
        run("a.jsonl", "--whole-word")
    Path("a.csv").write_text("text,words\n我们明天,2\n你好世界,2\n")
    with pytest.warns(UserWarning, match="'words' is not used"):
        assert run("a.csv", "--whole-word")


def test_any_function_can_segment_and_a_word_can_have_one_outcome(monkeypatch):
    Path("own_words.py").write_text("import re\nthrees = re.compile('...').findall\n")
    monkeypatch.syspath_prepend(Path.cwd())
    name = write([["我们明天去图书馆看"] * 3] * 4)
    rows = run(name, "--whole-word", "--segmenter", "own_words:threes", "--draw-per-word")
    assert {w for text in hidden_texts(rows) for w in threes(text)} == {
        "我们明",
        "天去图",
        "书馆看",
    }
    assert {row["input_ids"].count(103) % 3 for row in rows} == {0}
    for segmenter, message in ("ltp", "MODULE:FUNCTION"), ("own_words:no", "cannot be imported"):
        with pytest.raises(ValueError, match=message):
            run(name, "--whole-word", "--segmenter", segmenter)


def test_thai_gets_labels_without_a_segmenter():
    name = write([["วันนี้อากาศดีมากเราจึงไปเดินเล่นที่สวน", "พรุ่งนี้ฝนอาจจะตกหนักตลอดทั้งวัน"]] * 2)
    with pytest.warns(UserWarning, match="script without spaces"):
        rows = run(name, "--whole-word", model="bert-multi")
    assert all(chosen(row).any() for row in rows)
