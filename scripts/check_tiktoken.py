"""Compares tokenloom.compat.tiktoken with tiktoken, and runs tiktoken's own tests against it.

    python scripts/check_tiktoken.py                  # the corpora, and every code point
    python scripts/check_tiktoken.py --tests FOLDER   # the tests folder of tiktoken's sources

It needs the outside data, and for --tests Hypothesis. It downloads nothing.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import HARD_TEXTS, corpus, tiktoken_cache

import tokenloom.compat.tiktoken as ours

STAND_IN = "import sys, tokenloom.compat.tiktoken as ours\nsys.modules[__name__] = ours\n"
CORPORA = ("en", "zh", "multi", "wide", "short")


def run_their_tests(tests, folder):
    """A module named tiktoken gives ours, also to the processes that the tests start."""
    import pytest

    Path(folder, "tiktoken.py").write_text(STAND_IN)
    sys.path.insert(0, folder)
    os.environ["PYTHONPATH"] = os.pathsep.join([folder, os.environ.get("PYTHONPATH", "")])
    tests = tests.absolute()
    os.chdir(folder)
    status = pytest.main([str(tests), "-q", "--import-mode=importlib", "-p", "no:cacheprovider"])
    assert sys.modules["tiktoken"] is ours
    return status


def code_point_texts():
    """Each character among letters of both cases, digits, spaces and contractions."""
    for first in range(0, sys.maxunicode + 1, 256):
        characters = map(chr, range(first, first + 256))
        yield "".join(f"a{c}B {c}{c}1{c} a'{c}e\n{c}  {c}'s" for c in characters)


def compare(name, label, texts):
    import tiktoken

    enc, theirs, wrong = ours.get_encoding(name), tiktoken.get_encoding(name), 0
    for text, in_batch in zip(texts, enc.encode_batch(texts, allowed_special="all"), strict=True):
        ids = theirs.encode(text, allowed_special="all")
        is_right = ids == in_batch == enc.encode(text, allowed_special="all")
        wrong += not (is_right and enc.decode(ids) == theirs.decode(ids))
    print(f"{name}, {label}: {wrong} of {len(texts):,} texts differ", flush=True)
    return wrong


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tests", type=Path, metavar="FOLDER")
    parser.add_argument(
        "--encodings", nargs="+", default=["p50k_edit", "cl100k_base", "o200k_base"]
    )
    parser.add_argument("--documents", type=int, help="of each corpus (default: all)")
    given = parser.parse_args()
    tiktoken_cache.forbid_network()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TOKENLOOM_COMPILED"] = os.environ["TIKTOKEN_CACHE_DIR"] = folder
        tiktoken_cache.fill(folder)
        if given.tests:
            return run_their_tests(given.tests, folder)
        texts = {"hard texts": HARD_TEXTS, "code points": list(code_point_texts())}
        texts |= {name: corpus(name, given.documents) for name in CORPORA}
        return any([compare(name, *each) for name in given.encodings for each in texts.items()])  # noqa: C419


if __name__ == "__main__":
    sys.exit(main())
