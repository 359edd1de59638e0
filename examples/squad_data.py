"""Reading and scoring question answering data in SQuAD's format."""

import json
import re
import string
from collections import Counter
from pathlib import Path
from typing import NamedTuple


class Question(NamedTuple):
    id: str
    text: str
    passage: str
    answers: list[str]  # Empty if the passage has none.
    span: tuple[int, int] | None  # Of the first answer, in code points.


def read_questions(path: Path) -> list[Question]:
    try:
        questions = [
            _question(asked, paragraph["context"])
            for article in json.loads(path.read_bytes())["data"]
            for paragraph in article["paragraphs"]
            for asked in paragraph["qas"]
        ]
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} is not in SQuAD's format: {error!r}") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if not questions:
        raise ValueError(f"{path} has no questions")
    return questions


def _question(asked: dict, passage: str) -> Question:
    answers, span = [answer["text"] for answer in asked["answers"]], None
    if not all(isinstance(text, str) for text in (asked["question"], passage, *answers)):
        raise ValueError(f"question {asked['id']!r}, its context and its answers must be strings")
    if answers:
        text, start = answers[0], asked["answers"][0]["answer_start"]
        if type(start) is not int or start < 0:
            raise ValueError(
                f"question {asked['id']!r}: answer_start {start!r} is no integer index"
            )
        if not text.strip() or passage[start : start + len(text)] != text:
            raise ValueError(
                f"the answer to question {asked['id']!r} is not at its answer_start, {start}"
            )
        span = start + len(text) - len(text.lstrip()), start + len(text.rstrip())
    return Question(str(asked["id"]), asked["question"], passage, answers, span)


def report(questions: list[Question], predictions: list[str], path: Path | None) -> None:
    """Print SQuAD's two scores, and write the answers by question id if there is a path."""
    exact = f1 = 0.0
    for question, prediction in zip(questions, predictions, strict=True):
        found, golds = _words(prediction), [_words(gold) for gold in question.answers or [""]]
        exact += found in golds
        f1 += max(_f1(found, gold) for gold in golds)
    count = len(questions)
    print(f"exact match {exact / count:.2%}, F1 {f1 / count:.2%} on {count} questions")
    if path:
        by_id = {question.id: text for question, text in zip(questions, predictions, strict=True)}
        path.write_text(json.dumps(by_id, indent=1))


def _words(text: str) -> list[str]:
    """SQuAD compares English answers without case, punctuation or articles."""
    bare = text.lower().translate(str.maketrans("", "", string.punctuation))
    return re.sub(r"\b(a|an|the)\b", " ", bare).split()


def _f1(found: list[str], gold: list[str]) -> float:
    shared = (Counter(found) & Counter(gold)).total()
    return 2 * shared / (len(found) + len(gold)) if found or gold else 1.0
