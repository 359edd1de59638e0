"""The options of a `Pad`, decided for one model, as the core and the kernels take them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._arrays.batch import Batch, make_batch
from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._arrays.template import RowRules, Template
from tokenloom._arrays.tokens import Finish, Tokens, make_tokens, parts_of
from tokenloom._errors import InputError, Option
from tokenloom._lazy import cached_property
from tokenloom._rows.grid import Grid


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Layout:
    rules: RowRules
    add_special_tokens: bool
    truncation: str | None
    max_length: int
    overlap: int | None
    truncate_left: bool
    appended_id: int | None = None  # The end token, where the template has been given one.

    padded: bool = False
    least_width: int = 0
    round_to: int = 1
    pad_left: bool = False
    pad_id: int = 0
    return_tensors: str | None = None  # None means NumPy on the CPU, and CuPy on a GPU.
    to_tensor: Callable[[Any], Any] | None = None  # Turns a NumPy array into that kind.

    native: _core.RowFormat = field(init=False)  # For samples of one or two segments.

    def __post_init__(self) -> None:
        object.__setattr__(self, "native", self._native({1, 2}))

    def native_for(self, sample_splits: NDArray[np.int64]) -> _core.RowFormat:
        counts = np.diff(sample_splits)
        if counts.min(initial=1) == 0:
            raise InputError("the sample is an empty list; give it a text", row=counts.argmin())
        return self.native if counts.max(initial=1) <= 2 else self._native(set(counts.tolist()))

    def lay_out(self, tokens: Tokens) -> "_core._Rows":
        ids, splits, groups, alignment, _, finish = parts_of(tokens)
        if finish:
            return self._pad_finished(tokens)
        native = self.native if groups is None else self.native_for(groups)
        return native.apply(ids, splits, groups, cast(Any, alignment), self.rules.threads)

    def _pad_finished(self, tokens: Tokens) -> "_core._Rows":
        """Finished rows are only padded: truncation would lose their template's closing tokens."""
        lengths = tokens.lengths
        if self.truncation and lengths.max(initial=0) > self.max_length:
            raise InputError(
                f"a finished row of {lengths.max()} tokens cannot be cut to ",
                Option("max_length", self.max_length),
                "; pass max_length to tokenize instead",
                row=lengths.argmax(),
            )
        if self.appended_id is not None:
            ends = tokens.row_splits[1:] - 1
            if not lengths.all() or (tokens.ids[ends] != self.appended_id).any():
                raise InputError(
                    "finished rows cannot be given an end token; pass ",
                    Option("append_eos", True),
                    " to tokenize instead",
                )
        inputs = self._bare.apply(tokens.ids, tokens.row_splits, None, None, self.rules.threads)[0]
        grid = Grid(lengths, self.least_width, self.round_to, pad_left=self.pad_left)
        if "token_type_ids" in inputs and tokens.type_ids.any():
            inputs["token_type_ids"][grid.filled] = tokens.type_ids
        if hasattr(tokens, "labels"):
            inputs["labels"] = grid.pad(tokens.labels.astype(np.int64), IGNORED_LABEL)
        if not parts_of(tokens).alignment:
            return inputs, lengths, tokens.source_rows, None, None, None
        word_ids, sequence_ids = grid.pad(tokens.word_ids, -1), grid.pad(tokens.sequence_ids, -1)
        return (
            inputs,
            lengths,
            tokens.source_rows,
            grid.pad(tokens.offsets, 0),
            word_ids,
            sequence_ids,
        )

    def batch(self, rows: "_core._Rows") -> Batch:
        batch = make_batch(rows[0], rows[1:], self.rules)
        if self.to_tensor:
            for name, array in rows[0].items():
                batch[name] = self.to_tensor(array)
        return batch

    def finished_tokens(self, rows: "_core._Rows") -> Tokens:
        inputs, row_splits, source_rows, offsets, word_ids, sequence_ids = rows
        alignment = None if offsets is None or word_ids is None else (offsets, word_ids, None)
        finish = Finish(inputs["token_type_ids"], sequence_ids, source_rows)
        return make_tokens(inputs["input_ids"], row_splits, None, alignment, self.rules, finish)

    @cached_property
    def _bare(self) -> _core.RowFormat:
        """This padding, without a template or truncation."""
        return replace(
            self, rules=RowRules(Template(), self.rules.settings), truncation=None
        ).native

    def _native(self, segment_counts: set[int]) -> _core.RowFormat:
        template, settings = self.rules.template, self.rules.settings
        return _core.RowFormat(
            templates={
                count: template.parts(count, special_tokens=self.add_special_tokens)
                for count in segment_counts
            },
            truncation=self.truncation,
            max_length=self.max_length,
            overlap=self.overlap,
            truncate_left=self.truncate_left,
            padded=self.padded,
            least_width=self.least_width,
            round_to=self.round_to,
            pad_left=self.pad_left,
            pad_id=self.pad_id,
            pad_type_id=settings.pad_type_id,
            attention_mask=self.padded and "attention_mask" in settings.model_inputs,
            type_ids=not self.padded or "token_type_ids" in settings.model_inputs,
        )
