"""The output folder: whose it is, what is done, and finishing it.

While a job runs, `.job-DIGEST/` holds what it was asked and a folder of receipts for each task.
A receipt is written after the files it describes, and the manifest after every receipt; then the
job's folder is removed. Ranks need no lock, since any two that write one file write the same bytes.
"""

import contextlib
import hashlib
import itertools
import json
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NoReturn

from tokenloom._errors import FormatError
from tokenloom._files import remove_abandoned
from tokenloom.corpus import _manifest, _plan
from tokenloom.corpus._manifest import Json
from tokenloom.corpus._plan import Task
from tokenloom.corpus._staging import staged, write_json

_OUR_FILES = re.compile(
    r"shard-\d+-\d+\.(bin|idx|mask|starts|parquet)|rejects\.jsonl|manifest\.json"
)
_HARMLESS_FILES = re.compile(r"\.job-.*|\.DS_Store|\.gitignore|\.gitkeep|\.nfs.*|lost\+found")
_REQUEST = "request.json"
_TASK_RECEIPT = "task.json"


class OutputFolder:
    def __init__(self, path: Path, request: Json) -> None:
        self.path = path
        digest = hashlib.sha256(json.dumps([request, _plan.VERSION]).encode()).hexdigest()
        self._state = path / f".job-{digest[:16]}"

    def claim(self, request: Json) -> Json | None:
        """Make the folder this job's, or refuse it. Gives the manifest if the job is finished."""
        if self.path.exists() and not self.path.is_dir():
            raise FileExistsError(f"{self.path} is a file. Give a new or empty folder as output.")
        self.path.mkdir(parents=True, exist_ok=True)
        # Listed first: a rank's shards appear after its state, which goes after the manifest comes.
        names = sorted(entry.name for entry in self.path.iterdir())
        was_started = self._state.exists()
        if manifest := self._finished(request):
            return manifest
        self._refuse_other_jobs(request)
        for name in names:
            is_ours = was_started and _OUR_FILES.fullmatch(name)
            if not is_ours and not _HARMLESS_FILES.fullmatch(name):
                raise FileExistsError(
                    f"{self.path} holds {name!r}, which is not this job's. "
                    "Give a new or empty folder as output."
                )
        self._state.mkdir(exist_ok=True)
        try:
            self._refuse_other_jobs(request)  # One may have started at the same moment.
        except FileExistsError:
            with contextlib.suppress(OSError):
                self._state.rmdir()
            raise
        with self.unless_finished():
            if not (self._state / _REQUEST).exists():
                write_json(self._state / _REQUEST, request | {"plan": _plan.VERSION}, self._state)
        return self._finished(request)

    def release_if_unused(self) -> None:
        """After a failure with no shard written, leave the folder free for a corrected job."""
        has_shards = any(self.path.glob("shard-*"))
        if not has_shards and not any(map(remove_abandoned, self._state.glob("*/"))):
            shutil.rmtree(self._state, ignore_errors=True)

    def workspace(self, task: Task) -> Path:
        """The task's own folder, cleared of what a killed attempt left half written."""
        workspace = self._state / task.name
        workspace.mkdir(exist_ok=True)
        remove_abandoned(workspace)
        return workspace

    def rejects_path(self, task: Task) -> Path:
        return self._state / task.name / _manifest.REJECTS_NAME

    def shard_receipt(self, task: Task, name: str) -> Json | None:
        shard = self._receipt(task, f"{name}.json")
        return shard if shard and not _manifest.first_fault(self.path, [shard]) else None

    def task_receipt(self, task: Task) -> Json | None:
        done = self._receipt(task, _TASK_RECEIPT)
        return done if done and not _manifest.first_fault(self.path, done["shards"]) else None

    def record_shard(self, task: Task, shard: Json) -> None:
        self._record(task, f"{shard['name']}.json", shard)

    def record_task(self, task: Task, receipt: Json) -> None:
        self._record(task, _TASK_RECEIPT, receipt)

    def finish(self, request: Json, tasks: Sequence[Task]) -> Json | None:
        """Write the manifest, unless other ranks still have work."""
        with self.unless_finished():
            # From the end, where a rank that is not the last soon finds one missing.
            found = itertools.takewhile(bool, map(self.task_receipt, reversed(tasks)))
            receipts = list(filter(None, found))[::-1]
            if len(receipts) == len(tasks):
                self._write_manifest(request, tasks, receipts)
        return self._finished(request)

    def _write_manifest(self, request: Json, tasks: Sequence[Task], receipts: list[Json]) -> None:
        shards = [shard for receipt in receipts for shard in receipt["shards"]]
        done = list(zip(tasks, receipts, _lines_before_parts(tasks, receipts), strict=True))
        empty = (_placed(r["first_empty"], before) for _, r, before in done if r["first_empty"])
        manifest = {
            **request,
            **{count: sum(shard[count] for shard in shards) for count in _manifest.SHARD_COUNTS},
            **{count: sum(task[count] for task in receipts) for count in _manifest.TASK_COUNTS},
            "first_empty": next(empty, None),
            "shards": [shard for shard in shards if shard["files"]],
        }
        if _manifest.has_labels(request):
            manifest["labelled_tokens"] = sum(shard["labelled_tokens"] for shard in shards)
            found = (_placed(each, before) for _, r, before in done for each in r["warnings"])
            manifest["warnings"] = _merged(found)
        if manifest["rejected_rows"]:
            with staged(self.path / _manifest.REJECTS_NAME, self._state) as file:
                for task, receipt, lines_before in done:
                    for reject in self._rejects(task) if receipt["rejected_rows"] else ():
                        file.write(json.dumps(_placed(reject, lines_before)).encode() + b"\n")
        write_json(self.path / _manifest.NAME, manifest, self._state)

    def _rejects(self, task: Task) -> Iterator[Json]:
        with self.rejects_path(task).open("rb") as rejects:
            yield from map(json.loads, rejects)

    def _finished(self, request: Json) -> Json | None:
        if not (self.path / _manifest.NAME).exists():
            return None
        manifest = _manifest.read(self.path)
        if difference := _manifest.first_difference(manifest, request):
            self._refuse(f"the shards of another job: {difference}")
        if fault := _manifest.first_fault(self.path, manifest["shards"]):
            raise FormatError(f"{fault}. Delete {self.path} and run the job again.")
        shutil.rmtree(self._state, ignore_errors=True)
        return manifest

    def _refuse_other_jobs(self, request: Json) -> None:
        for state in self.path.glob(".job-*"):
            if state == self._state:
                continue
            difference = None
            with contextlib.suppress(OSError, ValueError):
                before = json.loads((state / _REQUEST).read_bytes())
                difference = _manifest.first_difference(before, request)
                if before.get("plan") != _plan.VERSION:
                    difference = (
                        "another version of tokenloom began it, and divided the input in another "
                        "way. That version can finish it"
                    )
            self._refuse(f"another job, unfinished: {difference or 'its inputs or options differ'}")

    def _refuse(self, content: str) -> NoReturn:
        raise FileExistsError(
            f"{self.path} holds {content}. Give another output folder, or delete this one."
        )

    @contextlib.contextmanager
    def unless_finished(self) -> Iterator[None]:
        """Another rank or run may finish the job, and remove its state, at any moment."""
        try:
            yield
        except FileNotFoundError:
            has_state = self._state.is_dir()  # Asked first: it goes after the manifest comes.
            if (self.path / _manifest.NAME).exists():
                return
            if has_state:
                raise
            raise FileNotFoundError(
                f"the job's state is not in {self.path}. Either another run of it has failed and "
                "removed it, or this worker does not share that file system."
            ) from None

    def _receipt(self, task: Task, name: str) -> Json | None:
        try:
            receipt: Json = json.loads((self._state / task.name / name).read_bytes())
        except FileNotFoundError:
            return None
        return receipt

    def _record(self, task: Task, name: str, receipt: Json) -> None:
        write_json(self._state / task.name / name, receipt, self._state / task.name)


def _lines_before_parts(tasks: Sequence[Task], receipts: list[Json]) -> Iterator[list[int]]:
    """A task counts lines from the start of each part; only at the end are those before known."""
    lines_so_far = 0
    for task, receipt in zip(tasks, receipts, strict=True):
        lines_before = []
        for part, lines in zip(task.parts, receipt["lines"], strict=True):
            lines_before.append(lines_so_far if part.range.start else 0)
            lines_so_far = lines_before[-1] + lines
        yield lines_before


def _merged(warnings: Iterable[Json]) -> list[Json]:
    """One for each message, with its first place and all its rows."""
    merged: dict[str, Json] = {}
    for each in warnings:
        merged.setdefault(each["message"], each | {"rows": 0})["rows"] += each["rows"]
    return list(merged.values())


def _placed(row: Json, lines_before: list[int]) -> Json:
    """A row as its task noted it, with the line counted from the start of the file."""
    placed = {key: value for key, value in row.items() if key != "part"}
    if "line" in placed:
        placed["line"] += lines_before[row["part"]]
    return placed
