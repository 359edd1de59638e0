"""Reads a vocabulary once, and keeps the encoders that are compiled from it."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

from tokenloom._encoder.loading import load
from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom._errors import FormatError
from tokenloom._formats.vocabulary_file import VocabularyFile


class LoadedVocabulary(VocabularyFile):
    """What `load_vocabulary_file` returns."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._encoders: dict[tuple[bool, str], TextEncoder] = {}

    def encoder(self, *, lowercase: bool) -> TextEncoder:
        device: Any = "cpu"
        if (lowercase, device) not in self._encoders:
            self._encoders[lowercase, device] = self._compile(lowercase, device)
        return self._encoders[lowercase, device]

    def _compile(self, lowercase: bool, device: Any) -> TextEncoder:
        if self.has_strings and "[UNK]" not in self:
            raise FormatError(
                f"{self.path} is neither a hash file nor a vocab.txt with a line '[UNK]'. If its "
                "unknown token is spelled otherwise, make a hash file with hash_vocab(..., "
                "unk_tok=), or use tokenloom.load(..., unk_token=)."
            )
        return load(
            self,
            device=device,
            lowercase=lowercase,
            model_inputs=["input_ids", "attention_mask"],
            # cuDF kept these two whole, as well as BERT's five.
            bos_token="[BOS]" if "[BOS]" in self else None,
            eos_token="[EOS]" if "[EOS]" in self else None,
        )

    def __getstate__(self) -> dict[str, Any]:
        """The process that unpickles it may have another device."""
        return vars(self) | {"_encoders": {}}


Source: TypeAlias = str | os.PathLike[str] | LoadedVocabulary


def load_vocabulary_file(path: Source) -> LoadedVocabulary:
    """Read a hash file or a vocab.txt. The result serves wherever its path would.

    `tokenloom.load` takes it too. The file is not needed again.
    """
    if isinstance(path, LoadedVocabulary):
        return path
    return LoadedVocabulary(_existing(path))


def remembered(source: Source) -> LoadedVocabulary:
    """The same, without reading a recent file again unless it has changed."""
    if isinstance(source, LoadedVocabulary):
        return source
    path = _existing(source)
    stat = path.stat()
    return _read(path, (stat.st_dev, stat.st_ino, stat.st_size, stat.st_ctime_ns, stat.st_mtime_ns))


@lru_cache(maxsize=4)
def _read(path: Path, version: tuple[int, ...]) -> LoadedVocabulary:
    return LoadedVocabulary(path)


def _existing(source: object) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise TypeError(
            "expected the path of a hash file or a vocab.txt, or the result of "
            f"load_vocabulary_file, not {type(source).__name__}"
        )
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises for an unknown user)
    if not path.exists():
        raise FileNotFoundError(f"cannot load {os.fspath(source)!r}: no such file")
    return path
