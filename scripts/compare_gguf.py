"""Compares the ids of GGUF files with those of llama.cpp's llama-tokenize, on the test corpus.

    micromamba create -p /tmp/llama -c conda-forge llama.cpp
    python scripts/compare_gguf.py --program /tmp/llama/bin/llama-tokenize model.gguf
    python scripts/compare_gguf.py --program /tmp/llama/bin/llama-tokenize --every-pre

It exits with 1 if any text differs. docs/file-types.md lists the differences that are known.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import HARD_TEXTS, corpus
from support.gguf_files import every_pair, gguf_bytes

import tokenloom
from tokenloom._formats.readers.gguf.splits import SPLITTINGS


def run(program: str, model: Path, text: str, *options: str) -> list[int] | None:
    """None if llama.cpp fails, as it does for a `pre` that is newer than itself."""
    command = [program, "-m", str(model), "--ids", "--stdin", "--no-escape", "--log-disable"]
    done = subprocess.run([*command, *options], input=text.encode(), capture_output=True)
    return None if done.returncode else json.loads(done.stdout)


def compare(program: str, model: Path, texts: list[str], shown: int) -> bool:
    """One run takes all the texts, with a special token between them."""
    try:
        enc = tokenloom.load(model)
    except tokenloom.UnsupportedError as error:
        print(f"{model.name}: refused: {error}")
        return True
    roles = enc.vocab.special_tokens
    special = (enc.vocab.id_to_token(each) or "" for each in sorted(enc.vocab.special_ids))
    separator = min(special, key=lambda token: token not in (roles.get("bos"), roles.get("eos")))
    texts = [text for text in texts if separator not in text]
    joined = run(program, model, separator.join(["", *texts, ""]), "--no-bos")
    if joined is None:
        print(f"{model.name}: not compared, because llama-tokenize fails")
        return True
    marks = [at for at, each in enumerate(joined) if each == enc.vocab.token_to_id(separator)]
    expected = [joined[start + 1 : end] for start, end in pairwise(marks)]
    found = enc.tokenize(texts).to_list()
    differing = [row for row in zip(texts, found, expected, strict=True) if row[1] != row[2]]
    has_template = enc.tokenize("a b", add_special_tokens=True).ids.tolist() == run(
        program, model, "a b"
    )
    template = "" if has_template else "; the template differs"
    print(f"{model.name}: {len(differing)} of {len(texts)} texts differ{template}", flush=True)
    for text, ours, theirs in sorted(differing, key=lambda row: len(row[0]))[:shown]:
        at = next((i for i, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), 0)
        print(f"  {text!a:.60} from token {at}:")
        for who, ids in (("tokenloom", ours), ("llama.cpp", theirs)):
            print(f"    {who} {[enc.vocab.id_to_token(each) for each in ids[at : at + 6]]}")
    return has_template and not differing


def a_file_for_each_pre(folder: Path) -> Iterator[Path]:
    keys = every_pair()
    for name in SPLITTINGS:
        path = folder / f"{name}.gguf"
        path.write_bytes(gguf_bytes(keys | {"pre": name}))
        yield path
        path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--program", default="llama-tokenize")
    parser.add_argument("--every-pre", action="store_true", help="on a made-up vocabulary")
    parser.add_argument("--documents", type=int, default=200, help="of each part of the corpus")
    parser.add_argument("--show", type=int, default=3, help="differences for each file")
    args = parser.parse_args()
    if not (args.models or args.every_pre):
        parser.error("give GGUF files, or --every-pre")

    parts = (corpus(name, args.documents) for name in ("en", "zh", "multi", "wide"))
    texts = [*HARD_TEXTS, *(text for part in parts for text in part)]
    results = [compare(args.program, model, texts, args.show) for model in args.models]
    with tempfile.TemporaryDirectory() as folder:
        for model in a_file_for_each_pre(Path(folder)) if args.every_pre else ():
            results.append(compare(args.program, model, texts, args.show))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
