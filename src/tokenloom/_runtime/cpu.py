"""Runs tables on the processor."""

import os

import numpy as np

from tokenloom import _core
from tokenloom._arrays.batch import Batch
from tokenloom._arrays.template import RowRules
from tokenloom._arrays.texts import Texts
from tokenloom._arrays.tokens import Tokens, make_tokens
from tokenloom._compiler.tables import Tables
from tokenloom._core import Request
from tokenloom._rows.layout import Layout

_STARTS_EARLIER, _ENDS_EARLIER = 1, 2  # Opening in native/pipeline/token_arrays.h.


class CpuBackend:
    def __init__(self, tables: Tables, threads: int) -> None:
        self._engine = _core.Engine(tables, _instruction_set(), threads)
        self.tokenize_one = self._engine.tokenize_one
        self._has_openings = any(tables.get("trimmer.spares_opening_space", ()))

    def tokenize(self, texts: Texts, request: Request, rules: RowRules) -> Tokens:
        columns, groups = texts._columns, texts._sample_splits
        ids, splits, alignment = self._engine.tokenize(columns, groups, texts._word_splits, request)
        if len(columns) > 1:
            groups = np.arange(0, len(splits), len(columns))
        tokens = make_tokens(ids, splits, groups, alignment, rules)
        if self._has_openings and request.align:
            _open_segments(tokens)
        return tokens

    def finish(self, texts: Texts, request: Request, layout: Layout) -> Tokens:
        return layout.finished_tokens(self._encode(texts, request, layout))

    def pad(self, texts: Texts, request: Request, layout: Layout) -> Batch:
        return layout.batch(self._encode(texts, request, layout))

    def _encode(self, texts: Texts, request: Request, layout: Layout) -> "_core._Rows":
        groups = texts._sample_splits
        native = layout.native if groups is None else layout.native_for(groups)
        return self._engine.encode(texts._columns, groups, texts._word_splits, request, native)


def _open_segments(tokens: Tokens) -> None:
    """Give each segment's first token the span that it has when it opens a row."""
    assert tokens._alignment
    offsets, _, openings = tokens._alignment
    assert openings is not None
    firsts = tokens._segment_splits[:-1][np.diff(tokens._segment_splits) > 0]
    offsets[firsts, 0] -= openings[firsts] & _STARTS_EARLIER > 0
    offsets[firsts, 1] -= openings[firsts] & _ENDS_EARLIER > 0
    openings[firsts] = 0


def available_threads() -> int:
    """The processors that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _instruction_set() -> str | None:
    """None asks for the plain path."""
    available = _core.instruction_sets()
    wanted = os.environ.get("TOKENLOOM_SIMD", "").lower() or available[0]
    if wanted not in available:
        raise ValueError(
            f"TOKENLOOM_SIMD={wanted} cannot run on this processor; unset it, or use one of: "
            + ", ".join(available)
        )
    return None if os.environ.get("TOKENLOOM_CACHE") == "0" else wanted
