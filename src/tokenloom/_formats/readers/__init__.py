"""One reader for each format, each giving a spec. A reader is imported when a file needs it."""

from __future__ import annotations

import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from tokenloom._errors import PLACE, FormatError
from tokenloom._formats.lines import GGUF_START, read_head
from tokenloom._formats.settings.keywords import SETTINGS, Keywords

if TYPE_CHECKING:
    from tokenloom._formats.folders import Files
    from tokenloom._formats.settings.conventions import Conventions
    from tokenloom._spec.spec import Spec

# An early line holds two numbers, which no vocab.txt has, or the file ends after a few numbers.
HASH_FILE_START = (
    rb"(?:[^\r\n]*+[\r\n]++){0,8}[ \t]*\d++[ \t]++\d++[ \t]*[\r\n]|(?:\s*+\d++){1,4}\s*\Z"
)

# The module whose `read` takes the format, how such a file starts, and its suffix. A format is
# known by its start, or failing that by its suffix.
_FORMATS = (
    ("gguf.reader", GGUF_START, ".gguf"),
    ("tekken", rb'\s*\{\s*"(?:config|vocab|special_tokens|audio|image)"\s*:\s*[{[]', None),
    ("tokenizer_json.file", rb'\s*\{\s*"[^\n]*":', ".json"),
    ("rank_file", rb"[A-Za-z0-9+/]{2}== \d+\s", ".tiktoken"),
    ("sentencepiece.reader", rb"\n[^\n]\n[\x01-\x20][^\x15]+\x15", ".model"),
    ("hash_file.reader", HASH_FILE_START, None),
    ("vocab_txt", None, ".txt"),
)


def keywords_for_reader(files: Files, keywords: Keywords) -> Keywords:
    """Those that may change the tables. `apply_keywords` can apply the others afterwards."""
    needed = {name: value for name, value in keywords.items() if name not in SETTINGS}
    # A bare vocabulary makes a role's token special. A tokenizer.json, which starts so, does not.
    if needed and re.match(rb'\s*\{\s*"version"\s*:\s*"', read_head(files.main)):
        return {name: value for name, value in needed.items() if not name.endswith("_token")}
    return needed


def read_files(files: Files, keywords: Keywords) -> Spec:
    from tokenloom._formats.settings.configuration import read_configuration
    from tokenloom._formats.settings.conventions import Conventions

    conventions = Conventions(keywords, read_configuration(files.configuration))
    module = import_module(f"{__name__}.{_format_of(files)}")
    read: Callable[[Path, Conventions], Spec] = module.read
    return read(files.main, conventions)


def _format_of(files: Files) -> str:
    path, head = files.main, read_head(files.main)
    if files.has_characters:
        return "characters"
    if head.startswith(b"#version") or path.name == "merges.txt":
        raise FormatError(PLACE, " holds only merges. Load the vocab.json beside it.", file=path)
    for module, start, _ in _FORMATS:
        if start and re.match(start, head):
            return module
    for module, _, suffix in _FORMATS:
        if path.suffix.lower() == suffix:
            return module
    raise FormatError(
        PLACE,
        " is not a file that tokenloom reads: a tokenizer.json, vocab.txt, vocab.json, "
        "tekken.json, SentencePiece .model, .tiktoken, .gguf, .loom or cuDF hash file",
        file=path,
    )
