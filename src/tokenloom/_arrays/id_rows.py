"""Reads ids in whatever form a user or a model hands them over, as flat rows."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._arrays.tensors import on_host
from tokenloom._errors import PLACE, InputError, InputTypeError
from tokenloom._spec import IGNORED_LABEL as IGNORED_LABEL


class IdRows(NamedTuple):
    ids: NDArray[np.int32] | NDArray[np.int64]  # Not yet checked against a vocabulary.
    row_splits: NDArray[np.int64]
    is_single: bool  # Whether the input was one row rather than a batch.


def as_id_rows(ids: Any) -> IdRows:
    """Read ids, scores or a padded batch, dropping masked positions and labels of -100."""
    if isinstance(ids, list):
        return _from_sequence(ids, IGNORED_LABEL)
    if isinstance(ids, IdRows):
        return ids
    rows = _from_batch(ids) if isinstance(ids, Mapping) else _read(ids)
    return _without(rows, IGNORED_LABEL)


def _read(ids: Any) -> IdRows:
    if hasattr(ids, "row_splits") and hasattr(ids, "ids"):
        splits = np.ascontiguousarray(on_host(ids.row_splits), np.int64)
        return IdRows(_flat_ids(on_host(ids.ids)), splits, is_single=False)
    if hasattr(ids, "depth") and hasattr(ids, "indices"):
        return _read(ids.indices)
    if isinstance(ids, int) or hasattr(ids, "__array__") or hasattr(ids, "__dlpack__"):
        return _from_array(ids)
    if isinstance(ids, Iterable) and not isinstance(ids, str | bytes | Mapping):
        return _from_sequence(list(ids), None)
    raise TypeError(f"Expected token ids, such as a list of ints, but got {ids!r:.60}.")


def _from_batch(batch: Mapping[str, Any]) -> IdRows:
    if "input_ids" not in batch:
        raise TypeError(
            f"A batch needs 'input_ids', but this one has {list(batch)}. Pass the ids themselves."
        )
    rows = _read(batch["input_ids"])
    mask = batch.get("attention_mask")
    if mask is None:
        return rows
    if hasattr(mask, "shape"):
        mask = on_host(mask != 0)
        lengths = np.full(mask.shape[:-1], mask.shape[-1]).reshape(-1)
    else:
        mask_rows = [on_host(row) != 0 for row in ([mask] if rows.is_single else mask)]
        lengths = np.array([row.size for row in mask_rows])
        mask = np.concatenate([np.empty(0, bool), *mask_rows], axis=None)
    if not np.array_equal(lengths, np.diff(rows.row_splits)):
        raise ValueError("'attention_mask' must have the same shape as 'input_ids'.")
    return _select(rows, mask.reshape(-1))


def _from_sequence(items: list[Any], ignored: int | None) -> IdRows:
    is_single = not items or _is_scalar(items[0])
    rows = [items] if is_single else items
    if isinstance(rows[0], list | tuple) and (flat := flatten_int_lists(rows, ignored)):
        return IdRows(*flat, is_single)
    if not is_single and (_is_score_list(rows[0]) or _has_two_integer_axes(rows[0])):
        return _from_array([on_host(scores) for scores in rows])
    arrays = [_read_row(row, number) for number, row in enumerate(rows)]
    splits = np.cumsum([0, *map(len, arrays)], dtype=np.int64)
    return _without(IdRows(np.concatenate(arrays), splits, is_single), ignored)


def flatten_int_lists(
    rows: list[Any], ignored: int | None
) -> tuple[NDArray[np.int32], NDArray[np.int64]] | None:
    try:
        ids = np.empty(sum(map(len, rows)), np.int32)
    except TypeError:
        return None
    splits = np.empty(len(rows) + 1, np.int64)
    if not _core.flatten_id_lists(rows, ignored, ids, splits):
        return None
    return ids[: splits[-1]], splits


def _read_row(row: Any, number: int) -> NDArray[Any]:
    if hasattr(row, "shape") and _dtype_name(row) != "object":
        return _one_row(row, number)
    if isinstance(row, str | bytes | Mapping) or not isinstance(row, Iterable):
        raise InputTypeError(
            "Expected a list of ids in ", PLACE, f", but got {row!r:.60}.", row=number
        )
    items = list(row)
    if items and _is_score_list(items[0]):
        return _one_row(np.array([on_host(scores) for scores in items]), number)
    return np.array([_as_id(item, number) for item in items], np.int64)


def _one_row(array: Any, number: int) -> NDArray[Any]:
    rows = _from_array(array)
    if not rows.is_single or array.ndim == 0:
        raise InputTypeError(
            "Expected one row of ids in ",
            PLACE,
            f", but got the shape {tuple(array.shape)}.",
            row=number,
        )
    return rows.ids


def _as_id(item: Any, row: int) -> int:
    value = item.item() if getattr(item, "ndim", None) == 0 else item
    if not isinstance(value, int) or isinstance(value, bool):
        raise InputTypeError("Ids are integers, but ", PLACE, f" has {item!r:.60}.", row=row)
    if abs(value) >= 2**63:
        raise InputError(f"The id {value} in ", PLACE, " is outside any vocabulary.", row=row)
    return value


def _from_array(array: Any) -> IdRows:
    if not (hasattr(array, "__dlpack__") and hasattr(array, "argmax")):
        array = np.asarray(array)
    dtype = _dtype_name(array)
    if dtype == "object":  # Also an integer too large for NumPy, which has no axis.
        return _read(np.atleast_1d(array).tolist())
    if 0 in array.shape and array.ndim < 3:
        ids = np.empty(tuple(array.shape), np.int64)
    elif _holds_scores(dtype) or ("int" in dtype and array.ndim == 3):
        ids = _best_ids(array)
    elif "int" in dtype and array.ndim < 3:
        ids = on_host(array)
    else:
        raise TypeError(
            f"Expected a row or a batch of integer ids, but got {dtype} values "
            f"of shape {tuple(array.shape)}."
        )
    row_count = len(ids) if ids.ndim == 2 else 1
    width = ids.shape[-1] if ids.ndim else 1
    splits = np.arange(row_count + 1, dtype=np.int64) * width
    return IdRows(_flat_ids(ids), splits, is_single=ids.ndim < 2)


def _best_ids(scores: Any) -> NDArray[Any]:
    """The argmax, taken on the device that holds the scores so that only ids are copied."""
    dtype, shape = _dtype_name(scores), tuple(scores.shape)
    if scores.ndim not in (2, 3):
        raise TypeError(
            f"Got {dtype} values of shape {shape}. Scores have the shape (tokens, vocabulary) or "
            "(rows, tokens, vocabulary); ids must be integers."
        )
    if 0 in shape[:-1]:
        return np.empty(shape[:-1], np.int64)
    if "int" in dtype and (scores.min() < 0 or scores.max() > 1):
        raise ValueError(
            f"An integer array of shape {shape} is read as one-hot, but this one has values "
            "other than 0 and 1. Reshape ids to (rows, tokens)."
        )
    if scores.ndim == 2 and "float" in dtype and _looks_like_ids(scores):
        raise ValueError(
            f"Got {dtype} values of shape {shape}, which would be read as scores, but they are "
            "whole numbers like ids. If they are ids, cast them to integers."
        )
    if dtype == "torch.bool":
        scores = scores.byte()  # Torch has no argmax for bool.
    return on_host(scores.argmax(-1))


def _looks_like_ids(values: Any) -> bool:
    """Whether all are whole numbers, and the largest is at least the number of columns."""
    return bool(
        max(values.shape[1], 2) <= values.max() < np.inf and (values == values.round()).all()
    )


def _flat_ids(ids: NDArray[Any]) -> NDArray[Any]:
    if ids.dtype.kind == "u" and ids.dtype.itemsize == 8 and ids.max(initial=0) >= 2**63:
        raise ValueError(f"The id {ids.max()} is outside any vocabulary.")
    dtype = np.int32 if np.can_cast(ids.dtype, np.int32) else np.int64
    return np.require(ids, dtype, ["C", "A"]).reshape(-1)


def _without(rows: IdRows, ignored: int | None) -> IdRows:
    if ignored is None or rows.ids.min(initial=0) > ignored:
        return rows
    return _select(rows, rows.ids != ignored)


def _select(rows: IdRows, kept: NDArray[np.bool_]) -> IdRows:
    positions = np.flatnonzero(kept)
    splits = np.searchsorted(positions, rows.row_splits).astype(np.int64, copy=False)
    return IdRows(rows.ids.take(positions), splits, rows.is_single)


def _is_scalar(item: Any) -> bool:
    if isinstance(item, int):
        return True
    if hasattr(item, "ndim"):
        return bool(item.ndim == 0)
    return isinstance(item, str | bytes) or not isinstance(item, Iterable)


def _is_score_list(item: Any) -> bool:
    """Whether this is the scores of one position, rather than a row of ids."""
    if isinstance(item, list | tuple):
        return bool(item) and isinstance(item[0], float | bool | np.floating | np.bool_)
    return getattr(item, "ndim", 0) == 1 and len(item) > 0 and _holds_scores(_dtype_name(item))


def _has_two_integer_axes(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return bool(item) and not _is_scalar(item[0]) and not _is_score_list(item[0])
    return getattr(item, "ndim", 0) == 2 and "int" in _dtype_name(item)


def _holds_scores(dtype: str) -> bool:
    return "float" in dtype or "bool" in dtype


def _dtype_name(array: Any) -> str:
    """A name such as float32 or torch.bfloat16: all that the array libraries have in common."""
    dtype = array.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "iu":
        return "integer"  # Naming a NumPy type takes longer than decoding a short row.
    return str(dtype).lower()
