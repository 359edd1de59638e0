"""From a source to a runtime. Importing the package leaves this, and every reader, for later."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tokenloom import _core
from tokenloom._errors import FormatError, UnsupportedError
from tokenloom._formats import loom
from tokenloom._formats.options import SourceOptions
from tokenloom._runtime.compiled import Compiled
from tokenloom._runtime.runtime import Runtime

if TYPE_CHECKING:
    from tokenloom._spec.spec import Spec


def open_runtime(
    source: object, options: SourceOptions, threads: int | None, device: str
) -> Runtime:
    if path := loom.path_of(source):
        try:
            return Runtime(_open_loom(path, options), threads, device)
        except _core.TableError as error:
            raise loom.damaged(str(path), error) from None
    if isinstance(source, str | os.PathLike):
        return Runtime(_open_files(source, options), threads, device)

    from tokenloom._formats.sources import read_source

    return Runtime(_compile(read_source(source, options), type(source).__name__), threads, device)


def _open_loom(path: Path, options: SourceOptions) -> Compiled:
    compiled = Compiled.of_file(loom.open_file(path))
    if not options:
        return compiled

    from tokenloom._formats.settings.keywords import (
        apply_keywords,
        check_keywords,
        refuse_inapplicable,
    )

    keywords = check_keywords(options)
    refuse_inapplicable(keywords, "a compiled tokenizer")
    settings = apply_keywords(compiled.settings, keywords, lambda t: compiled.lookup.id_of(t))
    return compiled.with_settings(settings)


def _open_files(source: str | os.PathLike[str], options: SourceOptions) -> Compiled:
    from tokenloom._formats import cache
    from tokenloom._formats.readers import read_files
    from tokenloom._formats.settings.keywords import check_keywords
    from tokenloom._formats.sources import find_files

    files, keywords = find_files(source, check_keywords(options))
    entry = cache.entry_for(files, keywords)
    if entry and (file := cache.read(entry)):
        compiled = Compiled.of_file(file)
        if file.has("decode"):
            return compiled
    else:
        compiled = _compile(read_files(files, keywords), source)
        if not entry or entry != cache.entry_for(files, keywords):  # A file changed as it was read.
            return compiled
        cache.write(entry, compiled.file_parts(with_decoding=False))
    compiled.keep = partial(cache.write, entry)
    return compiled


def _compile(spec: "Spec", origin: str | os.PathLike[str]) -> Compiled:
    try:
        return Compiled.of_spec(spec)
    except (FormatError, UnsupportedError) as error:
        raise error.at(file=origin) from None
