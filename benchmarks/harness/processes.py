"""Measuring in fresh, pinned processes, with the libraries taking turns.

A measuring script reads its job with `job()` and ends with `report(cost=..., wrong=...)`: `cost`
is in seconds per byte, call or other unit, and `wrong` counts rows unlike the reference's.
"""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

TIMEOUT_SECONDS = 600
# A peer this many times slower than the best one in the first round is not repeated. Runs on
# shared cores differ by up to 2×, so a smaller factor could drop the true winner.
SCREENING_FACTOR = 3


@dataclass
class Entrant:
    """One library in one cell: how to run it, and what its runs gave."""

    name: str
    command: list[str]
    job: dict[str, Any] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    ours: bool = False
    note: str = ""
    runs: list[dict[str, Any]] = field(default_factory=list)
    error: str | None = None

    @property
    def cost(self) -> float:
        return statistics.median(run["cost"] for run in self.runs)

    @property
    def wrong(self) -> int:
        return max((run.get("wrong", 0) for run in self.runs), default=0)

    @property
    def correct(self) -> bool:
        return bool(self.runs) and not self.wrong and self.error is None


def job() -> dict[str, Any]:
    """In a measuring script: what to measure."""
    return json.load(sys.stdin)


def report(**result: Any) -> None:
    """In a measuring script: hand the result back."""
    print(f"\n{json.dumps(result)}", flush=True)


def run(entrant: Entrant, *, threads: int | None = None) -> dict[str, Any]:
    """Run once, on `threads` cores. A failure is a ChildProcessError with the last line written."""
    cores = sorted(os.sched_getaffinity(0))
    if threads is not None and threads > len(cores):
        sys.exit(f"{threads} threads need {threads} cores, and this process may use {len(cores)}")
    cores = cores[-(threads or len(cores)) :]
    variables = {
        "RAYON_NUM_THREADS": str(len(cores)),
        "TOKENIZERS_PARALLELISM": str(len(cores) > 1).lower(),
        "OPENBLAS_NUM_THREADS": "1",
    }
    try:
        done = subprocess.run(
            entrant.command,
            input=json.dumps({**entrant.job, "threads": len(cores)}, default=str),
            env={**os.environ, **variables, **entrant.variables},
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ChildProcessError(f"no result in {TIMEOUT_SECONDS} s") from None
    if done.returncode:
        lines = done.stderr.strip().splitlines()
        raise ChildProcessError(lines[-1] if lines else f"exit status {done.returncode}")
    return json.loads(done.stdout.splitlines()[-1])


def race(entrants: Sequence[Entrant], *, repeats: int, threads: int, screen: bool = True) -> None:
    """Fill each entrant's `runs`. Every round starts with another entrant."""
    active = list(entrants)
    for round_number in range(repeats):
        for entrant in active:
            try:
                entrant.runs.append(run(entrant, threads=threads))
            except ChildProcessError as error:
                entrant.error = str(error)
        active = [entrant for entrant in active if entrant.error is None]
        best = fastest_correct_peer(entrants)
        if screen and round_number == 0 and best:
            active = [e for e in active if e.ours or e.cost <= SCREENING_FACTOR * best.cost]
        active = active[1:] + active[:1]


def fastest_correct_peer(entrants: Sequence[Entrant]) -> Entrant | None:
    peers = [entrant for entrant in entrants if entrant.correct and not entrant.ours]
    return min(peers, key=lambda peer: peer.cost, default=None)
