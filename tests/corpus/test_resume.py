"""However a job is run, stopped and continued, it writes the same bytes or refuses."""

import gzip
import itertools
import json
import os
import resource
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import ROOT

import tokenloom
from tokenloom.corpus import _plan, _rows, shard
from tokenloom.corpus._folder import OutputFolder


def contents(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in Path(folder).rglob("*")
    }


def stop_at(monkeypatch, step):
    """Ctrl-C just before the job's nth file gets its name."""
    steps = itertools.count()

    def sync(_):
        if next(steps) == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", sync)


@pytest.fixture
def files(corpus):
    """One file that tasks share, and one that gives several shards in one task."""
    content = corpus.read_bytes()[:5000] + b"\n"  # The last line is cut, and so bad.
    corpus.write_bytes(content)
    Path("b.jsonl.gz").write_bytes(gzip.compress(content * 2))
    return [corpus, "b.jsonl.gz"]


@pytest.fixture
def unfinished(enc, corpus, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        stop_at(patch, 12)
        shard(enc, corpus, "out", shard_size=2000)


@pytest.mark.parametrize("extra", [{"pack": 16}, {"format": "parquet", "keep": "n"}])
def test_a_job_stopped_at_any_step_continues_to_the_same_bytes(enc, files, monkeypatch, extra):
    options = {"shard_size": 2000, "skip_bad_rows": True, **extra}
    stop_at(monkeypatch, None)
    shard(enc, files, "clean", **options)
    for step in itertools.count():
        stop_at(monkeypatch, step)
        try:
            shard(enc, files, f"out{step}", **options)
            break
        except KeyboardInterrupt:
            assert not Path(f"out{step}/manifest.json").exists()
        shard(enc, files, f"out{step}", **options)
        assert contents(f"out{step}") == contents("clean"), step
    assert step > 15


def test_finished_shards_are_not_made_again(enc, corpus, monkeypatch):
    Path("b.jsonl.gz").write_bytes(gzip.compress(corpus.read_bytes()))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        stop_at(patch, 1 + 3 * 2)  # The request, then two shards' files and receipts.
        shard(enc, "b.jsonl.gz", "out", shard_size=1000)
    tokenized, apply = [], _rows.Tokenizing.apply
    monkeypatch.setattr(
        _rows.Tokenizing, "apply", lambda *given: tokenized.append(len(given[2])) or apply(*given)
    )
    shards = shard(enc, "b.jsonl.gz", "out", shard_size=1000)["shards"]
    assert sum(tokenized) == sum(described["documents"] for described in shards[2:]) > 0


def test_a_shard_lost_while_the_job_was_stopped_is_made_again(enc, corpus, unfinished):
    Path("out/shard-00000-00000.bin").write_bytes(b"")
    Path("out/shard-00001-00000.idx").unlink()
    for out in ["out", "clean"]:
        shard(enc, corpus, out, shard_size=2000)
    assert contents("out") == contents("clean")


def test_a_full_disk_is_named_and_the_job_continues(enc, corpus):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for format in ["megatron", "parquet"]:
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
        try:
            with pytest.raises(OSError, match="Make room; the same command then continues"):
                shard(enc, corpus, format, format=format)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        for out in [format, f"clean-{format}"]:
            shard(enc, corpus, out, format=format)
        assert contents(format) == contents(f"clean-{format}")


@pytest.mark.parametrize("extra", [{}, {"pack": 16}, {"format": "parquet", "keep": "n"}])
def test_threads_and_ranks_give_the_same_bytes(model, files, extra, monkeypatch):
    monkeypatch.setattr("tokenloom._reading.lines.BATCH_BYTES", 200)
    options = {"shard_size": 1500, "skip_bad_rows": True, **extra}
    one, two = (tokenloom.load(model, threads=threads) for threads in [1, 16])
    manifest = shard(one, files, "one", **options)
    shard(two, files, "two", **options)
    results = [shard(two, files, "ranks", rank=r, world_size=3, **options) for r in [2, 0, 1, 0]]
    assert results == [None, None, manifest, manifest]
    assert contents("one") == contents("two") == contents("ranks")


@pytest.mark.parametrize("is_finished", [False, True])
def test_another_job_is_refused_and_changes_nothing(enc, corpus, unfinished, is_finished):
    if is_finished:
        shard(enc, corpus, "out", shard_size=2000)
    before = contents("out")

    def refused(message, encoder=enc, files=corpus, **options):
        with pytest.raises(FileExistsError, match=message):
            shard(encoder, files, "out", **{"shard_size": 2000, **options})

    refused("append_eos=False, not True", append_eos=True)
    refused("shard_size=2000, not 3000", shard_size=3000)
    refused("had 1 input files", files=[corpus, corpus])
    refused("where this job reads", files=shutil.copy(corpus, "copy.jsonl"))
    Path("vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\n[PAD]\n[MASK]\na\n")
    refused("another tokenizer", encoder=tokenloom.load("vocab.txt", lowercase=True))
    times = corpus.stat()
    corpus.write_bytes(corpus.read_bytes().replace(b'"n": 7,', b'"n": 8,'))
    refused("has changed")
    os.utime(corpus, ns=(times.st_atime_ns, times.st_mtime_ns))
    refused("has changed")
    assert contents("out") == before


@pytest.mark.parametrize("name", ["notes.txt", "shard-00000-00000.bin", "manifest.json"])
def test_a_folder_that_holds_something_else_is_refused(enc, corpus, name):
    Path("out").mkdir()
    Path("out", name).write_text("{}")
    with pytest.raises((FileExistsError, tokenloom.FormatError), match=name):
        shard(enc, corpus, "out")
    assert contents("out") == {name: b"{}"}


def test_a_job_that_wrote_nothing_leaves_the_folder_free(enc, corpus):
    content = corpus.read_text()
    corpus.write_text(content + "oops\n")
    with pytest.raises(tokenloom.FormatError):
        shard(enc, corpus, "out")
    corpus.write_text(content)
    assert shard(enc, corpus, "out")["documents"] == content.count("\n")


def test_the_output_may_lie_inside_the_input_folder(enc, corpus):
    assert shard(enc, ".", "out", format="parquet") == shard(enc, ".", "out", format="parquet")


def test_an_unfinished_job_of_another_version_is_refused(enc, corpus, monkeypatch):
    """Release 0.1 divided inputs in another way, and named no plan in its request."""
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(_plan, "VERSION", None)
        stop_at(patch, 12)
        shard(enc, corpus, "out", shard_size=2000)
    [request] = Path("out").glob(".job-*/request.json")
    request.write_text(json.dumps({k: v for k, v in json.loads(request.read_text()).items() if v}))
    before = contents("out")
    with pytest.raises(FileExistsError, match=r"another version.*That version can finish it"):
        shard(enc, corpus, "out", shard_size=2000)
    assert contents("out") == before


@pytest.mark.parametrize("attempt", range(5))
def test_the_same_job_twice_at_once(enc, corpus, attempt):
    options, start = {"shard_size": 1000 * 3**attempt}, threading.Barrier(2)

    def run(_):
        start.wait()
        return shard(enc, corpus, "out", **options)

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, range(2))) == [shard(enc, corpus, "clean", **options)] * 2
    assert contents("out") == contents("clean")


