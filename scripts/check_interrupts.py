"""Measures how long Ctrl-C would wait in large calls of each kind. Needs Unix and 16 GB of memory.

    python scripts/check_interrupts.py [--megabytes 100] [--only PATTERN] [--busy]

Each call runs twice. In the first run a timer keeps signalling, and the longest gap between two
turns of its handler is the worst wait at any point. The second is really interrupted halfway.
The exit status is 1 if either passes half a second. Other programs lengthen both, so with --busy
gaps count only the calling thread's processor time, which leaves out its waits for other threads.
"""

import argparse
import re
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import pairwise, product

import numpy as np

import tokenloom
from tokenloom.training import MaskedLM

MOST_SECONDS = 0.5
TICK_SECONDS = 0.01
MODELS = {
    "wordpiece": "google-bert/bert-base-uncased",
    "bpe": "FacebookAI/roberta-base",
    "unigram": "FacebookAI/xlm-roberta-base",
}
SENTENCE = "The weaver counts 120 threads, and starts again. "
UNITS = {
    "prose": SENTENCE,
    "letter": "a",
    "spaces": " ",
    "chinese": "织布机上的线很长",
    "marks": "\u0301\u0323",
}

Call = Callable[[], object]
Clock = Callable[[], float]
Cases = Iterator[tuple[str, Callable[[], Call]]]  # A name, and what prepares the call.


@cache
def encoder(family: str, threads: int = 1) -> tokenloom.TextEncoder:
    return tokenloom.load(MODELS[family], threads=threads)


def text_cases(size: int) -> Cases:
    def one_text(family: str, threads: int, align: bool, unit: str) -> Call:
        text = unit * (size // len(unit.encode()))
        return partial(encoder(family, threads).tokenize, text, align=align)

    def rows(family: str, threads: int, align: bool) -> Call:
        texts = [SENTENCE] * (size // len(SENTENCE))
        return partial(encoder(family, threads), texts, align=align)

    for family, threads, align in product(MODELS, (1, 2), (False, True)):
        how = f"{family} threads={threads} align={align}"
        yield f"rows {how}", partial(rows, family, threads, align)
        for name, unit in UNITS.items():
            yield f"{name} {how}", partial(one_text, family, threads, align, unit)


def batch_cases(size: int) -> Cases:
    def pad(threads: int, text: str, rows: int, **options: object) -> Call:
        return partial(encoder("wordpiece", threads), [text] * rows, align=True, **options)

    def ragged_windows(threads: int) -> Call:
        tokenize = encoder("wordpiece", threads).tokenize
        return partial(tokenize, "a " * (size // 8), add_special_tokens=True, **small_windows)

    full = {"padding": "max_length"}
    small_windows = {"max_length": 6, "overlap": 3}
    for threads in (1, 2):
        shapes = {
            "many padded rows": partial(pad, threads, "a", size // 512, max_length=512, **full),
            "one padded row": partial(pad, threads, "a", 1, max_length=size, **full),
            "one long row": partial(pad, threads, "a " * (size // 2), 1),
            "windows": partial(pad, threads, "a " * (size // 512), 1, max_length=512, overlap=509),
            "ragged windows": partial(ragged_windows, threads),
        }
        for name, prepare in shapes.items():
            yield f"{name} threads={threads}", prepare


def other_cases(size: int) -> Cases:
    def decode(family: str, threads: int, method: str, count: int, rows: int) -> Call:
        ids = np.resize(np.arange(1000, 30000, dtype=np.int32), (rows, count // rows))
        return partial(getattr(encoder(family, threads), method), ids)

    def mask(rows: int) -> Call:
        masker = MaskedLM(encoder("wordpiece"), whole_word=True, max_length=512)
        return partial(masker, [SENTENCE * 40] * rows)

    for family, threads, rows in product(MODELS, (1, 2), (1, 100_000)):
        name = f"decode_text {family} threads={threads} rows={rows}"
        yield name, partial(decode, family, threads, "decode_text", size // 6, rows)
    yield "decode_tokens", partial(decode, "bpe", 1, "decode_tokens", size // 10, 1)
    yield "masking", partial(mask, size // (40 * len(SENTENCE)))
    for family, name in MODELS.items():
        yield f"loading {family}", partial(partial, tokenloom.load, name)


def longest_gap(call: Call, clock: Clock) -> tuple[float, float]:
    """The call's duration, and the longest time in it during which no signal was handled."""
    turns = [clock()]
    signal.signal(signal.SIGALRM, lambda *_: turns.append(clock()))
    signal.setitimer(signal.ITIMER_REAL, TICK_SECONDS, TICK_SECONDS)
    result = call()
    signal.setitimer(signal.ITIMER_REAL, 0)
    turns.append(clock())
    del result  # Freeing it is no part of the call.
    return turns[-1] - turns[0], max(after - before for before, after in pairwise(turns))


def delay_of_interrupt(call: Call, after: float) -> float:
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    due = time.perf_counter() + after
    try:
        signal.setitimer(signal.ITIMER_REAL, after)
        call()
        signal.pause()  # It finished early this time.
    except KeyboardInterrupt:
        pass
    return time.perf_counter() - due


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, default=100, help="the size of a call's text")
    parser.add_argument("--only", default="", help="a regular expression for the cases to run")
    parser.add_argument("--busy", action="store_true", help="measure gaps in processor time")
    arguments = parser.parse_args()
    size = arguments.megabytes * 10**6
    warnings.filterwarnings("ignore", "this batch is")  # Wider than the model takes.
    slow = 0
    print(f"{'seconds':48} {'call':>6} {'gap':>6} {'stop':>6}")
    for name, prepare in (*text_cases(size), *batch_cases(size), *other_cases(size)):
        if not re.search(arguments.only, name):
            continue
        call = prepare()
        duration, gap = longest_gap(call, time.thread_time if arguments.busy else time.perf_counter)
        delay = delay_of_interrupt(call, duration / 2)
        is_slow = max(gap, delay) > MOST_SECONDS
        slow += is_slow
        print(f"{name:48} {duration:6.2f} {gap:6.2f} {delay:6.2f}{' SLOW' * is_slow}", flush=True)
    return int(slow > 0)


if __name__ == "__main__":
    sys.exit(main())
