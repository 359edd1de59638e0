"""How many threads an encoder uses, and when."""

import pytest
from support.safety import needs_linux, run_apart, write_tokenizer

from tokenloom._runtime import threads

V2, V1 = "0::/jobs/a\n", "5:memory:/x\n4:cpu,cpuacct:/docker/1f\n"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        (V2, {"jobs/a/cpu.max": "max 100000\n"}, []),
        (V2, {"jobs/a/cpu.max": "250000 100000\n"}, [3]),
        (V2, {"jobs/a/cpu.max": "800000 100000\n", "jobs/cpu.max": "50000 100000\n"}, [8, 1]),
        ("0::/\n", {"cpu.max": "400000 100000\n"}, [4]),
        (V1, {"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, [2]),
        (V1, {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, []),
        ("", {}, []),
    ],
)
def test_cgroup_quotas(tmp_path, groups, files, expected):
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": groups, **contents}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(threads.cgroup_quotas(str(tmp_path))) == expected


def test_the_variable_overrides_the_quota(monkeypatch):
    monkeypatch.setattr(threads, "cgroup_quotas", lambda: [1])
    monkeypatch.setenv("TOKENLOOM_THREADS", "")
    assert threads.default_threads() == 1
    monkeypatch.setenv("TOKENLOOM_THREADS", " 12 ")
    assert threads.default_threads() == 12


@pytest.mark.parametrize("value", ["0", "-1", "1.5", "all", "²", "9" * 30])
def test_a_bad_variable_is_refused(monkeypatch, value):
    monkeypatch.setenv("TOKENLOOM_THREADS", value)
    with pytest.raises(ValueError, match=r"TOKENLOOM_THREADS=.* is not a number of threads"):
        threads.default_threads()


@needs_linux
def test_a_mid_sized_call_starts_threads_which_end_when_idle(tmp_path):
    code = """
        os.environ["TOKENLOOM_THREADS"] = "3"
        enc = tokenloom.load(sys.argv[1])
        count = lambda: len(os.listdir("/proc/self/task"))
        before = count()
        enc(["ab aab. " * 10] * 32)
        assert count() == before
        expected = enc.tokenize(["ab aab. " * 100] * 64).to_list()
        assert count() == before + 2
        deadline = time.monotonic() + 60
        while count() > before and time.monotonic() < deadline:
            time.sleep(0.1)
        assert count() == before
        assert enc.tokenize(["ab aab. " * 100] * 64).to_list() == expected
    """
    run_apart(code, write_tokenizer(tmp_path))
