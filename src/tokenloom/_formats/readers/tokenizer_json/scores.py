"""Writes Unigram scores so that the reference, which does not round correctly, reads them back."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tokenloom._formats.readers.tokenizer_json.entries import scan


def read_scores(numbers: list[str]) -> NDArray[np.float64]:
    """JSON numbers, as the reference reads them."""
    entries = scan(f"[{','.join(numbers)}]".encode(), "[n]")
    assert entries, "a score is not finite"
    return entries.numbers


def write_scores(scores: NDArray[np.float64]) -> list[str]:
    """JSON numbers that read back as `scores`.

    A few floats are the reading of no number at all, and come back one bit away. They can come
    from a SentencePiece model, never from a tokenizer.json of ordinary precision.
    """
    values = scores.tolist()
    numbers = list(map(repr, values))
    misread = np.flatnonzero(read_scores(numbers) != scores).tolist()
    # Backwards, so that the first spelling which reads back is the one that stays.
    tries = [(place, each) for place in misread for each in _spellings(values[place])][::-1]
    readings = read_scores([number for _, number in tries]).tolist()
    for (place, number), reading in zip(tries, readings, strict=True):
        if reading == values[place]:
            numbers[place] = number
    return numbers


def _spellings(score: float) -> Iterator[str]:
    """The numbers of 20 down to 15 digits that lie nearest to a score."""
    sign = "-" if score < 0 else ""
    magnitude = math.floor(math.log10(abs(score)))
    for decimals in range(19 - magnitude, 13 - magnitude, -1):
        if abs(decimals) > 308:
            continue
        power = float(10 ** abs(decimals))
        scaled = abs(score) * power if decimals >= 0 else abs(score) / power
        for significand in (scaled, math.nextafter(scaled, 0), math.nextafter(scaled, math.inf)):
            yield f"{sign}{round(significand)}e{-decimals}"
