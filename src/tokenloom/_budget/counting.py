"""The number of tokens in each sample."""

from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.template import FIXED
from tokenloom._arrays.texts import TextColumns
from tokenloom._runtime.calls import Call
from tokenloom._runtime.runtime import Runtime


class CountOptions(TypedDict, total=False):
    add_special_tokens: bool
    split_special_tokens: bool | None


class TemplateSize(NamedTuple):
    """A row whose one text has n tokens has `tokens + repeats * n`."""

    tokens: int
    repeats: int

    @staticmethod
    def of(call: Call) -> "TemplateSize":
        if call.layout is None:
            return _NO_TEMPLATE
        segments = [segment for segment, _, _ in call.layout.rules.template.single]
        return TemplateSize(segments.count(FIXED), segments.count(0))


_NO_TEMPLATE = TemplateSize(0, 1)


def count_tokens(runtime: Runtime, samples: TextColumns, call: Call) -> NDArray[np.int64]:
    is_one_column = samples.sample_splits is None and len(samples.given_columns) == 1
    if is_one_column and runtime.device == "cpu" and not runtime.split:
        counts = runtime.engine.count(samples.columns[0], call.request)
        template = TemplateSize.of(call)
        return template.tokens + template.repeats * counts if call.layout else counts
    if call.layout:
        return runtime.backend.finish(samples, call.request, call.layout).lengths
    return runtime.backend.tokenize(samples, call.request, runtime.rules).lengths
