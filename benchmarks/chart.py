"""Draws the first-pass results of speed.py, on one thread. Needs: pip install matplotlib

python benchmarks/speed.py --corpus FOLDER --json results.json
python benchmarks/chart.py results.json docs/speed.svg
"""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
from harness.libraries import REFERENCE
from harness.tables import number

SUFFIX = ", whole, 1 thread"
SERIES = {"tokenloom": "#1f6feb", "fastest correct peer": "#d98a29", REFERENCE: "#8b949e"}
BAR = 0.28


def bars_of(cell: dict) -> list[tuple[float, str]]:
    """Each series' speed and its label."""
    speeds = {entrant["name"]: entrant["median"] for entrant in cell["entrants"]}
    peer = cell["fastest_correct_peer"]
    notes = {"tokenloom": f"({cell['ratio']:.1f}×)", peer: peer, REFERENCE: ""}
    return [(speeds[name], f"{number(speeds[name])} {note}") for name, note in notes.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("chart", type=Path)
    given = parser.parse_args()
    cells = json.loads(given.results.read_text())["cells"]
    cells = [cell for cell in cells if cell["suite"] == "first" and cell["cell"].endswith(SUFFIX)]

    plt.rcParams.update({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "tokenloom"})
    figure, axes = plt.subplots(figsize=(8, 0.5 * len(cells) + 0.8), layout="constrained")
    for place, (name, colour) in enumerate(SERIES.items()):
        speeds, labels = zip(*(bars_of(cell)[place] for cell in cells), strict=True)
        rows = [row + (place - 1) * BAR for row in range(len(cells))]
        drawn = axes.barh(rows, speeds, BAR, color=colour, label=name)
        axes.bar_label(drawn, labels, padding=3, fontsize=7.5)
    axes.set_yticks(range(len(cells)), [cell["cell"].removesuffix(SUFFIX) for cell in cells])
    axes.set_xlabel("MB/s on one thread, first pass of a freshly loaded tokenizer")
    axes.margins(x=0.12, y=0.01)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(given.chart, metadata={"Date": None} if given.chart.suffix == ".svg" else None)


if __name__ == "__main__":
    main()
