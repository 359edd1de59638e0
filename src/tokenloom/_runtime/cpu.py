"""Runs tables on the processor."""

import os

import numpy as np

from tokenloom import _core
from tokenloom._arrays.batch import Batch
from tokenloom._arrays.template import RowRules
from tokenloom._arrays.texts import TextColumns
from tokenloom._arrays.tokens import Tokens, make_tokens
from tokenloom._compiler.tables import Tables
from tokenloom._core import Request
from tokenloom._rows.layout import Layout


class CpuBackend:
    def __init__(self, tables: Tables, threads: int) -> None:
        self.engine = _core.Engine(tables, _instruction_set(), threads)

    def tokenize(self, texts: TextColumns, request: Request, rules: RowRules) -> Tokens:
        columns, groups = texts.columns, texts.sample_splits
        ids, splits, alignment = self.engine.tokenize(columns, groups, texts.word_splits, request)
        if len(columns) > 1:
            groups = np.arange(0, len(splits), len(columns))
        return make_tokens(ids, splits, groups, alignment, rules)

    def finish(self, texts: TextColumns, request: Request, layout: Layout) -> Tokens:
        return layout.finished_tokens(self._encode(texts, request, layout))

    def pad(self, texts: TextColumns, request: Request, layout: Layout) -> Batch:
        return layout.batch(self._encode(texts, request, layout))

    def _encode(self, texts: TextColumns, request: Request, layout: Layout) -> "_core._Rows":
        groups = texts.sample_splits
        native = layout.native if groups is None else layout.native_for(groups)
        return self.engine.encode(texts.columns, groups, texts.word_splits, request, native)


def _instruction_set() -> str | None:
    """The SIMD level to use, or None if TOKENLOOM_CACHE=0 turns off cuts and the cache."""
    available = _core.instruction_sets()
    wanted = os.environ.get("TOKENLOOM_SIMD", "").lower() or available[0]
    if wanted not in available:
        raise ValueError(
            f"TOKENLOOM_SIMD={wanted} cannot run on this processor; unset it, or use one of: "
            + ", ".join(available)
        )
    return None if os.environ.get("TOKENLOOM_CACHE") == "0" else wanted
