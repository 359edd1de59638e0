"""Text to model-ready Transformer batches, and back.

>>> enc = tokenloom.load("google-bert/bert-base-uncased")
>>> batch = enc(["The ferry left at dawn.", "Is it raining?"])
>>> enc.decode_text(batch, skip_special_tokens=True)
['the ferry left at dawn.', 'is it raining?']
"""

from tokenloom._arrays.batch import Batch
from tokenloom._arrays.one_hot import one_hot
from tokenloom._arrays.texts import Texts
from tokenloom._arrays.tokens import Tokens
from tokenloom._budget.chunk import Chunk
from tokenloom._encoder.loading import from_words, load
from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom._errors import FormatError, UnsupportedError
from tokenloom._pickling import publish as _publish
from tokenloom._rows.pad import Pad
from tokenloom._runtime.sampling import Sampling
from tokenloom._runtime.vocabulary import Vocabulary

__version__ = "0.2.0"

__all__ = [
    "Batch",
    "Chunk",
    "FormatError",
    "Pad",
    "Sampling",
    "TextEncoder",
    "Texts",
    "Tokens",
    "UnsupportedError",
    "Vocabulary",
    "from_words",
    "load",
    "one_hot",
]
_publish(__name__)
