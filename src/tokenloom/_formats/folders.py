"""Chooses the files to read among those of a folder or a hub repository."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from tokenloom._errors import PLACE, FormatError

# In order of preference. The first file of each group is the one that a reader takes.
_VOCABULARIES = (
    ("tokenizer.json",),
    ("vocab.json", "merges.txt"),
    ("tokenizer.model",),
    ("spiece.model",),
    ("sentencepiece.bpe.model",),
    ("spm.model",),
    ("vocab.txt",),
)
_OTHER_VOCABULARY = r"[^/]+\.(model(\.v\d+\w*)?|tiktoken)"
_CONFIGURATION = (
    "config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "sentence_bert_config.json",
    "chat_template.jinja",
    "chat_template.json",
)


class Files(NamedTuple):
    """A tokenizer's files."""

    main: Path
    configuration: dict[str, Path]  # By name.

    def all(self) -> list[Path]:
        """Every file that a reader may open. The cache of compiled tokenizers is keyed on these."""
        merges = merges_path(self.main)
        return [self.main, *([merges] if merges.is_file() else []), *self.configuration.values()]


def files_in(folder: Path, where: str, among: Collection[str] = ()) -> Files:
    """The tokenizer among these names, or else among all the files of the folder."""
    names = needed_files(among or {each.name for each in folder.iterdir() if each.is_file()}, where)
    return Files(folder / names[0], {n: folder / n for n in names if n in _CONFIGURATION})


def merges_path(vocab: Path) -> Path:
    """`tokenizers` saves a named pair as NAME-vocab.json and NAME-merges.txt."""
    named = vocab.with_name(vocab.name.removesuffix("vocab.json") + "merges.txt")
    return named if named.is_file() else vocab.with_name("merges.txt")


def needed_files(present: Collection[str], where: str) -> list[str]:
    """The vocabulary's files, the main one first, and then the configuration files."""
    configuration = [name for name in _CONFIGURATION if name in present]
    for group in _VOCABULARIES:
        if all(name in present for name in group):
            return [*group, *configuration]
    others = sorted(name for name in present if re.fullmatch(_OTHER_VOCABULARY, name))
    if len(others) > 1:
        raise FormatError(
            PLACE, f" holds several tokenizers: {', '.join(others)}. Name one file.", file=where
        )
    if not others:
        raise FormatError(
            PLACE,
            " holds no tokenizer: no tokenizer.json, vocab.txt, vocab.json with "
            "merges.txt, SentencePiece .model or .tiktoken file",
            file=where,
        )
    return [*others, *configuration]
