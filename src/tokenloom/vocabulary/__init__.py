"""Training, extending, pruning and comparing vocabularies."""

from tokenloom._pickling import publish as _publish
from tokenloom.vocabulary._compare import compare
from tokenloom.vocabulary._embeddings import adapt_embeddings
from tokenloom.vocabulary._extend import extend
from tokenloom.vocabulary._prune import prune
from tokenloom.vocabulary._train import train

__all__ = ["adapt_embeddings", "compare", "extend", "prune", "train"]
_publish(__name__)
