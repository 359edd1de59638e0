"""The notation of the files in data/, which scripts/generate_unicode.py writes.

Each file is one JSON object from string to string, with an entry per line. Code points are
hexadecimal, and a set is written "9-D 20 85". A set stays text until it is asked for, so opening
a file for one of them is cheap.
"""

import functools
import json
from pathlib import Path

from tokenloom._compiler.unicode.sets import CharSet

DATA = Path(__file__).parent / "data"


@functools.cache
def read(name: str) -> dict[str, str]:
    entries: dict[str, str] = json.loads((DATA / f"{name}.json").read_bytes())
    return entries


def parse_set(notation: str) -> CharSet:
    ranges = (item.partition("-") for item in notation.split())
    return CharSet.ranges(*((int(first, 16), int(last or first, 16)) for first, _, last in ranges))


def format_set(chars: CharSet) -> str:
    return " ".join(
        f"{first:X}" if first == last else f"{first:X}-{last:X}"
        for first, last in chars.to_ranges()
    )


def read_mapping(name: str) -> dict[int, str]:
    """A file that maps code points to text."""
    return {int(key, 16): text for key, text in read(name).items()}
