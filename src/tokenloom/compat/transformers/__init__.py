"""Runs a tokenizer of `transformers` on tokenloom, with the same results.

>>> tokenizer = wrap(AutoTokenizer.from_pretrained("google-bert/bert-base-uncased"))
"""

from tokenloom._pickling import publish as _publish
from tokenloom.compat.transformers._wrapped import wrap

__all__ = ["wrap"]
_publish(__name__)
