"""`adapt_embeddings`: a model's table of embeddings, for another vocabulary."""

import sys
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._runtime.runtime import Runtime
from tokenloom._spec.spec import unknown_id
from tokenloom.vocabulary._splitting import TokenSplitter
from tokenloom.vocabulary._units import affixes_of

_Table = TypeVar("_Table")

_ROWS_AT_ONCE = 1024


def adapt_embeddings(table: _Table, old: TextEncoder, new: TextEncoder) -> _Table:
    """A row for each id of `new`, from a `table` with one for each id of `old`.

    A token that `old` has keeps its row exactly. Any other gets the mean of the rows of the pieces
    that `old` splits it into, or of all rows if it knows no part of it. The table is a NumPy array
    or a torch tensor, such as `model.get_input_embeddings().weight` or an output bias. The result
    has its type, dtype and device, and no gradient.

    >>> import numpy as np
    >>> from tokenloom.vocabulary import adapt_embeddings
    >>> table = np.ones((len(enc.vocab), 8))
    >>> adapt_embeddings(table, enc, enc.add_tokens("tokenloom")).shape
    (30523, 8)
    """
    torch = sys.modules.get("torch")
    given: Any = table
    is_tensor = torch is not None and isinstance(given, torch.Tensor)
    if not (is_tensor or isinstance(given, np.ndarray)):
        raise TypeError(
            f"expected a NumPy array or a torch tensor, not {type(table).__name__}; "
            "from an Embedding, pass its weight"
        )
    if not (given.is_floating_point() if is_tensor else given.dtype.kind == "f"):
        raise TypeError(f"the table must hold floats, not {given.dtype}; dequantize it first")
    sources, size = _sources(old, new), len(old.vocab)
    if not given.ndim or len(given) < size:
        raise ValueError(
            f"the table has the shape {tuple(given.shape)}, but the old encoder has {size:,} ids; "
            "pass the encoder that belongs to the table, and then the new one"
        )
    given = given.detach() if is_tensor else given

    def read(ids: Any) -> NDArray[np.float64]:
        return given[ids].cpu().double().numpy() if is_tensor else given[ids].astype(np.float64)  # type: ignore[no-any-return]

    def write(ids: list[int], rows: Any) -> None:
        result[ids] = given.new_tensor(rows) if is_tensor else rows

    result = given[[ids[0] if ids else 0 for ids in sources]]
    split = [new_id for new_id, ids in enumerate(sources) if len(ids) > 1]
    for start in range(0, len(split), _ROWS_AT_ONCE):
        new_ids = split[start : start + _ROWS_AT_ONCE]
        sizes = np.array([len(sources[each]) for each in new_ids])
        rows = read(list(chain.from_iterable(sources[each] for each in new_ids)))
        write(new_ids, (np.add.reduceat(rows, sizes.cumsum() - sizes).T / sizes).T)
    if unknown := [new_id for new_id, ids in enumerate(sources) if not ids]:
        parts = (slice(at, min(at + _ROWS_AT_ONCE, size)) for at in range(0, size, _ROWS_AT_ONCE))
        write(unknown, sum(read(part).sum(axis=0) for part in parts) / size)
    return result  # type: ignore[no-any-return]


def _sources(old: TextEncoder, new: TextEncoder) -> list[list[int]]:
    """For each new id, the old ids whose rows it takes the mean of."""
    runtimes = runtime_of(old), runtime_of(new)
    before, after = (runtime.compiled.spec for runtime in runtimes)
    # Without the stages, which may change the text.
    plain_old, plain_new = (TextEncoder(Runtime(r.compiled, r.threads)) for r in runtimes)
    unknown = unknown_id(before)

    def of_text(text: str) -> list[int]:
        ids = [] if "\N{REPLACEMENT CHARACTER}" in text else plain_old.tokenize(text).ids.tolist()
        return [each for each in ids if each != unknown]

    old_tokens, splitter = before.pieces(), TokenSplitter(before.model)
    old_ids = old.vocab.to_dict()
    old_added = {token.content: token.id for token in before.added_tokens}
    roles = before.settings.roles
    by_role = {
        role.id: roles[name].id for name, role in after.settings.roles.items() if name in roles
    }
    added_ids = {token.id for token in after.added_tokens}
    spell_alike = (before.decoders, affixes_of(before.model)) == (
        after.decoders,
        affixes_of(after.model),
    )

    def sources(new_id: int, token: str | None) -> list[int]:
        if new_id < len(old_tokens) and token == old_tokens[new_id] and spell_alike:
            return [new_id]
        if token is None:
            return []
        if token in (old_ids if spell_alike else old_added):
            return [old_ids[token]]
        if new_id in by_role:
            return [by_role[new_id]]
        if new_id in added_ids:
            return of_text(token)
        if spell_alike:
            return splitter.split(token)
        # A decoder may treat the first token's space specially.
        once, twice = plain_new.decode_text([[new_id], [new_id, new_id]])
        return of_text(twice[len(once) :])

    return [sources(new_id, token) for new_id, token in enumerate(after.pieces())]
