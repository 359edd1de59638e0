"""What other threads may do during a call: share the encoder, change the list, fork and exit."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.safety import FAMILIES, needs_linux, run_apart, small_encoder, write_tokenizer

TEXTS = [f"ab aab {'abc' * (row % 40)}. " * 5 for row in range(1000)]


@pytest.mark.parametrize("family", FAMILIES)
def test_many_threads_on_a_new_encoder(tmp_path, family):
    def results(enc):
        batch = enc(TEXTS, align=True)
        return batch["input_ids"], batch.offsets, enc.decode_text(batch), enc.tokenize("ab").ids

    expected = results(small_encoder(tmp_path, family))
    with ThreadPoolExecutor(16) as pool:
        for found in pool.map(results, [small_encoder(tmp_path, family, threads=2)] * 32):
            assert all(map(np.array_equal, found, expected))


def test_a_list_that_changes_during_a_call(tmp_path):
    enc = small_encoder(tmp_path, threads=2)
    rows = {letter: enc.tokenize(f"{letter} " * 500).to_list()[0] for letter in "cd"}
    texts, done = [], threading.Event()

    def churn():  # The list holds the only reference to each string.
        while not done.is_set():
            for letter, count in (("c", 600), ("d", 300)):
                texts[:] = [f"{letter} " * 500 for _ in range(count)]

    with ThreadPoolExecutor(1) as pool:
        churning = pool.submit(churn)
        try:
            found = [enc.tokenize(texts).to_list() for _ in range(20)]
        finally:
            done.set()
        churning.result()
    assert any(found)
    assert all(each in ([], [rows["c"]] * 600, [rows["d"]] * 300) for each in found)


BUSY_THREADS = """
    enc = tokenloom.load(sys.argv[1], threads=2)
    texts = ["ab aab. " * 20] * 3000
    expected = enc.decode_text(enc(texts))
    started = threading.Barrier(4)

    def work():
        started.wait()
        while True:
            enc.decode_text(enc(texts))

    for _ in range(3):
        threading.Thread(target=work, daemon=True).start()
    started.wait()
"""


@needs_linux
def test_forking_while_threads_encode(tmp_path):
    code = """
    for _ in range(15):
        assert status_in_child(lambda: int(enc.decode_text(enc(texts)) != expected)) == 0
    """
    run_apart(BUSY_THREADS + code, write_tokenizer(tmp_path))


@needs_linux
def test_forking_while_a_thread_prepares_to_decode(tmp_path):
    code = """
        from tokenloom._compiler import decoding

        enc = tokenloom.load(sys.argv[1])
        compile_decoding, entered = decoding.compile_decoding, threading.Event()

        def stall(*_):
            decoding.compile_decoding = compile_decoding
            entered.set()
            threading.Event().wait()

        decoding.compile_decoding = stall
        threading.Thread(target=enc.decode_text, args=([2],), daemon=True).start()
        assert entered.wait(60)
        assert status_in_child(lambda: int(enc.decode_text([2]) != "a")) == 0
    """
    run_apart(code, write_tokenizer(tmp_path))


@needs_linux
def test_exiting_while_daemon_threads_encode(tmp_path):
    code = """
    class SlowToGo:  # Keeps the interpreter finalizing while the threads come back for the GIL.
        def __del__(self, sleep=time.sleep):
            sleep(0.3)

    sys.slow_to_go = SlowToGo()
    time.sleep(0.05)
    """
    run_apart(BUSY_THREADS + code, write_tokenizer(tmp_path))
