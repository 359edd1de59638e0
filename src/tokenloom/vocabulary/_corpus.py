"""The text that a function of this package is given, in memory or in files, as batches."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypedDict

from tokenloom._arrays.arrow import ArrowColumn
from tokenloom._arrays.texts import annotate, as_column
from tokenloom._errors import Explained, FormatError, InputError, Option, placed, warn
from tokenloom._files import PathLike
from tokenloom._options import refuse_unknown_options
from tokenloom._progress import Progress

if TYPE_CHECKING:
    from tokenloom._reading import Mapper, Range, ReadOptions, Source, TextBatch

NO_WORDS = "the text holds no words; check the files, and which column is read"

_READING = ("column", "encoding", "delimiter", "quotes", "input_format")
_BATCH_CHARACTERS = 4 << 20
_BATCH_ROWS = 1 << 16
_LARGE_FILE_BATCH = 8 << 20  # Only a very long text makes one.


class CorpusOptions(TypedDict, total=False):
    files: PathLike | Iterable[PathLike] | None
    column: str | None
    encoding: str
    delimiter: str | None
    quotes: bool | None
    input_format: str | None
    skip_bad_rows: bool
    progress: bool | None


class Batch(NamedTuple):
    texts: Any  # A list, or an Arrow array.
    is_large: bool  # Whether it is worth dividing among threads.
    origin: TextBatch | None = None

    def texts_for(self, stage: Callable[[Any], Any]) -> Any:
        """A user's own `annotate` stage is given a list."""
        is_ready = stage is annotate or isinstance(self.texts, list)
        return self.texts if is_ready else self.texts.to_pylist()


Work: TypeAlias = Callable[[Batch], None]


class Skipped(NamedTuple):
    rows: int = 0
    first: str = ""


@dataclass(frozen=True)
class InMemory:
    texts: Any

    def each_batch(self, work: Work, threads: int, progress: Progress) -> None:
        """`work` runs on the caller's thread."""
        done, total = 0, len(self.texts) if hasattr(self.texts, "__len__") else None
        for texts in _in_batches(self.texts):
            try:
                work(Batch(texts, is_large=True))
            except Explained as error:
                raise error if error.row is None else placed(error, row=done + error.row) from None
            done += len(texts)
            progress("Reading", done, total)


