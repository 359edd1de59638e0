"""From a source to a runtime. Importing the package leaves this, and every reader, for later."""

import os
from typing import TYPE_CHECKING

from tokenloom import _core
from tokenloom._errors import FormatError, UnsupportedError, placed
from tokenloom._formats import loom
from tokenloom._formats.folders import Files
from tokenloom._formats.options import SourceOptions
from tokenloom._formats.settings.keywords import (
    PIPELINE,
    Keywords,
    apply_keywords,
    check_keywords,
    refuse_inapplicable,
)
from tokenloom._formats.sources import find_files, read_source
from tokenloom._runtime.compiled import Compiled
from tokenloom._runtime.runtime import Runtime

if TYPE_CHECKING:
    from tokenloom._spec.spec import Spec


def open_runtime(
    source: object, options: SourceOptions, threads: int | None, device: str
) -> Runtime:
    keywords = check_keywords(options)
    if path := loom.path_of(source):
        refuse_inapplicable(keywords, "a compiled tokenizer")
        try:
            compiled = _with_keywords(Compiled.of_file(loom.open_file(path)), keywords)
            if not keywords.keys().isdisjoint(PIPELINE):
                from tokenloom._formats.settings.precedence import with_pipeline_keywords

                compiled = _compile(with_pipeline_keywords(compiled.spec, keywords), path)
            return Runtime(compiled, threads, device)
        except _core.TableError as error:
            raise loom.damaged(str(path), error) from None
    if isinstance(source, str | os.PathLike):
        return Runtime(_open_files(*find_files(source, keywords)), threads, device)
    return Runtime(_compile(read_source(source, options), type(source).__name__), threads, device)


def _open_files(files: Files, keywords: Keywords) -> Compiled:
    from tokenloom._formats import cache
    from tokenloom._formats.readers import keywords_for_reader, read_files

    for_reader = keywords_for_reader(files, keywords)
    entry = cache.entry_for(files, for_reader)
    if entry and (file := cache.read(entry)):
        plain = Compiled.of_file(file)
    else:
        plain = _compile(read_files(files, for_reader), files.main)
        if not entry or entry != cache.entry_for(files, for_reader):  # A file changed meanwhile.
            return _with_keywords(plain, keywords)
        cache.write(entry, plain.file_parts(decoding={}))
    # The decoding tables would add a fifth to a first load, so they join the entry when first used.
    compiled = _with_keywords(plain, keywords)
    compiled.on_decoding = lambda tables: cache.write(entry, plain.file_parts(tables))
    return compiled


def _with_keywords(compiled: Compiled, keywords: Keywords) -> Compiled:
    settings = apply_keywords(compiled.settings, keywords, lambda text: compiled.lookup.id_of(text))
    return compiled.with_settings(settings)


def _compile(spec: "Spec", origin: str | os.PathLike[str]) -> Compiled:
    try:
        return Compiled.of_spec(spec)
    except (FormatError, UnsupportedError) as error:
        raise placed(error, file=origin) from None
