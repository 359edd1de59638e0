"""Launches the kernels that lay ragged tokens out as a padded batch: gpu/rows.h."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tokenloom._arrays.batch import Extras
from tokenloom._arrays.ragged import rounded_up
from tokenloom._arrays.template import FIXED, Part
from tokenloom._core import GPU, MOST_CELLS
from tokenloom._rows.layout import Layout
from tokenloom._runtime.cuda.device import Array, Device, NeedsCpu
from tokenloom._runtime.cuda.tables import Fields
from tokenloom._runtime.cuda.tokenizing import Cells

_SAMPLES_PER_THREAD = 16


class Segments(NamedTuple):
    """One segment of every sample: that of sample i starts at `splits[i * stride]`."""

    cells: Cells
    splits: Array
    stride: int


_ABSENT = Segments(Cells(None, None, None), None, 0)


class Padder:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._template = cache(lambda parts: device.keep((np.array(parts, np.int32),))[0])

    def pad(
        self, segments: list[Segments], count: int, layout: Layout
    ) -> tuple[dict[str, Array], Extras]:
        """Lay out `count` samples. Waits for the GPU once, to learn the batch's shape."""
        device, cupy, settings = self._device, self._device.cupy, layout.rules.settings
        first, second = [*segments, _ABSENT][:2]
        parts = layout.rules.template.parts(len(segments), special_tokens=layout.add_special_tokens)
        samples = _samples(count, first, second, parts, layout)
        rows, width, row_splits = self._measure(samples, count, layout)

        plans, lengths = cupy.empty((rows, 4), np.int64), cupy.empty(rows, np.int64)
        source_rows = None if row_splits is None else cupy.empty(rows, np.int64)
        device.launch(
            "plan_rows",
            rows,
            samples=samples,
            row_splits=row_splits,
            outputs=(plans, lengths, source_rows),
        )

        optional = ("token_type_ids", "attention_mask")
        names = ["input_ids", *(name for name in optional if name in settings.model_inputs)]
        inputs = {name: cupy.empty((rows, width), np.int64) for name in names}
        alignment: list[Any] = [None] * 3
        if first.cells.offsets is not None:
            alignment = [cupy.empty((rows, width, *more), np.int32) for more in ((2,), (), ())]
        device.launch(
            "write_cells",
            rows * width,
            tokens=(first.cells, second.cells),
            rows=(plans, lengths, self._template(tuple(parts))),
            padding=(width, layout.pad_left, layout.pad_id, settings.pad_type_id),
            outputs=(inputs["input_ids"], *map(inputs.get, optional), *alignment),
        )
        return inputs, Extras(lengths, source_rows, *alignment)

    def _measure(self, samples: Fields, count: int, layout: Layout) -> tuple[int, int, Array]:
        """The number of rows, their width, and, with windows, where each sample's rows start."""
        device, has_windows = self._device, layout.overlap is not None
        numbers = device.cupy.zeros(count * has_windows + 3, np.int64)
        row_splits, measures = numbers[:-2], numbers[-2:]
        threads = -(-count // _SAMPLES_PER_THREAD)
        device.launch(
            "measure_samples",
            threads,
            samples=samples,
            threads=threads,
            row_counts=row_splits[1:] if has_windows else None,
            measures=measures,
        )
        if has_windows:
            device.accumulate(row_splits)
        windows, longest, has_misfits = numbers[-3:].get().tolist()
        rows = windows if has_windows else count
        width = rounded_up(max(longest, layout.least_width), layout.round_to)
        may_be_too_many = rows > count and (rows + 1) * layout.max_length > MOST_CELLS
        if has_misfits or may_be_too_many or rows * width > MOST_CELLS:
            raise NeedsCpu
        return rows, width, row_splits if has_windows else None


def _samples(
    count: int, first: Segments, second: Segments, parts: list[Part], layout: Layout
) -> Fields:
    holders = [segment for segment, _, _ in parts]
    return (
        count,
        (first.splits, first.stride, holders.count(0)),
        (second.splits, second.stride, holders.count(1)),
        holders.count(FIXED),
        GPU[layout.truncation or "none"],
        layout.max_length,
        -1 if layout.overlap is None else layout.overlap,
        layout.truncate_left,
    )
