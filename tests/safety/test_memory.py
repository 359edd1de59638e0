"""Running out of memory is a MemoryError, after which the encoder still works."""

import pytest
from support.safety import FAMILIES, needs_linux, run_apart, write_tokenizer

pytestmark = needs_linux

# Each cap is tried in a child of its own, so that none inherits memory that another has freed.
SWEEP = """
    def sweep(call, spares):
        def attempt():
            leave_memory(spare)
            try:
                result = call()
            except MemoryError:
                result = None
            lift_cap()
            expected = oracle()
            assert np.array_equal(call(), expected)
            assert result is None or np.array_equal(result, expected)
            return int(result is None)

        statuses = {}
        for spare in spares:
            statuses.setdefault(status_in_child(attempt), spare)
        assert statuses.keys() == {0, 1}, statuses  # Some fit, some do not, and none dies.

    enc = tokenloom.load(sys.argv[1], threads=2)
    fresh = tokenloom.load(sys.argv[1], threads=1)
    MIB = 1 << 20
"""


@pytest.mark.parametrize("family", FAMILIES)
def test_encoding(tmp_path, family):
    code = """
    texts = ["ab aab. " * 20] * 1000 + ["ab" * 200_000] * 2
    oracle = lambda: fresh.tokenize(texts, align=True).offsets
    sweep(lambda: enc.tokenize(texts, align=True).offsets, [*range(0, 120 * MIB, 8 * MIB), 1 << 30])
    """
    run_apart(SWEEP + code, write_tokenizer(tmp_path, family))


def test_padding_and_decoding(tmp_path):
    code = """
    spares = [*range(0, 32 * MIB, 4 * MIB), 1 << 30]
    pad = lambda enc: enc(["a b"] * 1000, max_length=1000, padding="max_length")["input_ids"]
    oracle = lambda: pad(fresh)
    sweep(lambda: pad(enc), spares)

    ids = np.full((4, 300_000), 3)
    enc.decode_text([3])
    oracle = lambda: fresh.decode_text(ids)
    sweep(lambda: enc.decode_text(ids), spares)
    """
    run_apart(SWEEP + code, write_tokenizer(tmp_path))


def test_a_thread_that_starts_with_no_memory_to_spare(tmp_path):
    code = """
    ids = np.full((2, 140_000), 3)
    enc.decode_text([3])
    oracle = lambda: fresh.decode_text(ids)
    stack = resource.getrlimit(resource.RLIMIT_STACK)[0]
    near_one_stack = range(stack - 8192, stack + 65536, 4096) if stack > 0 else []
    sweep(lambda: enc.decode_text(ids), [0, *near_one_stack, 1 << 30])
    """
    run_apart(SWEEP + code, write_tokenizer(tmp_path))


def test_without_threads_the_caller_does_all_the_work(tmp_path):
    code = """
        enc = tokenloom.load(sys.argv[1], threads=4)
        texts = ["ab aab. " * 20] * 5000
        expected = tokenloom.load(sys.argv[1], threads=1)(texts)["input_ids"]
        enc.decode_text([3])
        if os.getuid() == 0:
            os.setuid(65534)  # The limit does not bind root.
        resource.setrlimit(resource.RLIMIT_NPROC, (0, 0))
        with pytest.raises(RuntimeError, match="can't start new thread"):
            threading.Thread().start()
        batch = enc(texts)
        assert np.array_equal(batch["input_ids"], expected)
        assert len(set(enc.decode_text(batch))) == 1
    """
    run_apart(code, write_tokenizer(tmp_path))
