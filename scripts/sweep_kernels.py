"""Compares the CUDA kernels with the CPU on the corpus, every code point and random tokenizers.

    python scripts/sweep_kernels.py           # emulated on the host
    python scripts/sweep_kernels.py --real    # on a GPU

It needs the outside data (docs/testing.md) and no network, and stops at the first difference.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import DATA, HARD_TEXTS, corpus
from support.gpu_parity import Twins, check_random_tokenizer, device_column, every_code_point
from support.host_gpu import CRAMPED, FULL_SIZE, TINY, host_gpu, watched_gpu

import tokenloom

CORPORA = ["en", "zh", "multi", "short", "wide"]
VOCABULARIES = ["uncased-vocab", "uncased-hash", "cased-vocab"]


def sweep_texts(machine, documents):
    """Tokens come from a list on the host, and batches from a column on the GPU."""
    corpora = {name: corpus(name, documents) for name in CORPORA}
    code_points = every_code_point(range(0x110000)[:documents]).to_pylist()
    corpora |= {"hard texts": HARD_TEXTS, "code points": code_points}
    total = 0
    with machine(replace(FULL_SIZE, tile_bytes=4_000_037)) as gpu:
        for vocabulary in VOCABULARIES:
            path = DATA / "cudf" / "clx" / f"bert-base-{vocabulary}.txt"
            if "hash" in vocabulary and not path.exists():  # build_test_data.py cannot make it.
                print(f"{vocabulary}: left out, as there is no {path}")
                continue
            twins = Twins(tokenloom.load(path, lowercase="uncased" in vocabulary))
            for name, texts in corpora.items():
                ids = twins.tokenize(texts).ids
                gpu.hard_rows, length = 0, 16 if len(texts) > 10**5 else 128
                batch = twins.pad(device_column(texts), max_length=length, overlap=4)
                text = twins.gpu.decode_text(batch) if "vocab" in vocabulary else None
                assert text is None or text == twins.cpu.decode_text(batch)
                assert gpu.cpu_calls == 0
                total += len(ids)
                print(
                    f"{vocabulary}, {name}: {len(texts):,} rows and {len(ids):,} ids agree; "
                    f"{gpu.hard_rows:,} rows went to the CPU",
                    flush=True,
                )
    return total


def sweep_tokenizers(machine, count):
    for seed in range(count):
        with machine(TINY if seed % 2 else CRAMPED), tempfile.TemporaryDirectory() as folder:
            try:
                check_random_tokenizer(seed, Path(folder))
            except AssertionError as error:
                sys.exit(f"random tokenizer {seed}: {error}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--real", action="store_true", help="use the GPU, not the emulation")
    parser.add_argument("--tokenizers", type=int, default=200, help="random ones (default: 200)")
    parser.add_argument("--documents", type=int, help="of each corpus (default: all)")
    parser.add_argument("--no-corpus", action="store_true", help="only the random tokenizers")
    given = parser.parse_args()
    machine = watched_gpu if given.real else host_gpu
    ids = 0
    if not given.no_corpus:
        if not (DATA / "corpus").is_dir():
            sys.exit(f"the corpus is not at {DATA / 'corpus'}; pass --no-corpus to do without")
        ids = sweep_texts(machine, given.documents)
    sweep_tokenizers(machine, given.tokenizers)
    print(f"{ids:,} ids of the corpus and {given.tokenizers} random tokenizers agree")


if __name__ == "__main__":
    main()
