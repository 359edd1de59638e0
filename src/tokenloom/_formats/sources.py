"""Tells what kind of source `load` was given, and hands it to that kind's reader."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeAlias

from tokenloom._errors import FormatError
from tokenloom._formats.folders import needed_files
from tokenloom._formats.lines import read_head, read_whole
from tokenloom._formats.options import SourceOptions
from tokenloom._formats.readers import hash_text
from tokenloom._formats.readers.hash_file import read_hash_file
from tokenloom._formats.readers.live import read_object
from tokenloom._formats.readers.rank_file import read_rank_file
from tokenloom._formats.readers.sentencepiece_model import read_sentencepiece
from tokenloom._formats.readers.tokenizer_json.entries import load_document, load_ids
from tokenloom._formats.readers.tokenizer_json.models import refuse_ids
from tokenloom._formats.readers.tokenizer_json.reader import read_document
from tokenloom._formats.readers.vocab_merges import merges_path, read_vocab_merges
from tokenloom._formats.readers.vocab_txt import read_vocab_txt
from tokenloom._formats.settings.configuration import read_configuration
from tokenloom._formats.settings.conventions import Conventions, add_configured_tokens
from tokenloom._formats.settings.keywords import Keywords, check_keywords, refuse_inapplicable
from tokenloom._formats.settings.precedence import with_settings
from tokenloom._formats.vocabulary_file import VocabularyFile
from tokenloom._spec.spec import Spec

Reader: TypeAlias = Callable[[Path, Conventions], Spec]

_HUB_NAME = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
_FILE_NAME = re.compile(r"\.(json|txt|model|model\.v\d+\w*|tiktoken|loom)$", re.IGNORECASE)


def read_source(source: str | os.PathLike[str] | object, options: SourceOptions) -> Spec:
    """The spec of a hub name, a folder, a file or a live tokenizer, with its settings."""
    keywords = check_keywords(options)
    if isinstance(source, VocabularyFile):
        return source._spec(Conventions(keywords))
    if not isinstance(source, str | os.PathLike):
        return read_object(source, keywords)
    if source == "":
        raise ValueError("load() needs a hub name or a path, not an empty string")
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises for an unknown user)
    if path.is_dir():
        names = needed_files({each.name for each in path.iterdir() if each.is_file()}, str(path))
        return _read_files({name: path / name for name in names}, keywords)
    if path.exists():
        return _read_file(path, Conventions(keywords))
    if not (isinstance(source, str) and _is_hub_name(source)):
        raise FileNotFoundError(f"cannot load {os.fspath(source)!r}: no such file or folder")

    from tokenloom._formats import hub

    revision = keywords.pop("revision", None)
    return _read_files(hub.fetch(source, revision), keywords)


def _is_hub_name(name: str) -> bool:
    is_valid = _HUB_NAME.fullmatch(name) and "--" not in name and ".." not in name
    return bool(is_valid) and not _FILE_NAME.search(name)


def _read_files(files: Mapping[str, Path], keywords: Keywords) -> Spec:
    return _read_file(next(iter(files.values())), Conventions(keywords, read_configuration(files)))


def _read_file(path: Path, conventions: Conventions) -> Spec:
    return _reader_for(path)(path, conventions)


def _read_json(path: Path, conventions: Conventions) -> Spec:
    content = read_whole(path)
    if (vocab := load_ids(content)) and vocab.strings:
        return read_vocab_merges(path, vocab, conventions)
    document = load_document(content, str(path))
    is_vocab = path.name.endswith("vocab.json") and merges_path(path).is_file()
    if is_vocab and document.values and not isinstance(document.values.get("model"), dict):
        refuse_ids(document)
    spec = read_document(document)
    refuse_inapplicable(conventions.keywords, str(path), "model_type")
    return with_settings(add_configured_tokens(spec, conventions), conventions)


# A format is known by how its file starts, or failing that by its suffix. A new format, such as
# one more kind of .txt, is a row here.
_FORMATS: tuple[tuple[Reader, bytes | None, str | None], ...] = (
    (_read_json, rb'\s*\{\s*"[^\n]*":', ".json"),
    (read_rank_file, rb"[A-Za-z0-9+/]{2}== \d+\s", ".tiktoken"),
    (read_sentencepiece, rb"\n[^\n]\n[\x01-\x20][^\x15]+\x15", ".model"),
    (read_hash_file, hash_text.START, None),
    (read_vocab_txt, None, ".txt"),
)


def _reader_for(path: Path) -> Reader:
    head = read_head(path)
    if head.startswith(b"#version") or path.name == "merges.txt":
        raise FormatError(f"{path} holds only merges. Load the vocab.json beside it.")
    for reader, start, _ in _FORMATS:
        if start and re.match(start, head):
            return reader
    for reader, _, suffix in _FORMATS:
        if path.suffix.lower() == suffix:
            return reader
    raise FormatError(
        f"{path} is not a file that tokenloom reads: a tokenizer.json, vocab.txt, vocab.json, "
        "SentencePiece .model, .tiktoken, .loom or cuDF hash file"
    )
