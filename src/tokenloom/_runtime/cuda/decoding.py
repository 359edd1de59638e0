"""Decoding for an encoder on a GPU: ids that are there are spelled there."""

from collections.abc import Callable
from typing import Any

from tokenloom._compiler.tables import Tables
from tokenloom._lazy import cached_property
from tokenloom._runtime.cuda.device import Device
from tokenloom._runtime.cuda.spelling import Speller, holds_device_ids, is_lookup
from tokenloom._runtime.decoding import Decoding


class CudaDecoding(Decoding):
    def __init__(self, tables: Callable[[], Tables], threads: int, device: Device) -> None:
        super().__init__(tables, threads)
        self._device = device

    def text(
        self, ids: Any, *, skip_special_tokens: bool = False, skip_unknown_ids: bool = False
    ) -> str | list[str]:
        speller = self._speller if holds_device_ids(ids) else None
        texts = speller.texts(ids, bool(skip_special_tokens)) if speller else None
        if texts is None:
            return super().text(
                ids, skip_special_tokens=skip_special_tokens, skip_unknown_ids=skip_unknown_ids
            )
        if isinstance(texts, str):
            return self.textprocess([[texts]])[0]
        return self.textprocess(zip(texts)) if self._tables["clean_up.count"][0] else texts

    @cached_property
    def _speller(self) -> Speller | None:
        assert self._native  # Building it checks every index in the tables.
        return Speller(self._device, self._tables) if is_lookup(self._tables) else None
