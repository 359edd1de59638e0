"""Launches the kernels that decode ids which are on the GPU: gpu/spelling.h."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tokenloom._arrays.arrow import arrow_strings
from tokenloom._arrays.device_columns import as_cupy, is_device_array
from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._compiler.tables import Tables
from tokenloom._core import TRAIT_SPECIAL, TRAIT_UNUSED
from tokenloom._runtime.cuda.device import Array, Device

_ID_TYPES = ("int32", "uint32", "int64")


def holds_device_ids(ids: Any) -> bool:
    """Whether this is a row, rows or a padded batch of ids, on a GPU."""
    array, mask = _ids_and_mask(ids)
    if not is_device_array(array) or array.ndim not in (1, 2) or 0 in array.shape:
        return False
    has_sound_mask = mask is None or (is_device_array(mask) and mask.shape == array.shape)
    return has_sound_mask and str(array.dtype).removeprefix("torch.") in _ID_TYPES


def is_lookup(tables: Tables) -> bool:
    """Whether a token's text depends on nothing but its id and on whether it comes first."""
    middle, first, last, alone = tables["places"].tolist()
    joins_plainly = not tables["edits.count"][0] and "repeat_kinds" not in tables
    spells_text = not (tables["traits"] & ~np.uint8(TRAIT_SPECIAL | TRAIT_UNUSED)).any()
    return (middle, first) == (last, alone) and joins_plainly and spells_text


class Speller:
    def __init__(self, device: Device, tables: Tables) -> None:
        self._device = device
        middle, first = (
            {name: tables[f"spellings.{place}.{name}"] for name in ("starts", "bytes")}
            for place in tables["places"][:2].tolist()
        )
        traits = tables["traits"]
        self._tables = device.upload_tables(
            {"traits": traits, "id_count": len(traits), "middle": middle, "first": first}
        )

    def texts(self, ids: Any, skip_special: bool) -> str | list[str] | None:
        """None if an id is unknown, or the spellings do not join to UTF-8."""
        import pyarrow as pa

        array, mask = _ids_and_mask(ids)
        with self._device.current("pt" if hasattr(array, "is_cuda") else None):
            mask = None if mask is None else self._as_int64(as_cupy(mask) != 0)
            column = self._spell(self._as_int64(as_cupy(array)), mask, skip_special)
        if column is None:
            return None
        try:
            texts: list[str] = column.to_pylist()
        except (UnicodeDecodeError, pa.ArrowException):
            return None
        return texts[0] if array.ndim == 1 else texts

    def _as_int64(self, array: Array) -> Array:
        self._device.check_holds(array)
        return self._device.cupy.ascontiguousarray(array, np.int64)

    def _spell(self, ids: Array, mask: Array | None, skip_special: bool) -> Any:
        device, cupy, width = self._device, self._device.cupy, ids.shape[-1]
        first_cells = cupy.empty(ids.size // width, np.int64)
        rows = self._tables | {
            "ids": ids,
            "mask": mask,
            "width": width,
            "ignored_id": IGNORED_LABEL,
            "skipped_traits": TRAIT_UNUSED | TRAIT_SPECIAL * skip_special,
            "first_cells": first_cells,
        }
        numbers = cupy.zeros(ids.size + 2, np.int64)
        starts, flag = numbers[:-1], numbers[-1:]
        device.launch("find_first_cells", len(first_cells), rows=rows)
        device.launch(
            "measure_spellings", ids.size, rows=rows, sizes=starts[1:], has_unknown_ids=flag
        )
        device.accumulate(starts)
        size, has_unknown_ids = numbers[-2:].get().tolist()
        if has_unknown_ids:
            return None
        text = cupy.empty(size, np.uint8)
        device.launch("write_spellings", ids.size, rows=rows, starts=starts, text=text)
        return arrow_strings(starts[::width].get(), text.get())


def _ids_and_mask(ids: Any) -> tuple[Any, Any]:
    if isinstance(ids, Mapping):
        return ids.get("input_ids"), ids.get("attention_mask")
    return ids, None
