"""A file of lines as blocks of UTF-8, whatever its compression and encoding."""

import codecs
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom._errors import FormatError
from tokenloom._reading.batches import BATCH_BYTES, Range
from tokenloom._reading.options import compression_of
from tokenloom._reading.sources import Source

HEAD_BYTES = 256 << 10

_SIGNATURES = {
    b"\x1f\x8b": "is compressed with gzip: give it a name that ends in .gz, or decompress it",
    b"\x28\xb5\x2f\xfd": "is compressed with zstd: give it a name that ends in .zst",
    b"\xfd7zXZ\0": "is compressed with xz: give it a name that ends in .xz",
    b"PAR1\x15": "is a Parquet file: give --input-format parquet",
    b"ARROW1\0": "is an Arrow file: give --input-format arrow",
    b"PK\x03\x04": "is a zip archive or an Office file: unpack it, or save it as CSV or text",
    b"\xd0\xcf\x11\xe0": "is an Office file: save it as CSV or text",
    b"%PDF-": "is a PDF file: extract its text first",
    b"version https://git-lfs.": "is a Git LFS pointer: fetch the file with `git lfs pull`",
    codecs.BOM_UTF32_LE: "is UTF-32: give --encoding utf-32",
    codecs.BOM_UTF32_BE: "is UTF-32: give --encoding utf-32",
    codecs.BOM_UTF16_LE: "is UTF-16: give --encoding utf-16",
    codecs.BOM_UTF16_BE: "is UTF-16: give --encoding utf-16",
}

# Undecodable bytes become a surrogate, which is not UTF-8, so that only their own row is bad.
codecs.register_error("tokenloom.mark", lambda error: ("\udcff", error.end))


@dataclass(frozen=True)
class Block:
    """Whole lines, each with its line feed."""

    data: bytes
    first_line: int
    line_ends: NDArray[np.int64]  # Where each line feed is.
    share_read: float

    @property
    def last_line(self) -> int:
        return self.first_line + len(self.line_ends) - 1


