"""Chooses the files to read among those of a folder or a hub repository."""

import re
from collections.abc import Collection

from tokenloom._errors import FormatError
from tokenloom._formats.settings.configuration import CONFIGURATION_FILES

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
_OTHER_VOCABULARY = re.compile(r"[^/]+\.(model(\.v\d+\w*)?|tiktoken)")

KNOWN_FILES = (*(name for group in _VOCABULARIES for name in group), *CONFIGURATION_FILES)


def needed_files(present: Collection[str], where: str) -> list[str]:
    """The vocabulary's files, the main one first, and then the configuration files."""
    configuration = [name for name in CONFIGURATION_FILES if name in present]
    for group in _VOCABULARIES:
        if all(name in present for name in group):
            return [*group, *configuration]
    others = sorted(filter(_OTHER_VOCABULARY.fullmatch, present))
    if len(others) > 1:
        raise FormatError(f"{where} holds several tokenizers: {', '.join(others)}. Name one file.")
    if not others:
        raise FormatError(
            f"{where} holds no tokenizer: no tokenizer.json, vocab.txt, vocab.json with "
            "merges.txt, SentencePiece .model or .tiktoken file"
        )
    return [*others, *configuration]
