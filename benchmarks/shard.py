"""JSON Lines to shards: speed against datasets.map, and memory and time as the input grows.

    python benchmarks/shard.py --corpus FOLDER

Speed is compared on the English corpus, once: repeated text would stay in the chunk cache, which
flatters us. Growth is one run on that corpus repeated to each size. Each run is a fresh process,
timed from a loaded tokenizer and finished imports to files on disk, and its ids are checked.
Needs datasets and tokenizers 0.23.3, and free disk space of twice the largest size.
"""

import itertools
import json
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from harness import inputs, options, processes, tables
from harness.processes import Entrant
from harness.tables import Outcome

TARGET_RATIO = 25
MOST_MEGABYTES = 600
ALLOWED_GROWTH = 1.1  # Of memory, and of time per byte, from the smallest input to the largest.


def with_tokenloom(job: dict[str, Any], out: Path) -> tuple[float, Iterable[Any]]:
    import pyarrow.compute
    import pyarrow.json  # noqa: F401

    import tokenloom
    from tokenloom.corpus import Shards, shard

    encoder = tokenloom.load(job["tokenizer"], threads=job["threads"])
    start = perf_counter()
    shard(encoder, job["input"], out, progress=False)
    return perf_counter() - start, Shards(out)


def with_datasets(job: dict[str, Any], out: Path) -> tuple[float, Iterable[Any]]:
    import datasets
    import tokenizers

    assert tokenizers.__version__ == "0.23.3"
    datasets.disable_progress_bars()
    tokenizer = tokenizers.Tokenizer.from_file(job["tokenizer"])

    def encode(batch: dict[str, list[str]]) -> dict[str, list[list[int]]]:
        tokenizer.encode_special_tokens = True  # Pickling, for num_proc, forgets it.
        encodings = tokenizer.encode_batch_fast(batch["text"], add_special_tokens=False)
        return {"input_ids": [encoding.ids for encoding in encodings]}

    start = perf_counter()
    texts = datasets.Dataset.from_json(job["input"], cache_dir=str(out))
    ids = texts.map(encode, batched=True, remove_columns=["text"], num_proc=job.get("num_proc"))
    return perf_counter() - start, ids.with_format("numpy")["input_ids"]


def measure(job: dict[str, Any]) -> None:
    """Every row is checked: the input is the corpus over and over, and so must the ids be."""
    out = Path(job["out"])
    shutil.rmtree(out, ignore_errors=True)
    seconds, rows = (with_tokenloom if job["ours"] else with_datasets)(job, out)
    status = Path("/proc/self/status").read_text()
    peak_bytes = 1024 * int(status.partition("VmHWM:")[2].split()[0])
    with np.load(job["expected"]) as expected:
        right_rows = np.split(expected["ids"], np.cumsum(expected["lengths"])[:-1])
    right = sum(map(np.array_equal, rows, itertools.cycle(right_rows)))
    size = Path(job["input"]).stat().st_size
    shutil.rmtree(out)
    result = {"cost": seconds / size, "seconds": seconds, "peak_bytes": peak_bytes}
    processes.report(**result, rows=job["rows"], wrong=abs(job["rows"] - right))


def write_expected(tokenizer: Path, texts: list[str], path: Path) -> None:
    from tokenizers import Tokenizer

    reference = Tokenizer.from_file(str(tokenizer))
    reference.encode_special_tokens = True
    encodings = reference.encode_batch_fast(texts, add_special_tokens=False)
    rows = [np.array(encoding.ids, np.int32) for encoding in encodings]
    np.savez(path, ids=np.concatenate(rows), lengths=[len(row) for row in rows])


def write_input(texts: list[str], megabytes: float | None, path: Path) -> int:
    """Returns the number of documents."""
    lines = [json.dumps({"text": text}, ensure_ascii=False).encode() + b"\n" for text in texts]
    documents = 0
    with path.open("wb") as file:
        for line in itertools.cycle(lines) if megabytes else lines:
            file.write(line)
            documents += 1
            if megabytes and file.tell() >= megabytes * 1e6:
                break
    return documents


