"""A replacement for cuDF's subword tokenizer.

It runs on the GPU if there is one, and otherwise on the CPU, with NumPy arrays.
"""

from tokenloom._pickling import publish as _publish
from tokenloom.compat.cudf._hashing import hash_vocab
from tokenloom.compat.cudf._tokenizer import SubwordTokenizer, subword_tokenize
from tokenloom.compat.cudf._vocabulary import load_vocabulary_file

__all__ = ["SubwordTokenizer", "hash_vocab", "load_vocabulary_file", "subword_tokenize"]
_publish(__name__)
