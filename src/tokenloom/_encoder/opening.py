"""From a source to a runtime. Importing the package leaves this, and every reader, for later."""

import os
from pathlib import Path

from tokenloom import _core
from tokenloom._errors import FormatError, UnsupportedError
from tokenloom._formats import loom
from tokenloom._formats.options import SourceOptions
from tokenloom._runtime.compiled import Compiled
from tokenloom._runtime.runtime import Runtime


def open_runtime(
    source: object, options: SourceOptions, threads: int | None, device: str
) -> Runtime:
    if path := loom.path_of(source):
        try:
            return Runtime(_open_loom(path, options), threads, device)
        except _core.TableError as error:
            raise loom.damaged(str(path), error) from None
    return Runtime(_compile(source, options), threads, device)


def _open_loom(path: Path, options: SourceOptions) -> Compiled:
    compiled = Compiled.of_file(loom.open_file(path))
    if not options:
        return compiled

    from tokenloom._formats import override_settings

    settings = override_settings(compiled.settings, options, lambda t: compiled.spec.token_id(t))
    return compiled.with_settings(settings)


def _compile(source: object, options: SourceOptions) -> Compiled:
    from tokenloom._formats import read_source

    spec = read_source(source, options)
    try:
        return Compiled.of_spec(spec)
    except (FormatError, UnsupportedError) as error:
        origin = source if isinstance(source, str | os.PathLike) else type(source).__name__
        raise type(error)(f"{origin}: {error}") from None
