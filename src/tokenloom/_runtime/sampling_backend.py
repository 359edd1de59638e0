"""The Backend of a call that samples. It has no cuts and no cache, and runs on the processor."""

from weakref import WeakKeyDictionary

import numpy as np

from tokenloom import _core
from tokenloom._arrays.batch import Batch
from tokenloom._arrays.template import RowRules
from tokenloom._arrays.texts import TextColumns
from tokenloom._arrays.tokens import Tokens, make_tokens
from tokenloom._core import Request
from tokenloom._errors import InputError, Option, UnsupportedError
from tokenloom._rows.layout import Layout
from tokenloom._runtime.backend import Backend
from tokenloom._runtime.runtime import Runtime
from tokenloom._runtime.sampling import Sampling

_OPTION_OF_MODEL = {b"bpe": "dropout", b"unigram": "alpha"}
_SAMPLERS: WeakKeyDictionary[Runtime, _core.Sampler] = WeakKeyDictionary()


def sampling_backend(runtime: Runtime, sampling: Sampling) -> Backend:
    option = _OPTION_OF_MODEL.get(runtime.compiled.tables["model.kind"].tobytes())
    if option is None:
        raise UnsupportedError(
            Option("sampling"), f" needs a BPE or Unigram model, and this is {runtime.describe()}"
        )
    if (strength := getattr(sampling, option)) is None:
        raise InputError(f"the model is {runtime.describe()}, so use Sampling({option}=...)")
    if runtime.device != "cpu":
        raise UnsupportedError(
            Option("sampling"), " does not run on a GPU; load the tokenizer with device='cpu'"
        )
    if strength == 0:  # As in the reference, `ignore_merges` then still applies.
        return runtime.backend
    if runtime not in _SAMPLERS:
        _SAMPLERS[runtime] = _sampler(runtime)
    return _SamplingBackend(_SAMPLERS[runtime], strength, sampling.seed)


def _sampler(runtime: Runtime) -> _core.Sampler:
    from tokenloom._compiler.models.bpe import Bpe
    from tokenloom._compiler.tables import flatten
    from tokenloom._spec.models import BPE

    tables, model = runtime.compiled.tables, runtime.compiled.spec.model
    merges = Bpe(model, on_bytes=False).all_merges() if isinstance(model, BPE) else None
    return _core.Sampler(tables | flatten({"all_merges": merges}), runtime.rules.threads)


class _SamplingBackend:
    def __init__(self, sampler: _core.Sampler, strength: float, seed: int) -> None:
        self._sampler = sampler
        self._draw = strength, seed

    def tokenize(self, texts: TextColumns, request: Request, rules: RowRules) -> Tokens:
        columns, groups = texts.columns, texts.sample_splits
        how = request.align, request.split_special_tokens
        ids, splits, alignment = self._sampler.tokenize(
            columns, groups, texts.word_splits, *self._draw, *how
        )
        if len(columns) > 1:
            groups = np.arange(0, len(splits), len(columns))
        return make_tokens(ids, splits, groups, alignment, rules)

    def finish(self, texts: TextColumns, request: Request, layout: Layout) -> Tokens:
        return layout.finished_tokens(layout.lay_out(self.tokenize(texts, request, layout.rules)))

    def pad(self, texts: TextColumns, request: Request, layout: Layout) -> Batch:
        return layout.batch(layout.lay_out(self.tokenize(texts, request, layout.rules)))
