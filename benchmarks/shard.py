"""From files to ids synced on disk: against gigatoken and datasets, and memory as the input grows.

    python benchmarks/shard.py

The input is the wide corpus, with long documents divided, repeated to each size. Each run is a
fresh process, timed from a loaded tokenizer, with its input in the page cache, and its ids are
checked. Rates count the bytes of the same text as JSON Lines.

speed     350 MB against gigatoken's encode_files plus writing, and our own tokenize in memory
datasets  the corpus once, against datasets.map
memory    the peak for every input format, at 200 MB and 2 GB

Needs datasets and tokenizers 0.23.3, and 5 GB of free disk space.
"""

import csv
import hashlib
import itertools
import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from harness import environments, inputs, options, processes, tables
from harness.processes import Entrant
from harness.tables import Outcome

SUITES = ["speed", "datasets", "memory"]
TIMED_FORMATS = ["jsonl", "jsonl.zst", "parquet"]
FORMATS = [*TIMED_FORMATS, "json", "txt", "csv", "arrow", "feather"]
GIGATOKEN_RATIO, TOKENIZE_RATIO, DATASETS_RATIO = 1.5, 0.7, 25
ALLOWED_GROWTH = 1.15
MEASURE = str(Path(__file__).with_name("shard_measure.py"))


def json_line(text: str) -> bytes:
    return json.dumps({"text": text}, ensure_ascii=False).encode() + b"\n"


def divided(text: str) -> list[str]:
    """Half of the wide corpus is one document, a dictionary, which few corpora have the like of."""
    return re.findall(r"(?s).{1,2000}\S*", text) if len(text) > 100_000 else [text]


