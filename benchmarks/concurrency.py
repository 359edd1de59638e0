"""Calls a second from two Python threads at once, against one thread.

    python benchmarks/concurrency.py --corpus FOLDER

Each call runs on its caller's thread alone, with warm caches. Run it on a free-threaded Python too.
"""

import argparse
import statistics
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from harness import options, tables
from harness.inputs import Inputs, read_corpus

import tokenloom

SECONDS = 0.05
LENGTHS = {"en": [60, 1000, 2000, 4000, 8000, 16000], "zh": [20, 100, 300, 1000]}
BATCHES = [32, 64, 128]


def calls_a_second(call: Callable[[Any], object], inputs: Sequence[Any], threads: int) -> float:
    done, start = [], threading.Barrier(threads + 1)

    def work(own: Sequence[Any]) -> None:
        calls = 0
        start.wait()
        while time.perf_counter() < began + SECONDS:
            for each in own:
                call(each)
            calls += len(own)
        done.append(calls)

    workers = [threading.Thread(target=work, args=[inputs[i::threads]]) for i in range(threads)]
    for worker in workers:
        worker.start()
    began = time.perf_counter()
    start.wait()
    for worker in workers:
        worker.join()
    return sum(done) / (time.perf_counter() - began)


def row(name: str, call: Callable[[Any], object], inputs: Sequence[Any], repeats: int) -> list[str]:
    for each in inputs:
        call(each)
    runs = [[calls_a_second(call, inputs, threads) for threads in (1, 2)] for _ in range(repeats)]
    alone = statistics.median(one for one, _ in runs)
    gain = statistics.median(two / one for one, two in runs)
    return [name, tables.number(1e6 / alone), f"{gain:.2f}×"]


def cells(given: argparse.Namespace, enc: Any) -> Any:
    for corpus, lengths in LENGTHS.items():
        whole = "\n\n".join(read_corpus(given.corpus, corpus, 1))
        for length in lengths:
            texts = [whole[i * length : (i + 1) * length] for i in range(48)]
            yield f"`tokenize`, {length:,} characters of {corpus}", enc.tokenize, texts
    short = read_corpus(given.corpus, "short", 0.5)
    yield "`count`, one short text", enc.count, short[:200]
    for rows in BATCHES:
        batches = [short[i * rows : (i + 1) * rows] for i in range(48)]
        yield f"A padded batch of {rows} short texts", enc, batches


def main() -> None:
    parser = options.parser(__doc__)
    parser.add_argument("--model", default="llama3")
    given = parser.parse_args()
    enc = tokenloom.load(Inputs(given).tokenizer(given.model), threads=1)
    rows = [row(*cell, given.repeats) for cell in cells(given, enc)]
    gil = "with" if getattr(sys, "_is_gil_enabled", lambda: True)() else "without"
    print(f"{tables.machine()}, {gil} the GIL. {given.model}; medians of {given.repeats}.\n")
    print(tables.markdown(["Call", "µs from one thread", "Two threads ÷ one"], rows))


if __name__ == "__main__":
    main()
