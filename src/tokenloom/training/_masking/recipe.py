"""The options of masking, checked, and applied to rows by the native core."""

import hashlib
import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._errors import InputError, InputTypeError, Option
from tokenloom._options import count
from tokenloom._pickling import stable
from tokenloom._runtime.runtime import Runtime
from tokenloom.training._masking.candidates import Candidates, Flags, Indices, TokenKinds

_DRAW_RANGE = 2**32


@stable
class Recipe:
    """`MaskedLM` describes the options."""

    _draws_per_word = False  # Pickles of release 0.1 lack it.

    def __init__(
        self,
        runtime: Runtime,
        *,
        rate: float,
        max_predictions: int | None,
        spans: Iterable[float] | None,
        mask_share: float = 0.8,
        random_share: float = 0.1,
        draw_per_word: bool = False,
    ) -> None:
        self.kinds = TokenKinds(runtime)
        self._rate = _share("rate", rate)
        self._cap = (
            2**32 - 1 if max_predictions is None else count("max_predictions", max_predictions)
        )
        self._span_bounds = np.empty(0, np.int64) if spans is None else _span_bounds(spans)
        changed_share = _share("mask_share", mask_share) + _share("random_share", random_share)
        if changed_share > 1 + 1e-9:
            raise ValueError(
                f"mask_share={mask_share} and random_share={random_share} add up to more than 1; "
                "lower one of them"
            )
        if random_share and not len(self.kinds.replacements):
            raise ValueError("the vocabulary has only special tokens; pass random_share=0")
        self._masked_below = round(mask_share * _DRAW_RANGE)
        self._changed_below = round(changed_share * _DRAW_RANGE)
        self._draws_per_word = bool(draw_per_word)
        self._mask_id = runtime.vocab.mask_id if mask_share else 0

    def apply(
        self,
        ids: NDArray[Any],
        candidates: Candidates,
        word_starts: Flags | None,
        row_keys: NDArray[np.uint64],
    ) -> NDArray[Any]:
        """Overwrite the chosen ones of the flat `ids`, and return the labels.

        Without `word_starts`, each token is a word.
        """
        chosen, new_ids = _core.mask_words(
            candidates.ids,
            candidates.row_splits,
            np.ones(len(candidates.ids), bool) if word_starts is None else word_starts,
            candidates.run_starts,
            row_keys,
            rate=self._rate,
            most_predictions=self._cap,
            span_bounds=self._span_bounds,
            masked_below=self._masked_below,
            changed_below=self._changed_below,
            draws_per_word=self._draws_per_word,
            mask_id=self._mask_id,
            replacements=self.kinds.replacements,
        )
        cells = candidates.cells[chosen]
        labels = np.full_like(ids, IGNORED_LABEL)
        labels[cells] = ids[cells]
        ids[cells] = new_ids
        return labels


def epoch_key(seed: int, epoch: int) -> int:
    digest = hashlib.blake2b(f"{seed} {epoch}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little")


def _share(name: str, value: Any) -> float:
    option = Option(name, text=name)
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputTypeError(option, f" must be a number from 0 to 1, not {value!r:.80}")
    if not 0 <= float(value) <= 1:
        raise InputError(option, f" must be from 0 to 1, such as 0.15 for 15%; got {value}")
    return float(value)


def _span_bounds(spans: Any) -> Indices:
    """Cumulative weights: a random draw below the i-th bound, and no earlier one, masks i words."""
    weights: list[Any] = list(spans) if isinstance(spans, Iterable) else [None]
    are_weights = all(isinstance(w, Real) and 0 <= float(w) < math.inf for w in weights)
    if not are_weights or not sum(weights) or isinstance(spans, dict | set):
        raise ValueError(
            "spans takes the weights of spans of 1, 2, 3... words, such as (0.4, 0.3, 0.2, 0.1); "
            f"got {spans!r:.80}"
        )
    totals = np.cumsum(weights, dtype=float)
    return np.array(np.rint(totals / totals[-1] * _DRAW_RANGE), np.int64)
