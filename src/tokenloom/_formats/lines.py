"""The first bytes of a vocabulary file, all of them, and its lines."""

from itertools import repeat
from pathlib import Path

from tokenloom._errors import FormatError, UnsupportedError
from tokenloom._formats.json_fields import decode_text

_HEAD_BYTES = 512
_LARGEST_FILE_MIB = 512


def read_head(path: Path) -> bytes:
    """The first bytes of a file, once it is known to hold something."""
    if not path.is_file():
        raise FormatError(f"{path} is not a regular file")
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
    if not head:
        raise FormatError(f"{path} is empty. Download or save it again.")
    if head.startswith(b"version https://git-lfs"):
        raise FormatError(f"{path} is a Git LFS pointer. Run `git lfs pull` to fetch the file.")
    return head


def read_whole(path: Path) -> bytes:
    if path.stat().st_size > _LARGEST_FILE_MIB << 20:
        raise UnsupportedError(
            f"{path} is past the limit of {_LARGEST_FILE_MIB} MiB for a tokenizer's file. "
            "Check that it is not a corpus or a model's weights."
        )
    return path.read_bytes()


def read_lines(path: Path) -> list[str]:
    """Each line without trailing blanks, up to the last that has text.

    Only ASCII ends or pads a line: bert-base-chinese has tokens that hold U+2028.
    """
    text = decode_text(read_whole(path), str(path)).rstrip(" \t\r\n")
    lines = text.split("\n" if "\n" in text else "\r") if text else []
    return list(map(str.rstrip, lines, repeat(" \t\r")))
