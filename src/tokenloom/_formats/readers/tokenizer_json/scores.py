"""Unigram scores as the reference reads them, which is not with correct rounding.

It gathers a number's digits in a 64-bit integer, converts that to a float and scales by a power
of ten. The last bit decides ties between segmentations, so it changes ids.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

_SIGNIFICAND_LIMIT = 2**64
_MAX_POWER = 308
_POWERS = [float(10**power) for power in range(_MAX_POWER + 1)]
_MAX_PLAIN_LENGTH = 20  # Longer numbers may not fit an int64, and are read one by one.


def read_score(number: bytes) -> float:
    """One JSON number; infinite where it is out of range."""
    digits, _, written_exponent = number.lower().lstrip(b"-").partition(b"e")
    whole, _, fraction = digits.partition(b".")
    significand, taken = _gather(0, whole)
    exponent = len(whole) - taken
    significand, taken = _gather(significand, fraction)
    exponent += int(np.clip(float(written_exponent or 0), -(2**31), 2**31)) - taken

    value = float(significand)
    while exponent < -_MAX_POWER and value:
        value /= _POWERS[_MAX_POWER]
        exponent += _MAX_POWER
    if value and exponent > _MAX_POWER:
        value = math.inf
    elif value:
        value = value * _POWERS[exponent] if exponent >= 0 else value / _POWERS[-exponent]
    return -value if number.startswith(b"-") else value


def _gather(significand: int, digits: bytes) -> tuple[int, int]:
    """Append digits while they fit; also say how many did."""
    for taken, digit in enumerate(digits):
        longer = significand * 10 + digit - ord("0")
        if longer >= _SIGNIFICAND_LIMIT:
            return significand, taken
        significand = longer
    return significand, len(digits)


def read_scores(numbers: list[bytes]) -> NDArray[np.float64]:
    """`read_score` of each number, with the usual `-12.345` form done in bulk."""
    if not numbers:
        return np.empty(0)
    joined = b" ".join(numbers) + b" "
    text = np.frombuffer(joined, np.uint8)
    ends = np.flatnonzero(text == ord(" "))
    starts = np.concatenate(([0], ends[:-1] + 1))
    points = np.flatnonzero(text == ord("."))
    with_point = np.searchsorted(ends, points)
    decimals = np.zeros(len(numbers), np.intp)
    decimals[with_point] = ends[with_point] - points - 1
    negative = text[starts] == ord("-")

    unusual = (ends - starts > _MAX_PLAIN_LENGTH) | ~negative | (decimals == 0)
    unusual[np.searchsorted(ends, np.flatnonzero(text > ord("9")))] = True  # An exponent.
    decimals[unusual] = 0
    significands = np.fromstring(joined.translate(None, b".-+eE"), np.int64, sep=" ")
    scores: NDArray[np.float64] = -(significands / np.array(_POWERS)[decimals])
    for index in np.flatnonzero(unusual).tolist():
        scores[index] = read_score(numbers[index])
    return scores


def write_scores(scores: NDArray[np.float64]) -> list[bytes]:
    """JSON numbers that read back as `scores`.

    A few floats are the reading of no number at all, and come back one bit away. They can come
    from a SentencePiece model, never from a tokenizer.json of ordinary precision.
    """
    values = scores.tolist()
    numbers = [repr(value).encode() for value in values]
    for index in np.flatnonzero(read_scores(numbers) != scores).tolist():
        exact = (each for each in _spellings(values[index]) if read_score(each) == values[index])
        numbers[index] = next(exact, numbers[index])
    return numbers


def _spellings(score: float) -> Iterator[bytes]:
    """The numbers of 20 down to 15 digits that lie nearest to a score."""
    sign = "-" if score < 0 else ""
    magnitude = math.floor(math.log10(abs(score)))
    for decimals in range(19 - magnitude, 13 - magnitude, -1):
        if abs(decimals) > _MAX_POWER:
            continue
        power = _POWERS[abs(decimals)]
        scaled = abs(score) * power if decimals >= 0 else abs(score) / power
        for significand in (scaled, math.nextafter(scaled, 0), math.nextafter(scaled, math.inf)):
            yield f"{sign}{round(significand)}e{-decimals}".encode()
