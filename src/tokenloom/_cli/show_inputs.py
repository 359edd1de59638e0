"""Finds the one text, conversation or stored row that `tokenloom show` draws."""

import json
import re
from typing import Any

from tokenloom._cli.inputs import Reading, read_texts
from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._errors import FormatError, InputError, Option, warn
from tokenloom._reading import TextBatch, find_sources

# A JSON file that is one conversation's messages, where a data set has a list of rows.
_MESSAGES = re.compile(rb'(\xef\xbb\xbf)?\s*\[\s*\{\s*"(role|content|from|value)"')


def text_of(file: str, row: int | None, reading: Reading) -> str:
    """Plain text is one document, unless a row is asked for."""
    batch, at = _find(file, row, reading, whole=row is None)
    return "" if batch is None else str(batch.texts[at].as_py())


def conversation_of(file: str, row: int | None, reading: Reading) -> dict[str, Any]:
    """A row of a data set, in any layout that `tokenloom shard --chat` reads."""
    for source in find_sources([file], any_name=True)[:1]:
        if source.path == "-" or not source.is_pipe:  # Closing a named pipe would lose its start.
            with source.open() as raw:
                if not row and _MESSAGES.match(raw.peek(256)):
                    return parsed_conversation(raw.read(), source.name)
    guess = {"input_format": "jsonl"} if file == "-" else {}
    batch, at = _find(file, row or 0, guess | reading | {"chat": True}, whole=False)
    assert batch is not None and batch.records is not None
    record: dict[str, Any] = batch.records[at]
    return record


def parsed_conversation(text: str | bytes, name: str) -> dict[str, Any]:
    try:
        found = json.loads(text)
    except (RecursionError, ValueError) as error:
        raise FormatError(f"{name} must be a conversation in JSON: {error}") from None
    if not isinstance(found, list | dict):
        raise FormatError(f"{name} must be a list of messages, or an object with 'messages'")
    return found if isinstance(found, dict) else {"messages": found}


def stored_row(enc: TextEncoder, folder: str, row: int) -> dict[str, Any]:
    """Its ids, with its labels and positions if it has them."""
    from tokenloom.corpus import Shards, _manifest

    manifest = Shards(folder).manifest
    if not 0 <= row < manifest["sequences"]:
        raise _no_row(folder, row, manifest["sequences"])
    if manifest["tokenizer"].get("digest") != runtime_of(enc).compiled.digest():
        warn(f"another tokenizer made {folder}, so its ids may stand for other text")
    columns = ["input_ids", *["labels"] * _manifest.has_labels(manifest)]
    return Shards(folder, columns=columns)[row]


def _find(
    file: str, row: int | None, reading: Reading, *, whole: bool
) -> tuple[TextBatch | None, int]:
    """Reads no further than the row. None is for an empty file of which no row was asked."""
    passed = 0
    for batch in read_texts([file], whole=whole, **reading):
        if (row or 0) < passed + len(batch.texts):
            return batch, (row or 0) - passed
        passed += len(batch.texts)
    if row is None:
        return None, 0
    raise _no_row("standard input" if file == "-" else file, row, passed)


def _no_row(name: str, row: int, count: int) -> InputError:
    rows = f"its rows are numbered 0 to {count - 1}" if count else "it has no rows"
    return InputError(f"{name} has nothing at ", Option("row", row), f": {rows}")
