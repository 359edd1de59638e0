"""How soon a `Mixture` over a billion tokens gives a row, how fast it reads, and its memory.

    python benchmarks/mixture.py --corpus FOLDER --out DIR

The shards hold one corpus many times over, and stay in DIR for the next run: 2 GB for `en`, and
more for `short`, whose index is large. Each figure is the median of fresh processes, with the files
in the page cache. Memory is what the process has added of its own, without mapped files.
"""

import argparse
import json
import multiprocessing
import random
import re
import statistics
import time
from pathlib import Path

from harness import options, tables
from harness.inputs import HUB_MODELS, read_corpus

import tokenloom
from tokenloom.corpus import Shards, shard
from tokenloom.training import Mixture

LENGTH, TIMED_ROWS = 2048, 500


def write_shards(given: argparse.Namespace, corpus: str) -> Path:
    folder = given.out / f"{corpus}-{given.format}-{given.tokens:.0e}"
    if (folder / "shards" / "manifest.json").exists():
        return folder / "shards"
    enc, texts = tokenloom.load(HUB_MODELS["gpt2"]), read_corpus(given.corpus, corpus)
    copies = -(-int(given.tokens) // len(enc.tokenize(texts).ids))
    lines = "".join(
        json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts
    ).encode()
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "texts.jsonl").open("wb") as file:
        file.writelines([lines] * copies)
    shard(enc, folder / "texts.jsonl", folder / "shards", format=given.format)
    (folder / "texts.jsonl").unlink()
    return folder / "shards"


def fill_page_cache(folder: Path) -> None:
    buffer = bytearray(1 << 20)
    for path in filter(Path.is_file, folder.iterdir()):
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass


def own_megabytes() -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.search(r"RssAnon:\s*(\d+)", status)[1]) * 1024 / 1e6


def measure(folder: Path) -> tuple[float, float, float]:
    before, start = own_megabytes(), time.perf_counter()
    mixture = Mixture([Shards(folder)], length=LENGTH)
    mixture[len(mixture) // 2]
    first_row = time.perf_counter()
    read = 0
    while read < TIMED_ROWS and time.perf_counter() < first_row + 2:
        mixture[random.randrange(len(mixture))]
        read += 1
    rate = read * LENGTH / (time.perf_counter() - first_row) / 1e6
    return first_row - start, rate, own_megabytes() - before


def main() -> None:
    parser = options.parser(__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the shards")
    parser.add_argument("--tokens", type=float, default=1e9, help="at least (default: 1e9)")
    parser.add_argument("--format", choices=["megatron", "parquet"], default="megatron")
    parser.add_argument("--corpora", nargs="+", default=["en", "short"])
    given = parser.parse_args()

    rows = []
    for corpus in given.corpora:
        folder = write_shards(given, corpus)
        fill_page_cache(folder)
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            runs = pool.map(measure, [folder] * given.repeats, chunksize=1)
        sizes = (f"{Shards(folder).manifest[name]:,}" for name in ("tokens", "documents"))
        medians = (tables.number(statistics.median(each)) for each in zip(*runs, strict=True))
        rows.append([corpus, *sizes, *medians])
    print(f"{tables.machine()}, 1 in use. Median of {given.repeats} processes.\n")
    header = ["Corpus", "Tokens", "Documents", "First row, s", "Million tokens/s", "Memory, MB"]
    print(tables.markdown(header, rows))


if __name__ == "__main__":
    main()