def entrants(job: dict[str, Any], threads: int, *, with_peers: bool) -> list[Entrant]:
    command = [sys.executable, __file__, "--measure"]
    ours = Entrant("tokenloom", command, {**job, "ours": True}, ours=True)
    job, offline = {**job, "ours": False}, {"HF_HUB_OFFLINE": "1"}
    threaded = Entrant("datasets.map", command, job, offline)
    forked = Entrant(
        f"datasets.map, num_proc={threads},",
        command,
        {**job, "num_proc": threads},
        {**offline, "TOKENIZERS_PARALLELISM": "false"},
    )
    return [ours, threaded, forked] if with_peers else [ours]


def growth(outcomes: list[Outcome]) -> str:
    ours = [outcome.entrants[0] for outcome in outcomes]
    peaks = [entrant.runs[0]["peak_bytes"] / 1e6 for entrant in ours]
    seconds = [entrant.runs[0]["seconds"] for entrant in ours]
    rows = [
        [outcome.label, *map(tables.number, [time, outcome.figure(outcome.entrants[0]), peak])]
        for outcome, time, peak in zip(outcomes, seconds, peaks, strict=True)
    ]
    verdicts = {
        f"Peak memory under {MOST_MEGABYTES} MB": max(peaks) < MOST_MEGABYTES,
        f"Memory grows {peaks[-1] / peaks[0]:.2f}×": peaks[-1] <= ALLOWED_GROWTH * peaks[0],
        f"Time per byte grows {ours[-1].cost / ours[0].cost:.2f}×": ours[-1].cost
        <= ALLOWED_GROWTH * ours[0].cost,
    }
    table = tables.markdown(["Input", "Seconds", "MB/s", "Peak memory, MB"], rows)
    lines = [f"{claim}: {'met' if met else '**missed**'}." for claim, met in verdicts.items()]
    return f"{table}\n\n{' '.join(lines)}"


def main() -> None:
    parser = options.parser(__doc__)
    parser.add_argument(
        "--model", default="gpt2", choices=[*inputs.HUB_MODELS, *inputs.LOCAL_MODELS]
    )
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument(
        "--sizes",
        nargs="+",
        type=float,
        default=[200, 2000],
        help="in MB (default: 200 2000)",
    )
    parser.add_argument(
        "--compare-sizes", action="store_true", help="run datasets.map on these too, which is slow"
    )
    parser.set_defaults(repeats=3)
    parser.add_argument("--scratch", type=Path, help="where inputs and outputs are written")
    given = parser.parse_args()
    tokenizer = inputs.Inputs(given).tokenizer(given.model)
    texts = inputs.read_corpus(given.corpus, "en", given.megabytes)
    outcomes = []
    with tempfile.TemporaryDirectory(dir=given.scratch) as scratch:
        names = {"input": "input.jsonl", "expected": "expected.npz", "out": "out"}
        paths = {key: Path(scratch, name) for key, name in names.items()}
        write_expected(tokenizer, texts, paths["expected"])
        for size in [None, *given.sizes]:
            job = {
                **paths,
                "tokenizer": tokenizer,
                "rows": write_input(texts, size, paths["input"]),
            }
            label = (
                f"{paths['input'].stat().st_size / 1e6:,.0f} MB, {'repeated' if size else 'once'}"
            )
            print(label, file=sys.stderr)
            racing = entrants(job, given.threads, with_peers=not size or given.compare_sizes)
            processes.race(racing, repeats=1 if size else given.repeats, threads=given.threads)
            if not racing[0].correct:
                sys.exit(f"tokenloom: {racing[0].error or 'other ids than the reference'}")
            outcomes.append(Outcome(label, racing, "MB/s", TARGET_RATIO))
    compared = [outcome for outcome in outcomes if len(outcome.entrants) > 1]
    print(f"{tables.machine()}. {given.model}, {given.threads} cores, median of {given.repeats}.")
    print(f"\n### JSON Lines to shards\n\n{tables.comparison(compared)}")
    print(f"\n### As the input grows\n\n{growth(outcomes[1:])}")
    if given.json:
        tables.write_json(given.json, {"speed": compared, "growth": outcomes[1:]})


if __name__ == "__main__":
    measure(processes.job()) if sys.argv[1:] == ["--measure"] else main()
