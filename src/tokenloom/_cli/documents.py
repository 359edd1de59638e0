"""Finds the documents in files' texts, and their words, for `tokenloom pretraining-data`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from tokenloom._arrays.ragged import splits_of
from tokenloom._errors import FormatError, warn
from tokenloom._reading import ReadOptions, Source, TextBatch, find_sources, open_reader
from tokenloom.training._masking.segmenters import word_lengths
from tokenloom.training._pretraining.job import Lines

# Marking a token takes some hundred bytes for a moment, so lines go on in small groups.
_GROUP_CHARACTERS = 2**18
_WORDS = "words"


def read_with_words(files: Sequence[str] | None, **reading: Any) -> Iterator[TextBatch]:
    """The texts of the files. A file's column `words`, if it has one, is the one kept column."""
    options = ReadOptions(**reading)
    for source in find_sources(files or ["-"], any_name=options.input_format is not None):
        reader = open_reader(source, options)
        if _WORDS in reader.names and options.column != _WORDS:
            reader = _with_words(source, options) or reader
        for batch in reader.read():
            for bad in batch.bad_rows:
                source.check_unchanged()
                raise FormatError(*bad.reason, ".", **batch.place(bad.position))
            if len(batch.texts):
                yield batch


def lines_of_documents(
    batches: Iterable[TextBatch], has_sentence_lines: Callable[[str], bool]
) -> Iterator[Lines]:
    """In a file of sentence lines, a blank line ends a document. In others, each row is one."""
    last_place, is_open = ("", 0), False
    for batch in batches:
        is_sentences = has_sentence_lines(batch.file)
        is_open &= last_place == (batch.file, batch.positions[0] - 1)
        last_place = (batch.file, int(batch.positions[-1]))
        texts, words, opens, size = [], [], [], 0
        for lines in _lines_of_rows(batch):
            is_open &= is_sentences and bool(lines)
            for line, line_words in lines:
                texts.append(line)
                words.append(line_words)
                opens.append(not is_open)
                is_open = True
                size += len(line)
                if size >= _GROUP_CHARACTERS:
                    yield Lines(texts, words, np.array(opens), split_sentences=not is_sentences)
                    texts, words, opens, size = [], [], [], 0
        if texts:
            yield Lines(texts, words, np.array(opens), split_sentences=not is_sentences)


def _with_words(source: Source, options: ReadOptions) -> Any:
    """A reader that keeps the words. None if the column holds something else, such as a count."""
    if source.is_pipe or source.path == "-":
        warn(f"{source.name}: a column {_WORDS!r} is not read from a pipe; name a file to use it")
        return None
    reader = open_reader(source, replace(options, keep=(_WORDS,)))
    items = getattr(reader.kept_types[0], "value_type", None)
    if items in (pa.string(), pa.large_string()) and not pa.types.is_dictionary(
        reader.kept_types[0]
    ):
        return reader
    warn(
        f"{source.name}: the column {_WORDS!r} is not used, since it does not hold lists of "
        "strings. JSON Lines and Parquet can hold those"
    )
    return None


def _lines_of_rows(batch: TextBatch) -> Iterator[list[tuple[str, list[str] | None]]]:
    """Each row's lines that are not blank, with their words if the row has any."""
    given = batch.kept[0].to_pylist() if batch.kept else [None] * len(batch.texts)
    for number, (row, words) in enumerate(zip(batch.texts.to_pylist(), given, strict=True)):
        lines = list(filter(None, map(str.strip, row.split("\n"))))
        if not words:
            yield [(line, None) for line in lines]
            continue
        try:
            edges = splits_of(word_lengths(row, words))
        except ValueError as error:
            reason = f"{error}. If the column {_WORDS!r} means something else, rename it"
            raise FormatError(reason, **batch.place(batch.positions[number])) from None
        yield list(zip(lines, _words_of_lines(row, lines, edges), strict=True))


def _words_of_lines(row: str, lines: list[str], edges: Any) -> Iterator[list[str]]:
    end = 0
    for line in lines:
        start = row.index(line, end)
        end = start + len(line)
        inner = edges[edges.searchsorted(start, "right") : edges.searchsorted(end)].tolist()
        yield [row[first:last] for first, last in pairwise([start, *inner, end])]