class LineFile:
    """`head` is the file's start, in whole lines. With `promptly`, a pipe's lines are handed on
    as they arrive. With `has_header`, the first line shows how all lines end."""

    def __init__(
        self, source: Source, encoding: str, *, promptly: bool = False, has_header: bool = False
    ) -> None:
        self._has_header = has_header
        self._source = source
        self._encoding = encoding
        self._promptly = promptly and source.is_pipe
        self._has_mac_line_ends = False
        blocks = self._blocks(self._contents(BATCH_BYTES if source.is_pipe else HEAD_BYTES))
        first_blocks = []
        for block in blocks:
            first_blocks.append(block)
            if self._promptly or len(block.data) >= HEAD_BYTES // 2:
                break
        self.head = b"".join(block.data for block in first_blocks)
        self._whole_pipe = itertools.chain(first_blocks, blocks) if source.is_pipe else None

    def ranges(self, size: int) -> list[Range]:
        total = self._source.size
        is_plain = self._encoding == "utf-8" and not compression_of(self._source.path)
        if total <= size or not is_plain or self._has_mac_line_ends:
            return [Range(0, None, total)]
        return [Range(at, at + size, min(size, total - at)) for at in range(0, total, size)]

    def blocks(self, part: Range | None = None) -> Iterator[Block]:
        if self._whole_pipe:
            return self._whole_pipe
        if part is None or part.stop is None:
            return self._blocks(self._contents(BATCH_BYTES))
        return self._blocks(self._lines_starting_in(part.start, part.stop))

    def undecodable(self, line: bytes) -> str | None:
        """Why this line is not text, if it is not."""
        try:
            line.decode()
        except UnicodeDecodeError as error:
            byte = f" (byte {line[error.start]:#04x})" if self._encoding == "utf-8" else ""
            return (
                f"is not valid {self._encoding}{byte}. If the file has another encoding, "
                "name it, as in --encoding cp1252"
            )
        return None

    def _contents(self, size: int) -> Iterator[tuple[bytes, float]]:
        """The whole file as UTF-8, with the share of it that has been read."""
        decoder = codecs.getincrementaldecoder(self._encoding)("tokenloom.mark")
        with self._source.open_raw() as raw:
            stream = self._source.decompressed(raw)
            data, is_first = self._read(stream, size), True
            while data:
                if self._encoding != "utf-8":
                    if is_first and data.startswith(codecs.BOM_UTF8):
                        raise FormatError(
                            f"{self._source.name} is marked as UTF-8, not {self._encoding}: "
                            "leave out --encoding."
                        )
                    data = self._recoded(decoder, data)
                if is_first:
                    data, is_first = self._checked_start(data), False
                if self._has_mac_line_ends:
                    data = data.replace(b"\r", b"\n")
                yield data, raw.tell() / self._source.size if self._source.size else 1.0
                data = self._read(stream, size)
            yield self._recoded(decoder, b""), 1.0

    def _read(self, stream: Any, size: int) -> bytes:
        if not self._promptly or not hasattr(stream, "read1"):
            return bytes(stream.read(size))
        data: bytes = stream.read1(size)
        return data if not data or b"\n" in data else data + stream.readline(size)

    def _recoded(self, decoder: codecs.IncrementalDecoder, data: bytes) -> bytes:
        try:
            return decoder.decode(data, final=not data).encode("utf-8", "surrogatepass")
        except UnicodeError as error:
            raise FormatError(f"{self._source.name} is not {self._encoding}: {error}") from None

    def _checked_start(self, start: bytes) -> bytes:
        for signature, remedy in _SIGNATURES.items():
            if start.startswith(signature):
                raise FormatError(f"{self._source.name} {remedy}.")
        # UTF-16 can pass for UTF-8, but has a zero byte beside each line feed and Latin letter.
        sample = start[:4096]
        if sample.count(0) >= max(4, len(sample) // 3) or (
            b"\n" in sample and sample.count(b"\n\0") == sample.count(b"\n")
        ):
            raise FormatError(
                f"{self._source.name} is full of zero bytes, so it is not {self._encoding} text. "
                "If it is UTF-16, give --encoding utf-16-le or utf-16-be."
            )
        head = start[:HEAD_BYTES]
        first_line, line_feed, _ = head.partition(b"\n")
        if self._has_header or not line_feed:
            self._has_mac_line_ends = b"\r" in first_line.rstrip(b"\r")
        return start.removeprefix(codecs.BOM_UTF8)

    def _lines_starting_in(self, start: int, stop: int) -> Iterator[tuple[bytes, float]]:
        with self._source.open_raw() as raw:
            has_begun, has_ended, position = start == 0, False, start - 1
            if has_begun:
                position = len(codecs.BOM_UTF8) if raw.read(3) == codecs.BOM_UTF8 else 0
            raw.seek(position)
            while position < stop and (data := raw.read(min(BATCH_BYTES, stop - position))):
                position, has_ended = position + len(data), data.endswith(b"\n")
                if not has_begun:
                    _, line_feed, data = data.partition(b"\n")
                    has_begun = bool(line_feed)
                yield data, (position - start) / (min(stop, self._source.size) - start)
            while has_begun and not has_ended and (data := raw.read(HEAD_BYTES)):
                rest, line_feed, _ = data.partition(b"\n")
                has_ended = bool(line_feed)
                yield rest + line_feed, 1.0

    def _blocks(self, contents: Iterator[tuple[bytes, float]]) -> Iterator[Block]:
        pending: list[bytes | memoryview] = []
        first_line = 1
        for data, share_read in contents:
            end = data.rfind(b"\n") + 1
            if end:
                block = make_block(
                    b"".join([*pending, memoryview(data)[:end]]), first_line, share_read
                )
                pending, first_line = [], block.last_line + 1
                yield block
            pending.append(data[end:])
        if any(pending):
            yield make_block(b"".join([*pending, b"\n"]), first_line, 1.0)


def make_block(data: bytes, first_line: int, share_read: float) -> Block:
    line_ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    return Block(data, first_line, line_ends, share_read)


def count_lines(source: Source, *, before: int) -> int:
    """How many lines of a splittable file start before this byte."""
    if before == 0:
        return 0
    with source.open_raw() as raw:
        sizes = (min(BATCH_BYTES, before - 1 - at) for at in range(0, before - 1, BATCH_BYTES))
        return 1 + sum(int(raw.read(size).count(b"\n")) for size in sizes)
