"""The Backend that runs on a GPU. Whatever the kernels cannot do exactly goes to the CPU's."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.batch import Batch, Extras, make_batch
from tokenloom._arrays.ragged import gather
from tokenloom._arrays.template import RowRules
from tokenloom._arrays.texts import TextColumns
from tokenloom._arrays.tokens import Tokens, make_tokens
from tokenloom._compiler.tables import Tables
from tokenloom._core import Request
from tokenloom._rows.layout import Layout
from tokenloom._runtime.backend import Backend
from tokenloom._runtime.cuda.cells import Ragged
from tokenloom._runtime.cuda.columns import read_column
from tokenloom._runtime.cuda.device import NeedsCpu
from tokenloom._runtime.cuda.extras import LazyExtras
from tokenloom._runtime.cuda.padding import Segments, pad_segments
from tokenloom._runtime.cuda.tables import DeviceTables
from tokenloom._runtime.cuda.tokenizing import tokenize_column
from tokenloom._spec.spec import Spec


class CudaBackend:
    def __init__(self, spec: Spec, tables: Tables, cpu: Backend) -> None:
        self._tables = DeviceTables(spec, tables)
        self.device = self._tables.device
        self._cpu = cpu
        self._trims_offsets = "trimmer.by_id" in tables

    def tokenize(self, texts: TextColumns, request: Request, rules: RowRules) -> Tokens:
        with self.device.current():
            with suppress(NeedsCpu):
                return self._on_host(texts, request, rules)
            return self._cpu.tokenize(texts, request, rules)

    def finish(self, texts: TextColumns, request: Request, layout: Layout) -> Tokens:
        """The result is on the host, so the template is added there and less has to be copied."""
        with self.device.current():
            with suppress(NeedsCpu):
                tokens = self._on_host(texts, request, layout.rules)
                return layout.finished_tokens(layout.lay_out(tokens))
            return self._cpu.finish(texts, request, layout)

    def pad(self, texts: TextColumns, request: Request, layout: Layout) -> Batch:
        device, kind = self.device, layout.return_tensors
        buffers = [a for each in texts.given_columns if type(each) is tuple for a in each[:2]]
        from_cupy = any(isinstance(array, device.cupy.ndarray) for array in buffers)
        with device.current(kind, after_cupy=from_cupy):
            with suppress(NeedsCpu):
                batch = self._pad(texts, request, layout)
                batch.update({name: device.as_tensor(array, kind) for name, array in batch.items()})
                return batch
            sending = replace(layout, to_tensor=partial(device.send, kind=kind))
            return self._cpu.pad(texts, request, sending)

    def _pad(self, texts: TextColumns, request: Request, layout: Layout) -> Batch:
        stride = _segments_per_sample(texts.sample_splits)
        segments = [
            Segments(cells, splits[first:], stride)
            for cells, splits in self._columns(texts, request, layout.rules.threads)
            for first in range(stride)
        ]
        count = (len(segments[0].splits) - 1) // stride
        inputs, extras = pad_segments(self.device, segments, count, layout)
        lazy_extras = cast(Extras, LazyExtras(self.device, extras))
        return make_batch(inputs, lazy_extras, layout.rules)

    def _on_host(self, texts: TextColumns, request: Request, rules: RowRules) -> Tokens:
        return _download(self._columns(texts, request, rules.threads), texts.sample_splits, rules)

    def _columns(self, texts: TextColumns, request: Request, threads: int) -> list[Ragged]:
        """The tokens of each column, with a row for each segment."""
        if request.align and self._trims_offsets:
            raise NeedsCpu
        results = []
        for source in texts.given_columns:
            with read_column(self.device, source, threads) as column:
                ragged = tokenize_column(self._tables, self._cpu, column, request)
            if texts.word_splits is not None:
                ragged = self._join_words(ragged, texts.word_splits)
            results.append(ragged)
        if len({len(each.splits) for each in results}) > 1:
            raise NeedsCpu
        return results

    def _join_words(self, words: Ragged, word_splits: NDArray[np.int64]) -> Ragged:
        """From a row for each word to one for each segment, with the words numbered as given."""
        device, cupy, cells = self.device, self.device.cupy, words.cells
        if cells.word_ids is not None:
            numbers = np.arange(word_splits[-1]) - word_splits[:-1].repeat(np.diff(word_splits))
            rows = cupy.searchsorted(words.splits[1:], cupy.arange(len(cells.ids)), side="right")
            cells = cells._replace(word_ids=device.upload(numbers.astype(np.int32))[rows])
        return Ragged(cells, words.splits[device.upload(word_splits)])


def _segments_per_sample(sample_splits: NDArray[np.int64] | None) -> int:
    """Within one column. The kernels take only batches of all single texts, or of all pairs."""
    if sample_splits is None:
        return 1
    counts = np.diff(sample_splits)
    for count in (1, 2):
        if (counts == count).all():
            return count
    raise NeedsCpu


def _download(
    columns: list[Ragged], sample_splits: NDArray[np.int64] | None, rules: RowRules
) -> Tokens:
    splits = [column.splits.get() for column in columns]
    by_field = zip(*(column.cells for column in columns), strict=True)
    fields = [[array.get() for array in each] for each in by_field if each[0] is not None]
    if len(columns) == 1:
        segment_splits, (ids, *aligned) = splits[0], (arrays[0] for arrays in fields)
    else:  # Each sample's segments go side by side.
        bounds = np.stack([splits[0], splits[1] + splits[0][-1]], axis=1)
        cells, segment_splits = gather(bounds[:-1].reshape(-1), bounds[1:].reshape(-1))
        ids, *aligned = (np.concatenate(arrays)[cells] for arrays in fields)
        sample_splits = np.arange(0, len(segment_splits), 2)
    alignment = (aligned[0], aligned[1], np.zeros(len(ids), np.uint8)) if aligned else None
    return make_tokens(ids, segment_splits, sample_splits, alignment, rules)
