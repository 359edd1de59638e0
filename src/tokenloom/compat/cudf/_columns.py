"""cuDF's rule for nulls: each is an empty string, but a column of nothing else has no rows."""

import math
from typing import Any

from tokenloom._arrays.arrow import ArrowColumn
from tokenloom._arrays.device_columns import is_on_device
from tokenloom._arrays.texts import as_column
from tokenloom._errors import InputTypeError


def without_nulls(series: Any) -> Any:
    """A column for the encoder. One that is on the GPU stays there."""
    if getattr(series, "ndim", 1) > 1:
        raise TypeError(f"expected one column of text, not a table of shape {series.shape}")
    if is_on_device(series):
        return series if isinstance(series, tuple) else _filled(series)
    if type(series).__module__.startswith("cudf."):
        series = series.to_arrow()  # Too old to lend its buffers, and it cannot be iterated.

    column = as_column(series)
    if isinstance(column, ArrowColumn) or set(map(type, column)) <= {str}:
        return column
    if all(map(_is_null, column)):
        return []
    return [_text(item, row) for row, item in enumerate(column)]


def _filled(series: Any) -> Any:
    null_count = int(series.isna().sum())
    if null_count == len(series):
        return []
    return series.fillna("") if null_count else series


def _text(item: object, row: int) -> str:
    if isinstance(item, str):
        return item
    if _is_null(item):
        return ""
    raise InputTypeError(f"expected a string or a null, not {type(item).__name__}", row=row)


def _is_null(item: object) -> bool:
    """pandas has three spellings of it."""
    is_nan = isinstance(item, float) and math.isnan(item)
    return item is None or is_nan or type(item).__name__ == "NAType"
