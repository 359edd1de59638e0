"""Reads cuDF's hash file: a BERT vocabulary with a key in place of each token."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tokenloom._formats.readers.hash_file.table import HashTable
from tokenloom._formats.readers.hash_file.text import parse_table
from tokenloom._formats.readers.vocab_txt import bert_conventions, bert_spec
from tokenloom._formats.settings.conventions import Conventions
from tokenloom._spec.hashed import HashedPieces, HashedWordPiece
from tokenloom._spec.post_processors import BertProcessing
from tokenloom._spec.settings import Role
from tokenloom._spec.spec import Spec


def read(path: Path, conventions: Conventions) -> Spec:
    return spec_of_table(parse_table(path), path, conventions)


def spec_of_table(table: HashTable, path: Path, conventions: Conventions) -> Spec:
    conventions = bert_conventions(path, conventions)
    model = HashedWordPiece(pieces=_pieces(table), unk_id=table.role_ids["unk"])
    spec = bert_spec(model, path, conventions)

    # The file's three ids rank below the keywords, and above the usual spellings.
    by_spelling = spec.settings.roles
    roles = by_spelling | {
        role: _role_with(token_id, spec)
        for role, token_id in table.role_ids.items()
        if f"{role}_token" not in conventions.keywords
    }
    if any(roles[role] != by_spelling.get(role) for role in ("cls", "sep")):
        sep, cls = ((roles[role].token, roles[role].id) for role in ("sep", "cls"))
        spec = replace(spec, post_processors=(BertProcessing(sep, cls),))
    return replace(
        spec,
        model=replace(model, unk_id=roles["unk"].id),
        settings=replace(spec.settings, roles=roles),
    )


def _pieces(table: HashTable) -> HashedPieces:
    used = np.flatnonzero(table.slots)
    keys = np.zeros(table.ids.max(initial=max(table.role_ids.values())) + 1, np.uint64)
    keys[table.ids[used]] = table.keys[used]
    return HashedPieces(keys)


def _role_with(token_id: int, spec: Spec) -> Role:
    """The file does not say how the token is spelled, unless it is one that we looked for."""
    spellings = (token.content for token in spec.added_tokens if token.id == token_id)
    return Role(next(spellings, f"<id {token_id}>"), token_id)
