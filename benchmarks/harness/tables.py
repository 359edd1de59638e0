"""Results as Markdown and as JSON, with the machine that gave them."""

import json
import os
import platform
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.processes import Entrant, fastest_correct_peer

_RATES = {"MB/s": 1e6, "M tokens/s": 1e6}
_TIMES = {"s": 1, "ms": 1e-3, "µs": 1e-6}


@dataclass
class Outcome:
    """A finished cell. The first entrant is ours; `target` is the least ratio that will do."""

    label: str
    entrants: Sequence[Entrant]
    unit: str
    target: float | None = None
    good_enough: float | None = None  # A cost that meets the target whatever the ratio.

    @property
    def peer(self) -> Entrant | None:
        return fastest_correct_peer(self.entrants)

    @property
    def ratio(self) -> float | None:
        ours = self.entrants[0]
        return self.peer.cost / ours.cost if self.peer and ours.correct else None

    @property
    def met(self) -> bool:
        ours = self.entrants[0]
        if ours.correct and self.good_enough is not None and ours.cost <= self.good_enough:
            return True
        return self.ratio is not None and self.target is not None and self.ratio >= self.target

    def figure(self, entrant: Entrant) -> float:
        if self.unit in _RATES:
            return 1 / entrant.cost / _RATES[self.unit]
        return entrant.cost / _TIMES[self.unit]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.5 else f"{value:.3g}"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines
    )


def comparison(outcomes: Sequence[Outcome]) -> str:
    """One row per cell: ours, the fastest correct peer, the ratio, and every other peer."""
    header = ["Cell", f"tokenloom, {outcomes[0].unit}", "Fastest correct peer", "Ratio", "Target"]
    return markdown([*header, "Ratio ÷ target", "Other peers"], map(_row, outcomes))


def summary(outcome: Outcome) -> str:
    """The cell, ours, the fastest correct peer and the ratio."""
    return " | ".join(_row(outcome)[:4])


def _verdict(outcome: Outcome) -> str:
    verdict = "met" if outcome.met else "**missed**"
    if outcome.ratio and outcome.target:
        return f"{outcome.ratio / outcome.target:.2f}, {verdict}"
    if outcome.entrants[0].correct and not outcome.good_enough:
        return "no correct peer"
    return verdict


def _row(outcome: Outcome) -> list[str]:
    ours, *peers = outcome.entrants
    others = [peer for peer in peers if peer is not outcome.peer]
    ran = sorted((peer for peer in others if peer.error is None), key=lambda peer: peer.cost)
    listed = [f"{peer.name} {_described(outcome, peer)}" for peer in ran]
    if failed := [peer.name for peer in others if peer.error is not None]:
        listed.append(f"cannot run it: {', '.join(failed)}")
    targets = [f"{outcome.target:g}×"] if outcome.target else []
    if outcome.good_enough:
        targets.append(f"{outcome.good_enough / _TIMES[outcome.unit]:g} {outcome.unit}")
    verdict = _verdict(outcome) if targets else ""
    return [
        outcome.label,
        _described(outcome, ours),
        f"{outcome.peer.name} {_described(outcome, outcome.peer)}" if outcome.peer else "",
        f"{number(outcome.ratio)}×" if outcome.ratio else "",
        " or ".join(targets),
        verdict,
        "; ".join(listed),
    ]


def _described(outcome: Outcome, entrant: Entrant) -> str:
    if entrant.error is not None:
        return f"failed: {entrant.error}"
    notes = [entrant.note] if entrant.note else []
    if len(entrant.runs) < max(len(other.runs) for other in outcome.entrants):
        notes.append("one run")
    if entrant.wrong:
        notes.append(f"**wrong** on {entrant.wrong:,} of {entrant.runs[0]['rows']:,} rows")
    return number(outcome.figure(entrant)) + (f" ({', '.join(notes)})" if notes else "")


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    processor = names[0] if names else platform.machine()
    return f"{processor}, {len(os.sched_getaffinity(0))} cores, Python {platform.python_version()}"


def write_json(path: Path, suites: dict[str, list[Outcome]], **context: Any) -> None:
    cells = [
        {
            "suite": suite,
            "cell": outcome.label,
            "unit": outcome.unit,
            "ratio": outcome.ratio,
            "target": outcome.target,
            "met": outcome.met,
            "fastest_correct_peer": outcome.peer and outcome.peer.name,
            "entrants": [
                {
                    "name": entrant.name,
                    "figure": outcome.figure(entrant) if entrant.runs else None,
                    "correct": entrant.correct,
                    "error": entrant.error,
                    "note": entrant.note,
                    "runs": entrant.runs,
                }
                for entrant in outcome.entrants
            ],
        }
        for suite, outcomes in suites.items()
        for outcome in outcomes
    ]
    path.write_text(json.dumps({"machine": machine(), **context, "cells": cells}, indent=1))
