"""The lines of a vocabulary file."""

from itertools import repeat
from pathlib import Path

from tokenloom._formats.json_fields import decode_text


def read_lines(path: Path) -> list[str]:
    """Each line without trailing blanks, up to the last that has text.

    Only ASCII ends or pads a line: bert-base-chinese has tokens that hold U+2028.
    """
    text = decode_text(path.read_bytes(), str(path)).rstrip(" \t\r\n")
    lines = text.split("\n" if "\n" in text else "\r") if text else []
    return list(map(str.rstrip, lines, repeat(" \t\r")))
