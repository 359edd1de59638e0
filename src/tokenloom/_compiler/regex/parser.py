"""Reads a pattern in Oniguruma's Ruby syntax. Groups only group: nothing is captured."""

import functools
from itertools import groupby
from typing import TypeAlias

from tokenloom._compiler.regex import case_folding, lookaround
from tokenloom._compiler.regex.char_classes import read_brackets, read_escape
from tokenloom._compiler.regex.limits import MAX_PATTERN_CHARS, too_large
from tokenloom._compiler.regex.nodes import (
    Ahead,
    Behind,
    Chars,
    Node,
    Repeat,
    can_be_empty,
    concat,
    either,
    literal,
)
from tokenloom._compiler.regex.scanner import Scanner
from tokenloom._compiler.unicode import EVERYTHING, CharSet

_MAX_COUNT = 100_000  # Oniguruma's own limit.
_SIMPLE_COUNTS = {"?": (0, 1), "*": (0, None), "+": (1, None)}
_INTERVAL = r"\{(?=,?[0-9])([0-9]*)(,?)([0-9]*)\}"  # Any other "{" is a literal.
_UNSUPPORTED_ESCAPES = {
    **dict.fromkeys("123456789k", "a backreference"),
    **dict.fromkeys("XyY", "a grapheme escape"),
    "g": "a subexpression call",
    "G": "an anchor at the previous match",
    "K": "a reset of the match's start",
    "Z": "an anchor that looks two characters ahead",
}

# A str is a literal character under (?i), kept as text because it may fold with its neighbours.
_Items: TypeAlias = list[Node | str]
# The letters in force, of i (ignore case), m (dot matches newline) and x (free spacing).
_Options: TypeAlias = frozenset[str]


@functools.lru_cache(maxsize=64)
def parse(source: str) -> Node:
    """Raises FormatError if malformed, and UnsupportedError if no DFA of ours can run it."""
    if len(source) > MAX_PATTERN_CHARS:
        raise too_large(MAX_PATTERN_CHARS, "characters")
    scanner = Scanner(source)
    items = _read_alternatives(scanner, frozenset())
    if not scanner.at_end():
        raise scanner.malformed("a parenthesis that was never opened", scanner.position)
    return _joined(items)


def _joined(items: _Items) -> Node:
    parts: list[Node] = []
    for is_text, run in groupby(items, key=lambda item: isinstance(item, str)):
        if is_text:
            parts.append(case_folding.any_case_literal("".join(map(str, run))))
        else:
            parts += [item for item in run if not isinstance(item, str)]
    return concat(*parts)


def _read_alternatives(scanner: Scanner, options: _Options) -> _Items:
    branches = [_read_branch(scanner, options)]
    while scanner.take("|"):
        branches.append(_read_branch(scanner, options))
    return branches[0] if len(branches) == 1 else [either(*map(_joined, branches))]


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
    if scanner.sees(tuple(_SIMPLE_COUNTS)) or (scanner.sees("{") and scanner.take_match(_INTERVAL)):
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
            return [Chars(EVERYTHING if "m" in options else ~lookaround.NEWLINE)]
        case "^":
            return [lookaround.LINE_START]
        case "$":
            return [lookaround.LINE_END]
    return [char if "i" in options else literal(char)]


def _read_class(scanner: Scanner, options: _Options) -> Node:
    chars, is_negated = read_brackets(scanner)
    if "i" in options:
        chars = case_folding.with_variants(chars)
    if is_negated:
        return Chars(~chars)
    return case_folding.with_long_folds(chars) if "i" in options else Chars(chars)


def _read_backslash(scanner: Scanner, options: _Options, start: int) -> Node | str:
    match letter := "" if scanner.at_end() else scanner.take_char():
        case "A":
            return lookaround.TEXT_START
        case "z":
            return lookaround.TEXT_END
        case "b":
            return lookaround.word_boundary()
        case "B":
            return lookaround.negated(lookaround.word_boundary())
        case "R":
            return lookaround.line_break()
        case "N":
            return Chars(~lookaround.NEWLINE)
        case "O":
            return Chars(EVERYTHING)
    if letter in _UNSUPPORTED_ESCAPES:
        raise scanner.unsupported(_UNSUPPORTED_ESCAPES[letter], start)
    scanner.position = start + 1
    escaped = read_escape(scanner, in_brackets=False)
    if isinstance(escaped, CharSet):
        return Chars(escaped)
    return escaped if "i" in options else literal(escaped)


