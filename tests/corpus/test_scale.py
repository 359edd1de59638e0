"""Many tasks, many shards, many files and large files."""

import gzip
import json
import resource
import threading
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.reading import json_lines
from support.safety import needs_linux, run_apart

import tokenloom
from tokenloom import FormatError
from tokenloom._reading import Range, Source
from tokenloom.corpus import Shards, _plan, shard
from tokenloom.corpus._threads import side_by_side

DOCUMENTS = [f"{n:099}" for n in range(430)]


@pytest.mark.parametrize("kind", ["jsonl", "jsonl.gz", "parquet", "one group.parquet", "files"])
@pytest.mark.parametrize("shard_size", [10_000, 19_150, 21_000, 42_000])
def test_no_shard_is_a_tiny_tail(enc, write, kind, shard_size):
    name, lines = f"a.{kind}", json_lines(DOCUMENTS).encode()
    if kind == "files":
        for start in range(0, len(DOCUMENTS), 17):
            write(f"{name}/{start:03}.txt", "\n".join(DOCUMENTS[start : start + 17]))
    elif kind.endswith("parquet"):
        rows = 20 if kind == "parquet" else None
        pq.write_table(pa.table({"text": DOCUMENTS}), name, row_group_size=rows)
    else:
        write(name, gzip.compress(lines) if kind.endswith("gz") else lines)
    counts = [one["documents"] for one in shard(enc, name, "out", shard_size=shard_size)["shards"]]
    assert sum(counts) == len(DOCUMENTS)
    assert shard_size * 0.35 < 100 * min(counts) and 100 * max(counts) <= shard_size * 1.55


def test_one_pair_of_files_on_request(enc, write):
    files = [write("a.txt", "a\n"), write("b.txt.gz", gzip.compress(b"b\n"))]
    assert [
        one["documents"] for one in shard(enc, files, "out", shard_size="1000TB")["shards"]
    ] == [2]


def test_a_hundred_thousand_files_make_even_tasks():
    sizes = [(n * 7919 % 1000) ** 2 * 100 for n in range(100_000)]
    parts = [_plan.Part(Source("a", "a"), Range(0, None, size)) for size in sizes]
    groups = _plan._even_groups(parts, 256_000_000)
    totals = [sum(part.range.size for part in group) for group in groups]
    assert sum(totals) == sum(sizes) and 128e6 <= min(totals) < max(totals) <= 384e6


def test_few_files_are_open_at_a_time(enc, write):
    for number in range(130):
        write(f"d/{number:03}.jsonl", json_lines([str(number)]))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    room = max(int(entry.name) for entry in Path("/dev/fd").iterdir()) + 40
    resource.setrlimit(resource.RLIMIT_NOFILE, (room, limits[1]))
    try:
        assert len(shard(enc, "d", "out", shard_size=24)["shards"]) == 130
        both = [Shards("out"), Shards("out")]
        assert [[enc.decode_text(row) for row in shards] for shards in both] == [
            [enc.decode_text(enc.tokenize(str(n)).ids) for n in range(130)]
        ] * 2
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.parametrize("tasks", [1, 4])
def test_all_threads_work_at_once_however_few_tasks_there_are(tasks):
    together, results = threading.Barrier(4, timeout=60), []

    def run(task, mapper):
        results.append(list(mapper(lambda n: (together.wait(), n)[1], range(4 // tasks))))

    side_by_side(run, range(tasks), threads=4)
    assert results == [list(range(4 // tasks))] * tasks


def test_the_first_bad_row_is_named_whichever_thread_is_first(model, write):
    name = write("a.jsonl", json_lines(DOCUMENTS) + "oops\n" + (json_lines("a") + "no\n") * 3000)
    with pytest.raises(FormatError, match=r"^a\.jsonl, line 431: "):
        shard(tokenloom.load(model, threads=8), name, "out", shard_size=60_000)


def test_a_users_function_is_called_by_one_thread_at_a_time(model, write):
    enc, inside = tokenloom.load(model, threads=8), threading.Lock()

    def annotate(texts):
        assert inside.acquire(blocking=False)
        threading.Event().wait(0.002)
        inside.release()
        return enc.stages.annotate(texts)

    name = write("a.jsonl", json_lines(DOCUMENTS))
    assert shard(enc.replace(annotate=annotate), name, "out", shard_size=2000)["documents"] == 430


@needs_linux
@pytest.mark.parametrize("name", ["a.parquet", "b.parquet", "a.arrow", "a.feather", "a.json"])
def test_memory_does_not_follow_the_file(write, name):
    """120 MB of one text: as a dictionary, as equal prefixes, in one record batch, on one line."""
    text, count = "red fox " * 2500, 6000
    if name == "a.json":
        write(name, "[" + ",".join([json.dumps({"text": text})] * count) + "]")
    else:
        rows = pa.table({"text": pa.repeat(text, count)})
        if name.endswith("parquet"):
            delta = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
            pq.write_table(rows, name, **(delta if name == "b.parquet" else {}))
        else:
            options = pa.ipc.IpcWriteOptions(compression="lz4" if name == "a.feather" else None)
            with pa.ipc.new_file(name, rows.schema, options=options) as out:
                out.write_table(rows)
    code = """
        import pyarrow.compute, pyarrow.parquet
        from tokenloom._cli.inputs import read_texts

        def peak():
            return int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]) >> 10

        before = peak()
        assert sum(len(batch.texts) for batch in read_texts([sys.argv[1]])) == 6000
        assert peak() - before < 80, peak() - before
    """
    run_apart(code, name)
    Path(name).unlink()
