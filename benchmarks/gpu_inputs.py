"""The texts, vocabulary and timing that gpu.py and cores.py share. Neither needs a network."""

import argparse
import re
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from harness.inputs import read_corpus
from outside_data import DATA

import tokenloom

# Windows keep every token, where truncation would drop most of a long document.
WINDOWS = {"max_length": 512, "overlap": 0}
SHORT_BYTES = 15

_VOCABULARY = DATA / "cudf" / "clx" / "bert-base-uncased-vocab.txt"
_SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    made.add_argument("--megabytes", type=float, default=256, help="of documents (default: 256)")
    made.add_argument("--strings", type=int, default=10**6, help="short ones (default: 1000000)")
    made.add_argument("--repeats", type=int, default=9, help="runs per figure (default: 9)")
    return made


class Inputs:
    """The outside data or, without it, this project's manual and a vocabulary of its words."""

    def __init__(self, given: argparse.Namespace) -> None:
        self._given = given
        self.has_data = _VOCABULARY.exists() and (DATA / "corpus").is_dir()
        self._folder = tempfile.TemporaryDirectory()
        if self.has_data:
            self.english, self._vocabulary = self.corpus("en"), _VOCABULARY
        else:
            pages = sorted((Path(__file__).resolve().parents[1] / "docs").glob("*.md"))
            self.english = [page.read_text(encoding="utf-8") for page in pages]
            self._vocabulary = self._made_vocabulary()

    @property
    def description(self) -> str:
        if self.has_data:
            return "bert-base-uncased"
        return f"**A stand-in text and vocabulary, as {DATA} lacks the data: not for the docs**"

    def corpus(self, name: str) -> list[str]:
        return read_corpus(DATA / "corpus", name, self._given.megabytes)

    def bert(self, **options: Any) -> tokenloom.TextEncoder:
        return tokenloom.load(self._vocabulary, lowercase=True, **options)

    def repeated(self, texts: list[str]) -> pa.LargeStringArray:
        """The GPU keeps no cache of words, so repetition can only help the CPU."""
        column = pa.array(texts, pa.large_string())
        copies = round(self._given.megabytes * 1e6 / column.nbytes)
        return pa.concat_arrays([column] * max(copies, 1))

    def short_strings(self) -> pa.LargeStringArray:
        """Consecutive stretches of the English text's ASCII."""
        count = self._given.strings
        data = np.frombuffer(" ".join(self.english).encode("ascii", "ignore"), np.uint8)
        parts = np.arange(count + 1) * SHORT_BYTES, np.resize(data, count * SHORT_BYTES)
        return pa.LargeStringArray.from_buffers(count, *map(pa.py_buffer, parts))

    def _made_vocabulary(self) -> Path:
        text = " ".join(self.english).lower()
        words = [word for word, count in Counter(re.findall("[a-z]+", text)).items() if count > 1]
        chars = sorted(set("".join(text.split())))
        tokens = dict.fromkeys([*_SPECIAL, *words, *chars, *(f"##{char}" for char in chars)])
        path = Path(self._folder.name) / "vocab.txt"
        path.write_text("".join(f"{token}\n" for token in tokens), encoding="utf-8")
        return path


def buffers(column: pa.LargeStringArray) -> tuple[np.ndarray, np.ndarray]:
    _, index, data = column.buffers()
    offsets = np.frombuffer(index, np.int64, len(column) + 1)
    return offsets, np.frombuffer(data, np.uint8, offsets[-1])


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    _result = call()  # Freeing it is not timed.
    return time.perf_counter() - start


def median_seconds(call: Callable[[], object], repeats: int) -> float:
    """The first run, which fills caches and memory pools, is not counted."""
    call()
    return statistics.median(seconds(call) for _ in range(repeats))
