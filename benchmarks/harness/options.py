"""The command-line options that every benchmark takes."""

import argparse
from pathlib import Path

from outside_data import DATA

ROOT = Path(__file__).resolve().parents[2]


def parser(description: str) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    options.add_argument(
        "--corpus",
        type=Path,
        default=DATA / "corpus",
        help='folder with each corpus as .jsonl or .jsonl.xz, one {"text": ...} a line',
    )
    options.add_argument(
        "--tokenizers",
        type=Path,
        help="folder with the tokenizers that are not on the hub "
        "(default: tokenizers, beside the corpus folder)",
    )
    options.add_argument(
        "--environments",
        type=Path,
        default=ROOT / ".venv-peers",
        help="folder for the peers' environments and the reference's ids (default: .venv-peers)",
    )
    options.add_argument("--megabytes", type=float, help="use only this prefix of each corpus")
    options.add_argument("--repeats", type=int, default=5, help="processes per figure (default: 5)")
    options.add_argument("--json", type=Path, help="also write every measurement to this file")
    return options
