"""Running tasks side by side, with threads that they share for their heavy work.

Each task has a thread of its own, which reads and writes in order. Parsing and tokenizing go to
the shared threads, so the processors stay busy whether many tasks are left or only one.
"""

import collections
import functools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, TypeVar

from tokenloom._reading import Mapper

T = TypeVar("T")

_MOST_TASKS_AT_ONCE = 128  # Each has up to six files open, and a process often only 1,024.


def side_by_side(run: Callable[[T, Mapper], None], tasks: Sequence[T], threads: int) -> None:
    """If tasks fail, the error is that of the first in order, as it would be on one thread."""
    at_once = max(1, min(threads, len(tasks), _MOST_TASKS_AT_ONCE))
    waiting, lock = iter(enumerate(tasks)), threading.Lock()
    running: set[int] = set()
    errors: dict[int, BaseException] = {}  # A task stops if any before it has one.

    def serve() -> None:
        while True:
            with lock:
                if errors or (taken := next(waiting, None)) is None:
                    return
            number, task = taken
            running.add(number)
            try:
                run(task, functools.partial(mapped, number))
            except BaseException as error:
                with lock:
                    errors[number] = error
            running.remove(number)

    def mapped(number: int, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        results: collections.deque[Future[Any]] = collections.deque()
        failure: list[Exception] = []
        try:
            for item in _until_error(items, failure):
                with lock:
                    if min(errors, default=number) < number:
                        raise CancelledError
                results.append(shared.submit(function, item))
                while len(results) > threads // len(running):
                    yield results.popleft().result()
            while results:
                yield results.popleft().result()
            if failure:
                raise failure[0]
        finally:
            for result in results:
                result.cancel()

    with ThreadPoolExecutor(threads) as shared, ThreadPoolExecutor(at_once) as own:
        try:
            for server in [own.submit(serve) for _ in range(at_once)]:
                server.result()
        except BaseException as error:  # Ctrl-C.
            with lock:
                errors[-1] = error
    if errors:
        raise errors[min(errors)]


def _until_error(items: Iterable[T], failure: list[Exception]) -> Iterator[T]:
    """An error is put in `failure`, so that those of earlier items can come before it."""
    try:
        yield from items
    except Exception as error:
        failure.append(error)
