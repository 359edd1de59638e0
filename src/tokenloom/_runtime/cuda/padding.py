"""Launches the kernels that lay ragged tokens out as a padded batch: gpu/rows.h."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.batch import Extras
from tokenloom._arrays.ragged import rounded_up
from tokenloom._arrays.template import FIXED, Part
from tokenloom._core import GPU, MOST_CELLS
from tokenloom._rows.layout import Layout
from tokenloom._runtime.cuda.cells import Cells
from tokenloom._runtime.cuda.device import Array, Device, NeedsCpu
from tokenloom._runtime.cuda.structs import Fields, record, struct_of, table

_SAMPLES_PER_THREAD = 16
_OPTIONAL_INPUTS = ("token_type_ids", "attention_mask")


class Segments(NamedTuple):
    """One segment of every sample: that of sample i starts at `splits[i * stride]`."""

    cells: Cells
    splits: Array
    stride: int


_ABSENT = Segments(Cells(None), None, 0)


def pad_segments(
    device: Device, segments: list[Segments], count: int, layout: Layout
) -> tuple[dict[str, Array], Extras]:
    """Lay out `count` samples. Waits for the GPU once, to learn the batch's shape."""
    cupy, settings = device.cupy, layout.rules.settings
    first, second = [*segments, _ABSENT][:2]
    parts = layout.rules.template.parts(len(segments), special_tokens=layout.add_special_tokens)
    holders = [segment for segment, _, _ in parts]
    samples = _samples(count, first, second, holders, layout)
    template = device.upload(_template(parts))
    rows, width, row_splits = _measure(device, samples, layout)

    plans, lengths = cupy.empty((rows, 4), np.int64), cupy.empty(rows, np.int64)
    source_rows = None if row_splits is None else cupy.empty(rows, np.int64)
    device.launch(
        "plan_rows",
        rows,
        samples=samples,
        row_splits=row_splits,
        second_leads=next((each for each in holders if each != FIXED), 0) == 1,
        plans=plans,
        lengths=lengths,
        source_rows=source_rows,
    )

    optional = [name for name in _OPTIONAL_INPUTS if name in settings.model_inputs]
    inputs = {name: cupy.empty((rows, width), np.int64) for name in ["input_ids", *optional]}
    alignment: list[Any] = [None] * 3
    if first.cells.spans is not None:
        alignment = [cupy.empty((rows, width, *more), np.int32) for more in ((2,), (), ())]
    extras = Extras(lengths, source_rows, *alignment)
    device.launch(
        "write_cells",
        rows * width,
        first=first.cells.fields(),
        second=second.cells.fields(),
        plans=plans,
        lengths=lengths,
        parts=template,
        width=width,
        pad_left=layout.pad_left,
        pad_id=layout.pad_id,
        pad_type_id=settings.pad_type_id,
        ids=inputs["input_ids"],
        type_ids=inputs.get("token_type_ids"),
        attention_mask=inputs.get("attention_mask"),
        spans=extras.offsets,
        word_ids=extras.word_ids,
        sequence_ids=extras.sequence_ids,
    )
    return inputs, extras


def _measure(device: Device, samples: Fields, layout: Layout) -> tuple[int, int, Array]:
    """The number of rows, their width, and, with windows, where each sample's rows start."""
    count, has_windows = samples["count"], layout.overlap is not None
    # One array, so that one copy brings both the last split and the measures to the host.
    last_split = count * has_windows
    numbers = device.cupy.zeros(last_split + 1 + len(struct_of("Measures")), np.int64)
    row_splits = numbers[: last_split + 1]
    threads = -(-count // _SAMPLES_PER_THREAD)
    device.launch(
        "measure_samples",
        threads,
        samples=samples,
        threads=threads,
        row_counts=row_splits[1:] if has_windows else None,
        measures=numbers[last_split + 1 :],
    )
    if has_windows:
        device.accumulate(row_splits)
    found = numbers[last_split:].get()
    rows, measures = int(found[0]) if has_windows else count, record("Measures", found[1:])
    width = rounded_up(max(measures["longest"], layout.least_width), layout.round_to)
    may_be_too_many = rows > count and (rows + 1) * layout.max_length > MOST_CELLS
    if measures["has_misfits"] or may_be_too_many or rows * width > MOST_CELLS:
        raise NeedsCpu
    return rows, width, row_splits if has_windows else None


def _samples(
    count: int, first: Segments, second: Segments, holders: list[int], layout: Layout
) -> Fields:
    """`holders` says which segment each part of the template holds."""
    return {
        "count": count,
        "first": {"splits": first.splits, "stride": first.stride, "repeats": holders.count(0)},
        "second": {"splits": second.splits, "stride": second.stride, "repeats": holders.count(1)},
        "fixed_tokens": holders.count(FIXED),
        "truncation": GPU[layout.truncation or "none"],
        "max_length": layout.max_length,
        "overlap": -1 if layout.overlap is None else layout.overlap,
        "truncate_left": layout.truncate_left,
    }


def _template(parts: list[Part]) -> NDArray[np.int32]:
    segments, ids, type_ids = np.array(parts, np.int32).reshape(-1, 3).T
    return table("TemplatePart", segment=segments, id=ids, type_id=type_ids)
