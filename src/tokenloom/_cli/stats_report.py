"""What `tokenloom stats` prints: a summary, a histogram and a table of padding."""

from collections.abc import Iterator

import numpy as np
from rich.console import Console
from rich.table import Table

from tokenloom._arrays.ragged import rounded_up
from tokenloom._cli.census import Census
from tokenloom.training import BucketSampler, Packing, TokenBudgetSampler

_ROUNDINGS = [1, 8, 64]
_BARS, _BAR_WIDTH = 12, 40


def print_report(
    census: Census,
    limit: int,
    has_unknown: bool,
    batch_size: int,
    max_tokens: int | None,
    roundings: list[int] | None,
) -> None:
    waste = _waste_table(census, limit, batch_size, max_tokens, roundings or _ROUNDINGS)
    console = Console(highlight=False)
    console.print("\n".join(_summary(census, limit, has_unknown)), end="\n\n", soft_wrap=True)
    console.print(_histogram(census, "#" if console.options.ascii_only else "█"))
    console.print()
    console.print(waste)
    if census.rows_by_length.total() > len(census.sample):
        console.print(f"Padding is estimated from a random sample of {len(census.sample):,} rows.")


def _summary(census: Census, limit: int, has_unknown: bool) -> Iterator[str]:
    lengths, counts = census.distribution()
    rows, tokens = counts.sum(), lengths @ counts
    yield f"{rows:,} rows, {tokens:,} tokens with the template"
    ranks = np.searchsorted(counts.cumsum(), np.array([0.5, 0.9, 0.99]) * rows)
    median, ninety, ninety_nine = lengths[ranks]
    yield (
        f"length: mean {tokens / rows:,.1f}, median {median:,}, 90% within {ninety:,}, "
        f"99% within {ninety_nine:,}, longest {lengths[-1]:,}"
    )
    if has_unknown:
        rate = census.unknown_tokens / max(census.text_tokens, 1)
        yield f"unknown: {census.unknown_tokens:,} of {census.text_tokens:,} tokens ({rate:.3%})"
    else:
        yield "unknown: none; this model has no unknown token"
    if long := counts[lengths > limit].sum():
        lost = np.maximum(lengths - limit, 0) @ counts
        yield (
            f"longer than {limit:,}: {long:,} rows ({long / rows:.1%}); "
            f"cutting them loses {lost / tokens:.1%} of all tokens"
        )


def _histogram(census: Census, bar: str) -> Table:
    lengths, counts = census.distribution()
    tops = _bar_tops(int(lengths[-1]))
    heights = np.bincount(np.searchsorted(tops, lengths), counts).astype(np.int64)
    table = _table("length", "rows", "share", "")
    table.columns[-1].justify = "left"
    for index in range(int(heights.nonzero()[0][0]), len(heights)):
        low, height = tops[index - 1] + 1 if index else lengths[0], heights[index]
        table.add_row(
            f"{low:,}-{tops[index]:,}" if low < tops[index] else f"{low:,}",
            f"{height:,}",
            f"{height / counts.sum():.1%}",
            bar * -(-height * _BAR_WIDTH // heights.max()),
        )
    return table


def _bar_tops(longest: int) -> list[int]:
    """Even steps for sentences, and doubling ones for documents, whose lengths have a long tail."""
    for step in (1, 2, 4, 8, 16, 32):
        if longest <= step * _BARS:
            return list(range(step, step * _BARS + 1, step))
    return [2**power for power in range(3, longest.bit_length() + 1)]


def _waste_table(
    census: Census, limit: int, batch_size: int, max_tokens: int | None, roundings: list[int]
) -> Table:
    lengths = np.minimum(census.sample, limit)
    widest = max(rounded_up(min(max(census.rows_by_length), limit), each) for each in roundings)
    if max_tokens is not None and max_tokens < widest:
        raise ValueError(
            f"the widest row needs {widest} tokens after rounding, past --max-tokens {max_tokens}; "
            "raise that, or lower --max-length"
        )
    budget, packing = max_tokens or max(4096, widest), Packing(lengths, max_length=limit)

    def fixed(rows: int, multiple: int) -> float:
        return 1 - lengths.sum() / (rows * rounded_up(limit, multiple)) if rows else 0.0

    def bucketed(buckets: int, multiple: int) -> float:
        sampler = BucketSampler(lengths, batch_size=batch_size, buckets=buckets, round_to=multiple)
        return sampler.padding_waste

    strategies = {
        f"fixed width {limit:,}": [fixed(len(lengths), each) for each in roundings],
        f"random batches of {batch_size:,}": [bucketed(1, each) for each in roundings],
        f"10 buckets, batches of {batch_size:,}": [bucketed(10, each) for each in roundings],
        f"budget of {budget:,} tokens": [
            TokenBudgetSampler(lengths, max_tokens=budget, round_to=each).padding_waste
            for each in roundings
        ],
        f"packed rows of {limit:,}": [fixed(len(packing), each) for each in roundings],
    }
    table = _table("padding", *(f"round_to {n}" if n > 1 else "unrounded" for n in roundings))
    table.columns[0].justify = "left"
    for name, shares in strategies.items():
        table.add_row(name, *(f"{share:.1%}" for share in shares))
    return table


def _table(*headers: str) -> Table:
    table = Table(box=None, header_style="dim", pad_edge=False)
    for header in headers:
        table.add_column(header, justify="right")
    return table
