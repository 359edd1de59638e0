"""What a compiled template calls to loop, join and write. Each keeps count and traces its text."""

import operator
from collections.abc import Callable, Iterable, Sized
from typing import Any

from markupsafe import Markup, escape

from tokenloom._chat.blanks import Blank, carried, joined_blanks, unblanked
from tokenloom._chat.origins import (
    TEMPLATE,
    Fields,
    Traced,
    followed,
    joined,
    runs_of,
    traced,
)
from tokenloom._chat.rendering import CURRENT, MOST_CHARACTERS

_TEXTS = frozenset([str, Traced])


def begin_loop(items: Iterable[Any]) -> Sized:
    rendering = CURRENT.get()
    sized = items if hasattr(items, "__len__") else list(items)
    rendering.step(len(sized))  # type: ignore[arg-type]
    rendering.outer_turns.append(rendering.turn)
    return sized  # type: ignore[return-value]


def begin_iteration(item: Any) -> None:
    rendering = CURRENT.get()
    rendering.turn = rendering.outer_turns[-1]
    if type(item) is Fields:
        if item.has_turn:
            rendering.begin_turn(item.owner)
    elif type(item) is dict and "role" in item and (owner := _first_owner(item)) is not None:
        rendering.begin_turn(owner)  # The template has rebuilt a message.


def end_loop(_: None) -> None:
    rendering = CURRENT.get()
    rendering.turn = rendering.outer_turns.pop()


def indexed(item: Any) -> Any:
    """`messages[i]`, where a loop counts `i`, begins a turn as a loop over the messages does."""
    if type(item) is Fields and item.has_turn and (rendering := CURRENT.get()).outer_turns:
        rendering.begin_turn(item.owner)
    return item


def write(*parts: Any) -> None:
    rendering = CURRENT.get()
    texts, runs = rendering.texts, rendering.runs
    for part in parts:
        if type(part) not in _TEXTS:
            part = text_of(unblanked(part))
        if type(part) is str:
            runs.append((TEMPLATE, rendering.turn, len(part)))
        else:
            runs += part.runs
        texts.append(part)
        rendering.written += len(part)
    if rendering.written > MOST_CHARACTERS:
        rendering.check(rendering.written)


def write_sum(*parts: Any) -> None:
    if _TEXTS.issuperset(map(type, parts)):
        write(*parts)
    else:
        write(add(*parts))


def buffered(value: Any) -> str:
    """Output of a macro or a block, which is joined only after its loops have ended."""
    rendering = CURRENT.get()
    if type(value) is Blank:
        rendering.spend(len(unblanked(value)))
        return carried(value)
    text = value if type(value) in _TEXTS else text_of(value)
    rendering.spend(len(text))
    return traced(text, [(TEMPLATE, rendering.turn, len(text))]) if type(text) is str else text


def spent(value: Any) -> Any:
    rendering = CURRENT.get()
    rendering.spend(rendering.measure(value))
    return value


def measured(value: Any) -> Any:
    CURRENT.get().measure(value)
    return value


def concatenate(*parts: Any) -> Any:
    """`a ~ b ~ c`"""
    if Blank in map(type, parts):
        return joined_blanks(part if type(part) is Blank else text_of(part) for part in parts)
    rendering = CURRENT.get()
    texts = [part if type(part) in _TEXTS else text_of(part) for part in parts]
    rendering.check(sum(map(len, texts)))
    return joined(texts, rendering.turn)


def add(*parts: Any) -> Any:
    """`a + b + c`"""
    if _TEXTS.issuperset(map(type, parts)):
        return concatenate(*parts)
    rendering, total = CURRENT.get(), parts[0]
    for part in parts[1:]:
        left, total = total, operator.add(total, part)
        if type(total) is not int:
            rendering.measure(total)
        if isinstance(total, str):
            sides = map(_escaped, (left, part)) if isinstance(total, Markup) else (left, part)
            total = traced(total, runs_of(joined(sides, rendering.turn), rendering.turn))
    return total


def text_of(value: Any) -> str:
    if isinstance(value, list | tuple | dict):
        rendering = CURRENT.get()
        rendering.measure(value)
        text: str = followed("string", str, (value,), {}, rendering.turn)
        return text
    return str(value) if isinstance(value, Traced) else str.__str__(str(value))


def _escaped(text: str) -> Any:
    if isinstance(text, Markup):
        return text
    return followed("escape", escape, (text,), {}, CURRENT.get().turn)


def _first_owner(value: Any) -> int | None:
    """The first message whose data is in `value`."""
    if isinstance(value := unblanked(value), Traced):
        return next(
            (owner for kind, owner, _ in value.runs if kind != TEMPLATE and owner >= 0), None
        )
    if isinstance(value, Fields):
        return value.owner if value.owner >= 0 else None
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return next((owner for owner in map(_first_owner, items) if owner is not None), None)


# They become filters, with names that no template can spell.
ALL: tuple[Callable[..., Any], ...] = (
    *(begin_loop, begin_iteration, end_loop, indexed),
    *(write, write_sum, buffered, spent, measured, concatenate, add),
)


def filter_name(operation: Callable[..., Any]) -> str:
    return f"the operation {operation.__name__}"
