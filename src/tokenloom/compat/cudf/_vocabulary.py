"""Reads a vocabulary once, and keeps the encoders that are compiled from it."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

from tokenloom._encoder.loading import load
from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom._errors import FormatError
from tokenloom._formats.readers.hash_file.table import HashTable
from tokenloom._formats.vocabulary_file import VocabularyFile
from tokenloom._pickling import stable
from tokenloom._runtime import cuda
from tokenloom._spec.pieces import Pieces


@stable
class LoadedVocabulary(VocabularyFile):
    """What `load_vocabulary_file` returns."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._encoders: dict[tuple[bool, int | None], TextEncoder] = {}  # By case and GPU.
        self._has_gpu: bool | None = None  # Asked once: a failed import is slow.

    def _encoder(self, *, lowercase: bool) -> TextEncoder:
        """On CuPy's current GPU, if there is one."""
        if self._has_gpu is None:
            self._has_gpu = cuda.is_available()
        key = lowercase, cuda.current_gpu() if self._has_gpu else None
        if key not in self._encoders:
            self._encoders[key] = self._compile(lowercase)
        return self._encoders[key]

    def _compile(self, lowercase: bool) -> TextEncoder:
        if self._has_strings and not self._has("[UNK]"):
            raise FormatError(
                f"{self._path} is neither a hash file nor a vocab.txt with a line '[UNK]'. If its "
                "unknown token is spelled otherwise, make a hash file with hash_vocab(..., "
                "unk_tok=), or use tokenloom.load(..., unk_token=)."
            )
        return load(
            self,
            device="cuda" if self._has_gpu else "cpu",
            lowercase=lowercase,
            model_inputs=["input_ids", "attention_mask"],
            # cuDF kept these two whole, as well as BERT's five.
            bos_token="[BOS]" if self._has("[BOS]") else None,
            eos_token="[EOS]" if self._has("[EOS]") else None,
        )

    def __getstate__(self) -> dict[str, Any]:
        """Plain data, and no encoders: the process that unpickles it may have another device."""
        content = self._tokens() if self._has_strings else vars(self._content)
        return {"_path": self._path, "_content": content}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._path, content = state["_path"], state["_content"]
        if isinstance(content, list):
            self._content = Pieces.in_order(content)
        else:  # Release 0.1 stored the table as an object.
            self._content = HashTable(**getattr(content, "__dict__", content))
        self._encoders, self._has_gpu = {}, None


def path_of(vocabulary: LoadedVocabulary) -> Path:
    return vocabulary._path


def tokens_of(vocabulary: LoadedVocabulary) -> list[str]:
    return vocabulary._tokens()


Source: TypeAlias = str | os.PathLike[str] | LoadedVocabulary


def load_vocabulary_file(path: Source) -> LoadedVocabulary:
    """Read the hash file or vocab.txt at `path`. The result serves wherever its path would.

    `tokenloom.load` takes it too. The file is not needed again.

    >>> from huggingface_hub import hf_hub_download
    >>> from tokenloom.compat.cudf import SubwordTokenizer, load_vocabulary_file
    >>> vocab = load_vocabulary_file(hf_hub_download("google-bert/bert-base-uncased", "vocab.txt"))
    >>> SubwordTokenizer(vocab).encode(["red fox"]).tokens.tolist()
    [[2417, 4419]]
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
