"""Encoding speed against every peer, as Markdown tables.

    python benchmarks/speed.py
    python benchmarks/speed.py --suites first --cells 'gpt2:*' --threads 1

The first run installs the peers. Each figure is the best of fresh processes that are pinned to
their cores and take turns, and the ids of every run are checked against tokenizers 0.23.3.
A median would be a toss-up on shared cores, which switch between full and about half speed.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import product
from pathlib import Path
from typing import Any

from harness import environments, options, processes, tables
from harness.inputs import Inputs
from harness.libraries import LIBRARIES, PEERS, REFERENCE
from harness.processes import Entrant, is_close
from harness.tables import Outcome

MEASURE = str(Path(__file__).with_name("speed_measure.py"))
SLOW_PEER_MEGABYTES = 1
PREFIX_MEGABYTES = 4
# A peer this many times slower than the best on a prefix and one thread is left out of the other
# first passes of that model and corpus.
FAR_BEHIND = 4

# Cells are "model:corpus", each with the least ratio to the fastest correct peer that we aim for.
BPE = ["llama3", "qwen", "deepseek", "o200k", "gemma", "gpt2"]
FIRST_PASS = {
    **{f"{model}:{text}": 2 for text in ["wide", "en", "code", "zh", "multi"] for model in BPE},
    **dict.fromkeys(["bert:wide", "bert:en", "bert:short", "bert-chinese:zh"], 3),
    **dict.fromkeys(["bert-multi:multi", "t5:wide", "t5:en"], 3),
    **dict.fromkeys(["xlmr:wide", "xlmr:en", "xlmr:multi"], 3),
}
ONE_OF_EACH = ["llama3", "gpt2", "bert", "t5"]
WIDE = [f"{model}:wide" for model in ONE_OF_EACH]
SHORT = [f"{model}:short" for model in ONE_OF_EACH]

# Run with -c, so that nothing NumPy or we might import has been imported already.
IMPORT_PROGRAM = """
import time, numpy
start = time.perf_counter()
import tokenloom
print('{"cost": %f}' % (time.perf_counter() - start))
"""


@dataclass
class Cell:
    outcome: Outcome
    threads: int = 1
    load_together: bool = True


class Suites:
    """Each public method yields the cells of one suite; its docstring titles the table."""

    def __init__(self, given: argparse.Namespace) -> None:
        self._given = given
        self._inputs = Inputs(given)

    def first(self) -> Iterator[Cell]:
        """First pass of a freshly loaded tokenizer"""
        for cell in self._chosen(FIRST_PASS):
            peers = self._given.peers
            for size, threads in product(self._given.sizes, self._given.threads):
                job = self._job(cell, "first_pass", PREFIX_MEGABYTES if size == "prefix" else None)
                entrants = [self._entrant(name, job) for name in ["tokenloom", *peers]]
                label = f"{cell}, {size}, {threads} thread{'s' if threads > 1 else ''}"
                outcome = Outcome(label, entrants, "MB/s", FIRST_PASS[cell])
                yield Cell(outcome, threads)
                if peers is self._given.peers and outcome.peer and not self._given.no_screening:
                    close = (e for e in entrants[1:] if is_close(e, outcome.peer, FAR_BEHIND))
                    peers = [each.name for each in close]

    def second(self) -> Iterator[Cell]:
        """Second pass over the same text"""
        for cell in self._chosen(WIDE):
            yield Cell(Outcome(cell, self._everyone(self._job(cell, "second_pass")), "MB/s", 1.5))

    def padded(self) -> Iterator[Cell]:
        """32 unseen short texts to padded int64 ids and mask, median call"""
        for cell in self._chosen(SHORT):
            job = self._job(cell, "padded", PREFIX_MEGABYTES, template=True)
            yield Cell(Outcome(cell, self._everyone(job), "µs", 2))

    def single(self) -> Iterator[Cell]:
        """One unseen short string to ids, median call"""
        for cell in self._chosen(SHORT):
            job = self._job(cell, "single", PREFIX_MEGABYTES)
            yield Cell(Outcome(cell, self._everyone(job), "µs", 1.5))

    def cold(self) -> Iterator[Cell]:
        """100 KB in a process that has just loaded its tokenizer, ours from a .loom file"""
        for cell in self._chosen(WIDE):
            job = self._job(cell, "first_pass", 0.1)
            loom = job["tokenizer"].with_suffix(".loom")
            self._run("tokenloom", {**job, "task": "compile_loom", "loom": loom})
            entrants = self._everyone(job)
            entrants[0].job["tokenizer"] = loom
            yield Cell(Outcome(cell, entrants, "MB/s", 3), load_together=False)

    def cache(self) -> Iterator[Cell]:
        """First pass over a prefix, against TOKENLOOM_CACHE=0"""
        for cell in self._chosen(FIRST_PASS):
            job = self._job(cell, "first_pass", PREFIX_MEGABYTES)
            yield Cell(Outcome(cell, self._against_itself(job, TOKENLOOM_CACHE="0"), "MB/s", 0.95))

    def align(self) -> Iterator[Cell]:
        """Ids with offsets and word ids"""
        for cell in self._chosen(WIDE):
            job = self._job(cell, "aligned", PREFIX_MEGABYTES)
            entrants = [self._entrant("tokenloom", job), self._entrant(REFERENCE, job)]
            yield Cell(Outcome(cell, entrants, "MB/s", 20))

    def avx2(self) -> Iterator[Cell]:
        """Forced to AVX2, against AVX-512"""
        if "avx512bw" not in Path("/proc/cpuinfo").read_text():
            print("avx2: left out, since this processor has no AVX-512", file=sys.stderr)
            return
        for cell in self._chosen(WIDE):
            entrants = self._against_itself(self._job(cell, "first_pass"), TOKENLOOM_SIMD="avx512")
            entrants[0].variables["TOKENLOOM_SIMD"] = "avx2"
            yield Cell(Outcome(cell, entrants, "MB/s", 0.75))

    def imports(self) -> Iterator[Cell]:
        """Importing tokenloom, after NumPy"""
        ours = Entrant("tokenloom", [sys.executable, "-c", IMPORT_PROGRAM], ours=True, summary=min)
        yield Cell(Outcome("import tokenloom", [ours], "ms", good_enough=0.03), load_together=False)

    def _chosen(self, cells: list[str] | dict[str, float]) -> Iterator[str]:
        for cell in cells:
            model = cell.partition(":")[0]
            if not any(
                fnmatch(cell, pattern) or fnmatch(model, pattern) for pattern in self._given.cells
            ):
                continue
            path = self._inputs.published_tokenizer(model)
            if path.exists():
                yield cell
            else:
                print(f"{cell}: left out, since there is no {path}", file=sys.stderr)

    def _job(
        self, cell: str, task: str, megabytes: float | None = None, *, template: bool = False
    ) -> dict[str, Any]:
        model, corpus = cell.split(":")
        tokenizer, texts = self._inputs.tokenizer(model), self._inputs.texts(corpus, megabytes)
        name = f"{tokenizer.stem}-{texts.stem}{'-template' if template else ''}.npz"
        expected = self._inputs.cache / name
        job = {"tokenizer": tokenizer, "texts": texts, "expected": expected, "template": template}
        if not expected.exists():
            self._run(REFERENCE, {**job, "task": "store_expected"})
        return {**job, "task": task}

    def _everyone(self, job: dict[str, Any]) -> list[Entrant]:
        return [self._entrant(name, job) for name in ["tokenloom", *self._given.peers]]

    def _against_itself(self, job: dict[str, Any], **variables: str) -> list[Entrant]:
        ours, other = (self._entrant("tokenloom", job) for _ in range(2))
        other.name, other.ours = " ".join(f"{k}={v}" for k, v in variables.items()), False
        other.variables |= variables
        return [ours, other]

    def _entrant(self, name: str, job: dict[str, Any]) -> Entrant:
        library = LIBRARIES[name]
        python = environments.python(self._given.environments, library.environment)
        entrant = Entrant(name, [python, MEASURE], {**job, "library": name}, summary=min)
        entrant.ours = name == "tokenloom"
        entrant.variables["TOKENLOOM_COMPILED"] = str(self._inputs.cache / "compiled")
        is_large = job["texts"].stat().st_size > SLOW_PEER_MEGABYTES * 1e6
        if library.slow and is_large and job["task"] != "store_expected":
            entrant.job["megabytes"] = SLOW_PEER_MEGABYTES
            entrant.note = f"first {SLOW_PEER_MEGABYTES} MB"
        return entrant

    def _run(self, name: str, job: dict[str, Any]) -> dict[str, Any]:
        return processes.run(self._entrant(name, job))


def parse_options() -> argparse.Namespace:
    suites = [name for name in vars(Suites) if not name.startswith("_")]
    parser = options.parser(__doc__)
    parser.add_argument("--suites", nargs="+", choices=suites, default=suites)
    parser.add_argument(
        "--cells", nargs="+", default=["*"], help="models or patterns, as in: t5 bert:en '*:zh'"
    )
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    parser.add_argument(
        "--threads", nargs="+", type=int, default=[1, 2], help="for the first pass (default: 1 2)"
    )
    sizes = ["prefix", "whole"]
    parser.add_argument("--sizes", nargs="+", choices=sizes, default=sizes, help="likewise")
    parser.add_argument(
        "--no-screening", action="store_true", help="also repeat the peers that are far behind"
    )
    return parser.parse_args()


def main() -> None:
    given = parse_options()
    suites = Suites(given)
    pins = sorted(pin for pins in environments.REQUIREMENTS.values() for pin in pins if "==" in pin)
    print(f"{tables.machine()}. Peers: {', '.join(pins).replace('==', ' ')}.")
    print(f"Each figure is the best of {given.repeats} fresh processes, unless marked.")
    if given.megabytes:
        print(f"Only the first {given.megabytes:g} MB of each corpus were used.")
    results: dict[str, list[Outcome]] = {}
    for name in given.suites:
        suite = getattr(suites, name)
        for cell in suite():
            processes.race(
                cell.outcome.entrants,
                repeats=given.repeats,
                threads=cell.threads,
                screen=not given.no_screening,
                load_together=cell.load_together,
            )
            print(f"{name}: {tables.summary(cell.outcome)}", file=sys.stderr)
            results.setdefault(name, []).append(cell.outcome)
            if given.json:
                tables.write_json(given.json, results, peers=pins, megabytes=given.megabytes)
        if name in results:
            print(f"\n### {suite.__doc__}\n\n{tables.comparison(results[name])}", flush=True)
    if not results:
        sys.exit("No cell matches the chosen suites and cells.")
    if not all(cell.entrants[0].correct for cells in results.values() for cell in cells):
        sys.exit("tokenloom failed, or gave other ids than the reference, in at least one cell.")


if __name__ == "__main__":
    main()
