"""A token classifier's tags, such as O, B-PER and I-PER, and the entities that they spell."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from tokenloom._errors import InputError

TagsOption: TypeAlias = Sequence[str] | Mapping[str, int] | Mapping[int, str]

OUTSIDE = "O"
_PREFIXES = frozenset("BIELSU")  # Begin, inside, end, last, single, unit.
_OPENING, _CLOSING = "BSU", "ELSU"


class Tags:
    """Reads the schemes IO, IOB1, IOB2, BIOES and BILOU. A tag without a prefix counts as I-."""

    def __init__(self, tags: Any) -> None:
        self.numbers = _numbers(tags)
        self._parts = {number: _prefix_and_label(tag) for tag, number in self.numbers.items()}
        if {"B", "I"} <= self.numbers.keys():  # Entities are of one kind, which has no name.
            self._parts |= {self.numbers[tag]: (tag, "") for tag in self.numbers.keys() & _PREFIXES}
        self._by_parts = {parts: number for number, parts in self._parts.items()}

    def number(self, tag: Any, row: int | None = None) -> int:
        if not isinstance(tag, str) or tag not in self.numbers:
            raise InputError(
                f"{tag!r:.60} is none of the tags {list(self.numbers)!r:.300}", row=row
            )
        return self.numbers[tag]

    def spelled(self, label: Any, size: int, row: int) -> list[int]:
        """The tags of an entity of `size` words, in the richest scheme that these tags have."""
        choices = ["SUBI"] if size <= 1 else ["BI", *["I"] * (size - 2), "ELI"]
        numbers = []
        for prefixes in choices:
            found = [self._by_parts[p, label] for p in prefixes if (p, label) in self._by_parts]
            if not found:
                raise InputError(
                    f"an entity's label is {label!r:.60}, but the tags {list(self.numbers)!r:.300} "
                    f"have no {prefixes[-1]}-{label!s:.60}",
                    row=row,
                )
            numbers.append(found[0])
        return numbers[:size]

    def entities(self, numbers: Iterable[int]) -> Iterator[tuple[int, int, str]]:
        """The first word, end and label of each. As in CoNLL's scorer, an I- tag may open one."""
        first, current = 0, None
        for place, (prefix, label) in enumerate(
            [*map(self._parts.__getitem__, numbers), ("I", None)]
        ):
            if label != current or prefix in _OPENING:
                if current is not None:
                    yield first, place, current
                first, current = place, label
            if current is not None and prefix in _CLOSING:
                yield first, place + 1, current
                current = None


def _numbers(tags: Any) -> dict[str, int]:
    pairs: list[tuple[Any, Any]] = []
    if isinstance(tags, Mapping):
        is_by_number = all(isinstance(value, str) for value in tags.values())
        pairs = [(value, key) if is_by_number else (key, value) for key, value in tags.items()]
    elif isinstance(tags, Iterable) and not isinstance(tags, str | set | frozenset):
        pairs = [(tag, number) for number, tag in enumerate(tags)]
    # A config.json has the numbers of id2label as strings.
    if not pairs or not all(isinstance(tag, str) and str(n).isdecimal() for tag, n in pairs):
        raise TypeError(
            "tags must be a list of names such as ['O', 'B-PER', 'I-PER'], or a model's "
            f"config.label2id or config.id2label; got {tags!r:.80}"
        )
    numbers = {str(tag): int(number) for tag, number in pairs}
    if len(set(numbers.values())) < len(pairs):
        raise ValueError(f"a tag or its number occurs twice in {tags!r:.300}")
    return numbers


def _prefix_and_label(tag: str) -> tuple[str, str | None]:
    if tag == OUTSIDE:
        return "I", None
    has_prefix = len(tag) > 2 and tag[0] in _PREFIXES and tag[1] in "-_"
    return (tag[0], tag[2:]) if has_prefix else ("I", tag)
