"""A wrapped tokenizer of transformers against the plain one, as a Markdown table.

    python benchmarks/drop_in.py
    taskset -c 0 python benchmarks/drop_in.py --models bert --tasks tensors

Both run in this process and take turns. Every timed call gets texts that neither has seen, and the
last round's results are compared. The exit status is 1 if a target is missed.
"""

import argparse
import gc
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from harness import tables
from harness.inputs import read_corpus
from outside_data import DATA

MODELS = {
    "bert": "google-bert/bert-base-uncased",
    "gpt2": "openai-community/gpt2",
    "roberta": "FacebookAI/roberta-base",
    "t5": "google-t5/t5-small",
    "xlmr": "FacebookAI/xlm-roberta-base",
}
BATCH = 32


class Task(NamedTuple):
    title: str
    call: Callable[[Any, Any], Any]  # Of a tokenizer and what `prepare` gives.
    prepare: Callable[[Any, list[str]], Any] = lambda plain, texts: texts
    target: float | None = None


def word_ids(tokenizer: Any, words: list[list[str]]) -> list[Any]:
    encoded = tokenizer(words, is_split_into_words=True, truncation=True)
    return [encoded.word_ids(row) for row in range(len(words))]


TASKS = {
    "tensors": Task(
        "32 texts, padded, to tensors",
        lambda tokenizer, texts: tokenizer(texts, padding=True, return_tensors="pt"),
        target=10,
    ),
    "lists": Task("32 texts to lists", lambda tokenizer, texts: tokenizer(texts, truncation=True)),
    "single": Task("one text", lambda tokenizer, texts: tokenizer(texts[0])),
    "offsets": Task(
        "32 texts with offsets",
        lambda tokenizer, texts: tokenizer(texts, return_offsets_mapping=True),
    ),
    "words": Task(
        "32 lists of words, and their word_ids",
        word_ids,
        lambda plain, texts: [text.split() for text in texts],
    ),
    "pad": Task(
        "pad 32 rows to tensors",
        lambda tokenizer, rows: tokenizer.pad(rows, return_tensors="pt"),
        lambda plain, texts: [dict(plain(text)) for text in texts],
    ),
    "decode": Task(
        "batch_decode 32 rows of a tensor",
        lambda tokenizer, ids: tokenizer.batch_decode(ids, skip_special_tokens=True),
        lambda plain, texts: plain(texts, padding=True, return_tensors="pt")["input_ids"],
    ),
}


def as_lists(result: Any) -> Any:
    if hasattr(result, "items"):
        return {name: as_lists(value) for name, value in result.items()}
    return result.tolist() if hasattr(result, "tolist") else result


def microseconds(task: Task, tokenizer: Any, inputs: list[Any]) -> float:
    """The first call is not timed: in it the allocator tidies up after the other's turn."""
    first, *others = inputs
    task.call(tokenizer, first)
    start = time.perf_counter()
    for each in others:
        task.call(tokenizer, each)
    return (time.perf_counter() - start) / len(others) * 1e6


def measure(task: Task, name: str, rounds: list[list[list[str]]]) -> tuple[float, float]:
    """The median time of a plain and of a wrapped call. The first round only warms up."""
    from transformers import AutoTokenizer

    from tokenloom.compat.transformers import wrap

    plain = AutoTokenizer.from_pretrained(name)
    plain.pad_token = plain.pad_token or plain.eos_token
    wrapped = wrap(plain)
    gc.freeze()  # Else a full collection of torch's and transformers' objects falls on either.
    times = []
    for batches in rounds:
        inputs = [task.prepare(plain, texts) for texts in batches]
        times.append([microseconds(task, tokenizer, inputs) for tokenizer in (plain, wrapped)])
    for each in inputs:
        if as_lists(task.call(wrapped, each)) != as_lists(task.call(plain, each)):
            sys.exit(f"{name}, {task.title}: the results differ")
    theirs, ours = map(statistics.median, zip(*times[1:], strict=True))
    return theirs, ours


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--corpus", type=Path, default=DATA / "corpus", help="folder with short.jsonl[.xz]"
    )
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=list(MODELS))
    parser.add_argument("--tasks", nargs="+", choices=list(TASKS), default=list(TASKS))
    parser.add_argument("--repeats", type=int, default=7, help="rounds per figure (default: 7)")
    parser.add_argument("--calls", type=int, default=40, help="timed calls per round (default: 40)")
    given = parser.parse_args()

    texts, size = read_corpus(given.corpus, "short"), (given.calls + 1) * BATCH
    if len(texts) < (needed := size * (given.repeats + 1)):
        parser.error(f"these rounds need {needed} texts, and the corpus has {len(texts)}")
    rounds = [
        [texts[start : start + BATCH] for start in range(first, first + size, BATCH)]
        for first in range(0, needed, size)
    ]
    rows, is_missed = [], False
    for model in given.models:
        for task in (TASKS[name] for name in given.tasks):
            theirs, ours = measure(task, MODELS[model], rounds)
            is_missed |= theirs / ours < (task.target or 0)
            figures = map(tables.number, (theirs, ours, theirs / ours))
            rows.append([model, task.title, *figures, f"{task.target or ''}"])
    print(tables.machine(), end="\n\n")
    print(tables.markdown(["Model", "Call", "Plain, µs", "Wrapped, µs", "Ratio", "Target"], rows))
    sys.exit(is_missed)


if __name__ == "__main__":
    main()
