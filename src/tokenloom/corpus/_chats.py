"""How a job makes labelled rows from conversations."""

import contextlib
import hashlib
import json
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.ragged import splits_of
from tokenloom._chat.chat import Chat, chat_of
from tokenloom._chat.conversation import QUOTED_ARGUMENTS, Conversation
from tokenloom._chat.encoding import checked_variables
from tokenloom._chat.messages import calls_of, traced_data
from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._errors import parts_of
from tokenloom._reading.batches import BadRow, TextBatch, objects
from tokenloom._reading.chat_layouts import ChatRow, read_chat_row
from tokenloom.corpus._rows import Rows


class LabelledRow(NamedTuple):
    ids: NDArray[np.int32]
    labels: NDArray[np.int32]
    doubts: list[str]


@dataclass(frozen=True)
class Chatting:
    column: str | None
    variables: dict[str, Any]
    allowed: frozenset[int]

    @classmethod
    def checked(
        cls, enc: TextEncoder, column: str | None, variables: Any, allowed_special: Any
    ) -> "Chatting":
        allowed = chat_of(runtime_of(enc)).allowed_ids(allowed_special)
        return cls(column, checked_variables(variables), allowed)

    def described(self, enc: TextEncoder) -> dict[str, Any]:
        """All that decides the rows, beside the tokenizer's digest."""
        chat = chat_of(runtime_of(enc))
        sources = json.dumps([[template.source for template in chat.templates], chat.variables])
        return {
            "template_sha256": hashlib.sha256(sources.encode()).hexdigest(),
            "variables": json.loads(json.dumps(self.variables, sort_keys=True)),
            "allowed_ids": sorted(self.allowed),
        }

    def encode(self, enc: TextEncoder, batch: TextBatch) -> TextBatch:
        """With a `LabelledRow` for each record. A row that the template refuses becomes bad."""
        assert batch.records is not None
        chat = chat_of(runtime_of(enc))
        conversations: dict[int, Conversation] = {}
        errors: dict[int, Exception] = {}
        for row, record in enumerate(batch.records):
            try:
                conversation = self._rendered(chat, read_chat_row(record, self.column))
                if not conversation.text.isascii():
                    _refuse_surrogates(conversation.text)
                conversations[row] = conversation
            except (TypeError, ValueError) as error:
                errors[row] = error
            except RecursionError:
                errors[row] = ValueError("is JSON that is nested too deeply")

        encoded = chat.tokenize(list(conversations.values()), self.allowed, labels=True)
        assert encoded.labels is not None
        numbers = list(conversations)
        errors |= {numbers[at]: error for at, error in encoded.refused.items()}
        records = objects([None] * len(batch.records))
        for row, (start, end) in zip(numbers, pairwise(encoded.row_splits.tolist()), strict=True):
            doubts = conversations[row].doubts
            records[row] = LabelledRow(encoded.ids[start:end], encoded.labels[start:end], doubts)
        bad_rows = [
            BadRow(int(batch.positions[row]), parts_of(error), batch.texts[row].as_py().encode())
            for row, error in errors.items()
        ]
        batch = replace(batch, records=records)
        return batch.without(list(errors), bad_rows) if errors else batch

    def encode_one(self, enc: TextEncoder, record: dict[str, Any]) -> LabelledRow:
        """As `encode` would, except that a bad row raises."""
        chat = chat_of(runtime_of(enc))
        conversation = self._rendered(chat, read_chat_row(record, self.column))
        _refuse_surrogates(conversation.text)
        encoded = chat.tokenize([conversation], self.allowed, labels=True)
        for error in encoded.refused.values():
            raise error
        assert encoded.labels is not None
        return LabelledRow(encoded.ids, encoded.labels, conversation.doubts)

    @staticmethod
    def rows_of(batch: TextBatch) -> Rows:
        """Of a batch that `encode` gave."""
        assert batch.records is not None
        ids, labels, _ = zip(*batch.records, strict=True)
        return Rows(np.concatenate(ids), splits_of(map(len, ids)), np.concatenate(labels))

    def _rendered(self, chat: Chat, row: ChatRow) -> Conversation:
        """OpenAI's files hold arguments as JSON text, where most templates want a dict."""
        variables = self.variables
        if row.variables:
            variables = variables | checked_variables(row.variables)
        data = traced_data(row.tools, row.documents)
        try:
            conversation = chat.render(row.messages, variables, data, labels=True)
            if QUOTED_ARGUMENTS not in conversation.doubts or not _parse_arguments(row.messages):
                return conversation
        except ValueError:
            if not _parse_arguments(row.messages):
                raise
        return chat.render(row.messages, variables, data, labels=True)


def _parse_arguments(messages: list[Any]) -> bool:
    """In place. Returns whether any were JSON text."""
    found = False
    for call in (call for m in messages if isinstance(m, dict) for call in calls_of(m)):
        if isinstance(arguments := call.get("arguments"), str):
            with contextlib.suppress(ValueError):
                call["arguments"], found = json.loads(arguments or "{}"), True
    return found


def _refuse_surrogates(text: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(
            f"holds \\u{ord(text[error.start]):04x}, half of a surrogate pair"
        ) from None
