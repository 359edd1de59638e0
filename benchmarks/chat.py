"""Conversations to labelled rows, against transformers' `apply_chat_template`.

    python benchmarks/chat.py
    python benchmarks/chat.py --tables calls --template chat_template.jinja

`files` goes from a JSON Lines file to labelled rows on disk, with `shard` and with `datasets.map`.
`calls` times one conversation of each length, with `enc.chat` and with a wrapped tokenizer.
All run in this process and take turns; imports and loading the tokenizer are not timed. The exit
status is 1 if a target is missed.
"""

import argparse
import gc
import itertools
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from harness import tables
from harness.inputs import read_corpus
from outside_data import DATA

import tokenloom
from tokenloom.compat.transformers import wrap
from tokenloom.corpus import Shards, shard

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES_TARGET, MOST_LABEL_COST = 10, 3
# transformers finds labels only with generation blocks, which the model's own template lacks.
# This writes the same text, given a system message. `shard` runs on the model's own.
MARKED = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\n' }}{% if m.role == 'assistant' %}"
    "{% generation %}{{ m.content + '<|im_end|>' }}{% endgeneration %}"
    "{% else %}{{ m.content + '<|im_end|>' }}{% endif %}{{ '\n' }}{% endfor %}"
)
# The characters of a question and of a reply, and the exchanges in a conversation.
SHAPES = {"long": (300, 1500, 3), "short": (80, 300, 1)}


def conversations(corpus: Path, shape: tuple[int, int, int]) -> Iterator[list[dict[str, str]]]:
    text = " ".join(read_corpus(corpus, "en")).replace("<", "(")  # No message spells a token.
    *sizes, exchanges = shape
    at = 0
    while True:
        messages = [{"role": "system", "content": "Answer briefly."}]
        for role, size in list(zip(("user", "assistant"), sizes, strict=True)) * exchanges:
            at = (at + size) % (len(text) - max(sizes))
            messages.append({"role": role, "content": text[at : at + size].strip()})
        yield messages


def medians(calls: list[Callable[[], Any]], repeats: int) -> list[float]:
    def seconds(call: Callable[[], Any]) -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    rounds = [list(map(seconds, calls)) for _ in range(repeats)]
    return list(map(statistics.median, zip(*rounds, strict=True)))


def with_datasets(tokenizer: Any, file: Path, folder: str, processes: int | None) -> Any:
    import datasets

    def label(batch: dict[str, Any]) -> dict[str, Any]:
        rows = tokenizer.apply_chat_template(
            batch["messages"], chat_template=MARKED, return_assistant_tokens_mask=True
        )
        return {"input_ids": rows["input_ids"], "assistant_masks": rows["assistant_masks"]}

    datasets.disable_progress_bars()
    chats = datasets.Dataset.from_json(str(file), cache_dir=folder)
    return chats.map(label, batched=True, num_proc=processes, remove_columns="messages")


def files_row(
    given: argparse.Namespace, theirs: Any, name: str, work: Path
) -> tuple[list[str], bool]:
    file, size = work / f"{name}.jsonl", 0
    with file.open("w") as lines:
        for messages in conversations(given.corpus, SHAPES[name]):
            if (
                size := size + lines.write(json.dumps({"messages": messages}) + "\n")
            ) > given.megabytes * 1e6:
                break
    results: dict[str, Any] = {}

    def ours() -> None:
        folder = tempfile.mkdtemp(dir=work)
        shard(encoders.pop(), file, folder, chat=True, progress=False)
        results["ours"] = Shards(folder, columns=["input_ids", "labels"])

    def peer(processes: int | None) -> None:
        results["theirs"] = with_datasets(theirs, file, tempfile.mkdtemp(dir=work), processes)

    encoders = [tokenloom.load(theirs) for _ in range(given.repeats)]  # Each has an empty cache.
    calls = [ours, lambda: peer(None), lambda: peer(os.cpu_count())]
    own, *others = medians(calls, given.repeats)
    for row, expected in zip(results["ours"], results["theirs"], strict=True):
        found = row["input_ids"].tolist(), (row["labels"] != -100).tolist()
        if found != (expected["input_ids"], expected["assistant_masks"]):
            sys.exit(f"{name}: the results differ")
    figures = map(tables.number, (*others, own, min(others) / own))
    return [f"{len(results['ours']):,} {name}", *figures], min(others) / own < FILES_TARGET


def calls_row(given: argparse.Namespace, theirs: Any, count: int) -> tuple[list[str], bool]:
    enc, wrapped = tokenloom.load(theirs), wrap(theirs)
    source = conversations(given.corpus, (80, 300, count // 2))
    chats = [each[1:] for each in itertools.islice(source, max(2000 // count, 1))]
    if enc.tokenize_chat(chats).to_list() != wrapped.apply_chat_template(chats)["input_ids"]:
        sys.exit(f"{count} messages: the results differ")
    calls = [wrapped.apply_chat_template, enc.chat, lambda chat: enc.chat(chat, labels=True)]
    times = medians([lambda call=call: list(map(call, chats)) for call in calls], 3 * given.repeats)
    peer, plain, labelled = (each / len(chats) * 1e6 for each in times)
    figures = map(tables.number, (peer, plain, labelled, peer / plain, labelled / plain))
    return [f"{count:,}", *figures], plain > peer or labelled > MOST_LABEL_COST * plain


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--corpus", type=Path, default=DATA / "corpus", help="folder with en.jsonl")
    parser.add_argument(
        "--tables", nargs="+", choices=["files", "calls"], default=["files", "calls"]
    )
    parser.add_argument("--shapes", nargs="+", choices=list(SHAPES), default=list(SHAPES))
    parser.add_argument("--megabytes", type=float, default=10, help="of each file (default: 10)")
    parser.add_argument("--template", type=Path, help="for `calls`, in the place of the model's")
    parser.add_argument("--repeats", type=int, default=3, help="rounds per figure (default: 3)")
    given = parser.parse_args()

    import datasets  # noqa: F401
    from transformers import AutoTokenizer

    theirs = AutoTokenizer.from_pretrained(MODEL, model_max_length=10**9)
    gc.freeze()  # Else a full collection of transformers' objects falls on any of them.
    print(tables.machine())
    results = []
    if "files" in given.tables:
        with tempfile.TemporaryDirectory() as work:
            results = [files_row(given, theirs, name, Path(work)) for name in given.shapes]
        header = ["Conversations", "map, s", "map with num_proc, s", "shard, s", "Ratio"]
        print("\n" + tables.markdown(header, [row for row, _ in results]))
    if "calls" in given.tables:
        if given.template:
            theirs.chat_template = given.template.read_text(encoding="utf-8")
        rows = [calls_row(given, theirs, count) for count in (2, 40, 400, 1000)]
        header = ["Messages", "Wrapped, µs", "chat, µs", "With labels, µs", "Ratio", "Labels' cost"]
        print("\n" + tables.markdown(header, [row for row, _ in rows]))
        results += rows
    sys.exit(any(is_missed for _, is_missed in results))


if __name__ == "__main__":
    main()
