"""The `Encoding` of each row. Few callers read it, so it is made on first use.

Ids, tokens, offsets, word ids and sequence ids come from our engine. For all else, and wherever the
original has a quirk, the original encodes the batch as it would have at the time of the call.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from tokenloom._lazy import cached_property
from tokenloom.compat.transformers._engine import Engine, PostProcessing
from tokenloom.compat.transformers._plans import Plan
from tokenloom.compat.transformers._samples import Samples
from tokenloom.compat.transformers._tables import Table, spans


class Call:
    """All that is needed to repeat one call. It shares no array with the caller's result."""

    def __init__(
        self, engine: Engine, processing: PostProcessing, plan: Plan, samples: Samples
    ) -> None:
        self.engine = engine
        self.processing = processing
        self.plan = plan
        self.samples = samples

    def run(self, *, align: bool) -> Table:
        backend, layout = self.engine.runtime.backend, self.plan.layout
        lay_out = backend.pad if layout.padded else backend.finish
        return Table(lay_out(self.samples.texts, self.plan.request.with_align(align), layout))

    @cached_property
    def aligned(self) -> Table:
        return self.run(align=True)

    @cached_property
    def has_original_offsets(self) -> bool:
        shifts = self.engine.shifts
        return self.processing.has_same_offsets and not shifts.are_possible(self.samples.strings())

    @cached_property
    def has_original_spellings(self) -> bool:
        padding = self.plan.state.padding
        if (
            padding
            and self.engine.runtime.vocab.id_to_token(padding["pad_id"]) != padding["pad_token"]
        ):
            return False
        return not self.processing.has_own_spellings

    @cached_property
    def originals(self) -> list[Any]:
        encodings = self.engine.snapshot.encodings(self.samples.for_original(), self.plan.state)
        if not self.plan.overflows:
            return encodings
        return [window for first in encodings for window in (first, *first.overflowing)]


class Encoding:
    """Stands in for a `tokenizers.Encoding`, and is pickled and copied as one."""

    __slots__ = ("_call", "_index")

    def __init__(self, call: Call, index: int) -> None:
        self._call = call
        self._index = index

    @property
    def n_sequences(self) -> int:
        return len(self._call.samples.columns)

    @property
    def ids(self) -> Any:
        return self._cells(self._call.aligned.inputs["input_ids"]).tolist()

    @property
    def tokens(self) -> Any:
        call, ids = self._call, self.ids
        if not (call.has_original_spellings and call.engine.ids_spelled_by_text.isdisjoint(ids)):
            return self._original.tokens
        return list(map(call.engine.runtime.compiled.pieces.__getitem__, ids))

    @property
    def offsets(self) -> Any:
        if not self._call.has_original_offsets:
            return self._original.offsets
        return spans(self._cells(self._call.aligned.rows.offsets))

    @property
    def word_ids(self) -> Any:
        return self._optional(self._call.aligned.rows.word_ids)

    @property
    def sequence_ids(self) -> Any:
        if (
            self._call.processing.post_processor is None
        ):  # The original then gives padding a sequence.
            return self._original.sequence_ids
        return self._optional(self._call.aligned.rows.sequence_ids)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return repr(self._original)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return type(self._original), (), self._original.__getstate__()

    @property
    def _original(self) -> Any:
        return self._call.originals[self._index]

    def _cells(self, column: NDArray[Any]) -> Any:
        return self._call.aligned.row(column, self._index)

    def _optional(self, column: NDArray[Any]) -> list[int | None]:
        return [None if value < 0 else value for value in self._cells(column).tolist()]


class Encodings(Sequence[Any]):
    """Stands in for the list of them."""

    __slots__ = ("_call", "_count")

    def __init__(self, call: Call, count: int) -> None:
        self._call = call
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        chosen = range(self._count)[index]
        if isinstance(chosen, range):
            return [Encoding(self._call, row) for row in chosen]
        return Encoding(self._call, chosen)

    def __iter__(self) -> Iterator[Any]:
        return (Encoding(self._call, row) for row in range(self._count))

    def __add__(self, other: Any) -> list[Any]:
        return [*self, *other]

    def __radd__(self, other: Any) -> list[Any]:
        return [*other, *self]

    def __repr__(self) -> str:
        return repr(self._call.originals)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return list, (self._call.originals,)