def _read_group(scanner: Scanner, options: _Options, start: int) -> _Items:
    if scanner.take("?:"):
        return _read_group_body(scanner, options, start)
    if scanner.sees(("?=", "?!", "?<=", "?<!")):
        return [_read_lookaround(scanner, options, start)]
    if scanner.take("?>"):
        return [_atomic(scanner, _joined(_read_group_body(scanner, options, start)), start)]
    if not scanner.sees(("?", "*")):
        return [_joined(_read_group_body(scanner, options, start))]
    if found := scanner.take_match(r"\?(?=[-imx])([imx]*)([-imx]*)([:)])"):
        options = options.union(found[1]).difference(found[2])
        if found[3] == ")":  # Holds to the end of the enclosing group: a(?i)b|c is a(?i:b|c).
            return [_joined(_read_alternatives(scanner, options))]
    elif not scanner.take_match(r"\?(?:<[^\W\d]\w*>|'[^\W\d]\w*')"):
        if scanner.take_match(r"\*|\?(?:[~({]|[-imx]*[WDSPyaCIL](?![<=>]))"):
            raise scanner.unsupported("a special group or option", start)
        scanner.take_match(r"\?.?")
        raise scanner.malformed("an unknown kind of group", start)
    return [_joined(_read_group_body(scanner, options, start))]


def _read_group_body(scanner: Scanner, options: _Options, start: int) -> _Items:
    items = _read_alternatives(scanner, options)
    if not scanner.take(")"):
        raise scanner.malformed("a parenthesis that is never closed", start)
    return items


def _read_lookaround(scanner: Scanner, options: _Options, start: int) -> Node:
    scanner.take("?")
    side = Behind if scanner.take("<") else Ahead
    is_negated = scanner.take_char() == "!"
    test = lookaround.as_test(_joined(_read_group_body(scanner, options, start)), side)
    if test is None:
        direction = "lookbehind" if side is Behind else "lookahead"
        raise scanner.unsupported(f"a {direction} of more than one character", start)
    return lookaround.negated(test) if is_negated else test


def _atomic(scanner: Scanner, body: Node, start: int) -> Node:
    node = lookaround.atomic(body)
    if node is None:
        raise scanner.unsupported("an atomic or possessive repeat of several characters", start)
    return node


def _read_quantifiers(scanner: Scanner, options: _Options, items: _Items, start: int) -> _Items:
    """The items under all the quantifiers that follow them."""
    _skip_comments(scanner, options)
    if scanner.sees(tuple(_SIMPLE_COUNTS)):
        least, most = _SIMPLE_COUNTS[scanner.take_char()]
        greedy = not scanner.take("?")
        is_possessive = greedy and scanner.take("+")
    elif scanner.sees("{") and (found := scanner.take_match(_INTERVAL)):
        least = _count(scanner, found[1] or "0", start)
        most = least if not found[2] else _count(scanner, found[3], start) if found[3] else None
        # After an interval "+" is a further repeat, and so is the "?" of {n}?.
        is_possessive = most is not None and most < least
        greedy = is_possessive or not (found[2] and scanner.take("?"))
        if most is not None and most < least:
            least, most = most, least
    else:
        return items
    repeat = _repeat(scanner, Repeat(_joined(items), least, most, greedy), start)
    with scanner.nested(start):
        node = _atomic(scanner, repeat, start) if is_possessive else repeat
        return _read_quantifiers(scanner, options, [node], start)


def _count(scanner: Scanner, digits: str, start: int) -> int:
    if float(digits) > _MAX_COUNT:
        raise scanner.malformed(f"a count above {_MAX_COUNT:,}", start)
    return int(float(digits))


def _repeat(scanner: Scanner, repeat: Repeat, start: int) -> Repeat:
    """Refuses the repeats whose meaning depends on how Oniguruma chooses to optimize them."""
    if max(repeat.least, repeat.most or 0) > 1 and can_be_empty(repeat.node):
        raise scanner.unsupported("a counted repeat of something that can be empty", start)
    return repeat
