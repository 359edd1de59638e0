"""Writes a compressed `.loom` file of each model family, and what this release makes of it.

    python scripts/make_family_fixtures.py tests/fixtures/0.2/families

Run it with scripts/make_fixtures.py, for a release that changes the format of `.loom` files.
"""

import argparse
import json
import lzma
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.small_tokenizers import small_reference  # noqa: E402

import tokenloom  # noqa: E402
from tokenloom.compat.cudf import hash_vocab  # noqa: E402
from tokenloom.corpus import shard  # noqa: E402

FAMILIES = [
    "clip",
    "llama3-ignore-merges",
    "mistral",
    "roberta",
    "unigram-byte-fallback",
    "word-level",
    "wordpiece",
]
TEXT = "The loom's 2024 café weaves  中文 <new> 😀\n</s>"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="it must not exist yet")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True)
    results = {}
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        hash_vocab(ROOT / "examples/sample/vocab.txt", scratch / "hash.txt")
        encoders = {family: tokenloom.load(small_reference(family)) for family in FAMILIES}
        encoders["hashed"] = tokenloom.load(scratch / "hash.txt", lowercase=True)
        for family, enc in encoders.items():
            enc = enc.add_tokens("<new>")
            enc.save(scratch / "x.loom")
            (folder / f"{family}.loom.xz").write_bytes(
                lzma.compress((scratch / "x.loom").read_bytes())
            )
            shard(enc, ROOT / "examples/sample/texts.txt", scratch / family)
            manifest = json.loads((scratch / family / "manifest.json").read_bytes())
            tokens = enc.tokenize(TEXT, align=True)
            results[family] = {
                "text": TEXT,
                "ids": tokens.ids.tolist(),
                "offsets": tokens.offsets.tolist(),
                "decoded": None if family == "hashed" else enc.decode_text(tokens.ids),
                "digest": manifest["tokenizer"]["digest"],
            }
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in results.items())
    (folder / "results.json").write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