def _in_batches(texts: Any) -> Iterator[Any]:
    if not isinstance(texts, Iterator) and isinstance(texts := as_column(texts), ArrowColumn):
        column = texts.column
        rows = min(_BATCH_CHARACTERS * len(column) // max(column.nbytes, 1) + 1, _BATCH_ROWS)
        yield from (column[start : start + rows] for start in range(0, len(column), rows))
        return
    batch, size = [], 0
    for text in texts:
        batch.append(text)
        size += len(text) if isinstance(text, str) else _nested_size(text)
        if size >= _BATCH_CHARACTERS or len(batch) == _BATCH_ROWS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _nested_size(texts: object) -> int:
    """An iterator may give lists of texts. Anything else is refused later, with its row."""
    items = texts if isinstance(texts, list | tuple) else ()
    return sum(len(text) for text in items if isinstance(text, str))


@dataclass(frozen=True)
class Files:
    sources: list[Source]
    reading: ReadOptions
    skip_bad_rows: bool

    def each_batch(self, work: Work, threads: int, progress: Progress) -> None:
        """With several threads, `work` runs on them, in no fixed order."""
        from tokenloom.corpus._threads import side_by_side

        done, total = 0.0, sum(source.size for source in self.sources) or None
        skipped = dict.fromkeys(self.sources, Skipped())
        lock = threading.Lock()

        def advance(size: float) -> None:
            nonlocal done
            with lock:
                done += size
                progress("Reading", done, total)

        def read(source: Source, mapper: Mapper) -> None:
            skipped[source] = self.read(source, None, work, mapper, advance)

        if threads > 1:
            side_by_side(read, self.sources, threads)
        else:
            for source in self.sources:
                read(source, map)
        warn_of_skipped(skipped.values())

    def read(
        self,
        source: Source,
        part: Range | None,
        work: Work,
        mapper: Mapper = map,
        advance: Callable[[float], None] = lambda _: None,
    ) -> Skipped:
        from tokenloom._reading import count_lines, open_reader

        def place(batch: TextBatch, position: int) -> dict[str, Any]:
            before = count_lines(source, before=part.start) if part and batch.unit == "line" else 0
            return batch.place(before + position)

        def run(batch: TextBatch) -> TextBatch:
            try:
                if len(batch.texts):
                    work(Batch(batch.texts, batch.size > _LARGE_FILE_BATCH, batch))
            except Explained as error:
                if error.row is None:
                    raise
                raise placed(error, **place(batch, batch.positions[error.row])) from None
            return batch

        skipped, share_read = Skipped(), 0.0
        for batch in mapper(run, open_reader(source, self.reading).read(part, mapper)):
            if batch.bad_rows and not skipped.rows:
                source.check_unchanged()
                reason, where = batch.bad_rows[0].reason, place(batch, batch.bad_rows[0].position)
                if not self.skip_bad_rows:
                    remedy = ". With ", Option("skip_bad_rows", True), " such rows are left out."
                    raise FormatError(*reason, *remedy, **where)
                skipped = Skipped(0, str(FormatError(*reason, **where)))
            skipped = skipped._replace(rows=skipped.rows + len(batch.bad_rows))
            advance((batch.share_read - share_read) * source.size)
            share_read = batch.share_read
        return skipped

    def keeping(self, column: str) -> Files:
        return replace(self, reading=replace(self.reading, keep=(column,)))


Corpus: TypeAlias = InMemory | Files


def warn_of_skipped(parts: Iterable[Skipped]) -> None:
    if found := [part for part in parts if part.rows]:
        rows = sum(part.rows for part in found)
        warn(f"bad rows were left out, {rows:,} in all. The first is {found[0].first}.")


def refuse_unknown(function: Callable[..., object], given: Iterable[str], shared: type) -> None:
    """The function's options are its own keywords, and those of the TypedDict `shared`."""
    known = {*function.__annotations__, *shared.__annotations__} - {"options", "return"}
    refuse_unknown_options(given, known, where=f"{function.__name__}()")


def open_corpus(texts: Any, options: CorpusOptions) -> Corpus:
    files = options.get("files")
    given: Mapping[str, Any] = options
    reading = {name: given[name] for name in _READING if given.get(name) is not None}
    if (texts is None) == (files is None):
        raise TypeError("give either texts or files=")
    if files is None:
        _refuse_file_names(texts)
        for name in reading:
            raise InputError(Option(name), " is for reading ", Option("files"), ", not for texts")
        return InMemory(texts)

    from tokenloom._reading import ReadOptions, find_sources

    names = [files] if isinstance(files, str | os.PathLike) else list(files)
    if not names:
        raise ValueError("no input files were given")
    sources = find_sources(names, any_name="input_format" in reading)
    return Files(sources, ReadOptions(**reading), bool(options.get("skip_bad_rows")))


def _refuse_file_names(texts: Any) -> None:
    """Other libraries' trainers take file names in this place."""
    if isinstance(texts, str | os.PathLike):
        raise TypeError("pass files=... to read a file, or else a list of texts")
    is_list = isinstance(texts, list | tuple) and len(texts) > 0
    if is_list and all(isinstance(t, str | os.PathLike) and os.path.isfile(t) for t in texts):  # noqa: PTH113 (Path's raises for a long name)
        raise TypeError(f"{texts[0]!r} names a file; pass files=[...] to read files")


def segments_of(texts: Any) -> Any:
    """All the strings of a batch, or of what an `annotate` stage made of it, as one column."""
    columns = annotate(texts).columns
    return columns[0] if len(columns) == 1 else annotate(annotate(texts).to_list()).columns[0]
