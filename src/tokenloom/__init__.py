"""Text to model-ready Transformer batches, and back."""

from tokenloom._errors import FormatError, UnsupportedError

__all__ = ["FormatError", "UnsupportedError"]
