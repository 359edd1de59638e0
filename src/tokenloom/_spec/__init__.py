"""The frozen description of a tokenizer, whichever file it came from.

Components and their fields are named as in tokenizer.json. Its `Sequence` wrappers are flattened
into tuples, and its legacy spellings are resolved by the reader.

This module imports none of them: loading a `.loom` file needs only the pieces and the settings.
"""

from tokenloom._core import ID_LIMIT as ID_LIMIT  # Every id is below it.

IGNORED_LABEL = -100  # The label of a token that the loss leaves out.
