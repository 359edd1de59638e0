"""Ids to bytes. Unlike elsewhere in tokenloom, every id must have a token, and -100 is an error."""

from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tokenloom import _core
from tokenloom._arrays.id_rows import flatten_int_lists
from tokenloom._spec.pieces import Pieces

AS_BYTES = _core.DecodeOptions(as_bytes=True, refuses_unused=True)
AS_TEXT = _core.DecodeOptions(refuses_unused=True)  # As Python's errors="replace" gives it.


class Decoder:
    def __init__(self, ranked: Pieces, special: Pieces) -> None:
        from tokenloom._compiler.decoding import compile_byte_decoding

        # Of two tokens with one id the later counts, and tiktoken prefers the ranked one.
        self._tokens = Pieces(special.texts + ranked.texts, np.append(special.ids, ranked.ids))
        self._native = _core.Decoder(compile_byte_decoding(self._tokens))

    def row(self, ids: Sequence[int], options: _core.DecodeOptions) -> Any:
        if type(ids) is list:
            try:
                if (text := self._native.text_of_short_list(ids, None, options)) is not None:
                    return text
            except IndexError:
                pass  # The general way names the id.
        return self.rows([ids], options, threads=1)[0]

    def each(self, ids: Iterable[int]) -> list[bytes]:
        flat = np.array(self._checked(ids), np.int32)
        return self._native.texts(flat, np.arange(len(flat) + 1), AS_BYTES, 1)

    def rows(
        self, batch: Iterable[Sequence[int]], options: _core.DecodeOptions, threads: int
    ) -> list[Any]:
        rows = list(batch)
        flat = flatten_int_lists(rows, None)
        if flat is None:
            rows = list(map(self._checked, rows))
            flat = flatten_int_lists(rows, None)
            assert flat
        try:
            return self._native.texts(*flat, options, threads)
        except IndexError:
            for row in rows:
                self._checked(row)
            raise

    def _checked(self, row: Any) -> list[int]:
        """The array raises tiktoken's TypeError and OverflowError, since ids are 32-bit there."""
        if isinstance(row, str):
            raise TypeError(f"expected a sequence of ids, not the string {row!r:.60}")
        ids = array("I", list(row.tolist() if hasattr(row, "tolist") else row))
        values, places = np.frombuffer(ids, np.uint32), self._tokens.places_by_id
        is_unknown = (values >= len(places)) | (places.take(values, mode="clip") < 0)
        if is_unknown.any():
            raise KeyError(f"Invalid token for decoding: {values[is_unknown][0]}")
        return ids.tolist()
