"""Doing tasks: read, divide into shards, tokenize, write. These overlap, a thread each."""

import contextlib
import dataclasses
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom._errors import Explained, FormatError, Option, placed
from tokenloom._reading import ReadOptions, TextBatch, count_lines, open_reader
from tokenloom.corpus import _manifest, _megatron
from tokenloom.corpus._folder import OutputFolder
from tokenloom.corpus._manifest import Json
from tokenloom.corpus._plan import Part, Task
from tokenloom.corpus._prefetch import ahead
from tokenloom.corpus._rows import Packer, Rows, Tokenizing
from tokenloom.corpus._staging import StagedFile, staged

_MOST_SHARDS_PER_TASK = 100_000  # Their five digits must sort.
OnProgress = Callable[[float], None]  # Told how many input bytes are done.


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that a worker needs, beside its task."""

    encoder: TextEncoder
    reading: ReadOptions
    tokenizing: Tokenizing
    folder: OutputFolder
    format: str
    dtype: str
    kept: Any
    shard_size: int
    pack: int | None
    skip_bad_rows: bool


@dataclass(frozen=True)
class _Slice:
    """Rows of one batch that go to one shard."""

    shard_name: str
    part: Part
    batch: TextBatch
    rows: Rows | None = None  # None before tokenizing, and where the shard exists already.


def run_tasks(job: Job, tasks: Iterable[Task], on_progress: OnProgress = lambda _: None) -> None:
    """All tasks share the two threads, since an allocator keeps freed memory for each thread."""
    done = 0
    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as tokenizer:
        for task in tasks:
            if not job.folder.task_receipt(task):
                _TaskRun(job, task, on_progress, done).run(reader, tokenizer)
            done += task.size


class _TaskRun:
    """A task that was cut short is read from its start again, since a compressed file has no
    other way in, but the shards it finished are neither tokenized nor written again."""

    def __init__(self, job: Job, task: Task, on_progress: OnProgress, done_before: int) -> None:
        self._job = job
        self._task = task
        self._on_progress = on_progress
        self._done_before = done_before
        self._workspace = job.folder.workspace(task)
        self._lines = [0] * len(task.parts)
        self._counts = dict.fromkeys(_manifest.TASK_COUNTS, 0)
        self._first_empty: Json | None = None
        self._finished_shards: dict[str, Json | None] = {}

    def run(self, reader: Executor, tokenizer: Executor) -> None:
        job, shards = self._job, []
        with contextlib.ExitStack() as stack:
            rejects = None
            if job.skip_bad_rows:
                path = job.folder.rejects_path(self._task)
                rejects = stack.enter_context(staged(path, self._workspace))
            slices = stack.enter_context(ahead(self._divide(self._read(rejects)), reader))
            slices = stack.enter_context(ahead(map(self._tokenized, slices), tokenizer))
            for name, group in itertools.groupby(slices, lambda each: each.shard_name):
                shards.append(self._finished_shards[name] or self._write(name, group))
        receipt = {"shards": shards, "lines": self._lines, "first_empty": self._first_empty}
        job.folder.record_task(self._task, receipt | self._counts)

    def _read(self, rejects: StagedFile | None) -> Iterator[tuple[Part, TextBatch]]:
        size_read = self._done_before
        for number, part in enumerate(self._task.parts):
            _refuse_if_changed(part)
            for batch in open_reader(part.source, self._job.reading).read(part.range):
                self._note_bad_rows(number, batch, rejects)
                self._note_empty_documents(number, batch)
                self._lines[number] = batch.lines_read
                self._on_progress(size_read + batch.share_read * part.range.size)
                yield part, batch
            _refuse_if_changed(part)
            size_read += part.range.size

    def _note_bad_rows(self, number: int, batch: TextBatch, rejects: StagedFile | None) -> None:
        for bad in batch.bad_rows:
            if rejects is None:
                raise FormatError(
                    f"{bad.reason}. With ",
                    Option("skip_bad_rows", True),
                    " the job goes on, and lists such rows in a file.",
                    **_place(self._task.parts[number], batch, bad.position),
                )
            reject = {"part": number, "file": batch.file, batch.unit: bad.position}
            reject |= {
                "reason": bad.reason,
                "content": bad.content.decode(errors="backslashreplace"),
            }
            rejects.write(json.dumps(reject).encode() + b"\n")
        self._counts["rejected_rows"] += len(batch.bad_rows)

    def _note_empty_documents(self, number: int, batch: TextBatch) -> None:
        """They are kept, but often stand for a row of totals, a stray line or the wrong column."""
        positions = batch.positions[batch.blank_rows()]
        self._counts["empty_documents"] += len(positions)
        if len(positions) and not self._first_empty:
            self._first_empty = {"part": number, "file": batch.file, batch.unit: int(positions[0])}

    def _divide(self, batches: Iterable[tuple[Part, TextBatch]]) -> Iterator[_Slice]:
        """A shard ends with the document that fills it. Each counts a byte more than its text."""
        number, room = 0, self._job.shard_size
        for part, batch in batches:
            ends = batch.byte_offsets() + np.arange(len(batch.texts) + 1)
            start = 0
            while start < len(batch.texts):
                stop = min(int(np.searchsorted(ends, int(ends[start]) + room)), len(batch.texts))
                yield _Slice(self._shard_name(number), part, batch.slice(start, stop))
                room -= int(ends[stop] - ends[start])
                start = stop
                if room <= 0:
                    number, room = number + 1, self._job.shard_size

    def _shard_name(self, number: int) -> str:
        if number >= _MOST_SHARDS_PER_TASK:
            raise ValueError(
                f"{self._task.parts[0].source.name} would give more than "
                f"{_MOST_SHARDS_PER_TASK:,} shards. Give a larger --shard-size."
            )
        name = f"shard-{self._task.name}-{number:05}"
        if name not in self._finished_shards:
            self._finished_shards[name] = self._job.folder.shard_receipt(self._task, name)
        return name

    def _tokenized(self, each: _Slice) -> _Slice:
        if self._finished_shards[each.shard_name]:
            return each
        try:
            rows = self._job.tokenizing.apply(self._job.encoder, each.batch.texts)
        except Explained as error:
            if error.row is None:
                raise
            place = _place(each.part, each.batch, each.batch.positions[error.row])
            raise placed(error, **place) from None
        return dataclasses.replace(each, rows=rows)

    def _write(self, name: str, slices: Iterable[_Slice]) -> Json:
        job = self._job
        shard: Json = {"name": name, **dict.fromkeys(_manifest.SHARD_COUNTS, 0)}
        files: dict[str, StagedFile] = {}
        with contextlib.ExitStack() as stack:

            def create(suffix: str) -> StagedFile:
                path = job.folder.path / (name + suffix)
                files[path.name] = stack.enter_context(staged(path, self._workspace))
                return files[path.name]

            batches = self._sequences(slices, shard)
            if first := next(batches, None):  # Packing can leave a shard with nothing to write.
                self._write_format(itertools.chain([first], batches), create)
        shard["files"] = {file_name: file.description() for file_name, file in files.items()}
        job.folder.record_shard(self._task, shard)
        return shard

    def _write_format(
        self, batches: Iterable[tuple[Rows, Sequence[Any]]], create: Callable[[str], StagedFile]
    ) -> None:
        if self._job.format == "megatron":
            _megatron.write(batches, create, self._job.dtype)
        else:
            from tokenloom.corpus import _parquet

            _parquet.write(batches, create, self._job.kept)

    def _sequences(
        self, slices: Iterable[_Slice], counts: Json
    ) -> Iterator[tuple[Rows, list[Any]]]:
        packer = Packer(self._job.pack) if self._job.pack else None
        for each in slices:
            assert each.rows is not None
            rows = packer.pack(each.rows) if packer else each.rows
            counts["documents"] += len(each.rows)
            counts["sequences"] += len(rows)
            counts["tokens"] += len(rows.ids)
            counts["dropped_tokens"] = len(packer.left_over) if packer else 0
            if len(rows):
                yield rows, self._kept_columns(each.batch)

    def _kept_columns(self, batch: TextBatch) -> list[Any]:
        columns = []
        for column, field in zip(batch.kept, self._job.kept, strict=True):
            try:
                columns.append(column if column.type == field.type else column.cast(field.type))
            except pa.ArrowException as error:
                raise FormatError(
                    f"{batch.file}: the column {field.name!r} holds {column.type}, which does not "
                    f"fit the {field.type} that all files together need: {error}"
                ) from None
        return columns


def _place(part: Part, batch: TextBatch, position: int) -> dict[str, Any]:
    lines_before = count_lines(part.source, before=part.range.start) if batch.unit == "line" else 0
    return batch.place(lines_before + position)


def _refuse_if_changed(part: Part) -> None:
    if part.source.has_changed():
        raise OSError(
            f"{part.source.name} is not as it was when the job began: it has changed, or this "
            "worker sees another file system. Inputs must stay as they are until the job ends."
        )
