"""Compares random tokenizers with the reference, one for each seed of a range.

The reference can take much memory on them, so run it under a limit such as `ulimit -v 4000000`.
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.random_pipelines import check_random_pipeline


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("start", type=int, help="the first seed")
    parser.add_argument("stop", type=int, help="one more than the last seed")
    arguments = parser.parse_args()
    seeds = range(arguments.start, arguments.stop)
    compared = failures = 0
    for seed in seeds:
        try:
            compared += check_random_pipeline(seed)
        except (AssertionError, ValueError) as error:
            print(f"seed {seed}: {type(error).__name__}: {error}", flush=True)
            failures += 1
    print(f"{failures} of {len(seeds):,} pipelines differ; the others agree on {compared:,} texts")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
