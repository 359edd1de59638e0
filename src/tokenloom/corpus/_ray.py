"""Running a job's tasks on Ray.

Tasks write straight to the output folder, and doing one twice writes the same bytes, so Ray may
retry the task of any worker or node that dies.
"""

import uuid
from collections.abc import Sequence
from typing import Any

from tokenloom.corpus._plan import Task
from tokenloom.corpus._ray_connection import connection
from tokenloom.corpus._worker import Job, OnProgress, run_tasks

_TASKS_PER_PROCESSOR = 2  # Submitted at a time. The waiting half tells an autoscaler to grow.
_SECONDS_TO_DRAIN = 30
_RETRIES = 5

# In a worker: the job it last served, so that the tables reach each worker once.
_current_job: dict[str, Job] = {}


def run_on_ray(
    address: str | None, job: Job, tasks: Sequence[Task], on_progress: OnProgress
) -> None:
    with connection(address) as ray:
        remote = ray.remote(num_cpus=1, max_retries=_RETRIES, scheduling_strategy="SPREAD")(_serve)
        # Inside a list, a reference is not fetched for every call.
        shipped = (uuid.uuid4().hex, [ray.put(job)])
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
                if error := next(filter(None, ray.get(done)), None):
                    # The others are left to end: in Ray 2.61, cancelling a task just as it
                    # completes aborts this process.
                    ray.wait(list(running), num_returns=len(running), timeout=_SECONDS_TO_DRAIN)
                    raise error
                on_progress(sum(running.pop(reference).size for reference in done))
        except ray.exceptions.RayError as error:
            raise ChildProcessError(
                f"Ray could not finish a task: {error}\nEvery node needs this version of "
                "tokenloom. The same command continues the job."
            ) from error


def _serve(key: str, references: list[Any], task: Task) -> Exception | None:
    """An error in the user's files is returned, since Ray would bury its message in a traceback."""
    import ray

    if key not in _current_job:
        _current_job.clear()
        _current_job[key] = ray.get(references[0])
    try:
        with _current_job[key].folder.unless_finished():
            run_tasks(_current_job[key], [task])
    except (OSError, ValueError) as error:
        return error
    return None
