"""Anchors, lookaround and atomic groups, rewritten as tests of the two neighbouring characters.

A function here returns None for a construct that needs to see further.
"""

import functools
import operator
from collections.abc import Callable, Iterable

from tokenloom._compiler.regex.nodes import (
    EMPTY,
    Ahead,
    Alternation,
    Behind,
    Chars,
    Concat,
    Node,
    Repeat,
    concat,
    either,
    literal,
)
from tokenloom._compiler.unicode import EVERYTHING, CharSet, regex_class

NEWLINE = CharSet.of("\n")
TEXT_START = Behind(CharSet(), or_edge=True)
TEXT_END = Ahead(CharSet(), or_edge=True)
# A final newline does not start another line.
LINE_START = either(TEXT_START, concat(Behind(NEWLINE), Ahead(EVERYTHING)))
LINE_END = Ahead(NEWLINE, or_edge=True)


def word_boundary() -> Node:
    word = regex_class(r"\w")
    return either(
        concat(Behind(word), negated(Ahead(word))), concat(negated(Behind(word)), Ahead(word))
    )


def line_break() -> Node:
    r"""\R, which never gives back the LF of a CRLF."""
    return either(
        literal("\r\n"),
        concat(literal("\r"), negated(Ahead(NEWLINE))),
        Chars(CharSet.of("\n\v\f\x85\u2028\u2029")),
    )


def looking_ahead(body: Node) -> Node | None:
    """A test that passes where `body` matches next."""
    match body:
        case Chars(chars):
            return Ahead(chars)
        case Ahead() | Behind():
            return body
        case Repeat(_, 0):
            return EMPTY
        case Repeat(node, 1):
            return looking_ahead(node)
        case Alternation(options):
            return _join(either, map(looking_ahead, options))
        case Concat(parts) if all(map(_is_test, parts[:-1])):
            return _join(concat, map(looking_ahead, parts))
    return None


def looking_behind(body: Node) -> Node | None:
    r"""A test that passes where `body` has just matched. It may offer characters, ^ and \A."""
    if body in (TEXT_START, LINE_START):
        return body
    if isinstance(body, Alternation):
        return _join(either, map(looking_behind, body.options))
    return Behind(body.chars) if isinstance(body, Chars) else None


def negated(test: Node) -> Node:
    match test:
        case Ahead(chars, or_edge) | Behind(chars, or_edge):
            return type(test)(~chars, not or_edge)
        case Concat(parts):
            return either(*map(negated, parts))
        case Alternation(options):
            return concat(*map(negated, options))
    raise TypeError(f"{test} is not a test")


def atomic(body: Node) -> Node | None:
    """`body`, allowed only the first of its ways to match."""
    if _has_one_length(body):
        return body
    if not isinstance(body, Repeat) or (chars := _one_character(body.node)) is None:
        return None
    one, least, most = body.node, body.least, body.most
    if not body.greedy or least == most:
        return Repeat(one, least, least)
    no_more = negated(Ahead(chars))
    if most is None:
        return concat(Repeat(one, least, None), no_more)
    return either(Repeat(one, most, most), concat(Repeat(one, least, most - 1), no_more))


def _join(combine: Callable[..., Node], tests: Iterable[Node | None]) -> Node | None:
    listed = list(tests)
    return None if None in listed else combine(*listed)


def _is_test(node: Node) -> bool:
    match node:
        case Concat(children) | Alternation(children):
            return all(map(_is_test, children))
    return isinstance(node, Ahead | Behind)


def _has_one_length(node: Node) -> bool:
    if isinstance(node, Concat):
        return all(map(_has_one_length, node.parts))
    return _is_test(node) or _one_character(node) is not None


def _one_character(node: Node) -> CharSet | None:
    if isinstance(node, Chars):
        return node.chars
    if isinstance(node, Alternation):
        sets = [chars for chars in map(_one_character, node.options) if chars is not None]
        if len(sets) == len(node.options):
            return functools.reduce(operator.or_, sets, CharSet())
    return None
