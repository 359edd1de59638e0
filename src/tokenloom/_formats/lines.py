"""The first bytes of a vocabulary file, all of them, and its lines."""

import codecs
from pathlib import Path

import numpy as np

from tokenloom._errors import PLACE, FormatError, UnsupportedError
from tokenloom._formats.json_fields import decode_text
from tokenloom._spec.pieces import Ranges, Strings

GGUF_START = rb"GGUF[\0-\x08]"  # Its version follows, in either byte order.

_HEAD_BYTES = 512
_LARGEST_FILE_MIB = 512


def read_head(path: Path) -> bytes:
    """The first bytes of a file, once it is known to hold something."""
    if not path.is_file():
        raise FormatError(PLACE, " is not a regular file", file=path)
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
    if not head:
        raise FormatError(PLACE, " is empty. Download or save it again.", file=path)
    if head.startswith(b"version https://git-lfs"):
        raise FormatError(
            PLACE, " is a Git LFS pointer. Run `git lfs pull` to fetch the file.", file=path
        )
    return head


def check_size(path: Path) -> None:
    if path.stat().st_size > _LARGEST_FILE_MIB << 20:
        raise UnsupportedError(
            PLACE,
            f" is past the limit of {_LARGEST_FILE_MIB} MiB for a tokenizer's file. "
            "Check that it is not a corpus or a model's weights.",
            file=path,
        )


def read_whole(path: Path) -> bytes:
    check_size(path)
    return path.read_bytes()


def read_lines(path: Path) -> Strings:
    """Each line without trailing blanks, up to the last that has text.

    Only ASCII ends or pads a line: bert-base-chinese has tokens that hold U+2028.
    """
    content = decode_text(read_whole(path), str(path)).encode().rstrip(b" \t\r\n")
    if not content:
        raise FormatError(PLACE, " is empty. Download or save it again.", file=path)
    newline = b"\n" if b"\n" in content else b"\r"
    data = np.frombuffer(content + newline, np.uint8)
    ends = np.flatnonzero(data == ord(newline))
    starts = np.append(0, ends[:-1] + 1)
    # Where each run of blanks starts and ends. A line ends earlier if a run ends with it.
    is_blank = np.isin(data, list(b" \t\r".replace(newline, b"")))
    runs = np.flatnonzero(np.diff(is_blank, prepend=False))
    padded = is_blank[ends - 1]
    ends[padded] = runs[runs.searchsorted(ends[padded]) - 1]
    return Ranges(data, starts, ends).packed()
