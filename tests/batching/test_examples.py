"""A few steps of each fine-tuning script, on small random models with real vocabularies."""

import importlib
import json
import sys

import pytest
from support import HUB_MODELS, ROOT, data, hub_name

import tokenloom

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore:round_to=.* does not divide")

SCRIPTS = {"sentence": "classifier", "pair": "classifier", "squad": "squad"}


@pytest.fixture(autouse=True)
def examples_on_path(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")


@pytest.fixture(scope="module")
def compiled(bert, xlnet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizers")
    bert.save(folder / "bert.loom")
    xlnet.save(folder / "xlnet.loom")
    return lambda kind: [f"--random_model={kind}", f"--tokenizer={folder / kind}.loom"]


@pytest.fixture
def run(monkeypatch):
    """Runs a script, and gives the batches that reached its model."""
    finetuning = importlib.import_module("finetuning")
    load, batches = finetuning.load, []

    def load_and_watch(*arguments, **settings):
        enc, model = load(*arguments, **settings)
        model.register_forward_pre_hook(lambda _, __, x: batches.append(x), with_kwargs=True)
        return enc, model

    def run_script(task, *arguments):
        script = importlib.import_module(f"finetune_{SCRIPTS[task]}")
        monkeypatch.setattr(sys, "argv", [script.__file__, "--device=cpu", *map(str, arguments)])
        batches.clear()
        finetuning.run(script.main, script.parser())
        return list(batches)

    monkeypatch.setattr(finetuning, "load", load_and_watch)
    return run_script


def write_rows(task, path, lengths):
    """A file whose rows are this long, with their template."""
    if task == "squad":
        answers = [{"text": "blue", "answer_start": 4}]
        paragraphs = [
            {
                "context": "red blue" + " red" * (length - 6),
                "qas": [{"id": f"q{length}", "question": "what", "answers": answers}],
            }
            for length in lengths
        ]
        path.write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}))
        return path
    header, first, fixed = ("premise\thypothesis", "what\t", 4) if task == "pair" else ("a", "", 2)
    rows = [f"{first}{' '.join(['red'] * (n - fixed))}\t{i % 2}" for i, n in enumerate(lengths)]
    path.write_text("\n".join([f"{header}\tlabel", *rows]))
    return path


@pytest.mark.parametrize("kind", ["bert", "xlnet"])
@pytest.mark.parametrize("task", SCRIPTS)
@pytest.mark.parametrize(("round_to", "width"), [(8, 104), (80, 160), (128, 128), (200, 200)])
def test_the_width_and_layout_that_reach_the_model(
    task, kind, round_to, width, run, compiled, tmp_path, request
):
    path = write_rows(task, tmp_path / "rows", [100, 97])
    options = ["--train", path, "--dev", path, "--max_len=128", f"--round_to={round_to}"]
    batches = run(task, *compiled(kind), *options, "--epochs=1")
    assert [batch["input_ids"].shape for batch in batches] == [(2, width)] * 2

    vocab, training = request.getfixturevalue(kind).vocab, batches[0]
    assert sorted(training["attention_mask"].sum(1).tolist()) == [97, 100]
    class_column = -1 if kind == "xlnet" else 0
    assert (training["input_ids"][:, class_column] == vocab.cls_id).all()
    segments = {0} | ({1} if task != "sentence" else set()) | ({2} if kind == "xlnet" else set())
    assert set(training["token_type_ids"][training["attention_mask"] == 1].tolist()) == segments
    if task == "squad":
        blue = vocab.token_to_id("▁blue" if kind == "xlnet" else "blue")
        for name in "start_positions", "end_positions":
            assert training["input_ids"][[0, 1], training[name]].tolist() == [blue] * 2


@pytest.mark.parametrize("kind", ["bert", "xlnet"])
@pytest.mark.parametrize(
    ("task", "name"),
    [("sentence", "polarity-dev.tsv"), ("pair", "nli-dev.tsv"), ("squad", "xquad.en.json")],
)
def test_a_few_steps_on_real_files(task, name, kind, run, compiled):
    options = ["--train", data(f"tasks/{name}"), "--max_steps=3", "--batch_size=2"]
    assert len(run(task, *compiled(kind), *options)) == 3


