"""Tokenizing inside other engines, one Arrow batch at a time."""

from collections.abc import Mapping
from typing import Any, TypeVar, overload

import numpy as np
import pyarrow as pa

from tokenloom._encoder.text_encoder import TextEncoder, check_encoder
from tokenloom._options import suggesting_options
from tokenloom._reading.columns import find_column
from tokenloom.corpus._rows import Tokenizing

_Arrow = TypeVar("_Arrow")


class BatchTokenizer:
    """A picklable callable that adds a column of ids to a batch, inside another engine.

    For `datasets`, use `dataset.with_format("arrow").map(BatchTokenizer(enc), batched=True)`. For
    Ray Data, use `dataset.map_batches(BatchTokenizer(enc), batch_format="pyarrow")`.

    - `enc`: the encoder.
    - `column`, `output_column`: the names of the texts and of their ids.
    - `add_special_tokens`, `append_eos`, `split_special_tokens`: as in `shard`.

    >>> import pyarrow as pa
    >>> from tokenloom.corpus import BatchTokenizer
    >>> BatchTokenizer(enc)(pa.table({"text": ["red fox", "owl"]})).to_pydict()
    {'text': ['red fox', 'owl'], 'input_ids': [[2417, 4419], [13547]]}
    """

    __module__ = "tokenloom.corpus"

    @suggesting_options
    def __init__(
        self,
        enc: TextEncoder,
        *,
        column: str = "text",
        output_column: str = "input_ids",
        add_special_tokens: bool = False,
        append_eos: bool = False,
        split_special_tokens: bool = True,
    ) -> None:
        check_encoder(enc)
        self._enc = enc
        self._column = column
        self._output_column = output_column
        self._tokenizing = Tokenizing(
            add_special_tokens=add_special_tokens,
            split_special_tokens=split_special_tokens,
            eos_id=enc.vocab.eos_id if append_eos else None,
        )

    @overload
    def __call__(self, batch: Mapping[str, Any]) -> dict[str, Any]: ...
    @overload
    def __call__(self, batch: _Arrow) -> _Arrow: ...
    def __call__(self, batch: Any) -> Any:
        """The `batch` with its new column.

        An Arrow table or record batch comes back as one, and its text is never copied. A mapping of
        columns, which is what engines pass unless asked for Arrow, comes back as a dict.
        """
        if not isinstance(batch, pa.Table | pa.RecordBatch | Mapping):
            raise TypeError(
                "BatchTokenizer takes an Arrow table or record batch, or a mapping of columns, "
                f"not {type(batch).__name__}. Ask your engine for Arrow batches."
            )
        names = list(batch) if isinstance(batch, Mapping) else batch.column_names
        texts = batch[names[find_column(self._column, names, "the batch")]]
        if isinstance(texts, str):
            raise TypeError("BatchTokenizer takes batches, not single rows. Pass batched=True.")
        rows = self._tokenizing.apply(self._enc, texts)
        if isinstance(batch, Mapping):
            return {**batch, self._output_column: np.split(rows.ids, rows.row_splits[1:])[:-1]}
        if self._output_column in names:
            batch = batch.drop_columns(self._output_column)
        return batch.append_column(self._output_column, rows.to_arrow())
