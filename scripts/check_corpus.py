"""Compares ids with the reference's on every document of the corpus and every hard text.

Each model runs on every instruction set, with the cache on and off, on one thread and on two.
"""

import sys
import sysconfig
import tokenize
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import DATA, HARD_TEXTS, corpus
from support.compare import differing_rows, engine_variants
from support.sweeps import each_model, expected_tokens, parse_arguments

_NOT_LIBRARY_CODE = {"test", "tests", "idle_test", "site-packages", "dist-packages"}


def standard_library():
    root = Path(sysconfig.get_path("stdlib"))
    for path in sorted(root.rglob("*.py")):
        if _NOT_LIBRARY_CODE.isdisjoint(path.relative_to(root).parts):
            with tokenize.open(path) as file:
                yield file.read()


def main():
    models, cache = parse_arguments(__doc__)
    if not (DATA / "corpus").is_dir():
        sys.exit(f"the corpus is not at {DATA / 'corpus'}")
    corpora = {name: corpus(name) for name in ("en", "zh", "multi", "wide", "short")}
    corpora |= {"code": list(standard_library()), "hard": HARD_TEXTS}
    failed = False
    for model, enc in each_model(models):
        for name, texts in corpora.items():
            expected = expected_tokens(model, texts, cache)
            differences = {
                variant: differing_rows(engine.tokenize(texts), expected)
                for variant, engine in engine_variants(enc)
            }
            wrong = {variant: rows for variant, rows in differences.items() if rows}
            print(
                f"{model} {name}: {len(texts):,} texts, {len(expected.ids):,} ids; "
                f"{len(differences) - len(wrong)} of {len(differences)} engines agree",
                flush=True,
            )
            for variant, rows in wrong.items():
                print(f"  {variant}: {len(rows):,} rows differ, first {rows[0]}")
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
