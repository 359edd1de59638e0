"""Rewrites a pattern of Rust's fancy-regex, which tiktoken and tokenizers 1.0 use, for Oniguruma.

What the two read alike passes unchanged, valid or not: the regex compiler judges it.
"""

import re

from tokenloom._errors import Option, UnsupportedError

_TOKEN = re.compile(
    r"""
      \\[pPxuU]\{[^}]*\} | \\[pP]. | \\x[0-9a-fA-F]{2} | \\U[0-9a-fA-F]{8} | \\.
    | \[:\^?[a-z]+:\] | \[\^?\]?
    | -- | ~~ | .
    """,
    re.VERBOSE | re.DOTALL,
)
_GROUP_START = re.compile(r"\(\?(?:<?[=!]|>|P?<\w+>|(?P<flags>[a-zA-Z-]*)(?P<end>[:)]))|\(")
_REPEAT = re.compile(r"(?P<count>[*+?]|\{\d*(?P<comma>,\d*)?\})(?P<mode>[?+]?)")

_WORD = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\x{200C}\x{200D}"
_ESCAPES = {r"\w": f"[{_WORD}]", r"\W": f"[^{_WORD}]"}
_ANCHORS = {"^": r"\A", "$": r"\z"}  # In Oniguruma, ^ and $ would match at every line.
_NO_EQUIVALENT = {r"\b", r"\B", r"\<", r"\>", r"\Z"}


def to_oniguruma(pattern: str, where: str | Option, file: str | None = None) -> str:
    """`where` names the pattern in messages."""
    parts: list[str] = []  # The last is always a whole atom, for a repeat to take.
    open_groups: list[int] = []
    position = 0
    try:
        while position < len(pattern):
            if (repeat := _REPEAT.match(pattern, position)) and parts:
                position = repeat.end()
                is_last = not open_groups and pattern[position : position + 1] in ("", "|")
                parts[-1] = _repeated(parts[-1], repeat, is_last)
            elif group := _GROUP_START.match(pattern, position):
                position = group.end()
                if group["end"] != ")":
                    open_groups.append(len(parts))
                parts.append(_group_start(group))
            elif pattern[position] == ")" and open_groups:
                position += 1
                start = open_groups.pop()
                parts[start:] = ["".join(parts[start:]) + ")"]
            else:
                atom, position = _atom(pattern, position)
                parts.append(_ANCHORS.get(atom, atom))
    except UnsupportedError as error:
        raise UnsupportedError(
            where, f" uses {error}, which tokenloom cannot run", file=file
        ) from None
    return "".join(parts)


def _repeated(atom: str, repeat: re.Match[str], is_last: bool) -> str:
    """After braces Oniguruma reads `+` as a second repeat, and after `{n}` it reads `?` so too."""
    count, mode = repeat["count"], repeat["mode"]
    if count.startswith("{") and mode == "+":
        # With nothing after it to fail, a greedy repeat never gives anything back.
        return atom + count if is_last else f"(?>{atom}{count})"
    if count.startswith("{") and not repeat["comma"]:
        return atom + count
    return atom + count + mode


def _group_start(group: re.Match[str]) -> str:
    flags = group["flags"]
    if flags is None:
        return "(?:" if group[0][-2:] != "?>" and group[0].endswith(">") else group[0]
    # In mid-pattern, Oniguruma's bare flags also swallow the alternatives that follow.
    if set(flags) - set("is-") or (group["end"] == ")" and group.start() > 0):
        raise UnsupportedError(group[0])
    return f"(?{flags.replace('s', 'm')}{group['end']}"


def _atom(pattern: str, start: int) -> tuple[str, int]:
    """One character, escape or whole class, and the position after it."""
    written, depth = [], 0
    for token in _TOKEN.finditer(pattern, start):
        text = token[0]
        if not depth and text in ("--", "~~"):
            return text[0], start + 1
        if text in ("--", "~~", *_NO_EQUIVALENT) or (text.startswith("[:") and len(text) > 2):
            raise UnsupportedError(text)
        if text.startswith("["):
            depth += 1
        elif text == "]" and depth:
            depth -= 1
        written.append(_escape(text) if text.startswith("\\") else text)
        if not depth:
            return "".join(written), token.end()
    return "".join(written), len(pattern)


def _escape(text: str) -> str:
    letter, argument = text[1:2], text[2:].strip("{}")
    if argument and letter in "pP":
        return f"\\{letter}{{{argument}}}"
    if argument and letter in "xuU":
        return f"\\x{{{argument}}}"
    return _ESCAPES.get(text, text)
