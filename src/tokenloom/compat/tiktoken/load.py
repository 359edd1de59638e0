"""`tiktoken.load`: the `mergeable_ranks` of an `Encoding`, from files and to them."""

from tokenloom._pickling import publish as _publish
from tokenloom.compat.tiktoken._rank_files import (
    data_gym_to_mergeable_bpe_ranks,
    dump_tiktoken_bpe,
    load_tiktoken_bpe,
)

__all__ = ["data_gym_to_mergeable_bpe_ranks", "dump_tiktoken_bpe", "load_tiktoken_bpe"]
_publish(__name__)
