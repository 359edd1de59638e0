"""Reads the syntax that stands for one character: escapes, properties and bracketed classes."""

from tokenloom._compiler import unicode
from tokenloom._compiler.regex.scanner import Scanner
from tokenloom._compiler.unicode import CODE_POINTS, CharSet
from tokenloom._compiler.unicode.oniguruma import property_key

_CONTROLS = {
    "a": "\a",
    "b": "\b",
    "e": "\x1b",
    "f": "\f",
    "n": "\n",
    "r": "\r",
    "t": "\t",
    "v": "\v",
}


def read_escape(scanner: Scanner, *, in_brackets: bool) -> str | CharSet:
    """The character or class that follows a backslash."""
    start = scanner.position - 1
    if scanner.at_end():
        raise scanner.malformed("a backslash with nothing after it", start)
    if scanner.sees(("x", "u", "o{", *"01234567")):
        return _read_number(scanner, start)
    letter = scanner.take_char()
    if letter in "dhswDHSW":
        spelling = r"[\w]" if in_brackets and letter in "wW" else f"\\{letter.lower()}"
        chars = unicode.regex_class(spelling)
        return ~chars if letter.isupper() else chars
    if letter in "pP":
        chars = _read_property(scanner, start, in_brackets=in_brackets)
        return ~chars if letter == "P" else chars
    if letter in "cCM":
        raise scanner.unsupported("a control or meta escape", start)
    return _CONTROLS.get(letter, letter)


def _read_number(scanner: Scanner, start: int) -> str:
    if found := scanner.take_match(r"x\{([0-9a-fA-F]{1,8})\}|u([0-9a-fA-F]{4})"):
        number = int(found[1] or found[2], 16)
    elif found := scanner.take_match(r"o\{([0-7]{1,11})\}"):
        number = int(found[1], 8)
    elif found := scanner.take_match(r"x([0-9a-fA-F]{1,2})|([0-7]{1,3})"):
        number = int(found[1], 16) if found[1] else int(found[2], 8)
        if number >= 0x80:
            raise scanner.unsupported(r"a raw byte (a character is written \x{...})", start)
    else:
        scanner.take_char()
        raise scanner.unsupported("an irregular character code", start)
    if number >= CODE_POINTS:
        raise scanner.unsupported("a character code above 10FFFF", start)
    return chr(number)


def _read_property(scanner: Scanner, start: int, *, in_brackets: bool) -> CharSet:
    if not scanner.sees("{"):  # Other engines read \pL as a property, Oniguruma as "pL".
        raise scanner.unsupported("a property without braces", start)
    found = scanner.take_match(r"\{(\^?)([^}]*)\}")
    if not found:
        raise scanner.malformed("a property that is never closed", start)
    try:
        chars = unicode.regex_property(found[2])
    except KeyError:
        raise scanner.unsupported("an unknown property", start) from None
    if in_brackets and property_key(found[2]) == "word":
        chars = unicode.regex_class(r"[\w]")
    return ~chars if found[1] else chars


def read_brackets(scanner: Scanner) -> tuple[CharSet, bool]:
    """What follows a "[": the members, and whether they are negated, which comes after (?i)."""
    start = scanner.position - 1
    with scanner.nested(start):
        is_negated = scanner.take("^")
        chars = _read_union(scanner, start, is_first=True)
        while scanner.take("&&"):
            chars &= _read_union(scanner, start, is_first=False)
    scanner.take("]")
    return chars, is_negated


def _read_union(scanner: Scanner, start: int, *, is_first: bool) -> CharSet:
    """Members up to the next "&&" or "]". A "]" that comes first of all is a member."""
    ranges = []
    classes = CharSet()
    while not scanner.sees("&&" if is_first else ("&&", "]")):
        is_first = False
        member_start = scanner.position
        if scanner.take_match(r"\[(?!:)"):
            chars, is_negated = read_brackets(scanner)
            classes |= ~chars if is_negated else chars
            continue
        first = last = _read_member(scanner, start)
        if scanner.take_match(r"-(?!\]|&&)"):
            if scanner.sees("["):
                raise scanner.unsupported("a range that ends in a bracket", member_start)
            last = _read_member(scanner, start)
            if isinstance(first, CharSet) or isinstance(last, CharSet) or first > last:
                raise scanner.malformed("a range that does not ascend", member_start)
        if isinstance(first, str) and isinstance(last, str):
            ranges.append((ord(first), ord(last)))
        elif isinstance(first, CharSet):
            classes |= first
    return classes | CharSet.ranges(*ranges)


def _read_member(scanner: Scanner, brackets_start: int) -> str | CharSet:
    if scanner.at_end():
        raise scanner.malformed("a bracket that is never closed", brackets_start)
    if scanner.take("\\"):
        return read_escape(scanner, in_brackets=True)
    if scanner.sees("[:"):
        return _read_posix_class(scanner)
    return scanner.take_char()


def _read_posix_class(scanner: Scanner) -> CharSet:
    start = scanner.position
    found = scanner.take_match(r"\[:(\^?)([a-z]+):\]")
    if not found:
        raise scanner.unsupported("an irregular POSIX class", start)
    try:
        chars = unicode.regex_class(f"[[:{found[2]}:]]")
    except KeyError:
        raise scanner.malformed("an unknown POSIX class", start) from None
    return ~chars if found[1] else chars
