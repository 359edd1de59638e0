"""Running a job's tasks on Ray.

Tasks write straight to the output folder, and doing one twice writes the same bytes, so Ray may
retry the task of any worker or node that dies.
"""

import functools
import uuid
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any, TypeVar

from tokenloom.corpus._plan import Task
from tokenloom.corpus._ray_connection import connection
from tokenloom.corpus._worker import Job, OnProgress, run_tasks

_TASKS_PER_PROCESSOR = 2  # Submitted at a time. The waiting half tells an autoscaler to grow.
_SECONDS_TO_DRAIN = 30
_RETRIES = 5

_Result = TypeVar("_Result")

# In a worker: the work it last served, so that the tables reach each worker once.
_current_work: dict[str, Callable[[Task], Any]] = {}


def run_on_ray(
    address: str | None, job: Job, tasks: Sequence[Task], on_progress: OnProgress
) -> None:
    with closing(results_on_ray(address, functools.partial(_write_shards, job), tasks)) as results:
        for task, _ in results:
            on_progress(task.size)


def _write_shards(job: Job, task: Task) -> None:
    with job.folder.unless_finished():
        run_tasks(job, [task])


def results_on_ray(
    address: str | None, work: Callable[[Task], _Result], tasks: Sequence[Task]
) -> Generator[tuple[Task, _Result], None, None]:
    """Each task with what `work` returned for it, in the order that they finish."""
    with connection(address) as ray:
        remote = ray.remote(num_cpus=1, max_retries=_RETRIES, scheduling_strategy="SPREAD")(_serve)
        # Inside a list, a reference is not fetched for every call.
        shipped = (uuid.uuid4().hex, [ray.put(work)])
        waiting = list(reversed(tasks))
        running: dict[Any, Task] = {}
        try:
            while waiting or running:
                processors = max(1, ray.cluster_resources().get("CPU", 0))
                while waiting and len(running) < _TASKS_PER_PROCESSOR * processors:
                    task = waiting.pop()
                    running[remote.remote(*shipped, task)] = task
                # All that are done are taken at once: a wait costs time for each running task.
                ray.wait(list(running))
                done, _ = ray.wait(list(running), num_returns=len(running), timeout=0)
                for reference in done:
                    if isinstance(result := ray.get(reference), Exception):
                        # The others are left to end: in Ray 2.61, cancelling a task just as it
                        # completes aborts this process.
                        ray.wait(list(running), num_returns=len(running), timeout=_SECONDS_TO_DRAIN)
                        raise result
                    yield running.pop(reference), result
        except ray.exceptions.RayError as error:
            raise ChildProcessError(
                f"Ray could not finish a task: {error}\nEvery node needs this version of "
                "tokenloom. The same command continues the job."
            ) from error


def _serve(key: str, references: list[Any], task: Task) -> Any:
    """An error in the user's files is returned, since Ray would bury its message in a traceback."""
    import ray

    if key not in _current_work:
        _current_work.clear()
        _current_work[key] = ray.get(references[0])
    try:
        return _current_work[key](task)
    except (OSError, ValueError) as error:
        return error
