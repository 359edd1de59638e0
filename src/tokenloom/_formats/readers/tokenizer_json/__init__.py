"""Hugging Face's tokenizer.json, to a spec and back."""

from tokenloom._formats.readers.tokenizer_json.reader import parse
from tokenloom._formats.readers.tokenizer_json.writer import serialize

__all__ = ["parse", "serialize"]
