"""Rows of ids, and how a job makes them from texts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tokenloom._arrays.texts import annotate, as_column, strings_of
from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._pickling import stable
from tokenloom._runtime.runtime import Runtime

# The columns that a job writes. The last has the length of each document in a packed row.
IDS, LABELS, DOCUMENT_LENGTHS = "input_ids", "labels", "seq_lengths"


@dataclass(frozen=True)
class Rows:
    ids: NDArray[np.int32]
    row_splits: NDArray[np.int64]
    labels: NDArray[np.int32] | None = None
    starts: NDArray[np.int64] | None = None  # In packed rows: where each row or document starts.

    def __len__(self) -> int:
        return len(self.row_splits) - 1

    def to_arrow(self) -> Any:
        """A list<int32> array over the same ids."""
        return list_array(self.ids, self.row_splits)


def list_array(values: NDArray[np.int32], splits: NDArray[np.int64]) -> Any:
    return pa.ListArray.from_arrays(pa.array(splits, pa.int32()), values)


@stable
@dataclass(frozen=True, kw_only=True)
class Tokenizing:
    add_special_tokens: bool
    split_special_tokens: bool
    eos_id: int | None  # Appended to every document.

    def apply(self, encoder: TextEncoder, texts: Any) -> Rows:
        if encoder.stages.annotate is not annotate:  # A user's own expects Python's strings.
            texts = strings_of(as_column(texts))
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
