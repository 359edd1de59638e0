"""The interface of tiktoken 0.14 on tokenloom, with the same ids, text and types of error.

>>> import tokenloom.compat.tiktoken as tiktoken
>>> tiktoken.encoding_for_model("gpt-4").encode("red fox")
[1171, 39935]
"""

from tokenloom._pickling import publish as _publish
from tokenloom.compat.tiktoken import core, load, model  # noqa: F401
from tokenloom.compat.tiktoken._encoding import Encoding
from tokenloom.compat.tiktoken._models import encoding_for_model, encoding_name_for_model
from tokenloom.compat.tiktoken._registry import get_encoding, list_encoding_names

__version__ = "0.14.0"  # The release of tiktoken that this follows.

__all__ = [
    "Encoding",
    "encoding_for_model",
    "encoding_name_for_model",
    "get_encoding",
    "list_encoding_names",
]
_publish(__name__)
