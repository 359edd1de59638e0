"""The syntax tree of a pattern."""

from dataclasses import dataclass
from typing import TypeAlias

from tokenloom._compiler.unicode import CharSet


@dataclass(frozen=True)
class Chars:
    """One character of the set."""

    chars: CharSet


@dataclass(frozen=True)
class Concat:
    """Each part in turn. With no parts it matches the empty text."""

    parts: "tuple[Node, ...]"


@dataclass(frozen=True)
class Alternation:
    """The first option that lets the whole pattern match."""

    options: "tuple[Node, ...]"


@dataclass(frozen=True)
class Repeat:
    """From `least` to `most` times; None is no limit."""

    node: "Node"
    least: int
    most: int | None
    greedy: bool = True


@dataclass(frozen=True)
class Ahead:
    """Consumes nothing. The next character is in the set or, with `or_edge`, there is none."""

    chars: CharSet
    or_edge: bool = False


@dataclass(frozen=True)
class Behind:
    """Consumes nothing. The previous character is in the set or, with `or_edge`, there is none."""

    chars: CharSet
    or_edge: bool = False


Node: TypeAlias = Chars | Concat | Alternation | Repeat | Ahead | Behind

EMPTY = Concat(())


def literal(text: str) -> Node:
    chars = {char: Chars(CharSet.of(char)) for char in set(text)}
    return concat(*(chars[char] for char in text))


def concat(*parts: Node) -> Node:
    return parts[0] if len(parts) == 1 else Concat(parts)


def either(*options: Node) -> Node:
    return options[0] if len(options) == 1 else Alternation(options)


def can_be_empty(node: Node) -> bool:
    match node:
        case Chars():
            return False
        case Concat(parts):
            return all(map(can_be_empty, parts))
        case Alternation(options):
            return any(map(can_be_empty, options))
        case Repeat(body, least):
            return least == 0 or can_be_empty(body)
        case Ahead() | Behind():
            return True
