"""Rows of ids, and how a job makes them from texts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._pickling import stable
from tokenloom._runtime.runtime import Runtime


@dataclass(frozen=True)
class Rows:
    ids: NDArray[np.int32]
    row_splits: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.row_splits) - 1

    def to_arrow(self) -> Any:
        """A list<int32> array over the same ids."""
        return pa.ListArray.from_arrays(pa.array(self.row_splits, pa.int32()), self.ids)


@stable
@dataclass(frozen=True, kw_only=True)
class Tokenizing:
    add_special_tokens: bool
    split_special_tokens: bool
    eos_id: int | None  # Appended to every document.

    def apply(self, encoder: TextEncoder, texts: Any) -> Rows:
        tokens = encoder.tokenize(
            texts,
            add_special_tokens=self.add_special_tokens,
            split_special_tokens=self.split_special_tokens,
        )
        ids, row_splits = tokens.ids, tokens.row_splits
        if self.eos_id is None:
            return Rows(ids, row_splits)
        ended = np.insert(ids, row_splits[1:], self.eos_id)
        return Rows(ended, row_splits + np.arange(len(row_splits)))


def on_one_thread(enc: TextEncoder) -> TextEncoder:
    """The same tokenizer on the CPU, for a caller that has threads or processes of its own."""
    runtime = runtime_of(enc)
    if (runtime.threads, runtime.device) == (1, "cpu"):
        return enc
    alone = Runtime(runtime.compiled, threads=1, split=runtime.split)
    return TextEncoder(alone).replace(annotate=enc.stages.annotate)


class Packer:
    """Joins rows and divides them into rows of one length. `left_over` waits for the next rows."""

    def __init__(self, length: int) -> None:
        self._length = length
        self.left_over: NDArray[np.int32] = np.empty(0, np.int32)

    def pack(self, rows: Rows) -> Rows:
        ids = np.concatenate([self.left_over, rows.ids])
        end = len(ids) - len(ids) % self._length
        self.left_over = ids[end:]
        return Rows(ids[:end], np.arange(0, end + 1, self._length, dtype=np.int64))
