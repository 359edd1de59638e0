"""Checks the guarantees of `count`, `truncate` and `chunk` on every document of the corpus.

    python scripts/check_budgets.py llama3 bert xlmr

Each document is chunked with and without overlap, at a limit drawn for it, and so is each corpus as
one text. Each is also truncated on one side. Every part is then tokenized whole, by the call that
check_corpus.py compares with the reference; the reference itself counts a sample of the chunks.
"""

import argparse
import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import DATA, HARD_TEXTS, LARGE_MODELS, MODELS, corpus, reference
from support.budgets import chunking_faults, reference_counter, truncation_faults
from support.sweeps import each_model

LIMITS = [32, 128, 256, 512]
SHORT_LIMITS = [8, 16]
LOOKAHEAD = 24  # So many longer truncations are tried.
REFERENCE_SAMPLE = 300


def document_faults(enc, text, count, rng, limits):
    limit, side = rng.choice(limits), rng.choice(["left", "right"])
    for overlap in (0, rng.randrange(1, limit // 2)):
        chunks = enc.chunk(text, limit, overlap=overlap)
        for fault in chunking_faults(text, chunks, count, limit, overlap):
            yield f"chunk({limit}, overlap={overlap}): {fault}"
    kept = enc.truncate(text, limit, side=side)
    for fault in truncation_faults(text, kept, count, limit, side, LOOKAHEAD):
        yield f"truncate({limit}, side={side!r}): {fault}"


def corpus_faults(model, enc, texts, limits):
    def count(parts):
        return enc.tokenize(parts).lengths.tolist()

    rng = random.Random(0)
    if enc.count(texts).tolist() != count(texts):
        yield "count differs from tokenize"
    for row, text in enumerate(texts):
        yield from (f"row {row}: {each}" for each in document_faults(enc, text, count, rng, limits))
    whole = "\n\n".join(texts)
    chunks = enc.chunk(whole, 256)
    yield from (f"as one text: {each}" for each in chunking_faults(whole, chunks, count, 256))
    sample = rng.sample(chunks, min(REFERENCE_SAMPLE, len(chunks)))
    expected = reference_counter(reference(model))([chunk.text for chunk in sample])
    if expected != [chunk.count for chunk in sample]:
        yield "the reference counts a chunk differently"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", choices=[*MODELS, *LARGE_MODELS], metavar="MODEL")
    parser.add_argument("--corpora", nargs="+", default=["en", "zh", "multi", "wide", "short"])
    parser.add_argument("--documents", type=int, help="check only so many of each corpus")
    given = parser.parse_args()
    if not (DATA / "corpus").is_dir():
        sys.exit(f"the corpus is not at {DATA / 'corpus'}")
    corpora = {name: corpus(name, given.documents) for name in given.corpora} | {"hard": HARD_TEXTS}
    failed = False
    for model, enc in each_model(given.models):
        for name, texts in corpora.items():
            faults = list(
                corpus_faults(model, enc, texts, SHORT_LIMITS if name == "short" else LIMITS)
            )
            print(f"{model} {name}: {len(texts):,} texts, {len(faults):,} faults", flush=True)
            print("".join(f"  {fault}\n" for fault in faults[:5]), end="")
            failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
