"""Strings that know where each of their characters came from.

Every string of a conversation enters the template as a `Traced`, and whatever the template makes
of one is a `Traced` too. A plain `str` is therefore the template's own text. It gets its owner,
the message whose turn is being written, when it is joined to a `Traced` or is written out.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, SupportsIndex, TypeAlias

from markupsafe import Markup

# The kinds of runs.
TEMPLATE = 0  # The template wrote it, in the owner's turn.
DATA = 1  # It is from the owner's fields.
MIXED = 2  # An operation has mixed the two beyond telling.
BLOCK_START, BLOCK_END = 3, 4  # The ends of a `{% generation %}` block. They have no length.

# An owner is the number of a message, or one of these.
NOBODY = -1  # Text outside every turn, documents, and a speaker's name.
TOOL_RESULT = -2  # A tool's result that is stored inside the assistant's message.
TOOL_LIST = -3
SEVERAL = -4  # Only of MIXED.

Run: TypeAlias = tuple[int, int, int]  # Kind, owner, length.

_TRIMS = frozenset(["trim", "strip", "lstrip", "rstrip", "removesuffix"])
_SPLITS = frozenset(["split", "rsplit", "splitlines", "partition", "rpartition"])
_CASES = frozenset(["upper", "lower", "title", "capitalize", "casefold", "swapcase"])
_STAND_IN = re.compile(r"zqx(\d+)xqz")
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: json.dumps(text)[1:-1],
    lambda text: repr(text)[1:-1],
)


class Traced(str):
    """The lengths of its runs add up to its own."""

    __slots__ = ("runs",)
    runs: list[Run]

    def __str__(self) -> str:
        return self

    def __getitem__(self, key: SupportsIndex | slice) -> str:
        part = super().__getitem__(key)
        taken = range(len(self))[key]
        if isinstance(taken, range) and taken.step != 1:
            return _blurred(part, self.runs)
        start = taken if isinstance(taken, int) else taken.start
        return traced(part, runs_between(self.runs, start, start + len(part)))

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self)))


class TracedMarkup(Traced, Markup):  # type: ignore[misc]
    """What the `safe` filter makes of a `Traced`."""

    __slots__ = ()

    def __new__(cls, text: str) -> Any:
        return Markup(text)  # Its methods call this for their results, which have no runs yet.

    def __str__(self) -> str:
        return traced(str.__str__(self), self.runs)


class Fields(dict[Any, Any]):
    """A dict of the conversation. If it `has_turn`, a loop that takes it writes that turn."""

    __slots__ = ("has_turn", "owner")
    has_turn: bool
    owner: int


def traced(text: str, runs: list[Run]) -> Traced:
    result = str.__new__(TracedMarkup if isinstance(text, Markup) else Traced, text)
    result.runs = runs
    return result


def runs_of(text: str, turn: int) -> list[Run]:
    return getattr(text, "runs", None) or [(TEMPLATE, turn, len(text))]


def joined(parts: Iterable[str], turn: int) -> str:
    """Text that is all the template's, of this turn, stays plain: another turn may write it."""
    texts = list(parts)
    runs = [run for text in texts for run in runs_of(text, turn)]
    for kind, owner, _ in runs:
        if kind != TEMPLATE or owner != turn:
            return traced("".join(texts), runs)
    return "".join(texts)


def runs_between(runs: list[Run], start: int, end: int) -> list[Run]:
    """The ends of generation blocks are all kept, so that they stay balanced."""
    if len(runs) == 1:
        return [(runs[0][0], runs[0][1], end - start)]
    kept, at = [], 0
    for kind, owner, length in runs:
        shared = min(at + length, end) - max(at, start)
        if shared > 0 or kind >= BLOCK_START:
            kept.append((kind, owner, max(shared, 0)))
        at += length
    return kept


def followed(
    name: str, function: Callable[..., Any], args: tuple[Any, ...], named: dict[str, Any], turn: int
) -> Any:
    """Calls a filter or a method of `args[0]`, and traces the text that it makes."""
    result, subject = function(*args, **named), args[0]
    if isinstance(subject, Traced):
        if name in _SPLITS:
            return _parts(result, subject, name, args[1] if args[1:] else named.get("sep"))
        if isinstance(result, str) and (runs := _edited(result, name, args, named, turn)):
            return traced(result, runs)
    if not isinstance(result, str):
        return result
    options = [*args[1:], *named.values()]
    if name == "tojson" or not any(isinstance(o, str | list | tuple | dict) for o in options):
        if (owner := _sole_owner(subject)) is not None:
            return traced(result, [(DATA, owner, len(result))])
        if isinstance(subject, Traced):
            return _blurred(result, subject.runs)
    return _with_inputs_located(result, function, args, named, turn)


