"""A tokenizer's tables and spec, read once and shared by every encoder derived from it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.template import FIXED, Template
from tokenloom._compiler.tables import Tables
from tokenloom._formats import loom
from tokenloom._lazy import cached_property
from tokenloom._spec import ID_LIMIT
from tokenloom._spec.settings import Settings

if TYPE_CHECKING:
    from tokenloom._spec.spec import Spec


def _is_template(table: NDArray[Any], segments: int) -> bool:
    if not loom.is_table(table, np.int32) or len(table) % 3:
        return False
    return bool(((table[::3] >= FIXED) & (table[::3] < segments)).all())


# The tables that only Python reads, and a check of each. The core checks those that it takes.
_PYTHON_TABLES: dict[str, Callable[[NDArray[Any]], bool]] = {
    "id_count": lambda table: loom.is_table(table, np.int64, 1) and 0 <= table[0] <= ID_LIMIT,
    "special_ids": loom.are_ids,
    "template.single": lambda table: _is_template(table, 1),
    "template.pair": lambda table: _is_template(table, 2),
}


class Compiled:
    """Whatever encoding does not need is made, or read from the file, on first use."""

    def __init__(self, tables: Tables, settings: Settings, source: Spec | loom.Loom) -> None:
        self.tables = tables
        self.settings = settings
        self._source = source

    @classmethod
    def of_spec(cls, spec: Spec) -> Compiled:
        from tokenloom._compiler.decoding import check_decoders
        from tokenloom._compiler.pipeline import compile_pipeline

        check_decoders(spec)
        return cls(compile_pipeline(spec), spec.settings, spec)

    @classmethod
    def of_file(cls, file: loom.Loom) -> Compiled:
        if not file.is_current:
            from tokenloom._formats.stored_spec import restore_spec

            return cls.of_spec(restore_spec(file.section("spec"), file.settings, file.origin))
        tables = file.section("encode")
        for name, is_sound in _PYTHON_TABLES.items():
            if name not in tables or not is_sound(tables[name]):
                raise loom.damaged(file.origin, f"the table {name!r} is missing or wrong")
        return cls(tables, file.settings, file)

    def with_settings(self, settings: Settings) -> Compiled:
        """Only settings that leave the tables as they are."""
        return Compiled(self.tables, settings, self._source)

    @cached_property
    def spec(self) -> Spec:
        if not isinstance(self._source, loom.Loom):
            return replace(self._source, settings=self.settings)
        from tokenloom._formats.stored_spec import restore_spec

        return restore_spec(self._stored_spec, self.settings, self._source.origin)

    @cached_property
    def pieces(self) -> list[str | None]:
        return self.spec.pieces()

    @property
    def has_strings(self) -> bool:
        """Without them, whatever asks the spec for its pieces gets an error that says so."""
        return self.tables["model.kind"].tobytes() != b"hashed_word_piece"

    @property
    def template(self) -> Template:
        single, pair = (self.tables[f"template.{n}"].reshape(-1, 3) for n in ("single", "pair"))
        return Template(tuple(map(tuple, single.tolist())), tuple(map(tuple, pair.tolist())))

    def decoding_tables(self) -> Tables:
        return self._decoding_tables

    def digest(self) -> str:
        """The same for two tokenizers that are defined alike, wherever they were loaded from."""
        import hashlib

        digest = hashlib.sha256()
        for name in sorted(self._stored_spec):
            digest.update(self._stored_spec[name].data)
        return digest.hexdigest()

    def to_bytes(self) -> bytes:
        """The content of a `.loom` file."""
        sections = {"encode": self.tables}
        if self.has_strings:
            sections["decode"] = self._decoding_tables
        return loom.to_bytes(sections | {"spec": self._stored_spec}, self.settings)

    def __reduce__(self) -> tuple[Callable[[bytes], Compiled], tuple[bytes]]:
        return _unpickle, (self.to_bytes(),)

    @cached_property
    def _stored_spec(self) -> Tables:
        if not isinstance(self._source, loom.Loom):
            from tokenloom._formats.stored_spec import store_spec

            return store_spec(self._source)
        return self._source.section("spec")

    @cached_property
    def _decoding_tables(self) -> Tables:
        if self.has_strings and isinstance(self._source, loom.Loom):
            return self._source.section("decode")

        from tokenloom._compiler.decoding import compile_decoding
        from tokenloom._compiler.pipeline import added_forms

        pieces = self.spec.pieces()
        for token, form in added_forms(self.spec, self.tables).items():
            pieces[token.id] = form
        return compile_decoding(self.spec, pieces)


def _unpickle(content: bytes) -> Compiled:
    return Compiled.of_file(loom.from_buffer(content, "the pickled encoder"))
