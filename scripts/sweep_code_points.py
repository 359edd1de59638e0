"""Compares ids with the reference's for every code point between two letters."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.compare import differing_rows
from support.sweeps import each_model, expected_tokens, parse_arguments

_SHOWN = 10


def main():
    models, cache = parse_arguments(__doc__)
    codes = [*range(0xD800), *range(0xE000, sys.maxunicode + 1)]
    texts = [f"a{chr(code)}b" for code in codes]
    failed = False
    for model, enc in each_model(models):
        rows = differing_rows(enc.tokenize(texts), expected_tokens(model, texts, cache))
        firsts = (f"U+{codes[row]:04X}" for row in rows[:_SHOWN])
        print(f"{model}: {len(rows):,} of {len(codes):,} code points differ", *firsts, flush=True)
        failed |= bool(rows)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
