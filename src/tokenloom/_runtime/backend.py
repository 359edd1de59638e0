"""What an encoder asks of the device that runs its tables."""

from typing import Protocol

from tokenloom._arrays.batch import Batch
from tokenloom._arrays.template import RowRules
from tokenloom._arrays.texts import TextColumns
from tokenloom._arrays.tokens import Tokens
from tokenloom._core import Request
from tokenloom._rows.layout import Layout


class Backend(Protocol):
    def tokenize(self, texts: TextColumns, request: Request, rules: RowRules) -> Tokens:
        """Every token of every segment, without the template."""

    def finish(self, texts: TextColumns, request: Request, layout: Layout) -> Tokens:
        """Rows with the template and truncation applied."""

    def pad(self, texts: TextColumns, request: Request, layout: Layout) -> Batch:
        """The same, padded."""
