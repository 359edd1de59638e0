"""One measurement for speed.py, in a process of its own. The job's `task` names a function here."""

import gc
import json
import statistics
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from harness import inputs, processes
from harness.libraries import LIBRARIES, Flat, Library, flatten_rows

Job = dict[str, Any]
BATCH_ROWS = 32


def first_pass(job: Job) -> dict[str, Any]:
    library = _load(job)
    return _timed_pass(job, library, library.batch)


def second_pass(job: Job) -> dict[str, Any]:
    library = _load(job)
    return _timed_pass(job, library, library.batch, passes=2)


def aligned(job: Job) -> dict[str, Any]:
    library = _load(job)
    return _timed_pass(job, library, library.aligned)


def padded(job: Job) -> dict[str, Any]:
    library = _load(job)
    seconds, pieces = [], []
    for texts in _small_batches(job):
        start = perf_counter()
        ids, mask = library.padded(texts)
        seconds.append(perf_counter() - start)
        assert ids.dtype == mask.dtype == np.int64
        pieces.append((ids[mask == 1], mask.sum(axis=1)))
    return _per_call(job, seconds, pieces)


def single(job: Job) -> dict[str, Any]:
    """Calls are timed in groups, because reading the clock costs a good part of one."""
    encode = _load(job).single
    seconds, pieces = [], []
    for texts in _small_batches(job):
        start = perf_counter()
        rows = [encode(text) for text in texts]
        seconds.append((perf_counter() - start) / len(texts))
        pieces.append(flatten_rows(rows))
    return _per_call(job, seconds, pieces)


def compile_loom(job: Job) -> dict[str, Any]:
    _load(job).tokenizer.save(job["loom"])
    return {}


def store_expected(job: Job) -> dict[str, Any]:
    library, texts = _load(job), _fresh_texts(job)
    ids, lengths = _joined(
        [library.flatten(library.batch(texts[at : at + 500])) for at in range(0, len(texts), 500)]
    )
    partial = Path(job["expected"]).with_suffix(".partial.npz")
    np.savez(partial, ids=ids, lengths=lengths)
    partial.replace(job["expected"])
    return {}


def _load(job: Job) -> Library:
    kind = LIBRARIES[job["library"]]
    return kind(job["tokenizer"], threads=job["threads"], template=job.get("template", False))


def _fresh_texts(job: Job) -> list[str]:
    """New `str` objects, so none carries a UTF-8 copy or a hash from an earlier call."""
    return inputs.prefix(json.loads(Path(job["texts"]).read_bytes()), job.get("megabytes"))


def _small_batches(job: Job) -> list[list[str]]:
    texts = _fresh_texts(job)
    processes.wait_for_turn()
    starts = range(0, len(texts) - BATCH_ROWS + 1, BATCH_ROWS)
    return [texts[start : start + BATCH_ROWS] for start in starts]


def _timed_pass(
    job: Job, library: Library, call: Callable[[list[str]], Any], passes: int = 1
) -> dict[str, Any]:
    *earlier, texts = (_fresh_texts(job) for _ in range(passes))
    gc.collect()
    processes.wait_for_turn()
    for each in earlier:
        call(each)
    start = perf_counter()
    output = call(texts)
    seconds = perf_counter() - start
    size = sum(len(text.encode()) for text in texts)
    flat = library.flatten(output)
    assert len(flat[1]) == len(texts)
    return {"cost": seconds / size, "bytes": size, **_checked(job, flat)}


def _per_call(job: Job, seconds: list[float], pieces: list[Flat]) -> dict[str, Any]:
    times = {"cost": statistics.median(seconds), "mean": statistics.mean(seconds)}
    return {**times, **_checked(job, _joined(pieces))}


def _joined(pieces: list[Flat]) -> Flat:
    return np.concatenate([ids for ids, _ in pieces]), np.concatenate([n for _, n in pieces])


def _checked(job: Job, flat: Flat) -> dict[str, int]:
    """How many rows there are, and how many differ from the reference's."""
    ids, lengths = flat[0], flat[1].astype(np.int64)
    with np.load(job["expected"]) as expected:
        right_lengths = expected["lengths"][: len(lengths)]
        right_ids = expected["ids"][: right_lengths.sum()]
    if np.array_equal(lengths, right_lengths) and np.array_equal(ids, right_ids):
        return {"rows": len(lengths), "wrong": 0}
    rows = np.split(ids, np.cumsum(lengths)[:-1])
    right_rows = np.split(right_ids, np.cumsum(right_lengths)[:-1])
    equal = sum(map(np.array_equal, rows, right_rows))
    return {"rows": len(lengths), "wrong": len(lengths) - equal}


if __name__ == "__main__":
    given = processes.job()
    processes.report(**globals()[given["task"]](given))
