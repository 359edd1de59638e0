"""What an encoder asks of the device that runs its tables."""

from typing import Protocol

from tokenloom._arrays.batch import Batch
from tokenloom._arrays.template import RowRules
from tokenloom._arrays.texts import Texts
from tokenloom._arrays.tokens import Tokens
from tokenloom._rows.layout import Layout

# Flags of a call; Flag in native/python/engine.cpp.
ALIGN = 1
SPLIT_SPECIAL = 2
AFTER_TOKEN = 4  # Each text follows an added token rather than starts a row.


class Backend(Protocol):
    def tokenize(self, texts: Texts, flags: int, rules: RowRules) -> Tokens:
        """Every token of every segment, without the template."""

    def finish(self, texts: Texts, flags: int, layout: Layout) -> Tokens:
        """Rows with the template and truncation applied."""

    def pad(self, texts: Texts, flags: int, layout: Layout) -> Batch:
        """The same, padded."""
