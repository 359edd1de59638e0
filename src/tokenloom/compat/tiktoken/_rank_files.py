"""Ranks as a dict from each token's bytes, read from files and written to them."""

import binascii
import codecs
import json
import os
from collections.abc import Mapping
from pathlib import Path

from tokenloom._errors import PLACE, FormatError
from tokenloom._files import replacing
from tokenloom._spec.byte_level import ALPHABET
from tokenloom.compat.tiktoken._downloads import read_checked

_BYTE_OF_SYMBOL = {symbol: byte for byte, symbol in enumerate(ALPHABET)}


def load_tiktoken_bpe(
    tiktoken_bpe_file: str | os.PathLike[str], expected_hash: str | None = None
) -> dict[bytes, int]:
    r"""The rank of each token's bytes, from the path or address `tiktoken_bpe_file`.

    Each line has a token in base64, a space and its rank. `expected_hash` is the file's SHA-256.

    >>> from pathlib import Path
    >>> from tokenloom.compat.tiktoken.load import load_tiktoken_bpe
    >>> _ = Path("ranks.tiktoken").write_text("YQ== 0\nYg== 1\n")
    >>> load_tiktoken_bpe("ranks.tiktoken")
    {b'a': 0, b'b': 1}
    """
    address = os.fspath(tiktoken_bpe_file)
    content = read_checked(address, expected_hash).removeprefix(codecs.BOM_UTF8)
    ranks = {}
    for number, line in enumerate(content.splitlines(), 1):
        try:
            if fields := line.split():
                token, rank = fields
                ranks[binascii.a2b_base64(token)] = int(rank)
        except ValueError:
            problem = "expected a token in base64, a space and its rank"
            raise FormatError(problem, file=address, line=number) from None
    return ranks


def dump_tiktoken_bpe(
    bpe_ranks: Mapping[bytes, int], tiktoken_bpe_file: str | os.PathLike[str]
) -> None:
    """Write `bpe_ranks` to the local file `tiktoken_bpe_file`, for `load_tiktoken_bpe` to read.

    >>> from pathlib import Path
    >>> from tokenloom.compat.tiktoken.load import dump_tiktoken_bpe
    >>> dump_tiktoken_bpe({b"a": 0, b"b": 1}, "ranks.tiktoken")
    >>> Path("ranks.tiktoken").read_text().splitlines()
    ['YQ== 0', 'Yg== 1']
    """
    with replacing(Path(tiktoken_bpe_file)) as temporary, temporary.open("wb") as file:
        for token in sorted(bpe_ranks, key=bpe_ranks.__getitem__):
            encoded = binascii.b2a_base64(token, newline=False) or b"="  # Whisper has an empty one.
            file.write(b"%b %d\n" % (encoded, bpe_ranks[token]))


def data_gym_to_mergeable_bpe_ranks(
    vocab_bpe_file: str | os.PathLike[str],
    encoder_json_file: str | os.PathLike[str],
    vocab_bpe_hash: str | None = None,
    encoder_json_hash: str | None = None,
    clobber_one_byte_tokens: bool = False,
) -> dict[bytes, int]:
    """The rank of each token's bytes, from GPT-2's pair of files.

    The ids must be the ranks: the bytes in GPT-2's order, and then each merge's result in turn.

    - `vocab_bpe_file`, `encoder_json_file`: paths or addresses of merges.txt and vocab.json.
    - `vocab_bpe_hash`, `encoder_json_hash`: the SHA-256 that each must have.
    - `clobber_one_byte_tokens`: let the bytes have other ids.

    >>> from huggingface_hub import hf_hub_download
    >>> from tokenloom.compat.tiktoken.load import data_gym_to_mergeable_bpe_ranks
    >>> merges = hf_hub_download("openai-community/gpt2", "merges.txt")
    >>> ids = hf_hub_download("openai-community/gpt2", "vocab.json")
    >>> data_gym_to_mergeable_bpe_ranks(merges, ids)[b" world"]
    995
    """
    merges_address, ids_address = os.fspath(vocab_bpe_file), os.fspath(encoder_json_file)
    _, *merges = read_checked(merges_address, vocab_bpe_hash).decode().splitlines()
    pieces = [*sorted(ALPHABET), *(merge.replace(" ", "") for merge in merges if merge)]
    ranks = {piece: rank for rank, piece in enumerate(pieces)}

    ids = json.loads(read_checked(ids_address, encoder_json_hash))
    ids = {piece: ids[piece] for piece in ids.keys() - {"<|endoftext|>", "<|startoftext|>"}}
    if clobber_one_byte_tokens:
        ranks |= {symbol: ids[symbol] for symbol in ALPHABET if symbol in ids}
    if differing := ranks.items() ^ ids.items():
        raise FormatError(
            PLACE,
            f" does not number its tokens in the order of the merges in {merges_address}, as for "
            f"{min(differing)[0]!r:.80}. Read such a pair of files with tokenloom.load.",
            file=ids_address,
        )
    return {bytes(map(_BYTE_OF_SYMBOL.__getitem__, piece)): rank for piece, rank in ranks.items()}
