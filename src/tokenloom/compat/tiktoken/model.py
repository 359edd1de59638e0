"""`tiktoken.model`: which encoding each model uses.

`MODEL_TO_ENCODING` goes by a model's whole name, and `MODEL_PREFIX_TO_ENCODING` by its start. A
program may add to both.

>>> from tokenloom.compat.tiktoken.model import MODEL_PREFIX_TO_ENCODING, MODEL_TO_ENCODING
>>> MODEL_TO_ENCODING["gpt-4"], MODEL_PREFIX_TO_ENCODING["gpt-4o-"]
('cl100k_base', 'o200k_base')
"""

from tokenloom.compat.tiktoken._models import (
    MODEL_PREFIX_TO_ENCODING,
    MODEL_TO_ENCODING,
    encoding_for_model,
    encoding_name_for_model,
)

__all__ = [
    "MODEL_PREFIX_TO_ENCODING",
    "MODEL_TO_ENCODING",
    "encoding_for_model",
    "encoding_name_for_model",
]