def write_input(path: Path, texts: list[str], rows: int) -> None:
    """Parquet and Feather have pandas' defaults: large row groups, and LZ4 in 65,536 rows."""
    kind = path.name.partition(".")[2]
    if kind in ("parquet", "arrow", "feather"):
        once = pa.table({"text": pa.array(texts, pa.large_string())})
        table = pa.concat_tables([once] * (rows // len(texts) + 1))[:rows].combine_chunks()
        if kind == "parquet":
            pyarrow.parquet.write_table(table, path)
            return
        settings = pa.ipc.IpcWriteOptions(compression="lz4" if kind == "feather" else None)
        with pa.ipc.new_file(path, table.schema, options=settings) as out:
            out.write_table(table, max_chunksize=1 << 16 if kind == "feather" else None)
    elif kind == "csv":
        with path.open("w", encoding="utf-8", newline="") as out:
            cells = itertools.islice(itertools.cycle(texts), rows)
            csv.writer(out).writerows([("id", "text"), *enumerate(cells)])
    else:
        lines = [f"{text}\n".encode() if kind == "txt" else json_line(text) for text in texts]
        with pa.output_stream(path, buffer_size=1 << 20) as out:
            for number, line in enumerate(itertools.islice(itertools.cycle(lines), rows)):
                out.write((b"," if number else b"[") + line[:-1] if kind == "json" else line)
            out.write(b"]" if kind == "json" else b"")
    with path.open("rb") as file:
        os.fsync(file.fileno())


class Bench:
    def __init__(self, given: Any) -> None:
        self.given = given
        prepared = inputs.Inputs(given)
        self.folder = prepared.cache
        self.tokenizer = prepared.tokenizer
        self.texts = inputs.read_corpus(given.corpus, "wide", given.megabytes)
        if not given.whole_documents:
            self.texts = [part for text in self.texts for part in divided(text)]

    def job(self, model: str, kind: str, megabytes: float | None) -> dict[str, Any]:
        """Its input and the reference's ids are made on first use."""
        texts = self.texts
        if kind == "txt":
            texts = [text.replace("\n", " ").replace("\r", " ") for text in texts]
        ends = np.cumsum([len(json_line(text)) for text in texts])
        turns, rest = divmod(int(megabytes * 1e6) if megabytes else ends[-1] - 1, ends[-1])
        last = int(np.searchsorted(ends, rest))
        rows, size = int(turns) * len(texts) + last + 1, int(turns * ends[-1] + ends[last])
        path = self.folder / f"wide-{len(texts)}-{rows}.{kind}"
        if not path.exists():
            write_input(partial := path.with_name(f"partial.{kind}"), texts, rows)
            partial.replace(path)
        expected = self.expected(self.tokenizer(model), texts)
        with np.load(expected) as stored:
            dtype = str(stored["dtype"])
        job = {"tokenizer": self.tokenizer(model), "input": path, "out": self.folder / "shards"}
        job["loom"] = self.given.loom
        return job | {"expected": expected, "rows": rows, "bytes": size, "dtype": dtype}

    def expected(self, tokenizer: Path, texts: list[str]) -> Path:
        from tokenizers import Tokenizer

        digest = hashlib.sha256(Path(tokenizer).read_bytes() + "\0".join(texts).encode())
        path = self.folder / f"ids-{digest.hexdigest()[:12]}.npz"
        if not path.exists():
            reference = Tokenizer.from_file(str(tokenizer))
            reference.encode_special_tokens = True
            encodings = reference.encode_batch_fast(texts, add_special_tokens=False)
            rows = [np.array(encoding.ids, np.int32) for encoding in encodings]
            dtype = "uint16" if reference.get_vocab_size() < 65_500 else "int32"
            np.savez(path, ids=np.concatenate(rows), lengths=list(map(len, rows)), dtype=dtype)
        return path

    def race(self, job: dict[str, Any], peers: list[Entrant], repeats: int) -> Entrant:
        ours = Entrant("shard", [sys.executable, MEASURE], {**job, "library": "shard"}, ours=True)
        print(Path(job["input"]).name, file=sys.stderr)
        processes.race([ours, *peers], repeats=repeats, threads=self.given.threads, screen=False)
        if not ours.correct:
            sys.exit(f"tokenloom: {ours.error or 'other ids than the reference'}")
        return ours

    def speed(self) -> Iterator[Outcome]:
        needs = ["numpy", "awkward", "gigatoken==0.10.0"]
        python = environments.python(self.given.environments, "gigatoken", needs)
        kinds = [kind for kind in self.given.formats if kind in TIMED_FORMATS]
        for model, kind in itertools.product(self.given.models, kinds):
            job = self.job(model, kind, self.given.size)
            peers = [Entrant("gigatoken", [python, MEASURE], {**job, "library": "gigatoken"})]
            if kind == "jsonl":
                in_memory = {**job, "library": "tokenize", "json_lines": job["input"]}
                peers.append(Entrant("tokenize in memory", [sys.executable, MEASURE], in_memory))
            ours = self.race(job, peers, self.given.repeats)
            for peer, target in zip(peers, [GIGATOKEN_RATIO, TOKENIZE_RATIO], strict=False):
                target = target if kind == "jsonl" else None
                yield Outcome(f"{model}, {kind}", [ours, peer], "MB/s", target)

    def datasets(self) -> Iterator[Outcome]:
        job, command = self.job("gpt2", "jsonl", None), [sys.executable, MEASURE]
        theirs, offline = {**job, "library": "datasets"}, {"HF_HUB_OFFLINE": "1"}
        forked = {**theirs, "num_proc": self.given.threads}
        peers = [
            Entrant("datasets.map", command, theirs, offline),
            Entrant("with num_proc", command, forked, {**offline, "TOKENIZERS_PARALLELISM": "0"}),
        ]
        ours = self.race(job, peers, self.given.repeats)
        yield Outcome(f"gpt2, {job['bytes'] / 1e6:.0f} MB", [ours, *peers], "MB/s", DATASETS_RATIO)

    def memory(self) -> Iterator[Outcome]:
        for kind, size in itertools.product(self.given.formats, self.given.sizes):
            job = self.job("gpt2", kind, size)
            yield Outcome(kind, [self.race(job, [], 1)], "MB/s")
            job["input"].unlink()


def growth(outcomes: list[Outcome], sizes: list[float]) -> str:
    rows = []
    for kind, group in itertools.groupby(outcomes, lambda outcome: outcome.label):
        runs = [outcome.entrants[0].runs[0] for outcome in group]
        peaks = [run["peak_bytes"] / 1e6 for run in runs]
        verdict = "flat" if peaks[-1] <= ALLOWED_GROWTH * peaks[0] else "**grows**"
        rows.append([kind, *map(tables.number, peaks), verdict])
    return tables.markdown(["Input", *(f"Peak MB at {n:,g} MB" for n in sizes), ""], rows)


def main() -> None:
    parser = options.parser(__doc__)
    add = parser.add_argument
    add("--models", nargs="+", default=["gpt2", "llama3"], help="for speed (default: gpt2 llama3)")
    add("--loom", action="store_true", help="load ours from a .loom file, which holds its digest")
    add("--suites", nargs="+", choices=SUITES, default=SUITES)
    add("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    add("--whole-documents", action="store_true", help="do not divide those of over 100 KB")
    add("--threads", type=int, default=2)
    add("--size", type=float, default=350, help="in MB, for speed (default: 350)")
    add("--sizes", nargs="+", type=float, default=[200, 2000], help="likewise, for memory")
    given = parser.parse_args()
    bench = Bench(given)
    results = {suite: list(getattr(bench, suite)()) for suite in given.suites}
    print(f"{tables.machine()}. {given.threads} threads, median of {given.repeats}.")
    for suite, outcomes in results.items():
        table = growth(outcomes, given.sizes) if suite == "memory" else tables.comparison(outcomes)
        print(f"\n### {suite}\n\n{table}")
    if given.json:
        tables.write_json(given.json, results)


if __name__ == "__main__":
    main()