def test_a_rank_looks_at_few_receipts_but_its_own(enc, corpus, monkeypatch):
    seen, task_receipt = set(), OutputFolder.task_receipt
    monkeypatch.setattr(
        OutputFolder, "task_receipt", lambda *given: seen.add(given[1].name) or task_receipt(*given)
    )
    shard(enc, corpus, "out", shard_size=100, rank=0, world_size=50)
    own = len(list(Path("out").glob(".job-*/*/task.json")))
    assert 2 < own <= len(seen) <= own + 1


def check(model, corpus, *options):
    corpus.write_bytes(corpus.read_bytes() * 100)
    command = [
        sys.executable,
        ROOT / "scripts/check_shard.py",
        model,
        corpus,
        "--shard-size",
        "30KB",
    ]
    done = subprocess.run([*command, *options], capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_real_kills_and_simultaneous_ranks(model, corpus):
    options = ["--checks", "ranks", "kills", "--kills", "2", "--longest-wait", "0.02"]
    assert check(model, corpus, *options).count("identical") == 2


def test_a_ray_cluster_that_loses_a_node(model, corpus):
    pytest.importorskip("ray")
    assert "identical" in check(model, corpus, "--checks", "ray")


def test_no_process_of_a_private_ray_instance_outlives_a_kill(model, corpus):
    pytest.importorskip("ray")
    assert "ended with the job" in check(model, corpus, "--checks", "ray-killed")
