"""Where a model wants its special tokens."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from tokenloom._core import FIXED as FIXED
from tokenloom._errors import warn
from tokenloom._pickling import stable
from tokenloom._spec.settings import Settings

Part: TypeAlias = tuple[int, int, int]  # Segment (or FIXED), token id (if FIXED), type id.


@stable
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

    def ending_with(self, token_id: int, *, special_tokens: bool) -> "Template":
        """With or without its own special tokens, and with this one last, but not twice."""

        def ended(parts: list[Part]) -> tuple[Part, ...]:
            last = FIXED, token_id, parts[-1][2] if parts else 0
            return tuple(parts if parts[-1:] == [last] else [*parts, last])

        return Template(*(ended(self.parts(n, special_tokens=special_tokens)) for n in (1, 2)))

    def _second_segment(self) -> tuple[int, int]:
        """The range of parts that the pair's template has beyond the single one's.

        If the two differ in other ways too, it is the part of the second segment alone.
        """
        single, pair = [part[:2] for part in self.single], [part[:2] for part in self.pair]
        added = len(pair) - len(single)
        for start in range(len(single), -1, -1):
            stretch = pair[start : start + added]
            if pair[:start] + pair[start + added :] == single and (0, 0) not in stretch:
                return start, start + added
        slot = next((i for i, part in enumerate(pair) if part[0] == 1), len(pair))
        return slot, slot + 1


@stable
class RowRules:
    """What laying out rows needs to know of a model. `Tokens` carry it, so `Pad` works alone."""

    __slots__ = (
        "_warned",
        "id_count",
        "settings",
        "template",
        "threads",
        "to_device",
        "vocabulary",
    )

    def __init__(
        self, template: Template, settings: Settings, id_count: int | None = None, threads: int = 1
    ) -> None:
        self.template = template
        self.settings = settings
        self.id_count = id_count  # The size of the vocabulary; None for rows that a user built.
        # The rest belongs to this process, so a pickle leaves it behind.
        self.threads = threads
        self.to_device: Callable[..., Any] | None = None  # From NumPy to a tensor on the GPU.
        # A weak reference to `enc.vocab`, for drawing. Rules are cached, and must not keep tables.
        self.vocabulary: Callable[[], Any] | None = None
        self._warned: set[object] = set()

    def with_template(self, template: Template) -> "RowRules":
        rules = RowRules(template, self.settings, self.id_count, self.threads)
        rules.to_device, rules._warned = self.to_device, self._warned
        rules.vocabulary = self.vocabulary
        return rules

    def warn_once(self, key: object, *message: object) -> None:
        if key not in self._warned:
            warn(*message)
            self._warned.add(key)

    def __reduce__(self) -> tuple[type["RowRules"], tuple[object, ...]]:
        return RowRules, (self.template, self.settings, self.id_count)


NO_RULES = RowRules(Template(), Settings())
