"""Ctrl-C reaches into native calls. scripts/check_interrupts.py measures how soon."""

import pytest
from support.safety import FAMILIES, needs_linux, run_apart, write_tokenizer

pytestmark = needs_linux

# A timer signals all the time. Python alone would run the handler at most once for a native call,
# after it, so a third turn at one instruction shows that the call itself is listening.
INTERRUPT = """
    def interrupt(call):
        places = []

        def handler(_, frame):
            places.append((frame, frame.f_lasti))
            if places[-3:] == [places[-1]] * 3:
                signal.setitimer(signal.ITIMER_REAL, 0)
                assert enc.tokenize("ab").to_list() == short  # A handler may use the encoder.
                raise KeyboardInterrupt

        short = enc.tokenize("ab").to_list()
        signal.signal(signal.SIGALRM, handler)
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
            call()
        texts = ["ab aab. " * 20] * 3000
        assert enc.tokenize(texts).to_list() == tokenloom.load(path).tokenize(texts).to_list()

    path = sys.argv[1]
    enc = tokenloom.load(path, threads=int(sys.argv[2]))
"""


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("family", FAMILIES)
def test_tokenizing(tmp_path, family, threads):
    code = """
    interrupt(lambda: enc.tokenize(["ab" * 2_000_000] * 200))
    interrupt(lambda: enc.tokenize([" " * 1000] * 4_000_000))
    """
    run_apart(INTERRUPT + code, write_tokenizer(tmp_path, family), threads)


@pytest.mark.parametrize("threads", [1, 2])
def test_counting_and_chunking(tmp_path, threads):
    code = """
    interrupt(lambda: enc.count(["ab " * 1_000_000] * 2000))
    interrupt(lambda: enc.chunk(["ab " * 1_000_000] * 200, 9))
    interrupt(lambda: enc.truncate([" " * 1_000_000] * 2000, 9))
    """
    run_apart(INTERRUPT + code, write_tokenizer(tmp_path), threads)


@pytest.mark.parametrize("threads", [1, 2])
def test_windows_and_decoding(tmp_path, threads):
    code = """
    interrupt(lambda: enc(["a " * 4000], ["a " * 4000], max_length=8, overlap=3))
    interrupt(lambda: enc.decode_text(np.full((2000, 10_000), 3, np.int32)))
    interrupt(lambda: enc.decode_tokens(np.full(10_000_000, 3, np.int32)))
    """
    run_apart(INTERRUPT + code, write_tokenizer(tmp_path), threads)
