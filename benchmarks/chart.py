"""Draws the first-pass results of speed.py. Needs: pip install matplotlib

python benchmarks/speed.py --json results.json
python benchmarks/chart.py results.json docs/speed.svg
"""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from harness.tables import number

OURS, PEER, GREY = "#1f6feb", "#d98a29", "#8b949e"
HEADLINE = ":wide, whole, 1 thread"
MARKERS = {
    "prefix, 1 thread": ("o", "none"),
    "prefix, 2 threads": ("s", "none"),
    "whole, 1 thread": ("o", OURS),
    "whole, 2 threads": ("s", OURS),
}


def draw_speeds(axes: Any, cells: list[dict]) -> None:
    cells = [cell for cell in cells if cell["cell"].endswith(HEADLINE)]
    for row, cell in enumerate(cells):
        speeds = {entrant["name"]: entrant["figure"] for entrant in cell["entrants"]}
        peer = cell["fastest_correct_peer"]
        notes = {"tokenloom": f"tokenloom ({cell['ratio']:.1f}×)", peer: peer}
        for (name, note), shift, colour in zip(
            notes.items(), (-0.2, 0.2), (OURS, PEER), strict=True
        ):
            bar = axes.barh(row + shift, speeds[name], 0.4, color=colour)
            axes.bar_label(bar, [f"{number(speeds[name])} {note}"], padding=3, fontsize=8)
    axes.set_yticks(range(len(cells)), [cell["cell"].removesuffix(HEADLINE) for cell in cells])
    axes.set_title("Wide English on one thread, against the fastest correct peer", loc="left")
    axes.set_xlabel("MB/s, first pass")
    axes.margins(x=0.4, y=0.01)


def draw_ratios(axes: Any, cells: list[dict]) -> None:
    rows = list(dict.fromkeys(cell["cell"].partition(",")[0] for cell in cells))
    for kind, (marker, fill) in MARKERS.items():
        chosen = [cell for cell in cells if cell["cell"].endswith(kind)]
        places = [rows.index(cell["cell"].partition(",")[0]) for cell in chosen]
        ratios = [cell["ratio"] for cell in chosen]
        axes.plot(
            ratios, places, marker, color=OURS, markerfacecolor=fill, markersize=3.5, label=kind
        )
    axes.axvline(1, color=PEER)
    axes.set_xscale("log")
    axes.set_xticks(ticks := [1, 2, 3, 5, 10], [f"{tick}×" for tick in ticks])
    axes.minorticks_off()
    axes.set_yticks(range(len(rows)), rows, fontsize=7)
    axes.grid(color=GREY, alpha=0.25)
    axes.set_title("Every cell", loc="left")
    axes.set_xlabel("Speed ÷ the fastest correct peer's")
    axes.margins(y=0.015)
    axes.legend(loc="upper center", bbox_to_anchor=(0.4, -0.08), ncols=2, frameon=False, fontsize=7)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("chart", type=Path)
    given = parser.parse_args()
    cells = json.loads(given.results.read_text())["cells"]
    cells = [cell for cell in cells if cell["suite"] == "first" and cell["ratio"]]

    plt.rcParams.update({"font.size": 9, "axes.titlesize": 9, "svg.fonttype": "none"})
    plt.rcParams["svg.hashsalt"] = "tokenloom"
    figure, panels = plt.subplots(
        1, 2, figsize=(9.5, 6.2), width_ratios=(3, 2), layout="constrained"
    )
    for draw, axes in zip((draw_speeds, draw_ratios), panels, strict=True):
        draw(axes, cells)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(given.chart, metadata={"Date": None} if given.chart.suffix == ".svg" else None)


if __name__ == "__main__":
    main()
