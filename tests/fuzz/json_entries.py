"""The core's JSON scanner accepts what `json` accepts, and reads the same values."""

import json
import math

from fuzz.mutation import damage_bytes

from tokenloom._formats.readers.tokenizer_json.entries import IDS, LINES, PAIRS, SCORED, scan

_CHARS = ["a", " ", "é", "中", "😀", "\x7f", *(rf"\{letter}" for letter in '"\\/bfnrt')]
_CHARS += [r"\u0000", r"\u00E9", r"\uffff", r"\ud83d\uDE00", r"\uDBFF\uDFFF"]
_FAULTS = [r"\ud800", r"\udc00", r"\x", r"\u+123", "NaN", "null", *',:[]{}-+.e0"\n\f']


def prepare(_folder):
    return None


def _digits(rng):
    return str(rng.randrange(10 ** rng.choice([1, 1, 3, 19, 20, 30])))


def _written(rng, kind):
    match kind:
        case "s":
            return '"' + "".join(rng.choices(_CHARS, k=rng.randrange(4))) + '"'
        case "i":
            return rng.choice(["", "", "-"]) + _digits(rng)
        case "n":
            exponent = rng.choice(["e", "E+", "e-"]) + str(rng.randrange(200))
            return (
                _written(rng, "i")
                + rng.choice(["", f".{_digits(rng)}"])
                + rng.choice(["", exponent])
            )
    return kind


def _document(rng, form):
    kinds = form[0] + ",".join([form[1:-1]] * rng.randrange(4)) + form[-1]
    text = "".join(rng.choice(["", "", " ", "\r\n\t"]) + _written(rng, kind) for kind in kinds)
    at = rng.randrange(len(text) + 1)
    with_fault = text[:at] + rng.choice(_FAULTS) + text[at + rng.randrange(2) :]
    return rng.choice([text.encode(), with_fault.encode(), damage_bytes(rng, text.encode())])


def _by_json(content, form):
    """The strings, the numbers and the size in bytes, or None."""
    text = content.decode(errors="surrogateescape")
    decoder = json.JSONDecoder(object_pairs_hook=tuple, parse_constant=lambda _: None)
    try:
        value, end = decoder.raw_decode(text, len(text) - len(text.lstrip(" \t\r\n")))
    except ValueError:
        return None
    if type(value) is not (tuple if form == IDS else list):
        return None
    rows = [[each] for each in value] if form == LINES else value
    kinds = [{"s": {str}, "i": {int}, "n": {int, float}}[kind] for kind in form if kind.isalpha()]
    for row in rows:
        is_row = type(row) is type(value) and len(row) == len(kinds)
        if not (is_row and all(type(each) in kind for each, kind in zip(row, kinds, strict=True))):
            return None
    strings = [each for row in rows for each in row if type(each) is str]
    if any(0xD800 <= ord(char) < 0xE000 for char in "".join(strings)):
        return None
    numbers = [each for row in rows for each in row if type(each) is not str]
    return strings, numbers, len(text[:end].encode())


def run(rng, _prepared):
    form = rng.choice([IDS, LINES, PAIRS, SCORED])
    content = _document(rng, form)
    ours, expected = scan(content, form), _by_json(content, form)
    assert (ours is None) == (expected is None), content
    if ours is None:
        return "refused"
    strings, numbers, size = expected
    assert (ours.strings.tolist(), ours.size) == (strings, size), content
    for number, exact in zip(ours.numbers.tolist(), numbers, strict=True):
        assert math.isclose(number, exact, rel_tol=1e-15, abs_tol=1e-300), content
    return "read"