def _parts(parts: Any, text: Traced, name: str, separator: str | None) -> Any:
    step = len(separator) if separator and name.endswith("split") else 0
    found, start = [], 0
    for part in parts:
        start = text.find(part, start)
        found.append(traced(part, runs_between(text.runs, start, start + len(part))))
        start += len(part) + step
    return type(parts)(found)


def _edited(
    result: str, name: str, args: tuple[Any, ...], named: dict[str, Any], turn: int
) -> list[Run] | None:
    """The runs of `result`, if the operation is one whose effect on `args[0]` is known."""
    text: Traced = args[0]
    if result == text or (name in _CASES and len(result) == len(text)):
        return text.runs
    if name in _TRIMS or name == "removeprefix":
        start = text.find(result) if name in _TRIMS else len(text) - len(result)
        return runs_between(text.runs, start, start + len(result))
    if name == "replace" and len(args) > 2 and not named and (old := str(args[1])):
        most = args[3] if args[3:] and args[3] is not None else -1
        first, *others = _parts(str.split(text, old, most), text, "split", old)
        made = joined([first, *(each for part in others for each in (str(args[2]), part))], turn)
        return runs_of(made, turn) if made == result else None
    return None


def _sole_owner(value: Any) -> int | None:
    """The owner of a value that is all one owner's data."""
    if isinstance(value, Traced):
        kind, owner, _ = value.runs[0] if len(value.runs) == 1 else (MIXED, SEVERAL, 0)
        return owner if kind == DATA else None
    if isinstance(value, Fields):
        return None if value.has_turn else value.owner
    owners = set(map(_sole_owner, value)) if isinstance(value, list | tuple) else set()
    return owners.pop() if len(owners) == 1 else None


def _with_inputs_located(
    result: str,
    function: Callable[..., Any],
    args: tuple[Any, ...],
    named: dict[str, Any],
    turn: int,
) -> str:
    """Calls the function again with a numbered word in the place of each traced string.

    That shows where `format`, `join`, `tojson` and their like put each one. The outline is trusted
    only if filling it in gives `result`.
    """
    inputs: list[Traced] = []
    new_args, new_values = _with_stand_ins([args, list(named.values())], inputs)
    if not inputs:
        return result
    try:
        outline = _STAND_IN.split(function(*new_args, **dict(zip(named, new_values, strict=True))))
        parts, at = [outline[0]], len(outline[0])
        for number, after in zip(outline[1::2], outline[2::2], strict=True):
            parts += _spelling_at(result, at, inputs[int(number)], after), after
            at += len(parts[-2]) + len(after)
        if outline[1:] and (made := joined(parts, turn)) == result:
            return traced(result, runs_of(made, turn))
    except (LookupError, TypeError, ValueError):
        pass
    return _blurred(result, [(TEMPLATE, turn, 0), *(run for text in inputs for run in text.runs)])


def _with_stand_ins(value: Any, inputs: list[Traced]) -> Any:
    if isinstance(value, Traced):
        inputs.append(value)
        return f"zqx{len(inputs) - 1}xqz"
    if isinstance(value, dict):
        return dict(_with_stand_ins(list(value.items()), inputs))
    if isinstance(value, list | tuple):
        items = [_with_stand_ins(item, inputs) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def _spelling_at(result: str, at: int, text: Traced, after: str) -> str:
    """`text` as it is or escaped, whichever `result` has there."""
    for spelling in (spell(text) for spell in _SPELLINGS):
        if spelling != text and result.startswith(spelling + after, at):
            return _blurred(spelling, text.runs)
    return text


def _blurred(text: str, sources: list[Run]) -> Traced:
    kinds, owners = {run[0] for run in sources}, {run[1] for run in sources}
    if owners == {NOBODY, TOOL_LIST}:
        owners = {TOOL_LIST}
    if len(owners) > 1 or BLOCK_START in kinds:
        return traced(text, [(MIXED, SEVERAL, len(text))])
    kind = kinds.pop() if len(kinds) == 1 else MIXED
    return traced(text, [(kind, owners.pop() if owners else NOBODY, len(text))])
