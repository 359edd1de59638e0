"""A tokenizer's tables and spec, read once and shared by every encoder derived from it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._arrays.template import FIXED, Template
from tokenloom._compiler.tables import Tables
from tokenloom._errors import warn
from tokenloom._formats import loom
from tokenloom._lazy import cached_property
from tokenloom._pickling import stable
from tokenloom._spec import ID_LIMIT
from tokenloom._spec.pieces import Pieces, Strings
from tokenloom._spec.settings import Role, Settings

if TYPE_CHECKING:
    from tokenloom._spec.added_tokens import AddedToken
    from tokenloom._spec.hashed import HashedPieces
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


class Lookup:
    """Tokens to ids and back. An added token comes before the model's pieces."""

    def __init__(self, pieces: Pieces | HashedPieces, added: dict[str, int]) -> None:
        self.pieces = pieces
        self.added = added
        self._added_by_id = {token_id: token for token, token_id in added.items()}

    def id_of(self, token: str) -> int | None:
        return self.added[token] if token in self.added else self.pieces.id_of(token)

    def token_of(self, token_id: int) -> str | None:
        piece = self.pieces.text_of(token_id)
        return self._added_by_id.get(token_id, piece)

    def to_dict(self) -> dict[str, int]:
        return self.pieces.to_dict() | self.added


@stable
class Compiled:
    """Whatever encoding does not need is made, or read from the file, on first use."""

    def __init__(self, tables: Tables, settings: Settings, source: Spec | loom.Loom) -> None:
        self.tables = tables
        self.settings = settings
        self._source = source
        self.on_decoding: Callable[[Tables], None] | None = None  # Is given newly made tables.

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
        """The new settings must be ones that no table depends on."""
        return Compiled(self.tables, settings, self._source)

    def with_added_tokens(self, tokens: Sequence[AddedToken], role: str | None) -> Compiled:
        """The `role` goes to the first token."""
        from tokenloom._compiler.pipeline import compile_pipeline
        from tokenloom._spec.spec import with_added_tokens

        spec = with_added_tokens(self.spec, tokens)
        _warn_of_pieces(self.spec, tokens)
        roles = dict(self.settings.roles)
        if role and (token_id := spec.token_id(tokens[0].content)) is not None:
            roles[role] = Role(tokens[0].content, token_id, "add_tokens")
        settings = replace(self.settings, roles=roles)
        return Compiled(compile_pipeline(spec, self.tables), settings, spec)

    @cached_property
    def spec(self) -> Spec:
        if not isinstance(self._source, loom.Loom):
            return replace(self._source, settings=self.settings)
        from tokenloom._formats.stored_spec import restore_spec

        return restore_spec(self._stored_spec, self.settings, self._source.origin)

    @cached_property
    def pieces(self) -> list[str | None]:
        """The token of each id, added tokens included; None where an id is unused."""
        return self.spec.pieces()

    @cached_property
    def lookup(self) -> Lookup:
        """From a file this skips the spec, whose readers take longer to import than the load."""
        file = self._source
        if not (self.has_strings and isinstance(file, loom.Loom)):
            return Lookup(self.spec.model.pieces, {t.content: t.id for t in self.spec.added_tokens})
        tables = file.section("lookup")
        slots = tables.get("slots", np.empty(0))
        pieces = loom.take_pieces(self._stored_spec, "pieces", file.origin, slots)
        added = loom.take_pieces(tables, "added", file.origin)
        try:
            pieces.id_of("")  # The core checks the slots when it first takes them.
        except _core.TableError as error:
            raise loom.damaged(file.origin, error) from None
        return Lookup(pieces, added.to_dict())

    @property
    def has_strings(self) -> bool:
        """False for a hash file, which can give the id of a token but not the token of an id."""
        return self.tables["model.kind"].tobytes() != b"hashed_word_piece"

    @property
    def template(self) -> Template:
        single, pair = (self.tables[f"template.{n}"].reshape(-1, 3) for n in ("single", "pair"))
        return Template(tuple(map(tuple, single.tolist())), tuple(map(tuple, pair.tolist())))

    def decoding_tables(self) -> Tables:
        return self._decoding_tables

    def digest(self) -> str:
        """The same for two tokenizers that are defined alike, wherever they were loaded from."""
        return self._digest.tobytes().hex()

    def to_bytes(self) -> bytes:
        """The content of a `.loom` file."""
        decoding = self._decoding_tables if self.has_strings else {}
        return b"".join(self.file_parts(decoding, digest=self._digest))

    def file_parts(self, decoding: Tables, **with_spec: NDArray[Any]) -> list[bytes | memoryview]:
        sections = {
            "encode": self.tables,
            "decode": decoding,
            "spec": self._stored_spec | with_spec,
            "lookup": {},
        }
        if isinstance(self.lookup.pieces, Pieces):
            added = self.lookup.added
            ids = np.array(list(added.values()), np.int32)
            sections["lookup"] = loom.store_pieces("added", Pieces(Strings.of(added), ids))
            sections["lookup"]["slots"] = self.lookup.pieces.index_tables()["slots"]
        return loom.file_parts(sections, self.settings)

    def __reduce__(self) -> tuple[Callable[[bytes], Compiled], tuple[bytes]]:
        return _unpickle, (self.to_bytes(),)

    @cached_property
    def _digest(self) -> NDArray[np.uint8]:
        """A saved file holds it, because making it means writing the vocabulary as JSON."""
        if isinstance(self._source, loom.Loom) and "digest" in self._stored_spec:
            return self._stored_spec["digest"]
        from tokenloom._formats.stored_spec import digest

        return np.frombuffer(digest(self.spec), np.uint8)

    @cached_property
    def _stored_spec(self) -> Tables:
        if not isinstance(self._source, loom.Loom):
            from tokenloom._formats.stored_spec import store_spec

            return store_spec(self._source)
        return self._source.section("spec")

    @cached_property
    def _decoding_tables(self) -> Tables:
        if isinstance(self._source, loom.Loom) and (stored := self._source.section("decode")):
            return stored

        from tokenloom._compiler.decoding import compile_decoding
        from tokenloom._compiler.pipeline import added_forms

        tables = compile_decoding(self.spec, added_forms(self.spec, self.tables))
        if self.on_decoding:
            self.on_decoding(tables)
        return tables


def _warn_of_pieces(spec: Spec, tokens: Sequence[AddedToken]) -> None:
    """Added tokens are sought in the text, which lacks the marks that a model's pieces have."""
    from tokenloom._spec.pre_tokenizers import ByteLevel, Metaspace

    prefixes = [getattr(spec.model, "continuing_subword_prefix", "")]
    prefixes += ["Ġ" for step in spec.pre_tokenizers if isinstance(step, ByteLevel)]
    prefixes += [step.replacement for step in spec.pre_tokenizers if isinstance(step, Metaspace)]
    suffix = getattr(spec.model, "end_of_word_suffix", "")
    for text in (token.content for token in tokens if not token.special):
        marks = [mark for mark in prefixes if mark and text.startswith(mark)]
        marks += [suffix] if suffix and text.endswith(suffix) else []
        if marks and text.replace(marks[0], "") and spec.token_id(text) is None:
            warn(
                f"{text!a} will be found only in text that itself holds {marks[0]!a}, never as a "
                "part of a word. Add it without that mark, or extend the model's own vocabulary."
            )
            return


def _unpickle(content: bytes) -> Compiled:
    return Compiled.of_file(loom.from_buffer(content, "the pickled encoder"))
