"""Answer spans to window positions and back."""

import json

import numpy as np
import pytest
from support import data

from tokenloom.training import answer_positions, best_answers

PASSAGE = "The 🦊 café opened in Oslo in 1998 and a second one followed in Bergen."


def windows_of(enc, segment, questions, passages, **options):
    texts = (questions, passages) if segment else (passages, questions)
    truncation = "only_second" if segment else "only_first"
    return enc(*texts, truncation=truncation, align=True, **options)


def perfect_logits(windows, positions):
    columns = np.arange(windows["input_ids"].shape[1])
    return [(columns == each[:, None]).astype(float) for each in positions.values()]


@pytest.mark.parametrize(("model", "segment"), [("bert", 1), ("roberta", 1), ("xlnet", 0)])
def test_each_window_points_at_the_answer_or_its_class_token(model, segment, request):
    enc, start = request.getfixturevalue(model), PASSAGE.index("Oslo in 1998")
    spans, passages = [(start, start + 12), None], [PASSAGE, "No."]
    options = {"max_length": 16, "overlap": 5, "round_to": 4}
    windows = windows_of(enc, segment, ["Where?", "Who?"], passages, **options)
    positions = answer_positions(enc, windows, spans, segment=segment)
    seen = set()
    for ids, first, last in zip(windows["input_ids"], *positions.values(), strict=True):
        seen.add(whole := "oslo in 1998" in enc.decode_text(ids).lower())
        if whole:
            assert enc.decode_text(ids[first : last + 1]).strip().lower() == "oslo in 1998"
        else:
            assert first == last and ids[first] == enc.vocab.cls_id
    assert seen == {True, False}

    logits = perfect_logits(windows, positions)
    found, absent = best_answers(enc, windows, *logits, passages, segment=segment).values()
    assert found == ("Oslo in 1998", start, start + 12, 2, 0)
    assert absent.no_answer_score > absent.score


@pytest.mark.parametrize(
    ("model", "segment", "language"), [("bert", 1, "en"), ("xlnet", 0, "en"), ("bert", 1, "zh")]
)
def test_real_answers_survive_the_round_trip(model, segment, language, request):
    enc = request.getfixturevalue(model)
    articles = json.loads(data(f"tasks/xquad.{language}.json").read_bytes())["data"][:12]
    samples = [
        (asked["question"], paragraph["context"], asked["answers"][0])
        for article in articles
        for paragraph in article["paragraphs"]
        for asked in paragraph["qas"]
    ]
    questions, passages, golds = zip(*samples, strict=True)
    spans = [(gold["answer_start"], gold["answer_start"] + len(gold["text"])) for gold in golds]
    windows = windows_of(enc, segment, list(questions), list(passages), max_length=192, overlap=80)
    logits = perfect_logits(windows, answer_positions(enc, windows, spans, segment=segment))
    answers = best_answers(enc, windows, *logits, passages, segment=segment, max_answer_length=80)
    pairs = list(zip(answers.values(), golds, strict=True))
    assert len(windows.source_rows) > len(samples)
    assert all(gold["text"].strip() in answer.text for answer, gold in pairs)
    # The others start or end inside a token.
    assert np.mean([answer.text == gold["text"] for answer, gold in pairs]) > 0.9


def test_the_best_span_is_the_best_of_all_in_the_passage(bert):
    options = {"max_length": 16, "overlap": 3, "truncation": "only_second", "align": True}
    tokens = bert.tokenize(["Where?"], [PASSAGE], **options)
    starts, ends = np.random.default_rng(0).normal(size=(2, len(tokens.ids)))
    starts[tokens.sequence_ids != 1] = 9
    inside = tokens.sequence_ids == 1
    score, first, last = max(
        (starts[first] + ends[last], first, last)
        for first in range(len(inside))
        for last in range(first, min(first + 3, len(inside)))
        if inside[first : last + 1].all()
    )
    logits = (np.split(each, tokens.row_splits[1:-1]) for each in (starts, ends))
    answer = best_answers(bert, tokens, *logits, [PASSAGE], segment=1, max_answer_length=3)[0]
    assert answer[1:4] == (tokens.offsets[first, 0], tokens.offsets[last, 1], score)


def test_an_empty_passage_has_no_answer(bert):
    windows, logits = bert(["Who?"], [""], align=True), np.zeros((1, 5))
    assert best_answers(bert, windows, logits, logits, [""], segment=1)[0][:4] == (
        "",
        0,
        0,
        -np.inf,
    )


def test_bad_input_is_named(bert):
    windows = bert(["Where is it?"], ["Oslo"], align=True)
    logits = np.zeros(windows["input_ids"].shape)
    with pytest.raises(ValueError, match=r"row 0: \(-1, 3\) is no span"):
        answer_positions(bert, windows, [(-1, 3)], segment=1)
    with pytest.raises(ValueError, match="row 0: start_logits has the shape"):
        best_answers(bert, windows, logits[:, 1:], logits, ["Oslo"], segment=1)
    with pytest.raises(ValueError, match="check that segment=0 is the passage"):
        best_answers(bert, windows, logits, logits, ["Oslo"], segment=0)
