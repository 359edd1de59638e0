"""The package's exceptions, and its warnings."""

import sys
import warnings


class FormatError(ValueError):
    """A file is damaged, or is not of a kind that tokenloom reads."""

    __module__ = "tokenloom"


class UnsupportedError(ValueError):
    """A tokenizer is valid, but tokenloom cannot run it exactly."""

    __module__ = "tokenloom"


def warn(message: str) -> None:
    """Warn at the caller's line, however deep in the package this is."""
    frame, level = sys._getframe(1), 2
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("tokenloom."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
