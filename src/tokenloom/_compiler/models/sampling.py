"""What sampling needs beside a pipeline's tables. It is made on first use, and never stored."""

from tokenloom._compiler.models.bpe import Bpe
from tokenloom._compiler.tables import Tables, flatten
from tokenloom._spec.models import BPE


def all_merges(model: BPE) -> Tables:
    """The compiler drops merges that are never made. After a dropout they may be."""
    step = Bpe(model, on_bytes=False)
    rules = step._rules(model.pieces.index_tables()).reshape(-1, 3)
    ranks_are_ids = bool((rules[1:, 2] > rules[:-1, 2]).all())
    return flatten({"all_merges": step._merge_table(rules, ranks_are_ids=ranks_are_ids)})
