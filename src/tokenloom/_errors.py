"""The package's exceptions, and the wording that several layers share."""

import sys
import warnings
from collections.abc import Collection, Iterable


class FormatError(ValueError):
    """A file is damaged, or is not of a kind that tokenloom reads."""

    __module__ = "tokenloom"


class UnsupportedError(ValueError):
    """A tokenizer is valid, but tokenloom cannot run it exactly."""

    __module__ = "tokenloom"


def refuse_unknown_options(given: Iterable[str], known: Collection[str], *, where: str) -> None:
    """Raise a TypeError for the first unknown name, suggesting the nearest known one."""
    for name in given:
        if name not in known:
            import difflib

            nearest = difflib.get_close_matches(name, known, n=1)
            remedy = (
                f"Did you mean {nearest[0]!r}?"
                if nearest
                else f"The options are: {', '.join(sorted(known))}."
            )
            raise TypeError(f"{where} has no option {name!r}. {remedy}")


def warn(message: str) -> None:
    """Warn at the caller's line, however deep in the package this is."""
    frame, level = sys._getframe(1), 2
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("tokenloom."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
