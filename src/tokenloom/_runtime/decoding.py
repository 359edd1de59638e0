"""Ids back to text: the built-in `decode` and `textprocess` stages, and both in one pass."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._arrays.id_rows import IGNORED_LABEL, IdRows, as_id_rows
from tokenloom._compiler.tables import Tables
from tokenloom._errors import PLACE, FormatError, InputError, Option
from tokenloom._lazy import cached_property
from tokenloom._runtime.stream import Stream, checked_stops, known_ids

_TEXT = _core.DecodeOptions()
_TEXT_WITHOUT_SPECIAL = _core.DecodeOptions(skips_special=True)
_BYTES = _core.DecodeOptions(as_bytes=True)
_BYTES_WITHOUT_SPECIAL = _core.DecodeOptions(as_bytes=True, skips_special=True)


class Decoding:
    """Loads its tables on first use. If two threads do so at once, either result serves."""

    def __init__(self, tables: Callable[[], Tables], threads: int) -> None:
        self._make_tables = tables
        self._threads = threads

    def text(
        self, ids: Any, *, skip_special_tokens: bool = False, skip_unknown_ids: bool = False
    ) -> str | list[str]:
        """`textprocess(decode(ids))` in one native call; a single row gives a `str`."""
        options = _TEXT_WITHOUT_SPECIAL if skip_special_tokens else _TEXT
        texts: str | list[str] = self._joined(ids, options, skip_unknown_ids)
        return texts

    def raw_bytes(
        self, ids: Any, *, skip_special_tokens: bool = False, skip_unknown_ids: bool = False
    ) -> bytes | list[bytes]:
        """`text` as UTF-8, except that broken characters keep their bytes."""
        options = _BYTES_WITHOUT_SPECIAL if skip_special_tokens else _BYTES
        joined: bytes | list[bytes] = self._joined(ids, options, skip_unknown_ids)
        return joined

    def token_bytes(self) -> list[bytes]:
        return self._native.token_bytes()

    def rows(self, ids: Any, skip_unknown_ids: bool) -> IdRows:
        rows = as_id_rows(ids)
        if not skip_unknown_ids or not (unknown := np.flatnonzero(self._are_unknown(rows))).size:
            return rows
        splits = rows.row_splits - unknown.searchsorted(rows.row_splits)
        kept: NDArray[Any] = np.delete(rows.ids, unknown)
        return IdRows(kept, splits, rows.is_single)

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

    def stream(
        self,
        *,
        prompt: Any = None,
        stop: str | Iterable[str] | None = None,
        skip_special_tokens: bool = False,
        skip_unknown_ids: bool = False,
    ) -> Stream:
        options = _TEXT_WITHOUT_SPECIAL if skip_special_tokens else _TEXT
        stops = checked_stops(stop)
        prompt_ids = [] if prompt is None else self._prompt_ids(prompt, skip_unknown_ids)
        read_ids = partial(known_ids, self._vocabulary_size, skip_unknown_ids)
        return Stream(self._native.stream(options, prompt_ids, stops, read_ids), stops)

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

    def _joined(self, ids: Any, options: _core.DecodeOptions, skip_unknown_ids: bool) -> Any:
        native = self._native
        if type(ids) is list:
            try:
                if (text := native.text_of_short_list(ids, IGNORED_LABEL, options)) is not None:
                    return text
            except IndexError:
                pass  # The general way skips the id, or names it.
        rows = self.rows(ids, skip_unknown_ids)
        try:
            texts = native.texts(rows.ids, rows.row_splits, options, self._threads)
        except IndexError:
            raise self._unknown_id(rows) from None
        return texts[0] if rows.is_single else texts

    def _prompt_ids(self, prompt: Any, skip_unknown_ids: bool) -> list[int]:
        rows = self.rows(prompt, skip_unknown_ids)
        if (count := len(rows.row_splits) - 1) != 1:
            raise InputError(
                Option("prompt"),
                f" takes one row of ids, not {count}. Use one stream for each row.",
            )
        if self._are_unknown(rows).any():
            raise self._unknown_id(rows)
        ids: list[int] = rows.ids.tolist()
        return ids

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

    def _are_unknown(self, rows: IdRows) -> NDArray[np.bool_]:
        return (rows.ids < 0) | (rows.ids >= self._vocabulary_size)

    def _unknown_id(self, rows: IdRows) -> ValueError:
        is_unknown = self._are_unknown(rows)
        return InputError(
            f"The id {rows.ids[is_unknown][0]} in ",
            PLACE,
            f" is outside the vocabulary of {self._vocabulary_size} tokens. Decode with the "
            "tokenizer that made the ids. If the model has more outputs than tokens, pass ",
            Option("skip_unknown_ids", True),
            ".",
            row=_rows_at(rows, is_unknown)[0],
        )


def _rows_at(rows: IdRows, chosen: NDArray[np.bool_]) -> list[int]:
    return [*map(int, rows.row_splits.searchsorted(np.flatnonzero(chosen), "right") - 1)]
