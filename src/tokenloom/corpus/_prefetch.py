"""Making an iterator's next item while the one before it is used."""

from collections.abc import Iterator
from concurrent.futures import Executor, wait
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def ahead(items: Iterator[T], thread: Executor) -> Iterator[Iterator[T]]:
    """The same items, none of which may be None. Once the block ends, no item is being made."""
    coming = thread.submit(next, items, None)

    def prefetched() -> Iterator[T]:
        nonlocal coming
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item

    try:
        yield prefetched()
    finally:
        wait([coming])
