"""Ids back to text: the built-in `decode` and `textprocess` stages, and both in one pass."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._arrays.id_rows import IGNORED_LABEL, IdRows, as_id_rows
from tokenloom._compiler.tables import Tables
from tokenloom._errors import PLACE, FormatError, InputError
from tokenloom._lazy import cached_property
from tokenloom._runtime.stream import Stream


class Decoding:
    """Loads its tables on first use. If two threads do so at once, either result serves."""

    def __init__(self, tables: Callable[[], Tables], threads: int) -> None:
        self._make_tables = tables
        self._threads = threads

    def text(self, ids: Any, *, skip_special_tokens: bool = False) -> str | list[str]:
        """`textprocess(decode(ids))` in one native call; a single row gives a `str`."""
        native, skip = self._native, bool(skip_special_tokens)
        if type(ids) is list:
            try:
                if (text := native.text_of_short_list(ids, IGNORED_LABEL, skip)) is not None:
                    return text
            except IndexError:
                raise self._unknown_id(as_id_rows(ids)) from None
        rows = as_id_rows(ids)
        try:
            texts = native.texts(rows.ids, rows.row_splits, skip, self._threads)
        except IndexError:
            raise self._unknown_id(rows) from None
        return texts[0] if rows.is_single else texts

    def decode(self, ids: Any, *, skip_special_tokens: bool = False) -> list[list[str]]:
        """The text of each kept token. A split character belongs to the token that completes it."""
        rows = as_id_rows(ids)
        try:
            return self._native.token_texts(rows.ids, rows.row_splits, bool(skip_special_tokens))
        except IndexError:
            raise self._unknown_id(rows) from None

    def textprocess(self, rows: Iterable[Iterable[str]]) -> list[str]:
        """Join the texts of each row's tokens, and clean up spaces if the model asks for that."""
        texts = list(map("".join, rows))
        if self._tables["clean_up.count"][0]:
            from tokenloom._compiler.decoding.clean_up import TEXT_CLEAN_UP

            for old, new in TEXT_CLEAN_UP:
                texts = [text.replace(old, new) for text in texts]
        return texts

    def stream(self, *, skip_special_tokens: bool = False) -> Stream:
        return Stream(self._native.stream(bool(skip_special_tokens)), self._vocabulary_size)

    def rows_unlike_reference(
        self, ids: Any, texts: Sequence[str], *, skip_special_tokens: bool = False
    ) -> list[int]:
        """The rows whose `texts`, as decoded here, the reference might decode differently."""
        rows = as_id_rows(ids)
        found: set[int] = set()
        for case in ("always", "when_skipping") if skip_special_tokens else ("always",):
            if (suspects := self._tables[f"unlike_reference.{case}"]).size:
                found.update(_rows_at(rows, np.isin(rows.ids, suspects)))
        if self._tables["replaces_each_byte"][0]:
            # Invalid bytes show as U+FFFD in the text, unless a later replacement removes that.
            if self._edits_touch_replacement_character:
                return list(range(len(texts)))
            found.update(row for row, text in enumerate(texts) if "\ufffd" in text)
        return sorted(found)

    @cached_property
    def _tables(self) -> Tables:
        return self._make_tables()

    @cached_property
    def _native(self) -> _core.Decoder:
        try:
            return _core.Decoder(self._tables)
        except _core.TableError as error:
            raise FormatError(f"Cannot decode: {error}. Compile the tokenizer again.") from None

    @cached_property
    def _edits_touch_replacement_character(self) -> bool:
        patterns = (table for name, table in self._tables.items() if name.endswith(".pattern"))
        return any("\ufffd".encode() in pattern.tobytes() for pattern in patterns)

    @property
    def _vocabulary_size(self) -> int:
        return self._tables["traits"].nbytes

    def _unknown_id(self, rows: IdRows) -> ValueError:
        is_unknown = (rows.ids < 0) | (rows.ids >= self._vocabulary_size)
        return InputError(
            f"The id {rows.ids[is_unknown][0]} in ",
            PLACE,
            f" is outside the vocabulary of {self._vocabulary_size} tokens. Decode with the "
            "tokenizer that made the ids, and cut a model's scores to the size of the vocabulary.",
            row=_rows_at(rows, is_unknown)[0],
        )


def _rows_at(rows: IdRows, chosen: NDArray[np.bool_]) -> list[int]:
    return [*map(int, rows.row_splits.searchsorted(np.flatnonzero(chosen), "right") - 1)]
