"""Where a model wants its special tokens."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from tokenloom._spec.settings import Settings

FIXED = -1
Part: TypeAlias = tuple[int, int, int]  # Segment (or FIXED), token id (if FIXED), type id.


@dataclass(frozen=True)
class Template:
    single: tuple[Part, ...] = ((0, 0, 0),)
    pair: tuple[Part, ...] = ((0, 0, 0), (1, 0, 1))

    def parts(self, segments: int, *, special_tokens: bool = True) -> list[Part]:
        """The template for this many segments. Past two, the second's parts repeat."""
        parts = list(self.single if segments == 1 else self.pair)
        if segments > 2:
            start, end = self._second_segment()
            parts[end:end] = [
                (extra if segment == 1 else segment, token_id, type_id)
                for extra in range(2, segments)
                for segment, token_id, type_id in self.pair[start:end]
            ]
        return [part for part in parts if special_tokens or part[0] != FIXED]

    def _second_segment(self) -> tuple[int, int]:
        """The stretch that the pair's template adds to the single one; failing that, its slot."""
        single, pair = [part[:2] for part in self.single], [part[:2] for part in self.pair]
        added = len(pair) - len(single)
        for start in range(len(single), -1, -1):
            stretch = pair[start : start + added]
            if pair[:start] + pair[start + added :] == single and (0, 0) not in stretch:
                return start, start + added
        slot = next((i for i, part in enumerate(pair) if part[0] == 1), len(pair))
        return slot, slot + 1


class RowRules:
    """All that laying out rows needs of a model. `Tokens` carry it, so that `Pad` works alone."""

    __slots__ = ("formats", "id_count", "settings", "template", "to_device", "warned")

    def __init__(self, template: Template, settings: Settings, id_count: int | None = None) -> None:
        self.id_count = id_count
        self.template = template
        self.settings = settings
        self.formats: dict[object, object] = {}  # What call options have resolved to before.
        self.warned: set[object] = set()
        # On a GPU: turns a NumPy array into a kind of tensor there. A pickle leaves it behind.
        self.to_device: Callable[..., Any] | None = None

    def __reduce__(self) -> tuple[type["RowRules"], tuple[object, ...]]:
        return RowRules, (self.template, self.settings, self.id_count)
