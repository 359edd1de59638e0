"""Doing tasks: read, divide into shards, tokenize, write."""

import collections
import contextlib
import dataclasses
import itertools
import json
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom._errors import Explained, FormatError, InputError, Option, placed
from tokenloom._reading import Mapper, ReadOptions, TextBatch, count_lines, open_reader
from tokenloom._reading.batches import BATCH_BYTES
from tokenloom.corpus import _manifest, _megatron, _packers
from tokenloom.corpus._folder import OutputFolder
from tokenloom.corpus._manifest import Json
from tokenloom.corpus._plan import Part, Task
from tokenloom.corpus._rows import Rows, Tokenizing
from tokenloom.corpus._staging import StagedFile, staged
from tokenloom.corpus._threads import side_by_side

if TYPE_CHECKING:  # It imports Jinja.
    from tokenloom.corpus._chats import Chatting

_MOST_SHARDS_PER_TASK = 100_000  # Their five digits must sort.
# So much text must be left for a further shard to begin. It is held in memory to find out.
_LEAST_LAST_SHARD = 16_000_000
_LONG_TEXT = 32 << 20
OnProgress = Callable[[float], None]  # Told how many more input bytes are done.


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that a worker needs, beside its task."""

    encoder: TextEncoder
    encoder_for_long_texts: TextEncoder  # It may divide a text among threads of its own.
    threads: int
    is_thread_safe: bool  # Whether several threads may call the encoder at once.
    reading: ReadOptions
    tokenizing: Tokenizing
    chatting: "Chatting | None"  # For conversations, in the place of `tokenizing`.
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


def run_tasks(job: Job, tasks: Sequence[Task], on_progress: OnProgress = lambda _: None) -> None:
    # Having freed a block of this size, glibc keeps twice as much for reuse. Otherwise it hands
    # each batch's memory back, and the next one's page faults take a twentieth of the job.
    np.empty(8 * BATCH_BYTES, np.uint8)
    turn = contextlib.nullcontext() if job.is_thread_safe else threading.Lock()

    def run(task: Task, mapper: Mapper) -> None:
        if job.folder.task_receipt(task):  # By another run, or an attempt that Ray thought lost.
            on_progress(task.size)
        else:
            _TaskRun(job, task, on_progress, turn).run(mapper)

    side_by_side(run, tasks, job.threads)


class _TaskRun:
    """A task that was stopped is read from its start again, since a compressed file has no other
    way in, but the shards it finished are neither tokenized nor written again."""

    def __init__(
        self,
        job: Job,
        task: Task,
        on_progress: OnProgress,
        turn: contextlib.AbstractContextManager[Any],
    ) -> None:
        self._job = job
        self._task = task
        self._on_progress = on_progress
        self._turn = turn  # Held while tokenizing.
        self._workspace = job.folder.workspace(task)
        self._lines = [0] * len(task.parts)
        self._counts = dict.fromkeys(_manifest.TASK_COUNTS, 0)
        self._first_empty: Json | None = None
        self._warnings: dict[str, Json] = {}
        self._finished_shards: dict[str, Json | None] = {}

    def run(self, mapper: Mapper) -> None:
        job = self._job
        shards: list[Json] = []
        with contextlib.ExitStack() as stack:
            rejects = None
            if job.skip_bad_rows:
                path = job.folder.rejects_path(self._task)
                rejects = stack.enter_context(staged(path, self._workspace))
            slices = mapper(self._tokenized, self._divide(self._read(rejects, mapper)))
            for name, group in itertools.groupby(slices, lambda each: each.shard_name):
                # The last shard needs no receipt but the task's.
                if shards and not self._finished_shards[shards[-1]["name"]]:
                    job.folder.record_shard(self._task, shards[-1])
                shards.append(self._finished_shards[name] or self._write(name, group))
        receipt = {"shards": shards, "lines": self._lines, "first_empty": self._first_empty}
        receipt["warnings"] = list(self._warnings.values())
        job.folder.record_task(self._task, receipt | self._counts)

    def _read(self, rejects: StagedFile | None, mapper: Mapper) -> Iterator[tuple[Part, TextBatch]]:
        for number, part in enumerate(self._task.parts):
            share_read = 0.0
            batches = open_reader(part.source, self._job.reading).read(part.range, mapper)
            if self._job.chatting:  # Only the template can tell which conversations are bad rows.
                batches = mapper(self._labelled, batches)
            for batch in batches:
                self._note_bad_rows(number, batch, rejects)
                self._note_empty_documents(number, batch)
                self._note_doubts(number, batch)
                self._lines[number] = batch.lines_read
                self._on_progress((batch.share_read - share_read) * part.range.size)
                share_read = batch.share_read
                if len(batch.texts):
                    yield part, batch
            self._on_progress((1 - share_read) * part.range.size)

    def _note_bad_rows(self, number: int, batch: TextBatch, rejects: StagedFile | None) -> None:
        for bad in batch.bad_rows:
            if rejects is None:
                self._task.parts[number].source.check_unchanged()
                raise FormatError(
                    *bad.reason,
                    ". With ",
                    Option("skip_bad_rows", True),
                    " the job goes on, and lists such rows in a file.",
                    **_place(self._task.parts[number], batch, bad.position),
                )
            reject = {"part": number, "file": batch.file, batch.unit: bad.position}
            reject |= {
                "reason": "".join(map(str, bad.reason)),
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

    def _note_doubts(self, number: int, batch: TextBatch) -> None:
        for row, record in enumerate(() if batch.records is None else batch.records):
            for doubt in dict.fromkeys(record.doubts):
                place = {"part": number, "file": batch.file, batch.unit: int(batch.positions[row])}
                self._warnings.setdefault(doubt, {"message": doubt, "rows": 0} | place)["rows"] += 1

    def _labelled(self, batch: TextBatch) -> TextBatch:
        assert self._job.chatting
        with self._turn:
            return self._job.chatting.encode(self._job.encoder, batch)

    def _divide(self, batches: Iterable[tuple[Part, TextBatch]]) -> Iterator[_Slice]:
        """A shard ends with the document that fills it, unless little text is left after that.

        Each document counts a byte more than its text.
        """
        size, task_size = self._job.shard_size, self._task.size
        least_rest = max(1, min(size // 2, _LEAST_LAST_SHARD))
        size = max(size, -(-task_size // max(1, round(task_size / size))))
        number, room = 0, size
        held: collections.deque[tuple[Part, TextBatch]] = collections.deque()
        held_size = 0
        for part, batch in batches:
            held.append((part, batch))
            held_size += batch.size + len(batch.texts)
            while held and (room > 0 or held_size >= least_rest):
                if room <= 0:
                    number, room = number + 1, size
                part, batch = held.popleft()
                offsets, count = batch.byte_offsets(), len(batch.texts)
                ends = offsets - offsets[0] + np.arange(count + 1)
                stop = min(int(np.searchsorted(ends, room)), count)
                room, held_size = room - int(ends[stop]), held_size - int(ends[stop])
                if stop < count:
                    held.appendleft((part, batch.slice(stop, count)))
                    batch = batch.slice(0, stop)
                yield _Slice(self._shard_name(number), part, batch)
        yield from (_Slice(self._shard_name(number), part, batch) for part, batch in held)

    def _shard_name(self, number: int) -> str:
        if number >= _MOST_SHARDS_PER_TASK:
            raise InputError(
                f"{self._task.parts[0].source.name} would give more than "
                f"{_MOST_SHARDS_PER_TASK:,} shards. Give a larger ",
                Option("shard_size"),
            )
        name = f"shard-{self._task.name}-{number:05}"
        if name not in self._finished_shards:
            self._finished_shards[name] = self._job.folder.shard_receipt(self._task, name)
        return name

    def _tokenized(self, each: _Slice) -> _Slice:
        if self._finished_shards[each.shard_name]:
            return each
        if self._job.chatting:
            return dataclasses.replace(each, rows=self._job.chatting.rows_of(each.batch))
        job, is_long = self._job, each.batch.size >= _LONG_TEXT
        encoder = job.encoder_for_long_texts if is_long else job.encoder
        try:
            with self._turn:
                rows = job.tokenizing.apply(encoder, each.batch.texts)
        except Explained as error:
            if error.row is None:
                raise
            place = _place(each.part, each.batch, each.batch.positions[error.row])
            raise placed(error, **place) from None
        return dataclasses.replace(each, rows=rows)

    def _write(self, name: str, slices: Iterable[_Slice]) -> Json:
        job = self._job
        shard: Json = {"name": name, **dict.fromkeys(_manifest.SHARD_COUNTS, 0)}
        if job.chatting:
            shard["labelled_tokens"] = 0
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
        def documents(each: _Slice) -> Rows:
            assert each.rows is not None
            counts["documents"] += len(each.rows)
            counts["dropped_tokens"] += len(each.rows.ids)  # Until they are written.
            return each.rows

        batches: Iterable[tuple[Rows, list[Any]]]
        if self._job.pack:
            pack = _packers.fitted if self._job.chatting else _packers.divided
            batches = ((rows, []) for rows in pack(map(documents, slices), self._job.pack))
        else:
            batches = ((documents(each), self._kept_columns(each.batch)) for each in slices)
        for rows, kept in batches:
            counts["sequences"] += len(rows)
            counts["tokens"] += len(rows.ids)
            counts["dropped_tokens"] -= len(rows.ids)
            if rows.labels is not None:
                counts["labelled_tokens"] += int(np.count_nonzero(rows.labels != IGNORED_LABEL))
            if len(rows):
                yield rows, kept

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
