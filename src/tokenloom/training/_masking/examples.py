"""Tells texts from stored tokens, in whatever form a dataset or a loader hands them over."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

from tokenloom._errors import PLACE, InputTypeError

Row = Mapping[str, Any]


class TextExamples(NamedTuple):
    texts: Any
    pairs: Any = None
    words: list[Any] | None = None  # The words of each text, if the dataset gives them.
    rows: list[Row] | None = None  # The dataset rows that held the texts.


def sort_examples(examples: Any, pairs: Any) -> TextExamples | list[Row]:
    """Stored tokens become rows with `input_ids`."""
    is_collection = isinstance(examples, Iterable) or hasattr(examples, "__getitem__")
    if pairs is not None or isinstance(examples, str | bytes) or not is_collection:
        return TextExamples(examples, pairs)
    items = _listed(examples)
    first = next((item for item in items if not _is_empty_row(item)), None)
    if isinstance(first, Mapping):
        return _of_dataset_rows(items)
    if _holds_ids(first) or (items and all(map(_is_empty_row, items))):
        return [{"input_ids": row} for row in items]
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


def _of_dataset_rows(rows: list[Any]) -> TextExamples | list[Row]:
    keys = next(row for row in rows if isinstance(row, Mapping)).keys()
    if "input_ids" in keys:
        column(rows, "input_ids")
        return rows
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
