"""Runs a tokenizer of `transformers` on tokenloom, with the same results."""

from tokenloom._pickling import publish as _publish
from tokenloom.compat.transformers._wrapped import wrap

__all__ = ["wrap"]
_publish(__name__)
