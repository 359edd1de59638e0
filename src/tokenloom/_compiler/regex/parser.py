"""Reads a pattern in Oniguruma's Ruby syntax. Groups only group: nothing is captured."""

import functools
from dataclasses import dataclass
from itertools import groupby
from typing import TypeAlias

from tokenloom._compiler.regex import case_folding, lookaround, quirks
from tokenloom._compiler.regex.char_classes import read_brackets, read_escape
from tokenloom._compiler.regex.limits import MAX_PATTERN_CHARS, too_large
from tokenloom._compiler.regex.nodes import (
    EMPTY,
    Chars,
    Node,
    Repeat,
    can_be_empty,
    concat,
    either,
    literal,
)
from tokenloom._compiler.regex.quantifiers import read_quantifier
from tokenloom._compiler.regex.scanner import Scanner
from tokenloom._compiler.unicode import CharSet

_UNSUPPORTED_ESCAPES = {
    **dict.fromkeys("123456789k", "a backreference"),
    **dict.fromkeys("XyY", "a grapheme escape"),
    "g": "a subexpression call",
    "G": "an anchor at the previous match",
    "K": "a reset of the match's start",
    "Z": "an anchor that looks two characters ahead",
}


@dataclass(frozen=True)
class _Anchor:
    """An anchor or lookaround, or alternatives that include one. Repeating it is an error."""

    node: Node


# A str is a literal character under (?i), kept as text because it may fold with its neighbours.
_Items: TypeAlias = list[Node | _Anchor | str]
# The letters in force, of i (ignore case), m (dot matches newline) and x (free spacing).
_Options: TypeAlias = frozenset[str]
# This option is set inside a negative lookbehind, where Oniguruma allows no capture.
_NO_CAPTURES = "no captures"
# This option is set inside any lookbehind, where Oniguruma allows no lookahead.
_NO_LOOKAHEAD = "no lookahead"


@functools.lru_cache(maxsize=64)
def parse(source: str) -> Node:
    """Raises FormatError if malformed, and UnsupportedError if no DFA of ours can run it."""
    if len(source) > MAX_PATTERN_CHARS:
        raise too_large(MAX_PATTERN_CHARS, "characters")
    scanner = Scanner(source)
    items = _read_alternatives(scanner, frozenset())
    if not scanner.at_end():
        raise scanner.malformed("a parenthesis that was never opened", scanner.position)
    node = _joined(items)
    if quirks.has_guarded_leading_dots(node):
        raise scanner.unsupported("an anchor or lookaround before an opening .* or .+", 0)
    return node


def _joined(items: _Items) -> Node:
    parts: list[Node] = []
    for is_text, run in groupby(items, key=lambda item: isinstance(item, str)):
        if is_text:
            parts.append(case_folding.any_case_literal("".join(map(str, run))))
        else:
            nodes = (item.node if isinstance(item, _Anchor) else item for item in run)
            parts += [node for node in nodes if not isinstance(node, str)]
    return concat(*parts)


def _read_alternatives(scanner: Scanner, options: _Options) -> _Items:
    branches = [_read_branch(scanner, options)]
    while scanner.take("|"):
        branches.append(_read_branch(scanner, options))
    if len(branches) == 1:
        return branches[0]
    node = either(*map(_joined, branches))
    return [_Anchor(node) if any(map(_is_anchor, branches)) else node]


def _is_anchor(items: _Items) -> bool:
    return len(items) == 1 and isinstance(items[0], _Anchor)


def _read_branch(scanner: Scanner, options: _Options) -> _Items:
    items: _Items = []
    _skip_comments(scanner, options)
    while not scanner.at_end() and not scanner.sees(("|", ")")):
        start = scanner.position
        items += _read_quantifiers(scanner, options, _read_atom(scanner, options), start)
    return items


def _skip_comments(scanner: Scanner, options: _Options) -> None:
    while True:
        start = scanner.position
        if scanner.take("(?#"):
            if not scanner.take_match(r"(?s)(?:\\.|[^\\)])*\)"):
                raise scanner.malformed("a comment that is never closed", start)
        elif "x" not in options or not scanner.take_match(r"[ \t\n\r\f]+|#.*"):
            return


def _read_atom(scanner: Scanner, options: _Options) -> _Items:
    start = scanner.position
    if read_quantifier(scanner):
        raise scanner.malformed("a quantifier with nothing to repeat", start)
    match char := scanner.take_char():
        case "(":
            with scanner.nested(start):
                return _read_group(scanner, options, start)
        case "[":
            return [_read_class(scanner, options)]
        case "\\":
            return [_read_backslash(scanner, options, start)]
        case ".":
            return [quirks.MULTILINE_DOT if "m" in options else quirks.DOT]
        case "^":
            return [_Anchor(lookaround.LINE_START)]
        case "$":
            return [_Anchor(lookaround.LINE_END)]
    return [char if "i" in options else literal(char)]


def _read_class(scanner: Scanner, options: _Options) -> Node:
    chars, is_negated = read_brackets(scanner)
    if "i" in options:
        chars = case_folding.with_variants(chars)
    if is_negated:
        return Chars(~chars)
    return case_folding.with_long_folds(chars) if "i" in options else Chars(chars)


