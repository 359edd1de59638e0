"""Reads ?, *, + and {n,m}, with their lazy and possessive forms."""

from typing import NamedTuple

from tokenloom._compiler.regex.scanner import Scanner

_MAX_COUNT = 100_000  # Oniguruma's own limit.
_SIMPLE_COUNTS = {"?": (0, 1), "*": (0, None), "+": (1, None)}
_INTERVAL = r"\{(?=,?[0-9])([0-9]*)(,?)([0-9]*)\}"  # Any other "{" is a literal.
_COUNTS_AHEAD = r"(?=\{([0-9]*),?([0-9]*))"  # Too large, they are an error even after a literal.


class Quantifier(NamedTuple):
    least: int
    most: int | None
    greedy: bool = True
    is_possessive: bool = False


def read_quantifier(scanner: Scanner) -> Quantifier | None:
    if scanner.sees(tuple(_SIMPLE_COUNTS)):
        least, most = _SIMPLE_COUNTS[scanner.take_char()]
        greedy = not scanner.take("?")
        return Quantifier(least, most, greedy, is_possessive=greedy and scanner.take("+"))
    return _read_interval(scanner) if scanner.sees("{") else None


def _read_interval(scanner: Scanner) -> Quantifier | None:
    """A "+" after an interval is a further quantifier, and so is the "?" of {n}?."""
    start = scanner.position
    if counts := scanner.take_match(_COUNTS_AHEAD):
        for digits in counts.groups():
            _count(scanner, digits, start)
    found = scanner.take_match(_INTERVAL)
    if not found:
        return None
    low, comma, high = found.groups()
    least = _count(scanner, low, start)
    if not comma:
        return Quantifier(least, least)
    most = _count(scanner, high, start) if high else None
    if most is not None and most < least:  # Oniguruma's spelling of a possessive interval.
        return Quantifier(most, least, is_possessive=True)
    return Quantifier(least, most, greedy=not scanner.take("?"))


def _count(scanner: Scanner, digits: str, start: int) -> int:
    count = float(digits or 0)  # int() has an error of its own for thousands of digits.
    if count > _MAX_COUNT:
        raise scanner.malformed(f"a count above {_MAX_COUNT:,}", start)
    return int(count)
