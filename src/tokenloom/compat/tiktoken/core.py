"""`tiktoken.core`, from which programs import the class for their annotations."""

from tokenloom.compat.tiktoken._encoding import Encoding

__all__ = ["Encoding"]
