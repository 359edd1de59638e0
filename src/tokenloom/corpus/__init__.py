"""From the files people have to the files trainers read."""

from tokenloom._pickling import publish as _publish
from tokenloom.corpus._batch_tokenizer import BatchTokenizer
from tokenloom.corpus._job import shard
from tokenloom.corpus._shards import Shards

__all__ = ["BatchTokenizer", "Shards", "shard"]
_publish(__name__)
