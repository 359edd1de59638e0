"""Pads rows that are already tokenized."""

from collections.abc import Collection, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.batch import Batch, Extras, make_batch
from tokenloom._arrays.tensors import TensorKind
from tokenloom._arrays.tokens import Tokens
from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._errors import InputError, Option
from tokenloom._options import suggesting_options
from tokenloom._rows.grid import Grid
from tokenloom._rows.pad import Pad, check_width, layout_of
from tokenloom._spec.settings import Side
from tokenloom.training._fields import Fields, as_tensors, joined, pad_value, read_fields
from tokenloom.training._labels import causal_targets

_POSITIONS = ("start_positions", "end_positions")


class Collator:
    """Pads `input_ids`, `labels` and every other per-token field; serves as a `collate_fn`.

    It adds no template and never truncates. `start_positions` and `end_positions` move with left
    padding.

    - `enc`: the encoder that made the rows.
    - `padding`, `round_to`, `padding_side`, `return_tensors`: as in `Pad`.
    - `max_length`: the width for `padding="max_length"`. A longer row is an error.
    - `causal`: add `labels` for next-token prediction, unless the rows have their own.
    - `pad_values`: by field. Names ending in "labels" default to -100, and unknown ones to 0.
    - `per_row`: fields that do not follow the tokens, such as a decoder's labels or a vector of
      classes. They are padded on the right to their own longest.

    >>> from tokenloom.training import Collator
    >>> batch = Collator(enc, causal=True)([[101, 2417, 102], [101, 102]])
    >>> batch["input_ids"].tolist(), batch["labels"].tolist()
    ([[101, 2417, 102], [101, 102, 0]], [[101, 2417, 102], [101, 102, -100]])
    """

    @suggesting_options
    def __init__(
        self,
        enc: TextEncoder,
        *,
        padding: Literal[True, "longest", "max_length"] = "longest",
        max_length: int | None = None,
        round_to: int | None = None,
        padding_side: Side | None = None,
        return_tensors: TensorKind | None = None,
        causal: bool = False,
        pad_values: Mapping[str, float] | None = None,
        per_row: Collection[str] = (),
    ) -> None:
        self._rules = runtime_of(enc).rules
        self._pad = Pad(
            padding=padding,
            max_length=max_length,
            round_to=round_to,
            padding_side=padding_side,
            return_tensors=return_tensors,
        )
        layout = layout_of(self._pad, self._rules)
        self._least_width, self._pad_left = layout.least_width, layout.pad_left
        self._causal = causal
        self._pad_values = dict(pad_values or {})
        self._per_row = {per_row} if isinstance(per_row, str) else set(per_row)

    def __call__(self, rows: Any) -> Batch:
        """Pad `rows`: `Tokens`, rows of ids, rows that are mappings, or one mapping of columns."""
        settings = self._rules.settings
        fields = read_fields(rows, settings, self._per_row)
        self._check(fields)
        lengths = fields.lengths
        grid = Grid(lengths, self._least_width, self._pad.round_to or 1, pad_left=self._pad_left)

        inputs = {
            name: grid.pad(flat, pad_value(name, settings, self._pad_values))
            for name, flat in fields.per_token.items()
        }
        mask = inputs.get("attention_mask", grid.filled)
        if "attention_mask" in settings.model_inputs:
            inputs["attention_mask"] = mask.astype(np.int64)
        if self._causal:
            if "labels" in fields.per_row:
                raise ValueError("causal=True needs a label for each token; remove the rows' own")
            inputs["labels"] = causal_targets(inputs.get("labels", inputs["input_ids"]), mask != 0)
        for name, values in fields.per_row.items():
            inputs[name] = self._stacked(name, values)
            if name in _POSITIONS and self._pad_left:
                positions = inputs[name].T
                positions += np.where(positions < 0, 0, grid.width - lengths)

        source_rows = rows.source_rows if isinstance(rows, Tokens) else None
        extras = Extras(np.count_nonzero(mask, axis=1).astype(np.int64), source_rows)
        batch = make_batch(inputs, extras, self._rules)
        check_width(batch, self._rules)
        return as_tensors(batch, self._pad.return_tensors)

    def _stacked(self, name: str, values: list[NDArray[Any]]) -> NDArray[Any]:
        for number, value in enumerate(values):
            if (value.ndim == 0) != (values[0].ndim == 0):
                raise InputError(
                    f"{name} has the shape {value.shape}, but row 0 has "
                    f"{values[0].shape}; give a number in every row, or a sequence in every row",
                    row=number,
                )
        if not values or values[0].ndim == 0:
            return joined(name, [value[None] for value in values])
        lengths = np.array([len(value) for value in values])
        padding = pad_value(name, self._rules.settings, self._pad_values)
        return Grid(lengths).pad(joined(name, values), padding)

    def _check(self, fields: Fields) -> None:
        lengths, limit = fields.lengths, self._pad.max_length or self._least_width
        if limit and lengths.max(initial=0) > limit:
            raise InputError(
                f"its {lengths.max()} tokens pass ",
                Option("max_length", limit),
                ", and a collator never cuts; pass max_length when you tokenize",
                row=lengths.argmax(),
            )
        positions = fields.per_token.get("position_ids")
        is_unpadded = "attention_mask" not in fields.per_token
        if is_unpadded and positions is not None and (positions == 0).sum() > len(lengths):
            message = (
                "these rows are packed, and with a padding mask their documents attend to one "
                "another; use PackedCollator"
            )
            self._rules.warn_once("packed rows", message)
        if self._lacks_type_ids(fields):
            message = (
                "these rows need token_type_ids but have none, so the model will see one segment; "
                "add the field, or collate the Tokens of enc.tokenize"
            )
            self._rules.warn_once("type ids", message)

    def _lacks_type_ids(self, fields: Fields) -> bool:
        """Whether the template gives these rows a type id other than 0, which is the default."""
        settings = self._rules.settings
        if "token_type_ids" in fields.per_token or "token_type_ids" not in settings.model_inputs:
            return False
        if any(type_id for _, _, type_id in self._rules.template.single):
            return bool(len(fields.lengths))
        separator = settings.roles.get("sep")
        ids = fields.per_token["input_ids"]
        return separator is not None and int((ids == separator.id).sum()) > len(fields.lengths)
