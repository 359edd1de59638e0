"""An epoch number that a process shares with the workers that it starts."""

import ctypes
import multiprocessing
from multiprocessing.context import get_spawning_popen
from typing import Any

from tokenloom._pickling import stable


@stable
class SharedEpoch:
    """A worker, forked or spawned, sees later changes. Any other copy is independent."""

    def __init__(self, value: int = 0, cell: Any = None) -> None:
        self.cell = multiprocessing.RawValue(ctypes.c_int64, value) if cell is None else cell

    def __reduce__(self) -> tuple[type["SharedEpoch"], tuple[int, Any]]:
        is_for_worker = get_spawning_popen() is not None
        return SharedEpoch, (self.cell.value, self.cell if is_for_worker else None)
