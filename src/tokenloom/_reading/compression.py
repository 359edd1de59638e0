"""Compressed streams, known by their first bytes.

The libraries' own file classes take a damaged later stream for harmless trailing bytes, and stop
without a word. Here every byte of the file must belong to a stream that ends.
"""

import bz2
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable
from typing import Any

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DAMAGE = (EOFError, lzma.LZMAError, zlib.error, zstd.ZstdError)
_SIGNATURE_BYTES = 10
_READ_BYTES = 256 << 10
_LARGEST_ZSTD_WINDOW = {int(zstd.DecompressionParameter.window_log_max): 31}  # zstd --long=31


class _GzipDecompressor:
    """zlib's, with the interface that the other three share."""

    def __init__(self) -> None:
        self._zlib = zlib.decompressobj(wbits=31)
        self.eof, self.needs_input, self.unused_data = False, True, b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        output = self._zlib.decompress(self._zlib.unconsumed_tail + data, max_length)
        self.eof, self.unused_data = self._zlib.eof, self._zlib.unused_data
        self.needs_input = len(output) < max_length
        return output


# How a stream starts; its decompressor; and the padding that may follow it.
_FORMATS: list[tuple[bytes, Callable[[], Any], bytes]] = [
    (rb"\x1f\x8b\x08", _GzipDecompressor, b"\0"),
    (rb"\xfd7zXZ\0", lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ), b"\0"),
    (rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", bz2.BZ2Decompressor, b""),
    (
        rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # A frame, or one to skip, as from pzstd.
        lambda: zstd.ZstdDecompressor(options=_LARGEST_ZSTD_WINDOW),
        b"",
    ),
]


def first_bytes(raw: io.BufferedReader) -> bytes:
    """Enough for a signature. They stay unread."""
    if not raw.seekable():
        return raw.peek(_SIGNATURE_BYTES)
    start = raw.read(_SIGNATURE_BYTES)
    raw.seek(-len(start), io.SEEK_CUR)
    return start


def is_compressed(start: bytes) -> bool:
    return any(re.match(signature, start) for signature, _, _ in _FORMATS)


def decompressed(raw: io.BufferedReader) -> io.BufferedReader:
    """`raw` itself if it is not compressed."""
    start = first_bytes(raw)
    for signature, new_decompressor, padding in _FORMATS:
        if re.match(signature, start):
            return io.BufferedReader(_Streams(raw, new_decompressor, padding))
    return raw


class _Streams(io.RawIOBase):
    def __init__(self, raw: io.BufferedReader, new: Callable[[], Any], padding: bytes) -> None:
        self._raw, self._new, self._padding = raw, new, padding
        self._decompressor = new()

    def readable(self) -> bool:
        return True

    def readinto(self, out: Any) -> int:
        output = b""
        while not output:
            data = b""
            if self._decompressor.eof:
                data = self._decompressor.unused_data
                while not (data := data.lstrip(self._padding)):
                    if not (data := self._raw.read1(_READ_BYTES)):
                        return 0
                self._decompressor = self._new()
            elif self._decompressor.needs_input and not (data := self._raw.read1(_READ_BYTES)):
                raise EOFError("it ends in the middle of a compressed stream")
            output = self._decompressor.decompress(data, len(out))
        out[: len(output)] = output
        return len(output)
