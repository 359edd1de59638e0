"""Compare the regex compiler with the reference on many seeded random patterns.

python scripts/fuzz_regex.py [--first SEED] [--count N]
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from regex_compiler import random_patterns


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=20_000, help="patterns of each kind")
    arguments = parser.parse_args()
    differences = 0
    for make_pattern in (random_patterns.well_formed, random_patterns.jumbled):
        agreed = 0
        for seed in range(arguments.first, arguments.first + arguments.count):
            try:
                agreed += random_patterns.check(make_pattern, seed)
            except AssertionError as difference:
                differences += 1
                print(f"{make_pattern.__name__}, seed {seed}: {difference}")
        print(f"{make_pattern.__name__}: {agreed} of {arguments.count} compiled and agreed")
    return int(differences > 0)


if __name__ == "__main__":
    sys.exit(main())
