"""Padding by strategy, how full packed rows are, and how long planning takes, as Markdown tables.

    python benchmarks/batching.py polarity-train.tsv --column sentence

The peer is transformers' LengthGroupedSampler. Planning is timed in this process, on a million
lengths drawn from the file's and on a million of every size up to a row's. The exit status is 1 if
a target is missed.
"""

import argparse
import statistics
import sys
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from harness import inputs, tables

BATCH_SIZE, MAX_TOKENS, MAX_LENGTH, PACKED_LENGTH = 32, 4096, 128, 512
PLANNED_ROWS = 1_000_000
MOST_WASTE, LEAST_FILL, MOST_SECONDS = 0.05, 0.99, 1.0


def read_lengths(given: argparse.Namespace) -> np.ndarray:
    import tokenloom
    from tokenloom._cli.inputs import read_texts

    enc = tokenloom.load(given.model)
    tokenize = partial(enc.tokenize, add_special_tokens=True, max_length=MAX_LENGTH)
    batches = read_texts([given.file], column=given.column)
    return np.concatenate([tokenize(batch.texts).lengths for batch in batches])


def cut(order: Sequence[int]) -> list[Sequence[int]]:
    return [order[start : start + BATCH_SIZE] for start in range(0, len(order), BATCH_SIZE)]


def strategies() -> dict[str, Callable[[np.ndarray, int], Any]]:
    """From lengths and a multiple to an epoch's batches."""
    import torch
    from transformers.trainer_pt_utils import LengthGroupedSampler

    from tokenloom.training import BucketSampler, TokenBudgetSampler

    def grouped(lengths: np.ndarray, _: int) -> Any:
        seeded = torch.Generator().manual_seed(0)
        sampler = LengthGroupedSampler(BATCH_SIZE, lengths=lengths.tolist(), generator=seeded)
        return cut(list(sampler))

    return {
        "Random batches": lambda lengths, _: cut(
            np.random.default_rng(0).permutation(len(lengths))
        ),
        "LengthGroupedSampler": grouped,
        "BucketSampler": lambda lengths, multiple: list(
            BucketSampler(lengths, batch_size=BATCH_SIZE, round_to=multiple)
        ),
        "TokenBudgetSampler": lambda lengths, multiple: list(
            TokenBudgetSampler(lengths, max_tokens=MAX_TOKENS, round_to=multiple)
        ),
    }


def waste(lengths: np.ndarray, strategy: Callable[..., Any], multiple: int) -> float:
    """Counted from the batches, not taken from the sampler's own report."""
    batches = strategy(lengths, multiple)
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    cells = sum(len(rows) * -(-lengths[rows].max() // multiple) * multiple for rows in batches)
    return 1 - lengths.sum() / cells


def seconds(work: Callable[[], Any], repeats: int) -> float:
    return statistics.median(timeit.repeat(work, number=1, repeat=repeats))


def main() -> None:
    from tokenloom.training import Packing

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", help="sentences, in any format that tokenloom stats reads")
    parser.add_argument("--column", help="the column with the text (default: text)")
    parser.add_argument("--model", default=inputs.HUB_MODELS["bert"])
    parser.add_argument("--repeats", type=int, default=5, help="runs per timing (default: 5)")
    given = parser.parse_args()
    lengths, random, ways = read_lengths(given), np.random.default_rng(0), strategies()
    drawn = random.choice(lengths, PLANNED_ROWS)

    print(f"{tables.machine()}. Times are medians of {given.repeats} runs.")
    print(f"{len(lengths):,} rows of mean length {lengths.mean():.1f}.")
    print(f"\n### Padding in batches of {BATCH_SIZE} rows or {MAX_TOKENS:,} tokens\n")
    rows = [
        [
            name,
            *(f"{waste(lengths, way, multiple):.1%}" for multiple in (1, 8)),
            tables.number(seconds(partial(way, drawn, 1), given.repeats)),
        ]
        for name, way in ways.items()
    ]
    print(tables.markdown(["Strategy", "Unrounded", "round_to=8", "A million rows, s"], rows))

    pack = partial(Packing, max_length=PACKED_LENGTH)
    wasted, fill = waste(lengths, ways["TokenBudgetSampler"], 1), pack(lengths).fill
    results = [
        ("Token budget's padding", f"{wasted:.1%}", f"< {MOST_WASTE:.0%}", wasted < MOST_WASTE),
        (
            f"Fill of rows of {PACKED_LENGTH}",
            f"{fill:.2%}",
            f"≥ {LEAST_FILL:.0%}",
            fill >= LEAST_FILL,
        ),
    ]
    every_size = random.integers(1, PACKED_LENGTH + 1, PLANNED_ROWS)
    for name, many in ("of these", drawn), ("of every size", every_size):
        taken = seconds(partial(pack, many), given.repeats)
        figure, target = f"{tables.number(taken)} s", f"< {MOST_SECONDS:g} s"
        results.append((f"Packing a million lengths {name}", figure, target, taken < MOST_SECONDS))
    verdicts = ([*cells, "met" if met else "**missed**"] for *cells, met in results)
    print(f"\n### Targets\n\n{tables.markdown(['Measure', 'Result', 'Target', ''], verdicts)}")
    sys.exit(not all(met for *_, met in results))


if __name__ == "__main__":
    main()
