"""Encoding and loading speed against every peer, as Markdown tables.

    python benchmarks/speed.py --corpus FOLDER
    python benchmarks/speed.py --corpus FOLDER --suites first --cells 'gpt2:*' --threads 1

The first run installs the peers. Each figure is the median of fresh processes that are pinned to
their cores and take turns, and the ids of every run are checked against tokenizers 0.23.3.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from harness import environments, options, processes, tables
from harness.inputs import Inputs
from harness.libraries import LIBRARIES, PEERS, REFERENCE
from harness.processes import Entrant
from harness.tables import Outcome

MEASURE = str(Path(__file__).with_name("speed_measure.py"))
SLOW_PEER_MEGABYTES = 2

# Cells are "model:corpus", each with the least ratio to the fastest correct peer that we aim for.
FIRST_PASS = {
    **dict.fromkeys(["bert:en", "bert:short", "bert-chinese:zh", "bert-multi:multi"], 2.5),
    **dict.fromkeys(["gpt2:en", "gpt2:code", "qwen:en", "qwen:zh", "qwen:multi"], 1.5),
    "mistral:en": 1.5,
    **dict.fromkeys(["t5:en", "xlmr:en", "xlmr:multi"], 2.5),
}
ENGLISH = ["bert:en", "gpt2:en", "t5:en"]
SHORT = ["bert:short", "gpt2:short", "t5:short"]
LOOM_LOADING = {"bert": 5, "qwen": 20, "xlmr": 20}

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


class Suites:
    """Each public method yields the cells of one suite; its docstring titles the table."""

    def __init__(self, given: argparse.Namespace) -> None:
        self._given = given
        self._inputs = Inputs(given)

    def first(self) -> Iterator[Cell]:
        """First pass of a freshly loaded tokenizer"""
        for threads in self._given.threads:
            for cell in self._chosen(FIRST_PASS):
                label = f"{cell}, {threads} thread{'s' if threads > 1 else ''}"
                entrants = self._everyone(self._job(cell, "first_pass"))
                yield Cell(Outcome(label, entrants, "MB/s", FIRST_PASS[cell]), threads)

    def second(self) -> Iterator[Cell]:
        """Second pass over the same text"""
        for cell in self._chosen(ENGLISH[:2]):
            yield Cell(Outcome(cell, self._everyone(self._job(cell, "second_pass")), "MB/s", 1))

    def padded(self) -> Iterator[Cell]:
        """32 unseen short texts to padded int64 ids and mask, median call"""
        for cell in self._chosen(SHORT):
            entrants = self._everyone(self._job(cell, "padded", template=True))
            yield Cell(Outcome(cell, entrants, "µs", 1.5))

    def single(self) -> Iterator[Cell]:
        """One unseen short string to ids, median call"""
        for cell in self._chosen(SHORT):
            yield Cell(Outcome(cell, self._everyone(self._job(cell, "single")), "µs", 1))

    def align(self) -> Iterator[Cell]:
        """Ids with offsets and word ids"""
        for cell in self._chosen(ENGLISH):
            job = self._job(cell, "aligned")
            entrants = [self._entrant("tokenloom", job), self._entrant(REFERENCE, job)]
            yield Cell(Outcome(cell, entrants, "MB/s", 20))
            alone = self._entrant("tokenloom", {**job, "task": "first_pass"})
            alone.name, alone.ours = "tokenloom, ids alone,", False
            entrants = [self._entrant("tokenloom", job), alone]
            yield Cell(Outcome(f"{cell}, against ids alone", entrants, "MB/s", 1 / 2.5))

    def avx2(self) -> Iterator[Cell]:
        """Forced to AVX2, against AVX-512"""
        if "avx512bw" not in Path("/proc/cpuinfo").read_text():
            print("avx2: left out, since this processor has no AVX-512", file=sys.stderr)
            return
        for cell in self._chosen(ENGLISH):
            narrow, wide = (self._entrant("tokenloom", self._job(cell, "first_pass")) for _ in "12")
            narrow.variables = {"TOKENLOOM_SIMD": "avx2"}
            wide.variables = {"TOKENLOOM_SIMD": "avx512"}
            wide.name, wide.ours = "tokenloom, AVX-512,", False
            yield Cell(Outcome(cell, [narrow, wide], "MB/s", 0.75))

    def load(self) -> Iterator[Cell]:
        """Loading and encoding a first text, imports excluded"""
        for model in self._chosen(["bert", "gpt2", "qwen", "t5", "xlmr"]):
            source = self._inputs.tokenizer(model)
            loom = source.with_suffix(".loom")
            self._run("tokenloom", {"task": "compile_loom", "tokenizer": source, "loom": loom})
            entrants = self._loaders(loom, source)
            yield Cell(Outcome(f"{model}, .loom", entrants, "ms", LOOM_LOADING.get(model)))
            entrants = self._loaders(source, source)
            yield Cell(Outcome(f"{model}, tokenizer.json", entrants, "ms", 0.5, good_enough=0.1))

    def imports(self) -> Iterator[Cell]:
        """Importing tokenloom, after NumPy"""
        ours = Entrant("tokenloom", [sys.executable, "-c", IMPORT_PROGRAM], ours=True)
        yield Cell(Outcome("import tokenloom", [ours], "ms", good_enough=0.03))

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

    def _job(self, cell: str, task: str, *, template: bool = False) -> dict[str, Any]:
        model, corpus = cell.split(":")
        tokenizer, texts = self._inputs.tokenizer(model), self._inputs.texts(corpus)
        name = f"{tokenizer.stem}-{texts.stem}{'-template' if template else ''}.npz"
        expected = self._inputs.cache / name
        job = {"tokenizer": tokenizer, "texts": texts, "expected": expected, "template": template}
        if not expected.exists():
            self._run(REFERENCE, {**job, "task": "store_expected"})
        return {**job, "task": task}

    def _everyone(self, job: dict[str, Any]) -> list[Entrant]:
        return [self._entrant(name, job) for name in ["tokenloom", *self._given.peers]]

    def _entrant(self, name: str, job: dict[str, Any]) -> Entrant:
        library = LIBRARIES[name]
        python = environments.python(self._given.environments, library.environment)
        entrant = Entrant(name, [python, MEASURE], {**job, "library": name})
        entrant.ours = name == "tokenloom"
        is_large = (self._given.megabytes or float("inf")) > SLOW_PEER_MEGABYTES
        if library.slow and is_large and "texts" in job and job["task"] != "store_expected":
            entrant.job["megabytes"] = SLOW_PEER_MEGABYTES
            entrant.note = f"first {SLOW_PEER_MEGABYTES} MB"
        return entrant

    def _run(self, name: str, job: dict[str, Any]) -> dict[str, Any]:
        return processes.run(self._entrant(name, job))

    def _loaders(self, ours: Path, source: Path) -> list[Entrant]:
        jobs = {
            name: {"task": "loading", "tokenizer": path}
            for name, path in [("tokenloom", ours), (REFERENCE, source)]
        }
        trials = {name: self._run(name, job) for name, job in jobs.items()}
        ids = trials[REFERENCE]["ids"]
        return [
            self._entrant(name, {**job, "ids": ids, "modules": trials[name]["modules"]})
            for name, job in jobs.items()
        ]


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
    parser.add_argument(
        "--no-screening", action="store_true", help="also repeat the peers that are far behind"
    )
    return parser.parse_args()


def main() -> None:
    given = parse_options()
    suites = Suites(given)
    pins = sorted(pin for pins in environments.REQUIREMENTS.values() for pin in pins if "==" in pin)
    print(f"{tables.machine()}. Peers: {', '.join(pins).replace('==', ' ')}.")
    print(f"Each figure is the median of {given.repeats} fresh processes, unless marked.")
    if given.megabytes:
        print(f"Only the first {given.megabytes:g} MB of each corpus were used.")
    results: dict[str, list[Outcome]] = {}
    for name in given.suites:
        suite = getattr(suites, name)
        for cell in suite():
            print(f"{name}: {cell.outcome.label}", file=sys.stderr)
            processes.race(
                cell.outcome.entrants,
                repeats=given.repeats,
                threads=cell.threads,
                screen=not given.no_screening,
            )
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
