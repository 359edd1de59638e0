"""The fast form of `pad`, as the collators call it: lists of ids in, tensors out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tokenloom._arrays.id_rows import flatten_int_lists
from tokenloom._arrays.ragged import rounded_up
from tokenloom._rows.grid import Grid
from tokenloom.compat.transformers._original import PaddingStrategy
from tokenloom.compat.transformers._tables import TENSOR_KINDS, batch_encoding, tensor_maker


def pad(
    tokenizer: Any,
    encoded_inputs: Any,
    padding: Any = True,
    max_length: int | None = None,
    pad_to_multiple_of: int | None = None,
    padding_side: str | None = None,
    return_attention_mask: bool | None = None,
    return_tensors: Any = None,
    verbose: bool = True,
) -> Any:
    """None leaves the call to the original. As there, labels and other keys are not padded."""
    if return_tensors not in TENSOR_KINDS or tokenizer.model_input_names[0] != "input_ids":
        return None
    side = tokenizer.padding_side if padding_side is None else padding_side
    columns = _columns(encoded_inputs)
    if columns is None or side not in ("left", "right"):
        return None
    if return_attention_mask is None:
        return_attention_mask = "attention_mask" in tokenizer.model_input_names
    fillers = {
        "input_ids": tokenizer.pad_token_id,
        "token_type_ids": tokenizer.pad_token_type_id,
        "special_tokens_mask": 1,
        **({"attention_mask": 0} if return_attention_mask else {}),
    }
    flattened = _flattened({name: columns[name] for name in fillers if name in columns})
    if flattened is None:
        return None
    cells, lengths = flattened

    strategy, _, max_length, _ = tokenizer._get_padding_truncation_strategies(
        padding=padding, max_length=max_length, verbose=verbose
    )
    longest = int(lengths.max())
    width = longest if strategy == PaddingStrategy.LONGEST else max_length
    step = 1 if pad_to_multiple_of is None else pad_to_multiple_of
    if strategy == PaddingStrategy.DO_NOT_PAD or type(width) is not int or type(step) is not int:
        return None
    if step < 1 or (width := rounded_up(width, step)) < longest:
        return None

    grid, convert = Grid(lengths, width, pad_left=side == "left"), tensor_maker(return_tensors)
    for name, values in cells.items():
        columns[name] = convert(grid.pad(values.astype(np.int64), fillers[name]))
    if return_attention_mask and "attention_mask" not in columns:
        columns["attention_mask"] = convert(grid.filled.astype(np.int64))
    return batch_encoding(columns).convert_to_tensors(return_tensors)


def _columns(inputs: Any) -> dict[str, Any] | None:
    """A new dict of lists that are equally long, from such a mapping or from a list of examples."""
    if isinstance(inputs, list | tuple) and inputs and isinstance(inputs[0], Mapping):
        columns = {name: [example[name] for example in inputs] for name in inputs[0]}
    elif isinstance(inputs, Mapping) and all(type(rows) is list for rows in inputs.values()):
        columns = dict(inputs)
    else:
        return None
    is_even = len({len(rows) for rows in columns.values()}) == 1
    return columns if is_even and columns.get("input_ids") else None


def _flattened(columns: dict[str, list[Any]]) -> tuple[dict[str, Any], Any] | None:
    """The cells of each column and the length of each row, if all are lists of ints alike."""
    cells, shapes = {}, set()
    for name, rows in columns.items():
        flat = flatten_int_lists(rows, None) if set(map(type, rows)) == {list} else None
        if flat is None:
            return None
        cells[name], splits = flat
        shapes.add(splits.tobytes())
    return (cells, splits[1:] - splits[:-1]) if len(shapes) == 1 and splits[-1] else None
