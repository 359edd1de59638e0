"""Parses a tokenizer.json or vocab.json, with the vocabulary and the merges as flat arrays.

The core scans those two members, and `json` parses the text that is left. A member that the core
refuses stays in that text, so that `json` or the reader of models can say what is wrong with it.
"""

import codecs
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._errors import FormatError
from tokenloom._formats.json_fields import Fields, load_object
from tokenloom._spec.pieces import Strings

# The forms of native/builders/json_entries.h.
IDS, SCORED, PAIRS, LINES = "{s:i}", "[[s,n]]", "[[s,s]]", "[s]"

_MEMBERS = ("vocab", "merges")
_POWERS = np.array([*(float(10**power) for power in range(309)), np.inf])


class Entries(NamedTuple):
    """The strings and the numbers of a JSON array or object, each in the order of the text."""

    form: str
    strings: Strings
    numbers: NDArray[np.float64]
    size: int  # Of the JSON, in bytes.


def scan(json: bytes, form: str, start: int = 0) -> Entries | None:
    """The value at `start`, if it has this form."""
    found = _core.scan_json(np.frombuffer(json, np.uint8, offset=start), form)
    if found is None:
        return None
    data, splits, significands, exponents, size = found
    return Entries(
        form, Strings(data, splits), _scaled(significands.view(np.float64), exponents), size
    )


def _scaled(significands: NDArray[np.float64], exponents: NDArray[np.int64]) -> NDArray[np.float64]:
    """Numbers as the reference reads them: rounded once to a float, and again when scaled.

    The last bit of a score decides ties between segmentations, so correct rounding changes ids.
    """
    if not exponents.any():
        return significands
    is_tiny = exponents < -308
    values = np.where(is_tiny, significands / 1e308, significands)
    powers = _POWERS.take(np.abs(exponents + 308 * is_tiny), mode="clip")
    with np.errstate(all="ignore"):
        np.multiply(values, powers, out=values, where=(exponents > 0) & (values != 0))
        np.divide(values, powers, out=values, where=exponents < 0)
    return values


def _key_pattern(key: str) -> str:
    """JSON may write any letter as an escape."""
    return "".join(rf"(?:{letter}|\\u(?i:{ord(letter):04x}))" for letter in key)


_MEMBER = re.compile(f'"(?:{"|".join(map(_key_pattern, _MEMBERS))})"[ \t\r\n]*:'.encode())


def load_document(content: bytes, origin: str) -> Fields:
    """A tokenizer.json, whose model has `Entries` for a well-formed `vocab` or `merges`."""
    scanned: list[Entries] = []
    rest, kept_from, at = [], 0, 0
    while member := _MEMBER.search(content, at):
        at = member.end()
        attempts = (scan(content, form, at) for form in (IDS, PAIRS, SCORED, LINES))
        if entries := next(filter(None, attempts), None):
            # The placeholder has the form IDS, so no member that stays in the text looks like it.
            rest += [content[kept_from:at], b'{"":%d}' % len(scanned)]
            scanned.append(entries)
            kept_from = at = at + entries.size
    try:
        document = load_object(b"".join([*rest, content[kept_from:]]), origin)
    except FormatError:
        load_object(content, origin)  # Raises the same error, with the file's own line and column.
        raise
    model: Any = document.values.get("model")
    for key in _MEMBERS if isinstance(model, dict) else ():
        match model.get(key):
            case {"": number, **others} if type(number) is int and not others:
                model[key] = scanned[number]
    return document


def load_ids(content: bytes) -> Entries | None:
    """A whole file that maps strings to whole numbers, as vocab.json does."""
    content = content.removeprefix(codecs.BOM_UTF8)
    entries = scan(content, IDS)
    return entries if entries and not content[entries.size :].strip(b" \t\r\n") else None
