"""Choosing a file's reader, and reading files through."""

from collections.abc import Iterable, Iterator

import numpy as np

from tokenloom._errors import FormatError
from tokenloom._reading.batches import Reader, TextBatch
from tokenloom._reading.options import InputFormat, ReadOptions
from tokenloom._reading.plain_text import TextReader, WholeFileReader
from tokenloom._reading.sources import Source


def open_reader(source: Source, options: ReadOptions) -> Reader:
    """Each format's module is imported on use: together they take longer than a small job."""
    if options.chat:
        from tokenloom._reading.conversations import open_conversations

        return open_conversations(source, options)
    kind = options.format_for(source.path)
    if kind == InputFormat.JSONL:
        from tokenloom._reading.json_lines import JsonLinesReader

        return JsonLinesReader(source, options)
    if kind in (InputFormat.CSV, InputFormat.TSV):
        from tokenloom._reading.delimited import DelimitedReader

        return DelimitedReader(source, options, "," if kind == InputFormat.CSV else "\t")
    if kind == InputFormat.PARQUET:
        from tokenloom._reading.parquet import ParquetReader

        return ParquetReader(source, options)
    if kind == InputFormat.ARROW:
        from tokenloom._reading.arrow import ArrowReader

        return ArrowReader(source, options)
    return (TextReader if kind == InputFormat.TEXT else WholeFileReader)(source, options)


def read_texts(
    sources: Iterable[Source], options: ReadOptions, *, whole: bool = False
) -> Iterator[TextBatch]:
    """Batches that are never empty. A bad row raises, after every row before it has been given."""
    for source in sources:
        is_plain = not options.input_format and options.format_for(source.path) == InputFormat.TEXT
        for batch in (WholeFileReader if whole and is_plain else open_reader)(
            source, options
        ).read():
            if not batch.bad_rows:
                if len(batch.texts):
                    yield batch
                continue
            source.check_unchanged()
            bad = batch.bad_rows[0]
            if good := int(np.searchsorted(batch.positions, bad.position)):
                yield batch.slice(0, good)
            raise FormatError(*bad.reason, ".", **batch.place(bad.position))
