"""The writing systems that put no spaces between words."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

SPACED, HAN, UNSPACED = range(3)  # Han is unspaced too, but has a segmenter by default.

# Both ends of each range are included.
_RANGES = {
    HAN: (
        (0x2E80, 0x2FDF),  # Radicals
        (0x3005, 0x3005),  # 々
        (0x3007, 0x3007),  # 〇
        (0x3400, 0x4DBF),
        (0x4E00, 0x9FFF),
        (0xF900, 0xFAFF),
        (0x20000, 0x3FFFF),
    ),
    UNSPACED: (
        (0x0E00, 0x0FFF),  # Thai, Lao, Tibetan
        (0x1000, 0x109F),  # Myanmar
        (0x1780, 0x17FF),  # Khmer
        (0x1950, 0x1AAF),  # Tai Le, New Tai Lue, Khmer symbols, Buginese, Tai Tham
        (0x1B00, 0x1B7F),  # Balinese
        (0x3041, 0x30FA),  # Hiragana, Katakana
        (0x30FC, 0x30FF),  # The rest of Katakana, without the dot that separates words.
        (0x31F0, 0x31FF),  # Katakana for Ainu
        (0xA000, 0xA4CF),  # Yi
        (0xA980, 0xA9FF),  # Javanese, Myanmar Extended-B
        (0xAA60, 0xAADF),  # Myanmar Extended-A, Tai Viet
        (0xFF66, 0xFF9F),  # Half-width Katakana
    ),
}
_KINDS = np.full(_RANGES[HAN][-1][1] + 2, SPACED, np.uint8)  # Higher code points clip to the last.
for _kind, _ranges in _RANGES.items():
    for _low, _high in _ranges:
        _KINDS[_low : _high + 1] = _kind


def _any_of(ranges: tuple[tuple[int, int], ...]) -> re.Pattern[str]:
    return re.compile("[" + "".join(f"{chr(low)}-{chr(high)}" for low, high in ranges) + "]")


_HAN = _any_of(_RANGES[HAN])
_HAN_OR_UNSPACED = _any_of(_RANGES[HAN] + _RANGES[UNSPACED])


def has_han(text: str) -> bool:
    return not text.isascii() and _HAN.search(text) is not None


def has_unspaced(text: str) -> bool:
    """Whether any character is of a script without spaces, Han included."""
    return not text.isascii() and _HAN_OR_UNSPACED.search(text) is not None


def script_kinds(code_points: NDArray[Any]) -> NDArray[np.uint8]:
    return _KINDS.take(code_points, mode="clip")
