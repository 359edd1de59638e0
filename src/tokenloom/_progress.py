"""A progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Takes the name of a phase of the work, how much of it is done, and its total if that is known.
Progress = Callable[[str, float, float | None], None]


@contextmanager
def progress_bar(show: bool | None = None, *, in_bytes: bool = False) -> Iterator[Progress]:
    """By default the bar is shown if standard error is a terminal."""
    if not (sys.stderr.isatty() if show is None else show):
        yield lambda *_: None
        return
    from rich import progress
    from rich.console import Console

    *start, time_left = progress.Progress.get_default_columns()
    sizes = [progress.DownloadColumn(), progress.TransferSpeedColumn()] if in_bytes else []
    # Standard output is left alone: rich would send it to the bar's own stream.
    with progress.Progress(
        *start,
        *sizes,
        time_left,
        "left",
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda phase, done, total: bar.update(
            task, description=phase, completed=done, total=total
        )
