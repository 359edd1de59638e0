"""Plain text: one document a line, or one a file."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from tokenloom._errors import FormatError
from tokenloom._reading.batches import BadRow, Range, TextBatch, is_valid, string_array
from tokenloom._reading.columns import DEFAULT_COLUMN, matching
from tokenloom._reading.lines import Block, LineFile, make_block
from tokenloom._reading.options import ReadOptions, format_of
from tokenloom._reading.sources import Source


class TextReader:
    """Every line is a document, an empty one too."""

    kept_types = ()

    def __init__(self, source: Source, options: ReadOptions) -> None:
        _refuse_columns(source, options)
        self._name = source.name
        self._file = LineFile(source, options.encoding, promptly=True)
        is_guess = not (options.input_format or source.is_pipe or format_of(source.path))
        if is_guess and self._file.head.startswith(b'{"'):
            raise FormatError(
                f"{source.name} starts like JSON Lines, but its name does not say so. "
                "Give --input-format jsonl, or --input-format text to read it as it stands."
            )

    def ranges(self, size: int) -> list[Range]:
        return self._file.ranges(size)

    def read(self, part: Range | None = None) -> Iterator[TextBatch]:
        return map(self._batch, self._file.blocks(part))

    def _batch(self, block: Block) -> TextBatch:
        if b"\r" in block.data:
            # Twice, for the CR CR LF that Windows makes of a CR LF written in text mode.
            data = block.data.replace(b"\r\n", b"\n").replace(b"\r\n", b"\n")
            block = make_block(data, block.first_line, block.share_read)
        rows = np.arange(len(block.line_ends))
        offsets = np.concatenate([[0], block.line_ends - rows])
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(block.data.replace(b"\n", b""))]
        texts = pa.Array.from_buffers(pa.large_string(), len(rows), buffers)
        bad_rows = []
        if not is_valid(texts):
            lines = block.data.split(b"\n")[:-1]
            for row, line in enumerate(lines):
                if reason := self._file.undecodable(line):
                    bad_rows.append(BadRow(block.first_line + row, reason, line))
            rows = np.delete(rows, [bad.position - block.first_line for bad in bad_rows])
            texts = string_array([lines[row] for row in rows])
        positions = block.first_line + rows
        return TextBatch(
            self._name, "line", texts, positions, (), bad_rows, block.last_line, block.share_read
        )


class WholeFileReader:
    """The file is one document, with its line ends as they are."""

    kept_types = ()

    def __init__(self, source: Source, options: ReadOptions) -> None:
        _refuse_columns(source, options)
        self._source = source
        self._encoding = options.encoding

    def ranges(self, size: int) -> list[Range]:
        return [Range(0, None, self._source.size)]

    def read(self, part: Range | None = None) -> Iterator[TextBatch]:
        with self._source.open_raw() as raw:
            content = self._source.decompressed(raw).read()
        texts, bad_rows = [], []
        try:
            texts.append(content.decode(self._encoding).removeprefix("\ufeff"))
        except UnicodeDecodeError as error:
            line = 1 + content[: error.start].decode(self._encoding, "replace").count("\n")
            reason = f"is not valid {self._encoding}. Name the file's encoding with --encoding"
            bad_rows.append(BadRow(line, reason))
        positions = np.ones(len(texts), np.int64)
        yield TextBatch(self._source.name, "line", string_array(texts), positions, (), bad_rows)


def _refuse_columns(source: Source, options: ReadOptions) -> None:
    if options.keep or not matching(options.column or DEFAULT_COLUMN, [DEFAULT_COLUMN]):
        raise FormatError(
            f"{source.name} is read as plain text, which has no columns to pick or keep. "
            "If it is a table, give --input-format csv, tsv or jsonl."
        )