def _read_backslash(scanner: Scanner, options: _Options, start: int) -> Node | _Anchor | str:
    match letter := "" if scanner.at_end() else scanner.take_char():
        case "A":
            return _Anchor(lookaround.TEXT_START)
        case "z":
            return _Anchor(lookaround.TEXT_END)
        case "b":
            return _Anchor(lookaround.word_boundary())
        case "B":
            return _Anchor(lookaround.negated(lookaround.word_boundary()))
        case "R":
            return lookaround.line_break()
        case "N":
            return quirks.DOT
        case "O":
            return quirks.MULTILINE_DOT
    if letter in _UNSUPPORTED_ESCAPES:
        raise scanner.unsupported(_UNSUPPORTED_ESCAPES[letter], start)
    scanner.position = start + 1
    escaped = read_escape(scanner, in_brackets=False)
    if isinstance(escaped, CharSet):
        return Chars(escaped)
    return escaped if "i" in options else literal(escaped)


def _read_group(scanner: Scanner, options: _Options, start: int) -> _Items:
    if scanner.take("?:"):
        return _read_group_body(scanner, options, start) or [EMPTY]
    if scanner.sees(("?=", "?!", "?<=", "?<!")):
        return [_Anchor(_read_lookaround(scanner, options, start))]
    if scanner.take("?>"):
        return [_atomic(scanner, _joined(_read_group_body(scanner, options, start)), start)]
    if found := scanner.take_match(r"\?(?=[-imx])([imx]*)([-imx]*)([:)])"):
        options = options.union(found[1]).difference(found[2])
        if found[3] == ")":  # Holds to the end of the enclosing group: a(?i)b|c is a(?i:b|c).
            return [_joined(_read_alternatives(scanner, options))]
    elif scanner.sees(("?", "*")) and not scanner.take_match(r"\?(?:<[^\W\d]\w*>|'[^\W\d]\w*')"):
        raise _refuse_group(scanner, start)
    elif _NO_CAPTURES in options:
        raise scanner.unsupported("a capturing group in a negative lookbehind", start)
    return [_joined(_read_group_body(scanner, options, start))]


def _refuse_group(scanner: Scanner, start: int) -> Exception:
    if scanner.take_match(r"\*|\?(?:[~({]|[-imx]*[WDSPyaCIL](?![<=>]))"):
        return scanner.unsupported("a special group or option", start)
    if scanner.take_match(r"\?(?:<[^>]+>|'[^']+')"):  # Oniguruma lets some of these through.
        return scanner.unsupported("a group name that is not a word", start)
    scanner.take_match(r"\?.?")
    return scanner.malformed("an unknown kind of group", start)


def _read_group_body(scanner: Scanner, options: _Options, start: int) -> _Items:
    items = _read_alternatives(scanner, options)
    if not scanner.take(")"):
        raise scanner.malformed("a parenthesis that is never closed", start)
    return items


def _read_lookaround(scanner: Scanner, options: _Options, start: int) -> Node:
    scanner.take("?")
    is_behind = scanner.take("<")
    is_negated = scanner.take_char() == "!"
    if is_behind:
        options |= {_NO_LOOKAHEAD, _NO_CAPTURES} if is_negated else {_NO_LOOKAHEAD}
    elif _NO_LOOKAHEAD in options:
        raise scanner.unsupported("a lookahead in a lookbehind", start)
    body = _joined(_read_group_body(scanner, options, start))
    test = lookaround.looking_behind(body) if is_behind else lookaround.looking_ahead(body)
    if test is None:
        direction = "lookbehind" if is_behind else "lookahead"
        raise scanner.unsupported(f"a {direction} that is more than one character", start)
    return lookaround.negated(test) if is_negated else test


def _atomic(scanner: Scanner, body: Node, start: int) -> Node:
    node = lookaround.atomic(body)
    if node is None:
        raise scanner.unsupported("an atomic or possessive repeat of several characters", start)
    return node


def _read_quantifiers(scanner: Scanner, options: _Options, items: _Items, start: int) -> _Items:
    """The items under all the quantifiers that follow them."""
    _skip_comments(scanner, options)
    quantifier = read_quantifier(scanner)
    if quantifier is None:
        return items
    least, most, greedy, is_possessive = quantifier
    body = _joined(items)
    if _is_anchor(items):
        raise scanner.malformed("a repeated anchor", start)
    # What these two mean depends on how Oniguruma chooses to rewrite them.
    if least == most == 1 and any(isinstance(item, str) for item in items):
        raise scanner.unsupported("a count of one on text that ignores case", start)
    if max(least, most or 0) > 1 and can_be_empty(body):
        raise scanner.unsupported("a counted repeat of something that can be empty", start)
    repeat = Repeat(body, least, most, greedy)
    with scanner.nested(start):
        node = _atomic(scanner, repeat, start) if is_possessive else repeat
        return _read_quantifiers(scanner, options, [node], start)
