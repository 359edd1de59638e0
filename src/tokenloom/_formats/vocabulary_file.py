"""A hash file or vocab.txt held in memory, which `load` takes in place of its path."""

import re
from pathlib import Path

from tokenloom._formats import hash_text
from tokenloom._formats.conventions import Conventions
from tokenloom._formats.hash_file import spec_of_table
from tokenloom._formats.hash_table import HashTable
from tokenloom._formats.vocab_txt import read_tokens, spec_of_tokens
from tokenloom._spec import Spec


class VocabularyFile:
    """It reads the file once, and never again."""

    def __init__(self, path: Path, head: bytes) -> None:
        """`head` is how the file starts."""
        is_hashed = re.match(hash_text.START, head)
        self._path = path
        self._content = hash_text.parse_table(path) if is_hashed else read_tokens(path)

    def spec(self, conventions: Conventions) -> Spec:
        if isinstance(self._content, HashTable):
            return spec_of_table(self._content, self._path, conventions)
        return spec_of_tokens(self._content, self._path, conventions)

    def __repr__(self) -> str:
        return f"<the vocabulary read from {self._path}>"
