"""Tokens and their ids."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING

from tokenloom._errors import InputError, Option
from tokenloom._spec.settings import ROLES

if TYPE_CHECKING:
    from tokenloom._runtime.compiled import Compiled


class _RoleId:
    """The id of the token with one role. Asking for one that the model lacks is an error."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._role = name.removesuffix("_id")

    def __get__(self, vocabulary: Vocabulary | None, owner: type) -> int:
        if vocabulary is None:
            return self  # type: ignore[return-value]
        role = vocabulary._compiled.settings.roles.get(self._role)
        if role is None:
            raise InputError(
                f"this tokenizer's files name no {self._role} token; pass ",
                Option(f"{self._role}_token", text=f"{self._role}_token= to tokenloom.load"),
            )
        return role.id


class Vocabulary:
    """An encoder's tokens and their ids, as `enc.vocab`.

    `len(vocab)` is one more than the largest id, which is the size that an embedding needs.
    `bos_id`, `eos_id`, `unk_id`, `sep_id`, `pad_id`, `cls_id` and `mask_id` are the ids of the
    roles. Asking for one that the tokenizer's files do not name is a `ValueError`.

    >>> len(enc.vocab), enc.vocab.mask_id, "fox" in enc.vocab
    (30522, 103, True)
    """

    __module__ = "tokenloom"

    bos_id = _RoleId()
    eos_id = _RoleId()
    unk_id = _RoleId()
    sep_id = _RoleId()
    pad_id = _RoleId()
    cls_id = _RoleId()
    mask_id = _RoleId()

    def __init__(self, compiled: Compiled) -> None:
        """Private: use `enc.vocab`."""
        from tokenloom._runtime.compiled import Compiled

        if not isinstance(compiled, Compiled):
            raise TypeError("a Vocabulary is an encoder's vocab; see tokenloom.from_words")
        self._compiled = compiled

    @property
    def special_tokens(self) -> dict[str, str]:
        """The token for each role that is known, such as `{"pad": "[PAD]", ...}`."""
        roles = self._compiled.settings.roles
        return {name: roles[name].token for name in ROLES if name in roles}

    @property
    def special_ids(self) -> frozenset[int]:
        """The ids that `skip_special_tokens` leaves out."""
        return frozenset(self._compiled.tables["special_ids"].tolist())

    def token_to_id(self, token: str) -> int | None:
        """The id of a `token`, spelled as in the vocabulary; or None if there is no such token.

        >>> enc.vocab.token_to_id("##izer"), enc.vocab.token_to_id("Fox")
        (17629, None)
        """
        return self._compiled.lookup.id_of(token) if isinstance(token, str) else None

    def id_to_token(self, token_id: int) -> str | None:
        """The vocabulary's spelling of `token_id`, or None if no token has that id.

        >>> enc.vocab.id_to_token(17629), enc.vocab.id_to_token(40_000)
        ('##izer', None)
        """
        return self._compiled.lookup.token_of(operator.index(token_id))

    def to_dict(self) -> dict[str, int]:
        """The id of every token, added ones included.

        >>> enc.vocab.to_dict()["fox"]
        4419
        """
        return self._compiled.lookup.to_dict()

    def token_bytes(self) -> list[bytes]:
        """The bytes that each id adds in the middle of a text, as grammar engines take them.

        A special token gives its text, and an id without a token gives `b""`.

        >>> enc.vocab.token_bytes()[19204], enc.vocab.token_bytes()[17629]
        (b' token', b'izer')
        """
        from tokenloom._runtime.decoding import Decoding

        return Decoding(self._compiled.decoding_tables, threads=1).token_bytes()

    def __contains__(self, token: object) -> bool:
        return isinstance(token, str) and self.token_to_id(token) is not None

    def __len__(self) -> int:
        return int(self._compiled.tables["id_count"][0])

    def __repr__(self) -> str:
        return f"<Vocabulary: {len(self)} ids>"

    def __reduce__(self) -> tuple[type[Vocabulary], tuple[Compiled]]:
        return Vocabulary, (self._compiled,)
