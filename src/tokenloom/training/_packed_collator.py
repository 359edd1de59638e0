"""Lays rows end to end, in the form that transformers' padding-free path takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.batch import Batch, Extras, make_batch
from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._arrays.ragged import splits_of
from tokenloom._arrays.template import NO_RULES
from tokenloom._arrays.tensors import TensorKind
from tokenloom._arrays.tokens import Tokens
from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._options import count, suggesting_options
from tokenloom._rows.grid import Grid
from tokenloom._rows.pad import Pad
from tokenloom.training._fields import as_tensors, pad_value, read_fields
from tokenloom.training._lengths import Counts, is_packed
from tokenloom.training._stored import sequence_starts

# These models number positions from 2: one more than their padding id.
_POSITIONS_FROM_TWO = (
    "camembert",
    "data2vec-text",
    "longformer",
    "mpnet",
    "roberta",
    "xlm-roberta",
)


class PackedCollator:
    """Joins rows, or the items of a `Packing`, into one row; serves as a `collate_fn`.

    `position_ids` restart with each sequence, and `cu_seq_lens_q/k` and `max_length_q/k` give the
    boundaries to FlashAttention. The batch has `use_cache=False` and no padding mask, because with
    either a cache or that mask transformers lets the sequences attend to one another.
    A row whose own `position_ids` restart, as those of packed shards do, is several sequences.

    - `enc`: the encoder that made the rows.
    - `causal`: labels default to the ids, and each sequence's first label is -100. Turn it off for
      an encoder model, whose labels are kept as they are.
    - `block_mask`: add a 4-D `attention_mask` that keeps the sequences apart. An encoder model
      needs it unless it runs FlashAttention. Its size is the square of the width.
    - `round_to`: pad on the right to a multiple. The padding is its own sequence, without labels.
    - `first_position`: 2 for the RoBERTa family and 0 for others, by default.
    - `pad_values`, `return_tensors`: as in `Collator`.

    >>> from tokenloom.training import PackedCollator
    >>> batch = PackedCollator(enc)([[5, 6, 7], [8, 9]])
    >>> batch["position_ids"].tolist(), batch["labels"].tolist()
    ([[0, 1, 2, 0, 1]], [[-100, 6, 7, -100, 9]])
    """

    _rules = NO_RULES  # Pickles of release 0.1 have none.

    @suggesting_options
    def __init__(
        self,
        enc: TextEncoder,
        *,
        causal: bool = True,
        block_mask: bool = False,
        round_to: int | None = None,
        first_position: int | None = None,
        pad_values: Mapping[str, float] | None = None,
        return_tensors: TensorKind | None = None,
    ) -> None:
        self._rules = runtime_of(enc).rules
        self._settings = self._rules.settings
        self._causal, self._block_mask = causal, block_mask
        self._pad = Pad(round_to=round_to, return_tensors=return_tensors)
        if first_position is None:
            first_position = 2 if self._settings.model_type in _POSITIONS_FROM_TWO else 0
        self._first_position = count("first_position", first_position, least=0)
        self._pad_values = dict(pad_values or {})

    def __call__(self, rows: Any) -> Batch:
        """Join `rows`: whatever a `Collator` takes, or a list of the items of a `Packing`."""
        fields = read_fields(_unpacked(rows), self._settings)
        if fields.per_row:
            raise ValueError(
                f"{next(iter(fields.per_row))} has one value a row, which a packed row has no "
                "place for; remove the field, or pad with a Collator"
            )
        flat, lengths = fields.per_token, fields.lengths
        if "attention_mask" in flat:  # Rows that were padded before lose their padding.
            real = flat.pop("attention_mask") != 0
            flat = {name: values[real] for name, values in flat.items()}
            lengths = np.diff(splits_of(real.astype(np.int64))[splits_of(lengths)])
        if "position_ids" in flat:  # A row that was stored packed is several sequences.
            splits = np.union1d(splits_of(lengths), sequence_starts(flat.pop("position_ids")))
            lengths = np.diff(splits).astype(np.int64)
        lengths = lengths[lengths > 0]
        if self._causal:
            flat["labels"] = flat.get("labels", flat["input_ids"]).copy()
            flat["labels"][splits_of(lengths)[:-1]] = IGNORED_LABEL

        total = int(lengths.sum())
        grid = Grid(np.array([total]), 0, self._pad.round_to or 1)
        inputs: dict[str, Any] = {
            name: grid.pad(values, pad_value(name, self._settings, self._pad_values))
            for name, values in flat.items()
        }
        inputs |= self._boundaries(_with_padding(lengths, grid.width - total))
        batch = make_batch(inputs, Extras(np.array([total])), self._rules)
        return as_tensors(batch, self._pad.return_tensors)

    def _boundaries(self, lengths: Counts) -> dict[str, Any]:
        splits, longest = splits_of(lengths), int(lengths.max(initial=0))
        positions = np.arange(splits[-1]) - splits[:-1].repeat(lengths) + self._first_position
        inputs = {
            "position_ids": positions[None],
            "cu_seq_lens_q": splits.astype(np.int32),
            "cu_seq_lens_k": splits.astype(np.int32),
            "max_length_q": longest,
            "max_length_k": longest,
            "use_cache": False,
        }
        if self._block_mask:
            inputs["attention_mask"] = _block_mask(lengths, self._causal)
        return inputs


def _unpacked(rows: Any) -> Any:
    """The rows, with each item of a Packing replaced by its sequences."""
    if isinstance(rows, Tokens | Mapping | str):
        return rows
    return [sequence for row in rows for sequence in (row if is_packed(row) else [row])]


def _with_padding(lengths: Counts, padding: int) -> Counts:
    """Padding is divided into sequences no longer than a real one, to keep positions in range."""
    if not padding:
        return lengths
    whole, rest = divmod(padding, longest := int(lengths.max()))
    return np.append(lengths, [longest] * whole + [rest] * bool(rest))


def _block_mask(lengths: Counts, causal: bool) -> NDArray[np.float32]:
    """Added to the attention scores, which is the one form that both eager and SDPA take."""
    sequences = np.arange(len(lengths)).repeat(lengths)
    visible = sequences == sequences[:, None]
    visible = np.tril(visible) if causal else visible
    return np.where(visible, np.float32(0), np.finfo(np.float32).min)[None, None]
