"""Compares the core's JSON field extractor with Python's `json`, on random lines.

python scripts/fuzz_json.py --blocks 100000
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.random_json import check_random_block

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--blocks", type=int, default=100_000)
parser.add_argument("--seed", type=int, default=0, help="of the first block")
given = parser.parse_args()
counts = map(check_random_block, range(given.seed, given.seed + given.blocks))
good, bad = map(sum, zip(*counts, strict=True))
print(f"{good:,} good and {bad:,} bad lines were all read as `json` reads them.")
