"""One measurement for shard.py. It runs in the environment of the library that it times."""

import itertools
import json
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from harness import processes

Job = dict[str, Any]
# Each function loads its tokenizer, and returns the work to time. That returns a function that
# reads the rows back.
Work = Callable[[], Callable[[], Iterable[Any]]]


def shard(job: Job, out: Path) -> Work:
    import tokenloom
    from tokenloom import corpus

    if job["loom"]:
        tokenloom.load(job["tokenizer"]).save(saved := out.with_suffix(".loom"))
        job = {**job, "tokenizer": saved}
    encoder = tokenloom.load(job["tokenizer"], threads=job["threads"])

    def work() -> Callable[[], Iterable[Any]]:
        corpus.shard(encoder, job["input"], out, progress=False)
        return lambda: corpus.Shards(out)

    return work


def tokenize(job: Job, out: Path) -> Work:
    import tokenloom

    encoder = tokenloom.load(job["tokenizer"], threads=job["threads"])
    with Path(job["json_lines"]).open("rb") as lines:
        texts = [json.loads(line)["text"] for line in lines]

    def work() -> Callable[[], Iterable[Any]]:
        tokens = encoder.tokenize(texts, split_special_tokens=True)
        return lambda: np.split(tokens.ids, tokens.row_splits[1:-1])

    return work


def gigatoken(job: Job, out: Path) -> Work:
    """It writes ids of the same width as ours and their lengths, and computes no checksum."""
    import awkward
    import gigatoken

    tokenizer = gigatoken.Tokenizer(job["tokenizer"])
    if job["input"].endswith(".parquet"):
        source = gigatoken.ParquetFileSource([job["input"]], column="text")
    else:
        source = gigatoken.JsonlFileSource([job["input"]], field="text")

    def work() -> Callable[[], Iterable[Any]]:
        rows = tokenizer.encode_files(source, parallel=job["threads"] > 1)
        ids, lengths = awkward.flatten(rows).to_numpy(), awkward.num(rows).to_numpy()
        out.mkdir()
        stored = ids.astype(np.uint16) if job["dtype"] == "uint16" else ids
        for name, array in [("ids", stored), ("lengths", lengths)]:
            with (out / name).open("wb") as file:
                file.write(array)
                file.flush()
                os.fsync(file.fileno())
        return lambda: np.split(np.fromfile(out / "ids", job["dtype"]), np.cumsum(lengths)[:-1])

    return work


def datasets(job: Job, out: Path) -> Work:
    import datasets
    import tokenizers

    assert tokenizers.__version__ == "0.23.3"
    datasets.disable_progress_bars()
    tokenizer = tokenizers.Tokenizer.from_file(job["tokenizer"])

    def encode(batch: dict[str, list[str]]) -> dict[str, list[list[int]]]:
        tokenizer.encode_special_tokens = True  # Pickling, for num_proc, forgets it.
        encodings = tokenizer.encode_batch_fast(batch["text"], add_special_tokens=False)
        return {"input_ids": [encoding.ids for encoding in encodings]}

    def work() -> Callable[[], Iterable[Any]]:
        texts = datasets.Dataset.from_json(job["input"], cache_dir=str(out))
        ids = texts.map(encode, batched=True, remove_columns=["text"], num_proc=job.get("num_proc"))
        return lambda: ids.with_format("numpy")["input_ids"]

    return work


def main(job: Job) -> None:
    """Every row is checked: the input is the corpus over and over, and so must the ids be."""
    out = Path(job["out"])
    shutil.rmtree(out, ignore_errors=True)
    work = globals()[job["library"]](job, out)
    start = perf_counter()
    read_back = work()
    seconds = perf_counter() - start
    status = Path("/proc/self/status").read_text()
    peak_bytes = 1024 * int(status.partition("VmHWM:")[2].split()[0])
    with np.load(job["expected"]) as expected:
        right_rows = np.split(expected["ids"], np.cumsum(expected["lengths"])[:-1])
    same = list(map(np.array_equal, read_back(), itertools.cycle(right_rows)))
    shutil.rmtree(out, ignore_errors=True)
    result = {"cost": seconds / job["bytes"], "seconds": seconds, "peak_bytes": peak_bytes}
    processes.report(**result, rows=job["rows"], wrong=max(job["rows"], len(same)) - sum(same))


if __name__ == "__main__":
    main(processes.job())