def test_it_learns_to_answer(run, compiled, tmp_path, capsys):
    path, answers = write_rows("squad", tmp_path / "rows", [9, 12]), tmp_path / "answers.json"
    options = ["--train", path, "--dev", path, "--lr=0.003", "--epochs=8", "--round_to=16"]
    run("squad", *compiled("xlnet"), *options, "--predictions", answers)
    assert "exact match 100.00%, F1 100.00% on 2 questions" in capsys.readouterr().out
    assert json.loads(answers.read_text()) == {"q9": "blue", "q12": "blue"}


@pytest.mark.parametrize("kind", ["bert", "xlnet"])
def test_a_saved_model_gets_the_same_batches_and_score(kind, run, compiled, tmp_path, capsys):
    path, out = tmp_path / "rows.tsv", tmp_path / "out"
    path.write_text("text\tlabel\nRed Fox\tyes\nA café in Oslo\tno\n", encoding="utf-8")
    model = compiled(kind)
    if kind == "bert":
        model[1] = f"--tokenizer={hub_name(HUB_MODELS['bert-cased'])}"
    options = ["--dev", path, "--round_to=16"]
    before = run("sentence", *model, *options, "--train", path, "--output_dir", out)[-1]
    score = capsys.readouterr().out.splitlines()[-1]
    (after,) = run("sentence", "--model", out, *options)
    assert all(torch.equal(after[name], values) for name, values in before.items())
    assert capsys.readouterr().out.splitlines()[-1] == score

    theirs = transformers.AutoTokenizer.from_pretrained(out)
    assert theirs("A café in Oslo")["input_ids"] in [
        ids[mask == 1].tolist()
        for ids, mask in zip(before["input_ids"], before["attention_mask"], strict=True)
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", 'text\tlabel\n"red", fox\t1\nNA\t0\n'),
        ("a.tsv", '\ufeffReviews\r\n\r\n Label \tTEXT\r\n1\t"red", fox\r\n\t\r\n0\tNA'),
        ("a.tsv", '"id"\t"text"\t"label"\n7\t"""red"", fox"\t1\n8\t"NA"\t0\n'),
        ("a.tsv", '\ttext\tlabel\n0\t"""red"", fox"\t1\n1\tNA\t0\n'),
        ("a.json", '[{"text": "\\"red\\", fox", "label": 1}, {"text": "NA", "label": 0}]'),
        ("a.csv", 'text;label;;\n"""red"", fox";1;;\nNA;0;;\n'),
    ],
)
def test_tables_as_people_save_them(name, content, tmp_path):
    (tmp_path / name).write_bytes(content.encode())
    read_table = importlib.import_module("labelled_data").read_table
    table = read_table(tmp_path / name, None, "label")
    assert (table.texts, table.labels) == ({"text": ['"red", fox', "NA"]}, ["1", "0"])


@pytest.mark.parametrize(
    ("task", "content", "message"),
    [
        ("sentence", "a\t1\n", "no column 'label'"),
        ("sentence", "text\tlabel\na\t1\nb\n", "line 3: has 1 cell, but the header has 2"),
        ("sentence", '"label",text\n1,"a\n0,b\n', "line 2: .* not closed"),
        ("sentence", "text\tlabel\na\tYes\nb\tyes\n", "two letter cases"),
        ("sentence", "text\tlabel\na\t1\n", "only the label '1'"),
        ("sentence", "id\tlabel\n1\t1\n2\t0\n", "--text_columns"),
        ("pair", "n\treview\tlabel\n", "--text_columns"),
        ("squad", '{"data": [{}]}', "not in SQuAD's format"),
    ],
)
def test_a_bad_file_is_named(task, content, message, run, compiled, tmp_path):
    (tmp_path / "bad").write_text(content)
    with pytest.raises(SystemExit, match=f"bad.*{message}"):
        run(task, *compiled("bert"), "--train", tmp_path / "bad")


@pytest.mark.parametrize("task", ["sentence", "squad"])
def test_help_says_that_rounding_can_pass_max_len(task, run, capsys):
    with pytest.raises(SystemExit):
        run(task, "--help")
    text = " ".join(capsys.readouterr().out.split())
    assert "width up to a multiple" in text and "the width can pass max_len" in text


