"""The tokens that may be masked, and those that may replace them at random."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.template import FIXED
from tokenloom._pickling import stable
from tokenloom._runtime.runtime import Runtime

Flags: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.int64]


class Candidates(NamedTuple):
    """The tokens that may be masked. A run is consecutive ones, with no special token between."""

    cells: Indices  # Where each is, among all the rows' tokens laid end to end.
    ids: Indices
    row_splits: Indices
    run_starts: Flags

    @classmethod
    def of(
        cls, ids: NDArray[Any], row_splits: Indices, allowed: Flags, segments: NDArray[Any] | None
    ) -> "Candidates":
        """From flat rows. A change in `segments` ends a run, for templates without a separator."""
        cells = np.flatnonzero(allowed)
        splits = cells.searchsorted(row_splits)
        run_starts = np.ones(len(cells) + 1, bool)
        np.not_equal(cells[1:] - cells[:-1], 1, out=run_starts[1:-1])
        run_starts[splits] = True
        run_starts = run_starts[:-1]
        if segments is not None:
            run_starts |= changes(segments[cells])
        return cls(cells, ids[cells].astype(np.int64, copy=False), splits, run_starts)


def changes(values: NDArray[Any]) -> Flags:
    """True at the first value, and at each that differs from the one before."""
    changed = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=changed[1:])
    return changed


@stable
class TokenKinds:
    """`is_text[id]` is false for special tokens, except the unknown one, which stands for text."""

    def __init__(self, runtime: Runtime) -> None:
        template, roles = runtime.rules.template, runtime.rules.settings.roles
        self.is_text = np.ones(len(runtime.vocab), bool)
        self.is_text[list(runtime.vocab.special_ids)] = False
        self.is_text[[role.id for name, role in roles.items() if name != "pad"]] = False
        is_replacement = self.is_text.copy()
        if runtime.compiled.has_strings:  # Ids may have gaps.
            is_replacement &= [piece is not None for piece in runtime.compiled.pieces]
        if "unk" in roles:
            self.is_text[roles["unk"].id] = True
        if "pad" in roles:  # It may be a token of text, as CLIP's "!" is.
            is_replacement[roles["pad"].id] = False
        fixed = [part[1] for part in template.single + template.pair if part[0] == FIXED]
        self.is_text[fixed] = is_replacement[fixed] = False
        self.replacements = np.flatnonzero(is_replacement)
