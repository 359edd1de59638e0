"""JSON that is not one object a line: lists of objects, and objects of several lines.

Each value is rewritten as one line, so that the reader of JSON Lines can do the rest.
"""

import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tokenloom._errors import FormatError
from tokenloom._reading.lines import Block, Contents

STARTS_LIKE_VALUES = re.compile(rb'\s*(?:\{[ \t\r]*\n|\[\s*(?:[{"\]]|\Z))')
_LONGEST_VALUE = 64 << 20
_SPACES = re.compile("[ \t\r\n]*(?:\xef\xbb\xbf[ \t\r\n]*)?")  # Joined files have a mark each.

# What may come next: anything, a list's first value, a value after a comma, or a comma.
_TOP, _FIRST, _VALUE, _COMMA = range(4)
_AFTER_MARK = {(_TOP, "["): _FIRST, (_FIRST, "]"): _TOP, (_COMMA, ","): _VALUE, (_COMMA, "]"): _TOP}
_DECODER = json.JSONDecoder(object_pairs_hook=len)  # Only where a value ends is wanted.


@dataclass(frozen=True)
class ValueBlock(Block):
    first_lines: list[int]  # Where in the file each value starts.


def value_blocks(contents: Contents, file: str) -> Iterator[ValueBlock]:
    """Bytes are read as Latin-1 here, which leaves JSON's syntax and every length as they are."""
    text, line, state, wanted_length = "", 1, _TOP, 0
    for data, share_read in itertools.chain(contents, [(None, 1.0)]):
        text += (data or b"").decode("latin-1")
        if data is not None and len(text) < wanted_length:
            continue
        values, first_lines, done, fault = [], [], 0, None
        while (start := _after_spaces(text, done)) < len(text):
            line, done = line + text.count("\n", done, start), start
            if (state, text[start]) in _AFTER_MARK:
                state, done = _AFTER_MARK[state, text[start]], start + 1
                continue
            try:
                if state == _COMMA:
                    raise json.JSONDecodeError("Expecting ',' or ']'", text, start)
                _, end = _DECODER.raw_decode(text, start)
            except (RecursionError, ValueError) as error:
                fault = error
                break
            if data is not None and text[end : end + 1] in "+-.eE":  # A number may go on.
                break
            values.append(text[start:end].replace("\n", " ").encode("latin-1") + b"\n")
            first_lines.append(line)
            line, done = line + text.count("\n", start, end), end
            state = _TOP if state == _TOP else _COMMA
        if values:
            yield ValueBlock([b"".join(values)], share_read, first_lines)
        if fault and (data is None or not _may_be_unfinished(fault)):
            line += text.count("\n", done, getattr(fault, "pos", done))
            reason = str(getattr(fault, "msg", fault)).removesuffix(" at")
            raise FormatError(f"is not valid JSON: {reason}.", file=file, line=line)
        text = text[done:]
        if len(text) > _LONGEST_VALUE:
            reason = f"starts a JSON value of more than {_LONGEST_VALUE >> 20} MiB. "
            raise FormatError(reason + ONE_OBJECT_EACH + ".", file=file, line=line)
        wanted_length = min(2 * len(text), _LONGEST_VALUE)  # So retries take linear time.
    if state != _TOP:
        raise FormatError("the JSON list has no closing ']'.", file=file, line=line)


ONE_OBJECT_EACH = (
    "Each document must be an object of its own, on a line or in a list that is the whole file"
)


def _after_spaces(text: str, start: int) -> int:
    spaces = _SPACES.match(text, start)
    return spaces.end() if spaces else start


def _may_be_unfinished(error: Exception) -> bool:
    """`json` reports an open string at its start, and any other early end close to the end."""
    if not isinstance(error, json.JSONDecodeError):
        return False
    return error.doc.startswith('"', error.pos) or error.pos > len(error.doc) - 16
