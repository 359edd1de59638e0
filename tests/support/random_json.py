"""Random lines of JSON, sound and damaged, and the core's extractor compared with `json`."""

import json
import random

import numpy as np

from tokenloom import _core

PATHS = [
    [("text",)],
    [("text",), ("n",), ("text",)],
    [("doc", "text"), ("doc",), ("doc", "n"), ("é",)],
]
_KEYS = ['"text"', '"t\\u0065xt"', '"doc"', '"n"', '"é"', '"\\u00E9"', '"tex"', '""', '"\\ud800"']
_IN_STRINGS = [
    *["a", "word ", "sixteen bytes at a time ", "é", "中文", "🦊", "\x7f", "/", "{", ","],
    *['\\"', "\\\\", "\\/", "\\b", "\\f", "\\n", "\\r", "\\t", "\\u0000", "\\u4E2d", "\\uffff"],
    *["\\ud83e\\udd8a", "\\uDBFF\\uDFFF"],
]
_SCALARS = ["0", "-0", "12", "1.5", "-2e7", "1E+2", "0.1e-1", "true", "false", "null", "NaN"]
_DAMAGE = [
    *(bytes([byte]) for byte in b'"\\{}[],:0-+.eEu \t\r\x00\x0b\x1f\x80\xc3\xff'),
    *[b"\\ud800", b"\\udc00", b"\\u12", b"\\x", b"\xed\xa0\x80", b"\xc0\xaf", b"\xf4\x90\x80\x80"],
    *[b"\xef\xbb\xbf", b"Infinity", b"-Infinity", b"nul", b"1" * 4301, b"\n"],
]


class _Pairs(list):
    pass


def _string(rng):
    return '"' + "".join(rng.choices(_IN_STRINGS, k=rng.choice([0, 1, 3, 12]))) + '"'


def _object(rng, depth):
    keys = rng.choices(_KEYS, k=rng.randrange(3))
    members = [(key, _value(rng, depth)) for key in keys]
    members += [('"text"', _string(rng))] * (rng.random() < 0.8)
    if depth == 0 and rng.random() < 0.6:
        members.append(('"doc"', _object(rng, 1)))
    rng.shuffle(members)
    space = rng.choice(["", "", " ", "\t\r "])
    inside = f"{space},{space}".join(f"{key}{space}:{space}{value}" for key, value in members)
    return f"{{{space}{inside}{space}}}"


def _value(rng, depth):
    kind = rng.randrange(4 if depth < 3 else 2)
    if kind == 3:
        return "[" + ", ".join(_value(rng, depth + 1) for _ in range(rng.randrange(3))) + "]"
    return [_string, lambda _: rng.choice(_SCALARS), lambda _: _object(rng, depth + 1)][kind](rng)


def _line(rng):
    line = _object(rng, 0).encode()
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        at = rng.choice([0, len(line), *[rng.randrange(len(line) + 1)] * 6])
        line = line[:at] + rng.choice([b"", *_DAMAGE]) + line[at + rng.choice([0, 0, 1, 2, 999]) :]
    return line + b"\n"


def _parsed(text):
    return json.loads(text, object_pairs_hook=_Pairs)


def _at(value, path):
    for key in path:
        found = [item for name, item in value if name == key] if type(value) is _Pairs else []
        [value] = found or [None]  # A ValueError if the key is there twice.
    return value


def _expected(line, paths):
    """The line's text and kept values, or None if it is bad."""
    try:
        if not paths:
            return [line.decode().removesuffix("\r").removesuffix("\r").encode()]
        record = _parsed(line.decode("utf-8-sig"))
        text, *kept = (_at(record, path) for path in paths)
        return [text.encode(), *map(repr, kept)] if isinstance(text, str) else None
    except ValueError:
        return None


def check_random_block(seed):
    """Returns the numbers of good and of bad lines."""
    rng = random.Random(seed)
    parts = [b"".join(_line(rng) for _ in range(rng.randrange(12))) for _ in range(3)]
    lines = b"".join(parts).split(b"\n")[:-1]
    paths = rng.choice([[], *PATHS])
    # Copies of the exact size, so that a sanitizer sees a read past the end.
    block = [np.frombuffer(part, np.uint8).copy() for part in parts]
    data, offsets, good, bad, count, kept = _core.read_documents(block, paths)
    columns = [_parsed(f"[{values[:-1]}]") for values in kept]
    found = dict.fromkeys(bad.tolist())
    for row, number in enumerate(good.tolist()):
        text = data[offsets[row] : offsets[row + 1]].tobytes()
        found[number] = [text, *(repr(column[row]) for column in columns)]
    assert count == len(lines)
    for number, line in enumerate(lines):
        is_blank = paths and not line.removeprefix(b"\xef\xbb\xbf").strip(b" \t\r")
        expected = "blank" if is_blank else _expected(line, paths)
        assert found.get(number, "blank") == expected, (seed, line, paths)
    return len(good), len(bad)
