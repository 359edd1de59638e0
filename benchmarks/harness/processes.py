"""Measuring in fresh, pinned processes, with the libraries taking turns.

A measuring script reads its job with `job()` and ends with `report(cost=..., wrong=...)`: `cost`
is in seconds per byte, call or other unit, and `wrong` counts rows unlike the reference's.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

TIMEOUT_SECONDS = 600
# A peer this many times slower than the best one in the first round is not repeated. A shared core
# can run at little over half speed for seconds on end, which must not be enough to drop a peer.
SCREENING_FACTOR = 2
_READY = "ready to be timed\n"


@dataclass
class Entrant:
    """One library in one cell: how to run it, and what its runs gave."""

    name: str
    command: list[str]
    job: dict[str, Any] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    ours: bool = False
    note: str = ""
    summary: Callable[[Iterable[float]], float] = statistics.median  # Of its runs' costs.
    runs: list[dict[str, Any]] = field(default_factory=list)
    error: str | None = None

    @property
    def cost(self) -> float:
        return self.summary(run["cost"] for run in self.runs)

    @property
    def wrong(self) -> int:
        return max((run.get("wrong", 0) for run in self.runs), default=0)

    @property
    def correct(self) -> bool:
        return bool(self.runs) and not self.wrong and self.error is None


def job() -> dict[str, Any]:
    """In a measuring script: what to measure."""
    return json.loads(sys.stdin.readline())


def wait_for_turn() -> None:
    """In a measuring script: loading is done. Returns once nothing else is running."""
    print(f"\n{_READY}", end="", flush=True)
    sys.stdin.readline()


def report(**result: Any) -> None:
    """In a measuring script: hand the result back."""
    print(f"\n{json.dumps(result)}", flush=True)


class _Process:
    """One run of an entrant, pinned to `threads` cores. `lane` picks among the cores there are."""

    def __init__(self, entrant: Entrant, threads: int | None, lane: int = 0) -> None:
        cores = sorted(os.sched_getaffinity(0), reverse=True)
        if threads is not None and threads > len(cores):
            sys.exit(f"{threads} threads need {threads} cores, but there are {len(cores)}")
        cores = (cores[lane:] + cores[:lane])[:threads]
        variables = {
            "RAYON_NUM_THREADS": str(len(cores)),
            "TOKENIZERS_PARALLELISM": str(len(cores) > 1).lower(),
            "OPENBLAS_NUM_THREADS": "1",
        }
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115 (`finish` closes it)
        self._process: Any = subprocess.Popen(
            entrant.command,
            env={**os.environ, **variables, **entrant.variables},
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            text=True,
        )
        job = json.dumps({**entrant.job, "threads": len(cores)}, default=str)
        print(job, file=self._process.stdin, flush=True)

    def wait_until_ready(self) -> None:
        while self._process.stdout.readline() not in (_READY, ""):
            pass

    def finish(self) -> dict[str, Any]:
        """A failure is a ChildProcessError with the last line written."""
        with self._errors:
            try:
                output, _ = self._process.communicate("\n", timeout=TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                self._process.kill()
                raise ChildProcessError(f"no result in {TIMEOUT_SECONDS} s") from None
            if status := self._process.returncode:
                self._errors.seek(0)
                lines = self._errors.read().strip().splitlines()
                raise ChildProcessError(lines[-1] if lines else f"exit status {status}")
        return json.loads(output.splitlines()[-1])


def run(entrant: Entrant, *, threads: int | None = None) -> dict[str, Any]:
    """Run once, on `threads` cores."""
    return _Process(entrant, threads).finish()


def race(
    entrants: Sequence[Entrant],
    *,
    repeats: int,
    threads: int,
    screen: bool = True,
    load_together: bool = False,
) -> None:
    """Fill each entrant's `runs`. Every round starts with another entrant.

    With `load_together`, a round's processes start at once, and must call `wait_for_turn`. They are
    still timed one at a time.
    """
    active = list(entrants)
    lanes = min(2, len(os.sched_getaffinity(0)))
    for round_number in range(repeats):
        for group in [active] if load_together else [[entrant] for entrant in active]:
            started = [_Process(each, threads, i % lanes) for i, each in enumerate(group)]
            for process in started if load_together else ():
                process.wait_until_ready()
            for entrant, process in zip(group, started, strict=True):
                try:
                    entrant.runs.append(process.finish())
                except ChildProcessError as error:
                    entrant.error = str(error)
        active = [entrant for entrant in active if entrant.error is None]
        best = fastest_correct_peer(entrants)
        if screen and round_number == 0 and best:
            active = [e for e in active if e.ours or is_close(e, best, SCREENING_FACTOR)]
        active = active[1:] + active[:1]


def is_close(peer: Entrant, best: Entrant, factor: float) -> bool:
    return peer.correct and peer.cost <= factor * best.cost


def fastest_correct_peer(entrants: Sequence[Entrant]) -> Entrant | None:
    peers = [entrant for entrant in entrants if entrant.correct and not entrant.ours]
    return min(peers, key=lambda peer: peer.cost, default=None)
