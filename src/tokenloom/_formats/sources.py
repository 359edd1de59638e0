"""Tells what kind of source `load` was given. Finding its files imports no reader."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from tokenloom._errors import InputError, Option
from tokenloom._formats.folders import Files, files_in
from tokenloom._formats.options import SourceOptions
from tokenloom._formats.settings.keywords import Keywords, check_keywords

if TYPE_CHECKING:
    from tokenloom._spec.spec import Spec

_HUB_NAME = r"(?a)(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}"
_FILE_NAME = r"(?i)\.(json|txt|model|model\.v\d+\w*|tiktoken|loom)$"


def read_source(source: str | os.PathLike[str] | object, options: SourceOptions) -> Spec:
    """The spec of a hub name, a folder, a file or a live tokenizer, with its settings."""
    from tokenloom._formats.readers import read_files
    from tokenloom._formats.readers.live import read_object
    from tokenloom._formats.settings.conventions import Conventions
    from tokenloom._formats.vocabulary_file import VocabularyFile

    keywords = check_keywords(options)
    if isinstance(source, str | os.PathLike):
        return read_files(*find_files(source, keywords))
    if isinstance(source, VocabularyFile):
        return source._spec(Conventions(keywords))
    return read_object(source, keywords)


def find_files(source: str | os.PathLike[str], keywords: Keywords) -> tuple[Files, Keywords]:
    """The files of a hub name, a folder or a file, and the keywords that are left for a reader."""
    if source == "":
        raise ValueError("load() needs a hub name or a path, not an empty string")
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises for an unknown user)
    filename = keywords.get("filename")
    if filename and (Path(filename).is_absolute() or ".." in Path(filename).parts):
        raise InputError(Option("filename", filename), " must lie inside the repository or folder")
    others = {name: value for name, value in keywords.items() if name != "filename"}
    if path.is_dir() and filename:
        return find_files(path / filename, others)
    if path.is_dir():
        return files_in(path, str(path)), keywords
    if path.exists():
        return Files(path, {}), keywords
    if not (isinstance(source, str) and _is_hub_name(source)):
        raise FileNotFoundError(f"cannot load {os.fspath(source)!r}: no such file or folder")

    from tokenloom._formats import hub, hub_file

    revision = others.pop("revision", None)
    if filename:
        return Files(hub_file.fetch_file(source, revision, filename), {}), others
    return hub.fetch(source, revision), others


def _is_hub_name(name: str) -> bool:
    is_valid = re.fullmatch(_HUB_NAME, name) and "--" not in name and ".." not in name
    return bool(is_valid) and not re.search(_FILE_NAME, name)
