"""Tells texts from stored tokens, in whatever form a dataset or a loader hands them over."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from tokenloom._errors import PLACE, InputTypeError
from tokenloom.training._lengths import is_packed
from tokenloom.training._masking.candidates import Indices
from tokenloom.training._stored import sequence_starts, sliced

Row = Mapping[str, Any]

PAIR_LABELS = ("next_sentence_label", "sentence_order_label")


class TextExamples(NamedTuple):
    texts: Any
    pairs: Any = None
    words: list[Any] | None = None  # The words of each text, if the dataset gives them.
    rows: list[Row] | None = None  # The dataset rows that held the texts.


class StoredExamples(NamedTuple):
    rows: list[Row]  # One for each sequence, with `input_ids`.
    packed_in: Indices | None = None  # If the examples were packed, the one that held each row.


def sort_examples(examples: Any, pairs: Any) -> TextExamples | StoredExamples:
    is_collection = isinstance(examples, Iterable) or hasattr(examples, "__getitem__")
    if pairs is not None or isinstance(examples, str | bytes) or not is_collection:
        return TextExamples(examples, pairs)
    items = _listed(examples)
    first = next((item for item in items if not _is_empty_row(item)), None)
    if isinstance(first, Mapping):
        return _of_dataset_rows(items)
    if _holds_ids(first) or (items and all(map(_is_empty_row, items))):
        return StoredExamples([{"input_ids": row} for row in items])
    if isinstance(first, list) and (isinstance(first[0], Mapping) or _holds_ids(first[0])):
        return _of_packed(items)
    return TextExamples(items)


def column(rows: list[Row], key: str) -> list[Any]:
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping) or key not in row:
            raise InputTypeError(
                PLACE, f" has no {key!r}, as other rows do; give rows one form", row=number
            )
    return [row[key] for row in rows]


def _listed(examples: Any) -> list[Any]:
    """One item for each example."""
    if isinstance(examples, Mapping):
        if isinstance(examples.get("text"), str) or _holds_ids(examples.get("input_ids")):
            return [examples]
        columns = {name: _cells(cells) for name, cells in examples.items()}
        if len(set(map(len, columns.values()))) > 1:
            raise ValueError(
                f"the columns {list(columns)} differ in length; give each a cell a row"
            )
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return [examples] if _holds_ids(examples) else _cells(examples)


def _cells(source: Any) -> list[Any]:
    if hasattr(source, "columns") and hasattr(source, "__arrow_c_stream__"):
        import pyarrow as pa

        source = pa.table(source)  # A data frame would iterate over its columns.
    return list(source.to_pylist() if hasattr(source, "to_pylist") else source)


def _of_packed(items: list[Any]) -> StoredExamples:
    """Each item is a list of sequences, as those of a `Packing` are, or has `position_ids`."""
    rows: list[Row] = []
    packed_in = []
    for number, item in enumerate(items):
        for part in item if is_packed(item) else [item]:
            if isinstance(part, Mapping) and "input_ids" not in part:
                raise InputTypeError(
                    f"a packed sequence needs 'input_ids', but this has {list(part)}; "
                    "for chats, pass enc.tokenize_chat(conversations)",
                    row=number,
                )
            sequences = _sequences(part if isinstance(part, Mapping) else {"input_ids": part})
            rows += sequences
            packed_in += [number] * len(sequences)
    return StoredExamples(rows, np.array(packed_in, np.int64))


def _sequences(row: Row) -> list[Row]:
    if "position_ids" not in row or not len(row["position_ids"]):
        return [row]
    bounds = [*sequence_starts(row["position_ids"]).tolist(), len(row["input_ids"])]
    return [sliced(row, start, end) for start, end in pairwise(bounds)]


def _of_dataset_rows(rows: list[Any]) -> TextExamples | StoredExamples:
    keys = next(row for row in rows if isinstance(row, Mapping)).keys()
    if "input_ids" in keys:
        column(rows, "input_ids")
        return _of_packed(rows) if "position_ids" in keys else StoredExamples(rows)
    if "text" not in keys:
        raise InputTypeError(
            f"a dataset row needs 'input_ids' or 'text', but this has {list(keys)}. "
            "Rename the column; with Trainer and texts, set remove_unused_columns=False",
            row=0,
        )
    pairs, words = (column(rows, key) if key in keys else None for key in ("text_pair", "words"))
    if words is not None and pairs is not None:
        raise ValueError("'words' segments 'text' alone; for pairs, pass a segmenter instead")
    return TextExamples(column(rows, "text"), pairs, words, rows)


def _is_flat(item: Any) -> bool:
    return isinstance(item, list | tuple) or getattr(item, "ndim", None) == 1


def _is_empty_row(item: Any) -> bool:
    return _is_flat(item) and not len(item)


def _holds_ids(item: Any) -> bool:
    """Whether this is one row of ids."""
    if isinstance(item, list | tuple):
        return bool(item) and isinstance(item[0], Integral)
    return _is_flat(item) and "int" in str(item.dtype)
