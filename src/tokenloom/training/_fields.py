"""Reads already tokenized rows, field by field, for the collators."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.batch import Batch
from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._arrays.tensors import from_numpy, on_host
from tokenloom._arrays.tokens import Tokens
from tokenloom._errors import InputError, InputTypeError
from tokenloom._spec.settings import Settings
from tokenloom.training._lengths import Counts

_PAD_VALUES = {"special_tokens_mask": 1, "p_mask": 1, "word_ids": -1, "sequence_ids": -1}
_LABEL_SPELLINGS = ("label", "label_ids")  # transformers' collators rename these too.


@dataclass
class Fields:
    lengths: Counts
    per_token: dict[str, NDArray[Any]]  # Every row's values, end to end.
    per_row: dict[str, list[NDArray[Any]]]


def read_fields(rows: Any, settings: Settings, per_row: Collection[str] = ()) -> Fields:
    """A field with one number a row, or named in `per_row`, is per row. Any other is per token."""
    if isinstance(rows, Tokens):
        per_token = {"input_ids": rows.ids.astype(np.int64)}
        if "token_type_ids" in settings.model_inputs:
            per_token["token_type_ids"] = rows.type_ids.astype(np.int64)
        if hasattr(rows, "labels"):
            per_token["labels"] = rows.labels.astype(np.int64)
        return Fields(rows.lengths, per_token, {})

    columns = _columns(rows)
    ids = columns["input_ids"]
    for number, row in enumerate(ids):
        if row.ndim != 1 or row.dtype.kind == "f":
            raise InputTypeError(
                f"input_ids must be a flat sequence of integers, not {row.dtype} of "
                f"shape {row.shape}; for one text, use "
                "enc.tokenize(text, add_special_tokens=True).ids",
                row=number,
            )
    fields = Fields(np.array([len(row) for row in ids], np.int64), {}, {})
    for given, values in columns.items():
        name = "labels" if given in _LABEL_SPELLINGS and "labels" not in columns else given
        if given in per_row or name in per_row or (values and values[0].ndim == 0):
            fields.per_row[name] = values
        else:
            _check_per_token(given, values, fields.lengths)
            fields.per_token[name] = joined(given, values)
    return fields


def joined(name: str, values: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """End to end, as int64 or float32, which is what models take."""
    filled = [(number, value) for number, value in enumerate(values) if len(value)]
    for number, value in filled:
        if value.shape[1:] != filled[0][1].shape[1:]:
            raise InputError(
                f"{name} has the shape {value.shape}, but row {filled[0][0]} has "
                f"{filled[0][1].shape}; only the first axis may differ",
                row=number,
            )
    flat = np.concatenate([value for _, value in filled] or [np.empty(0, np.int64)])
    return flat.astype(np.float32 if flat.dtype.kind == "f" else np.int64, copy=False)


def pad_value(name: str, settings: Settings, chosen: Mapping[str, float]) -> float:
    if name in chosen:
        return chosen[name]
    if name in ("input_ids", "decoder_input_ids"):
        return settings.filler_id
    if name == "token_type_ids":
        return settings.pad_type_id
    return IGNORED_LABEL if name.endswith("labels") else _PAD_VALUES.get(name, 0)


def as_tensors(batch: Batch, return_tensors: str | None) -> Batch:
    """Converts the batch's arrays in place."""
    if convert := from_numpy(return_tensors or "np"):
        batch.update({k: convert(v) for k, v in batch.items() if isinstance(v, np.ndarray)})
    return batch


def _columns(rows: Any) -> dict[str, list[NDArray[Any]]]:
    if isinstance(rows, Mapping):
        if len({len(values) for values in rows.values()}) > 1:
            counts = {name: len(values) for name, values in rows.items()}
            raise ValueError(f"every field needs as many rows as the others, but got {counts}")
        rows = [dict(zip(rows, row, strict=True)) for row in zip(*rows.values(), strict=True)]
    if isinstance(rows, str | bytes) or not isinstance(rows, Iterable):
        raise TypeError(f"expected a list of tokenized rows, not {rows!r:.60}")
    rows = [row if isinstance(row, Mapping) else {"input_ids": row} for row in rows]
    names = list(rows[0]) if rows else ["input_ids"]
    if "input_ids" not in names:
        raise InputTypeError(
            f"it needs input_ids, but has only {names}; tokenize the rows first", row=0
        )
    for number, row in enumerate(rows):
        if row.keys() != set(names):
            raise InputError(f"it has the fields {list(row)}, but row 0 has {names}", row=number)
    return {
        name: [_numbers(row[name], name, number) for number, row in enumerate(rows)]
        for name in names
    }


def _numbers(value: Any, name: str, row: int) -> NDArray[Any]:
    if name in ("word_ids", "sequence_ids") and isinstance(value, list):
        value = [-1 if item is None else item for item in value]  # As transformers writes them.
    try:
        array = on_host(value)
    except ValueError:  # Nested lists of different lengths.
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        remedy = "tokenize the rows first" if name == "input_ids" else "convert or remove the field"
        raise InputTypeError(f"{name} must be numbers, not {value!r:.60}; {remedy}", row=row)
    return array if array.size else array.astype(np.int64)


def _check_per_token(name: str, values: list[NDArray[Any]], lengths: Counts) -> None:
    for number, (value, length) in enumerate(zip(values, lengths.tolist(), strict=True)):
        if value.shape[:1] != (length,):
            raise InputError(
                f"{name} has {len(np.atleast_1d(value))} values for {length} tokens; "
                f"give one for each token, or if it is no per-token field, use "
                f"Collator(per_row=[{name!r}])",
                row=number,
            )
