"""Writes one file of each stored format, from examples/sample, for tests/test_stored_files.py.

    python scripts/make_fixtures.py tests/fixtures/0.1

Run it for a release that changes a format, with a new folder. Those of earlier releases stay as
they are: they stand for the files that users already have.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from tokenloom import load
from tokenloom.corpus import shard

ROOT = Path(__file__).resolve().parents[1]
SAMPLE = ROOT / "examples" / "sample"


def tokenloom(*arguments):
    subprocess.run([sys.executable, "-m", "tokenloom", *map(str, arguments)], check=True)


def forget_this_machine(manifest_path):
    manifest = json.loads(manifest_path.read_bytes())
    for source in manifest["inputs"]:
        source |= {"path": Path(source["path"]).relative_to(ROOT).as_posix(), "modified_ns": 0}
    manifest_path.write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")


def write_chat_shards(folder):
    """Three conversations, of which the first two share a packed row."""
    turn = "{{ m.content ~ ' [SEP] ' }}"
    template = "{% for m in messages %}" + turn + "{% endfor %}"
    enc = load(folder / "sample.loom", chat_template=template)
    rows = [("the loom", "weaves"), ("tea", "ready"), ("a cafe sells", "the tea")]
    (chats := folder.absolute() / "chats.jsonl").write_text(
        "".join(json.dumps({"prompt": a, "completion": b}) + "\n" for a, b in rows)
    )
    for kind in ("megatron", "parquet"):
        shard(enc, chats, folder / f"chat-{kind}", chat=True, pack=10, format=kind)
        forget_this_machine(folder / f"chat-{kind}" / "manifest.json")
    chats.unlink()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="it must not exist yet")
    folder = parser.parse_args().folder
    if folder.exists():
        parser.error(f"{folder} exists; delete it only if its release was never published")
    folder.mkdir(parents=True)

    model, texts = folder / "sample.loom", SAMPLE / "texts.txt"
    tokenloom("compile", SAMPLE / "vocab.txt", "--lowercase", "--out", model)
    for kind in ("megatron", "parquet"):
        tokenloom("shard", model, texts, "--format", kind, "--append-eos", "--out", folder / kind)
        forget_this_machine(folder / kind / "manifest.json")
    write_chat_shards(folder)
    options = ["--line-documents", "--dupe-factor", 1, "--out", folder / "pairs.parquet"]
    tokenloom("pretraining-data", model, texts, *options)


if __name__ == "__main__":
    main()
