"""What a notebook shows for a `Batch` and for `Tokens`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.template import RowRules
from tokenloom._arrays.tensors import on_host
from tokenloom._spec import IGNORED_LABEL
from tokenloom._views.drawing import Row, counted
from tokenloom._views.html import notebook_html
from tokenloom._views.of_ids import id_row, marked
from tokenloom._views.spelling import Spelling

_FIRST_ROWS, _LAST_ROWS = 8, 2
_MOST_TOKENS = 300
_NO_VOCABULARY = (
    "Only ids are drawn, because their text is not known. A result loses its vocabulary in a "
    "pickle, as from a DataLoader's worker, and when no variable holds its encoder."
)
_ANSWER = ("start_positions", "end_positions")


def batch_html(
    inputs: Mapping[str, Any], lengths: NDArray[Any] | None, rules: RowRules, label_kind: str | None
) -> str | None:
    """None, so that a notebook prints the `repr`, unless `input_ids` are rows of integers."""
    given = inputs.get("input_ids")
    ids = _array(given.indices if given is not None and hasattr(given, "depth") else given, 2)
    if ids is None or ids.dtype.kind not in "iu":
        return None
    spelling = _spelling(rules)

    def per_token(name: str) -> NDArray[Any] | None:
        array = _array(inputs.get(name), 2)
        return array if array is not None and array.shape == ids.shape else None

    has_targets = label_kind == "targets"
    labels = None if has_targets else per_token("labels")
    targets = _array(inputs.get("labels"), 2) if has_targets else None
    mask, positions = per_token("attention_mask"), per_token("position_ids")
    labels_are_ids = labels is None or _are_ids(labels, ids, rules, label_kind == "masked")
    per_row = {
        name: values
        for name, value in inputs.items()
        if not str(name).startswith("cu_seq_lens") and (values := _array(value, 1)) is not None
        if len(values) == len(ids)
    }

    def rows(number: int) -> list[Row]:
        is_padding = None if mask is None else mask[number] == 0
        if mask is None and lengths is not None and len(lengths) == len(ids):
            is_padding = _padding(ids[number], int(lengths[number]), rules.settings.filler_id)
        row = marked(
            ids[number],
            labels=None if labels is None else labels[number],
            is_padding=is_padding,
            positions=None if positions is None else positions[number],
        )
        if labels is None and all(name in per_row for name in _ANSWER):
            start, end = (per_row[name][number] for name in _ANSWER)
            places = np.arange(len(row.ids))
            row = row._replace(is_labelled=(start <= places) & (places <= end), labels=row.ids)
        caption, cells = id_row(row, spelling, _MOST_TOKENS, labels_are_ids=labels_are_ids)
        values = "".join(f", {name} = {each[number]}" for name, each in per_row.items())
        drawn = [Row(f"row {number:,}: {caption}{values}", cells)]
        if targets is not None and len(targets) == len(ids):
            target = targets[number][targets[number] != IGNORED_LABEL]
            caption, cells = id_row(marked(target), spelling, _MOST_TOKENS)
            drawn.append(Row(f"labels of row {number:,}: {caption}", cells))
        return drawn

    heading = f"Batch of {len(ids):,} × {ids.shape[1]:,}: {', '.join(map(str, inputs))}"
    return _html(heading, len(ids), rows, spelling)


def tokens_html(
    ids: NDArray[Any],
    labels: NDArray[Any] | None,
    row_splits: NDArray[Any],
    segment_splits: NDArray[Any],
    rules: RowRules,
) -> str:
    spelling = _spelling(rules)

    def rows(number: int) -> list[Row]:
        start, end = row_splits[number : number + 2]
        own_labels = None if labels is None else labels[start:end]
        row = marked(ids[start:end], labels=own_labels)
        inner = slice(segment_splits.searchsorted(start, "right"), segment_splits.searchsorted(end))
        row.is_start[segment_splits[inner] - start] = True
        caption, cells = id_row(row, spelling, _MOST_TOKENS, labels_are_ids=True)
        return [Row(f"row {number:,}: {caption}", cells)]

    count = len(row_splits) - 1
    heading = f"Tokens: {counted(len(ids), 'id')} in {counted(count, 'row')}"
    return _html(heading, count, rows, spelling)


def _html(heading: str, count: int, rows: Callable[[int], list[Row]], spelling: Spelling) -> str:
    drawn = [Row(heading, [])]
    hidden = max(0, count - _FIRST_ROWS - _LAST_ROWS)
    for number in range(min(count, _FIRST_ROWS)):
        drawn += rows(number)
    if hidden:
        drawn.append(Row(f"… {counted(hidden, 'more row')} …", []))
    for number in range(_FIRST_ROWS + hidden, count):
        drawn += rows(number)
    return notebook_html(drawn, [] if spelling.has_text or not count else [_NO_VOCABULARY])


def _spelling(rules: RowRules) -> Spelling:
    return Spelling(rules.vocabulary() if rules.vocabulary else None)


def _array(value: Any, axes: int) -> NDArray[Any] | None:
    """On the host; None unless it holds numbers, on this many axes."""
    if getattr(value, "ndim", axes) != axes:
        return None
    try:
        array = on_host(value)
    except (RuntimeError, TypeError, ValueError):  # Ragged lists, or a tensor without data.
        return None
    return array if array.ndim == axes and array.dtype.kind in "biuf" else None


def _are_ids(labels: NDArray[Any], ids: NDArray[Any], rules: RowRules, is_masked: bool) -> bool:
    """Labels are ids if they repeat the tokens, or stand under a mask token. Others are classes."""
    if labels.dtype.kind not in "iu":
        return False
    is_labelled = labels != IGNORED_LABEL
    wanted, seen = labels[is_labelled], ids[is_labelled]
    mask = rules.settings.roles.get("mask")
    return is_masked or bool((wanted == seen).all() or (mask and (seen == mask.id).any()))


def _padding(ids: NDArray[Any], length: int, filler_id: int) -> NDArray[np.bool_]:
    """For a batch that has no mask to say which side is padded."""
    places, count = np.arange(len(ids)), len(ids) - length
    is_left = (ids[:count] == filler_id).all() and not (ids[length:] == filler_id).all()
    return places < count if is_left else places >= length
