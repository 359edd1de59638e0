"""A file of lines as blocks of UTF-8, whatever its compression and encoding."""

import codecs
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tokenloom import _core
from tokenloom._errors import FormatError, Option
from tokenloom._reading.batches import BATCH_BYTES, BadRow, Range, Reason, TextBatch, string_array
from tokenloom._reading.compression import decompressed
from tokenloom._reading.options import has_compressed_name
from tokenloom._reading.signatures import SHARDS_ADVICE, check_start
from tokenloom._reading.sources import Source

HEAD_BYTES = 256 << 10

Contents = Iterator[tuple[bytes, float]]  # Bytes, with the share of the input that has been read.

# Undecodable bytes become a surrogate, which is not UTF-8, so that only their own row is bad.
codecs.register_error("tokenloom.mark", lambda error: ("\udcff", error.end))


@dataclass(frozen=True)
class Block:
    """Whole lines, each with its line feed. They are left in parts, to save a copy."""

    parts: Sequence[bytes | memoryview]
    share_read: float

    def lines(self) -> list[bytes]:
        return b"".join(self.parts).split(b"\n")[:-1]

    def parse(
        self, file: str, paths: list[tuple[str, ...]], explain: Callable[[bytes], Reason]
    ) -> tuple[TextBatch, list[str]]:
        """See native/reading/documents.h. Lines are counted from this block's first."""
        parts = [np.frombuffer(part, np.uint8) for part in self.parts]
        data, offsets, good, bad, count, kept = _core.read_documents(parts, paths)
        lines = self.lines() if len(bad) else []
        bad_rows = [BadRow(n + 1, explain(lines[n]), lines[n].rstrip(b"\r")) for n in bad.tolist()]
        texts = string_array(offsets, data)
        return TextBatch(file, "line", texts, good + 1, (), bad_rows, count, self.share_read), kept


class LineFile:
    """With `has_header`, the first line shows how all lines end."""

    def __init__(self, source: Source, encoding: str, *, has_header: bool = False) -> None:
        self.source = source
        self._encoding = encoding
        self._unread = utf8_contents(source, encoding)
        self._read = [next(self._unread, (b"", 1.0))]
        self.start = self._read[0][0]  # It may end inside a line.
        first_line, line_feed, _ = self.start.partition(b"\n")
        self._ends_in_cr = (has_header or not line_feed) and b"\r" in first_line.rstrip(b"\r")

    def ranges(self, size: int) -> list[Range]:
        total = self.source.size
        count = -(-total // size)
        if count < 2 or self._encoding != "utf-8" or self._ends_in_cr or self._is_compressed():
            return [Range(0, None, total)]
        edges = itertools.pairwise(total * number // count for number in range(count + 1))
        return [Range(start, stop, stop - start) for start, stop in edges]

    def contents(self, *, peek: bool = False) -> Contents:
        """From the start. With `peek`, what is read is held, and given again the next time."""
        for data, share_read in itertools.chain(
            self._read[:], self._held() if peek else self._unread
        ):
            yield data.replace(b"\r", b"\n") if self._ends_in_cr else data, share_read

    def blocks(self, part: Range | None = None, *, peek: bool = False) -> Iterator[Block]:
        if part is None or part.stop is None:
            return _blocks(self.contents(peek=peek))
        return _blocks(_lines_starting_in(self.source, part.start, part.stop))

    def undecodable(self, line: bytes) -> Reason:
        """Why this line is not text. Empty if it is."""
        try:
            line.decode()
        except UnicodeDecodeError as error:
            return undecodable(self._encoding, line[error.start])
        return ()

    def _held(self) -> Contents:
        for content in self._unread:
            self._read.append(content)
            yield content

    def _is_compressed(self) -> bool:
        with self.source.open() as raw:
            return decompressed(raw) is not raw


def undecodable(encoding: str, byte: int) -> Reason:
    shown = f" (byte {byte:#04x})" if encoding == "utf-8" else ""
    return (
        f"is not valid {encoding}{shown}. If the file has another encoding, name it, as in ",
        Option("encoding", "cp1252"),
    )


def utf8_contents(source: Source, encoding: str) -> Contents:
    """The whole file without its byte-order mark. A pipe's lines come as they arrive."""
    decoder = codecs.getincrementaldecoder(encoding)("tokenloom.mark")
    if source.path.endswith(".bin") and Path(source.path).with_suffix(".idx").exists():
        raise FormatError(f"{source.name} is a Megatron shard, which holds {SHARDS_ADVICE}.")
    with source.open() as raw:
        stream, is_first = decompressed(raw), True
        while True:
            size = HEAD_BYTES if is_first else BATCH_BYTES
            data = stream.read1(size) if source.is_pipe else stream.read(size)
            if source.is_pipe and data and b"\n" not in data:
                data += stream.readline(size)
            if is_first and data:
                check_start(source.name, data, encoding)
                if stream is raw and has_compressed_name(source.path):
                    raise EOFError("it does not start as a compressed file does")
            text = data
            if encoding != "utf-8":
                try:
                    text = decoder.decode(data, final=not data).encode("utf-8", "surrogatepass")
                except UnicodeError as error:
                    raise FormatError(f"{source.name} is not {encoding}: {error}") from None
            if text:
                share_read = raw.tell() / source.size if source.size else 0.0
                yield text.removeprefix(codecs.BOM_UTF8) if is_first else text, share_read
            if not data:
                return
            is_first = False


def numbered(batches: Iterable[TextBatch]) -> Iterator[TextBatch]:
    """Count the lines on from one block's batch to the next."""
    before = 0
    for batch in batches:
        batch.positions += before
        batch.bad_rows = [replace(bad, position=before + bad.position) for bad in batch.bad_rows]
        batch.lines_read = before = before + batch.lines_read
        yield batch


def count_lines(source: Source, *, before: int) -> int:
    """How many lines of a file that can be divided start before this byte."""
    if before == 0:
        return 0
    with source.open() as raw:
        sizes = (min(BATCH_BYTES, before - 1 - at) for at in range(0, before - 1, BATCH_BYTES))
        return 1 + sum(raw.read(size).count(b"\n") for size in sizes)


def _lines_starting_in(source: Source, start: int, stop: int) -> Contents:
    with source.open() as raw:
        if start:
            raw.seek(start - 1)
            while raw.tell() < stop and raw.readline(BATCH_BYTES)[-1:] not in (b"\n", b""):
                pass
        elif raw.read(3) != codecs.BOM_UTF8:
            raw.seek(0)
        data = b"\n" if start else b""
        while (left := stop - raw.tell()) > 0 and (data := raw.read(min(BATCH_BYTES, left))):
            yield data, 1 - (left - len(data)) / (stop - start)
        if not data.endswith(b"\n"):
            yield raw.readline(), 1.0


def _blocks(contents: Contents) -> Iterator[Block]:
    unfinished: list[bytes] = []
    for data, share_read in contents:
        first_end, last_end = data.find(b"\n") + 1, data.rfind(b"\n") + 1
        if first_end:
            first_line, unfinished = b"".join([*unfinished, data[:first_end]]), []
            yield Block([first_line, memoryview(data)[first_end:last_end]], share_read)
        unfinished.append(data[last_end:])
    if any(unfinished):
        last_line, unfinished = b"".join([*unfinished, b"\n"]), []
        yield Block([last_line], 1.0)
