"""What to draw for each id."""

from collections.abc import Mapping
from typing import Protocol

from tokenloom._views.drawing import Cell, Kind
from tokenloom._views.escapes import printable


class Vocabulary(Protocol):
    """The part of `enc.vocab` that a drawing reads."""

    @property
    def special_tokens(self) -> Mapping[str, str]: ...
    @property
    def special_ids(self) -> frozenset[int]: ...
    def token_to_id(self, token: str) -> int | None: ...
    def id_to_token(self, token_id: int) -> str | None: ...
    def token_bytes(self) -> list[bytes]: ...


class Spelling:
    """Without a vocabulary, or with one that cannot decode, each id is drawn as its number."""

    def __init__(self, vocabulary: Vocabulary | None) -> None:
        self._vocabulary = vocabulary
        self._bytes: list[bytes] = []
        self._kinds: dict[int | None, Kind] = {}
        self.unknown_id = -1
        if vocabulary is None:
            return
        ids = {role: vocabulary.token_to_id(t) for role, t in vocabulary.special_tokens.items()}
        self._kinds = dict.fromkeys([*vocabulary.special_ids, *ids.values()], "special")
        self._kinds[ids.get("mask")] = "masked"
        # GPT-2's end token is also its unknown token, but never stands for unknown text.
        if (unknown := ids.pop("unk", None)) is not None and unknown not in ids.values():
            self.unknown_id, self._kinds[unknown] = unknown, "unknown"
        try:
            self._bytes = vocabulary.token_bytes()
        except ValueError:  # A cuDF hash file holds no strings.
            self._vocabulary = None

    @property
    def has_text(self) -> bool:
        return self._vocabulary is not None

    def cell(self, token_id: int) -> Cell:
        kind = self._kinds.get(token_id, "token")
        if self._vocabulary is None:
            return Cell(f" {token_id} ", kind)
        is_known = 0 <= token_id < len(self._bytes)
        if not is_known or (piece := self._vocabulary.id_to_token(token_id)) is None:
            return Cell(f"<id {token_id}>", "unknown", details="not in the vocabulary")
        text = self._bytes[token_id].decode(errors="surrogateescape") if kind == "token" else piece
        return Cell(text or piece, kind, details=f"{token_id} {printable(piece)}")

    def continues_character(self, token_id: int) -> bool:
        return 0 <= token_id < len(self._bytes) and b"\x80" <= self._bytes[token_id][:1] <= b"\xbf"
