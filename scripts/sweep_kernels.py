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
from support.gpu_parity import Twins, check_random_tokenizer, every_code_point
from support.host_gpu import CRAMPED, FULL_SIZE, TINY, host_gpu, watched_gpu

import tokenloom

VOCABULARIES = ["uncased-vocab", "uncased-hash", "cased-vocab"]


def sweep_texts(machine):
    corpora = {name: corpus(name) for name in ("en", "zh", "multi", "short")}
    corpora |= {"hard texts": HARD_TEXTS, "code points": every_code_point(range(0x110000))}
    with machine(replace(FULL_SIZE, tile_bytes=4_000_037)) as gpu:
        for vocabulary in VOCABULARIES:
            path = DATA / "cudf" / "clx" / f"bert-base-{vocabulary}.txt"
            twins = Twins(tokenloom.load(path, lowercase="uncased" in vocabulary))
            for name, texts in corpora.items():
                gpu.hard_rows = 0
                ids = twins.tokenize(texts).ids
                batch = twins.pad(texts, max_length=16 if len(texts) > 10**5 else 128, overlap=4)
                text = twins.gpu.decode_text(batch) if "vocab" in vocabulary else None
                assert text is None or text == twins.cpu.decode_text(batch)
                assert gpu.cpu_calls == 0
                print(
                    f"{vocabulary}, {name}: {len(texts):,} rows and {len(ids):,} ids agree; "
                    f"about {gpu.hard_rows / 3:,.0f} rows went to the CPU",
                    flush=True,
                )


def sweep_tokenizers(machine, count):
    for seed in range(count):
        with machine(TINY if seed % 2 else CRAMPED), tempfile.TemporaryDirectory() as folder:
            try:
                check_random_tokenizer(seed, Path(folder))
            except AssertionError as error:
                sys.exit(f"random tokenizer {seed}: {error}")
    print(f"{count} random tokenizers agree")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--real", action="store_true", help="use the GPU, not the emulation")
    parser.add_argument("--tokenizers", type=int, default=200, help="random ones (default: 200)")
    parser.add_argument("--no-corpus", action="store_true", help="only the random tokenizers")
    given = parser.parse_args()
    machine = watched_gpu if given.real else host_gpu
    if not given.no_corpus:
        if not (DATA / "corpus").is_dir():
            sys.exit(f"the corpus is not at {DATA / 'corpus'}; pass --no-corpus to do without")
        sweep_texts(machine)
    sweep_tokenizers(machine, given.tokenizers)


if __name__ == "__main__":
    main()
