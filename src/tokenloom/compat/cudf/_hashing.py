"""Writes a hash file: searches for the constants of a two-level perfect hash table."""

import os
from pathlib import Path

import numpy as np

from tokenloom._files import replacing, user_path
from tokenloom._formats.readers.hash_file import table as hash_table
from tokenloom._formats.readers.hash_file.table import HashTable, Numbers, spread
from tokenloom._formats.readers.hash_file.text import format_table
from tokenloom._options import suggesting_options
from tokenloom._spec.hashed import ID_BITS, NO_KEY, token_key
from tokenloom.compat.cudf._vocabulary import Source, load_vocabulary_file, path_of, tokens_of

_KEYS_PER_BIN = 4
_MOST_BINS = 2**16 - 1  # cuDF counts them in 16 bits.
_LARGEST_BIN = 14  # It takes about 130,000 draws to place, and each further key 2.6 times as many.
_DRAWS_PER_BIN_COUNT = 16
_HASHES_PER_ROUND = 2**16


@suggesting_options
def hash_vocab(
    vocab_path: Source,
    output_path: str | os.PathLike[str],
    unk_tok: str = "[UNK]",
    first_token: str = "[CLS]",
    sep_token: str = "[SEP]",
) -> None:
    r"""Write the hash file of the vocab.txt at `vocab_path` to `output_path`, for cuDF.

    tokenloom itself can read the vocab.txt. `unk_tok`, `first_token` and `sep_token` are the
    unknown, class and separator tokens.

    >>> from pathlib import Path
    >>> from tokenloom.compat.cudf import SubwordTokenizer, hash_vocab
    >>> _ = Path("vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\nred\nfox\n")
    >>> hash_vocab("vocab.txt", "vocab-hash.txt")
    >>> SubwordTokenizer("vocab-hash.txt").encode(["red hen"]).tokens.tolist()
    [[4, 1]]
    """
    vocabulary = load_vocabulary_file(vocab_path)
    source, output = path_of(vocabulary), user_path(output_path)
    if output.resolve() == source.resolve():
        raise ValueError(f"the hash file would replace {source}; give it another name")
    tokens = tokens_of(vocabulary)
    if len(tokens) > 2**ID_BITS:
        raise ValueError(
            f"{source} has {len(tokens)} tokens, and a hash file holds at most {2**ID_BITS}; "
            "use the vocab.txt itself"
        )
    ids = {token.strip(): token_id for token_id, token in enumerate(tokens)}  # As cuDF did.
    named = {"unk_tok": unk_tok, "first_token": first_token, "sep_token": sep_token}
    for keyword, token in named.items():
        if token not in ids:
            raise ValueError(f"{source} has no line {token!r}; name its token with {keyword}=")

    role_ids = {"unk": ids[unk_tok], "cls": ids[first_token], "sep": ids[sep_token]}
    table = _build_table(_slots_of(ids, source), role_ids)
    with replacing(output) as temporary:
        temporary.write_bytes(format_table(table).encode())


def _slots_of(ids: dict[str, int], source: Path) -> Numbers:
    tokens: dict[int, str] = {}
    for token in ids:
        key = token_key(token)
        if key != NO_KEY and (other := tokens.setdefault(key, token)) != token:
            raise ValueError(
                f"{source}, line {ids[token] + 1}: {token!r} has the same hash as {other!r} on "
                f"line {ids[other] + 1}, so no hash file can hold both; use the vocab.txt itself"
            )
    return np.array([key << ID_BITS | ids[token] for key, token in tokens.items()], np.uint64)


def _build_table(entries: Numbers, role_ids: dict[str, int]) -> HashTable:
    random = np.random.default_rng(0)
    keys = entries >> np.uint64(ID_BITS)
    multiplier, addend, bin_count = _choose_bins(keys, random)
    bins = spread(keys, multiplier, addend, bin_count).astype(np.int64)
    sizes = np.bincount(bins, minlength=bin_count)
    offsets = np.cumsum(sizes) - sizes

    by_bin = np.argsort(bins, kind="stable")
    coefficients, slots = np.zeros(bin_count, np.uint64), np.zeros_like(entries)
    for size in np.unique(sizes[sizes > 0]).tolist():
        chosen = np.flatnonzero(sizes == size)
        firsts = offsets[chosen, None]
        members = by_bin[firsts + np.arange(size)]
        multipliers, addends = _separate(keys[members], random)
        places = spread(keys[members], multipliers[:, None], addends[:, None], size)
        slots[firsts + places.astype(np.int64)] = entries[members]
        coefficients[chosen] = hash_table.coefficients_of(multipliers, addends, size)
    return HashTable(
        multiplier=multiplier,
        addend=addend,
        coefficients=coefficients,
        offsets=np.minimum(offsets, 2**16 - 1).astype(np.uint64),  # Only an empty bin's can pass.
        slots=slots,
        role_ids=role_ids,
    )


def _choose_bins(keys: Numbers, random: np.random.Generator) -> tuple[int, int, int]:
    """A multiplier, an addend and a bin count with which no bin is slow to place."""
    for bin_count in range(max(len(keys) // _KEYS_PER_BIN, 1), _MOST_BINS + 1):
        for multiplier, addend in random.integers(2**12, 2**15, (_DRAWS_PER_BIN_COUNT, 2)).tolist():
            bins = spread(keys, multiplier, addend, bin_count).astype(np.int64)
            if np.bincount(bins).max(initial=0) <= _LARGEST_BIN:
                return multiplier, addend, bin_count
    raise ValueError("these tokens cannot be spread over the bins; use the vocab.txt itself")


def _separate(keys: Numbers, random: np.random.Generator) -> tuple[Numbers, Numbers]:
    """For each row of keys, a multiplier and an addend that give every key a slot of its own."""
    bin_count, size = keys.shape
    multipliers, addends = np.zeros((2, bin_count), np.uint64)
    waiting = np.arange(bin_count)
    while len(waiting):
        draws = max(_HASHES_PER_ROUND // (len(waiting) * size), 1)
        a = random.integers(2**16, 2**48, draws, np.uint64)
        b = random.integers(0, hash_table.ADDEND_LIMIT, draws, np.uint64)
        places = spread(keys[waiting].T[:, :, None], a, b, size)  # By key, bin and draw.
        fills = np.bitwise_or.reduce(np.uint64(1) << places) == 2**size - 1
        is_placed, first = fills.any(axis=1), fills.argmax(axis=1)
        multipliers[waiting], addends[waiting] = a[first], b[first]
        waiting = waiting[~is_placed]
    return multipliers, addends
