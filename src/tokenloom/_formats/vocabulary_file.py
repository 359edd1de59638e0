"""A hash file or vocab.txt held in memory, which `load` takes in place of its path."""

import re
from pathlib import Path

from tokenloom._formats.lines import read_head
from tokenloom._formats.readers import HASH_FILE_START
from tokenloom._formats.readers.hash_file.reader import spec_of_table
from tokenloom._formats.readers.hash_file.table import HashTable
from tokenloom._formats.readers.hash_file.text import parse_table
from tokenloom._formats.readers.vocab_txt import read_pieces, spec_of_pieces
from tokenloom._formats.settings.conventions import Conventions
from tokenloom._spec.hashed import token_key
from tokenloom._spec.spec import Spec


class VocabularyFile:
    """It reads the file once, and never again. Users hold it, so it has no public members."""

    def __init__(self, path: Path) -> None:
        is_hashed = re.match(HASH_FILE_START, read_head(path))
        self._path = path
        self._content = parse_table(path) if is_hashed else read_pieces(path)

    def _spec(self, conventions: Conventions) -> Spec:
        if isinstance(self._content, HashTable):
            return spec_of_table(self._content, self._path, conventions)
        return spec_of_pieces(self._content, self._path, conventions)

    @property
    def _has_strings(self) -> bool:
        return not isinstance(self._content, HashTable)

    def _has(self, token: str) -> bool:
        if isinstance(self._content, HashTable):
            return token_key(token) in self._content.keys
        return self._content.id_of(token) is not None

    def _tokens(self) -> list[str]:
        if isinstance(self._content, HashTable):
            raise ValueError(
                f"{self._path} is a hash file, which holds no strings; give a vocab.txt"
            )
        return self._content.texts.tolist()

    def __repr__(self) -> str:
        return f"<the vocabulary read from {self._path}>"
