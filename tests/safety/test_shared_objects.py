"""Threads that share an encoder, a list or a stream. Without the GIL they really run at once."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROOT

import tokenloom

TEXTS = [f"the weaver counts {i} threads. " * (i % 90) for i in range(150)]


@pytest.fixture
def enc():
    return tokenloom.load(ROOT / "examples" / "sample" / "vocab.txt", lowercase=True)


def at_once(*calls):
    start = threading.Barrier(len(calls))

    def run(call):
        start.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def test_first_calls_of_every_kind(enc):
    def work():
        ids = [enc.tokenize(text).ids.tolist() for text in TEXTS]
        batch = enc(TEXTS[:40], max_length=64, align=True)
        padded = batch["input_ids"].tolist(), batch.offsets.tolist(), enc.decode_text(batch)
        budgets = [*map(enc.count, TEXTS)], enc.chunk(TEXTS, 30), enc.truncate(TEXTS, 9)
        return ids, padded, budgets, enc.decode_text(ids), enc.vocab.token_to_id("the")

    assert at_once(*[work] * 4) == [work()] * 4


@pytest.mark.parametrize("method", ["count", "decode_text"])
def test_a_list_that_another_thread_changes(enc, method):
    """Every state of the list gives its own result or an error, and never touches freed memory."""
    make = {"count": lambda: " ".join(["the"] * 3), "decode_text": lambda: [7, 7, 7]}[method]
    call, shared, done = getattr(enc, method), [], threading.Event()
    (expected,) = call([make()])

    def change():
        while not done.is_set():
            shared.extend([make() for _ in range(500)])
            shared.clear()

    def read():
        try:
            for _ in range(3000):
                with contextlib.suppress(RuntimeError, ValueError, IndexError):
                    assert set(call(shared)) <= {expected}
        finally:
            done.set()

    at_once(change, read)


def test_a_shared_stream_loses_nothing(enc):
    stream, word = enc.stream(), enc.vocab.token_to_id("the")
    texts = at_once(*[lambda: "".join(stream.push(word) for _ in range(20_000))] * 2)
    assert ("".join(texts) + stream.flush()).count("the") == 40_000