def test_a_length_past_the_models_limit_is_refused(run, compiled, tmp_path):
    path = write_rows("sentence", tmp_path / "rows", [5, 6])
    with pytest.raises(SystemExit, match="takes 512 tokens; lower --max_len"):
        run("sentence", *compiled("bert"), "--train", path, "--max_len=600")


def test_an_unusable_output_folder_is_refused_before_any_work(run, compiled, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit, match="change --output_dir"):
        run("sentence", *compiled("bert"), "--train=missing", "--output_dir", tmp_path / "file")


@pytest.fixture
def tiny(tmp_path):
    """A vocabulary of a few tokens makes many steps quick."""
    path = tmp_path / "vocab.txt"
    path.write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\nred\ngreen\nblue\n")
    tokenloom.load(path, lowercase=True).save(tmp_path / "tiny.loom")
    return ["--random_model=bert", f"--tokenizer={tmp_path / 'tiny.loom'}"]


def test_it_learns_scores_and_predicts_them_in_the_files_order(run, tiny, tmp_path, capsys):
    scores = {"red " * 9: 0.5, "blue": -1.25, "green " * 4: 1.5}
    path, out, found = tmp_path / "a.tsv", tmp_path / "out", tmp_path / "found.jsonl"
    path.write_text("text\tlabel\n" + "".join(f"{t}\t{score}\n" for t, score in scores.items()))
    training = ["--train", path, "--epochs=40", "--lr=0.003", "--output_dir", out]
    run("sentence", *tiny, *training, "--dev", path, "--predictions", found)
    rows = [json.loads(line) for line in found.read_text().splitlines()]
    values = [row["prediction"] for row in rows]
    assert [row["index"] for row in rows] == [0, 1, 2]
    assert values == pytest.approx(list(scores.values()), abs=0.4)
    error = sum((a - b) ** 2 for a, b in zip(values, scores.values(), strict=True)) / 3
    report = capsys.readouterr().out.splitlines()[-1]
    assert report.startswith(f"mean squared error {error:.4f}") and "Spearman 1.000" in report

    path.write_text("id\ttext\n" + "".join(f"7\t{text}\n" for text in reversed(scores)))
    run("sentence", "--model", out, "--test", path, "--predictions", tmp_path / "found.json")
    again = [row["prediction"] for row in json.loads((tmp_path / "found.json").read_text())]
    assert again == pytest.approx(values[::-1], abs=1e-4)


def test_predicted_classes_stay_text_in_a_spreadsheet(run, tiny, tmp_path):
    path, found = tmp_path / "a.tsv", tmp_path / "found.csv"
    path.write_text("text\tlabel\nred red red\t=1+1\nblue\t-1\n")
    options = ["--train", path, "--test", path, "--epochs=15", "--lr=0.003", "--predictions", found]
    run("sentence", *tiny, *options)
    rows = [line.split(",")[:2] for line in found.read_text().splitlines()]
    assert rows == [["index", "prediction"], ["0", "'=1+1"], ["1", "-1"]]


@pytest.mark.parametrize(
    ("labels", "flags", "task"),
    [
        ("0.0 1.0 1.0", [], "2 classes"),
        ("1 2 5", ["--regression"], "a number"),
        ("0.5 1 1", ["--no-regression"], "2 classes"),
    ],
)
def test_what_makes_a_regression(labels, flags, task, run, tiny, tmp_path, capsys):
    (tmp_path / "a.tsv").write_text("text\tlabel\n" + "".join(f"a\t{x}\n" for x in labels.split()))
    run("sentence", *tiny, "--train", tmp_path / "a.tsv", "--max_steps=1", *flags)
    assert f"to {task}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--train", "a.tsv"], "line 4: 'NA' is not a number"),
        (["--dev", "a.tsv", "--predictions", "a.tsv"], "is an input"),
        (["--dev", "a.tsv", "--predictions", "no/b.tsv"], "a folder that exists"),
        (["--dev", "a.tsv", "--predictions", "b.xlsx"], "end --predictions with"),
        (["--train", "a.tsv", "--predictions", "b.tsv"], "give --dev or --test"),
        (["--test", "a.tsv"], "give --predictions"),
    ],
)
def test_scores_and_predictions_are_checked_first(options, message, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.tsv").write_text("text\tlabel\na\t0.5\nb\t1\nc\tNA\n")
    with pytest.raises(SystemExit, match=message):
        run("sentence", "--model=never-loaded", *options)
