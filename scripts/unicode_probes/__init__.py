"""Experiments that read Unicode data out of the reference, and what they share."""

from collections.abc import Callable, Mapping

from tokenloom._compiler.unicode import CODE_POINTS, CharSet, storage

Entries = dict[str, str]

SURROGATES = range(0xD800, 0xE000)
CHARACTERS = "".join(chr(number) for number in range(CODE_POINTS) if number not in SURROGATES)


def where(test: Callable[[str], object]) -> CharSet:
    return CharSet.of("".join(filter(test, CHARACTERS)))


def text_of(chars: CharSet) -> str:
    return "".join(map(chr, chars.code_points().tolist()))


def changes(normalize: Callable[[str], str]) -> dict[str, str]:
    return {char: result for char in CHARACTERS if (result := normalize(char)) != char}


def set_entries(sets: Mapping[str, CharSet]) -> Entries:
    return {name: storage.format_set(chars) for name, chars in sets.items()}


def mapping_entries(mapping: Mapping[str, str]) -> Entries:
    return {f"{ord(char):X}": mapping[char] for char in sorted(mapping)}


def agreed(what: str, *measurements: CharSet) -> CharSet:
    """The one set that several components are assumed to share."""
    assert len(set(measurements)) == 1, f"The components disagree about {what}: {measurements}"
    return measurements[0]
