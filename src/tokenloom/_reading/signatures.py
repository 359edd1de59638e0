"""Tells from a file's first bytes that it is not the text that it was taken for."""

import codecs
import re

from tokenloom._errors import FormatError, Option
from tokenloom._reading.batches import Reason
from tokenloom._reading.compression import is_compressed

PARQUET = re.compile(rb"PAR1[\x15\0]")
ARROW = re.compile(rb"ARROW1\0|\xff\xff\xff\xff..\0\0", re.DOTALL)
SHARDS_ADVICE = "ids and not text. `tokenloom decode` and tokenloom.corpus.Shards read them"

_SAMPLE_BYTES = 4096
_SIGNATURES: dict[bytes, Reason] = {
    PARQUET.pattern: ("is a Parquet file: give ", Option("input_format", "parquet")),
    ARROW.pattern: ("is an Arrow file: give ", Option("input_format", "arrow")),
    rb"MMIDIDX\0": (f"is the index of a Megatron shard, which holds {SHARDS_ADVICE}",),
    rb".{257}ustar(\00000|  \0)": ("is a tar archive: unpack it, and name the folder",),
    rb"PK\x03\x04": ("is a zip archive or an Office file: unpack it, or save it as CSV or text",),
    rb"7z\xbc\xaf|Rar!\x1a": ("is a 7-Zip or RAR archive: unpack it, and name the folder",),
    rb"\x04\x22\x4d\x18|\xff\x06\0\0sNaPpY": ("is compressed with LZ4 or Snappy: decompress it",),
    rb"\xd0\xcf\x11\xe0|\{\\rtf1": ("is an Office file: save it as CSV or text",),
    rb"%PDF-": ("is a PDF file: extract its text first",),
    rb"SQLite format 3\0": ("is an SQLite database: export a table as CSV or JSON Lines",),
    rb"WARC/1\.[01]\r\n": ("is a web archive: extract its texts as JSON Lines",),
    rb"version https://git-lfs\.": ("is a Git LFS pointer: fetch the file with `git lfs pull`",),
}
_MARKS = {
    "utf-8": (codecs.BOM_UTF8,),
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}
_CONTROLS = frozenset(range(32)) - frozenset(b"\t\n\v\f\r\x1b")


def check_start(name: str, start: bytes, encoding: str) -> None:
    """`start` is decompressed, but not yet decoded."""
    if reason := _reason(start[:_SAMPLE_BYTES], encoding):
        raise FormatError(f"{name} ", *reason, ".")


def _reason(sample: bytes, encoding: str) -> Reason | None:
    for signature, reason in _SIGNATURES.items():
        if re.match(signature, sample, re.DOTALL):
            return reason
    if is_compressed(sample):
        return ("is compressed twice: decompress it once",)
    marked = next((name for name, marks in _MARKS.items() if sample.startswith(marks)), None)
    if marked and not (encoding.startswith(marked) and "\ufffe" not in _text(sample[:2], encoding)):
        return (f"is marked as {marked.upper()}, not {encoding}: give ", Option("encoding", marked))
    text = _text(sample, encoding)
    # UTF-16 can pass for UTF-8, but has a zero byte beside each line feed and Latin letter.
    if text.count("\0") >= max(4, len(text) // 3) or 0 < text.count("\n") == text.count("\n\0"):
        return (
            f"is full of zero bytes, so it is not {encoding} text. If it is UTF-16, give ",
            Option("encoding", "utf-16-le"),
            " or utf-16-be",
        )
    try:
        codecs.getincrementaldecoder("utf-8")().decode(sample)
    except UnicodeDecodeError:
        # Binary data holds most control characters, and an encoding such as Latin-1 takes any byte.
        if len(_CONTROLS.intersection(map(ord, text))) > len(_CONTROLS) // 2:
            return (f"holds binary data, not {encoding} text",)
    return None


def _text(sample: bytes, encoding: str) -> str:
    return sample.decode(encoding, "replace")
