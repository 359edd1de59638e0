"""`tokenloom show`: the tokens of a text, a pair, a conversation or a stored row, drawn."""

import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer
from rich.console import Console, RenderableType
from rich.text import Text

from tokenloom._cli import inputs
from tokenloom._cli.loading import Model, load_model
from tokenloom._cli.messages import printable
from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom._errors import surrounded, warn
from tokenloom._files import user_path

_MOST_TOKENS = 1000


def show(
    model: Model,
    text: Annotated[
        str | None,
        typer.Argument(
            metavar="[TEXT]", help="One text, in quotes. Without it, standard input is read."
        ),
    ] = None,
    pair: Annotated[
        str | None, typer.Argument(metavar="[PAIR]", help="A second text, to make a pair.")
    ] = None,
    *,
    file: Annotated[
        str | None,
        typer.Option("--file", metavar="FILE", help="Draw a text file, or one row of a data set."),
    ] = None,
    shards: Annotated[
        str | None,
        typer.Option(metavar="FOLDER", help="Draw one row of what tokenloom shard wrote."),
    ] = None,
    row: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="The row, or a text file's line, counted from 0."),
    ] = None,
    chat: Annotated[
        bool,
        typer.Option(
            "--chat", help="The input is a conversation in JSON: draw it with its labels."
        ),
    ] = False,
    also: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL", help="Another model, to draw below. May be repeated."),
    ] = None,
    table: Annotated[
        bool | None,
        typer.Option(
            "--table/--no-table",
            help="List every token with its id. By default, only for TEXT and one model.",
            show_default=False,
        ),
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help=f"Draw every token, even of more than {_MOST_TOKENS:,}.")
    ] = False,
    add_special_tokens: Annotated[bool, typer.Option(help="Apply the model's template.")] = True,
    reading: inputs.Reading,
    loading: dict[str, Any],
) -> None:
    """Draw the tokens of a text, a chat or a stored row.

    \b
    Example:
      tokenloom show openai-community/gpt2 "The ferry left at dawn."
      tokenloom show gpt2 --also google-t5/t5-small --file notes.txt
      tokenloom show my-chat-model/ --chat --file chats.jsonl --row 3
      tokenloom show my-chat-model/ --shards out --row 3
    """
    from tokenloom._cli import show_drawings

    if file is not None and (user_path(file) / "manifest.json").is_file():
        raise ValueError(f"{file} is a folder of shards; name it with --shards")
    if sum(each is not None for each in (text, file, shards)) > 1:
        raise ValueError("give only one of TEXT, --file and --shards")
    if text is not None and (row is not None or reading):
        raise ValueError("--row and the options for reading files do not apply to TEXT")
    if shards is not None and also:
        raise ValueError("stored ids belong to one tokenizer, so --shards cannot take --also")
    if chat and (pair is not None or not add_special_tokens):
        raise ValueError("--chat takes one conversation, and always applies the chat template")
    if text is None and file is None and shards is None and sys.stdin.isatty():
        raise ValueError("give a TEXT, --file or --shards, or pipe text to this command")
    encoders = {name: load_model(name, loading) for name in [model, *(also or ())]}
    console = Console(highlight=False)
    has_colour = console.color_system is not None and not console.no_color
    has_table = (text is not None and not chat and not also) if table is None else table
    most = None if full else _MOST_TOKENS
    texts = [each for each in (text, pair) if each is not None]
    conversation: dict[str, Any] = {}
    if shards is None and (chat or text is None):
        from tokenloom._cli import show_inputs

        if not chat:
            texts = [show_inputs.text_of(file or "-", row, reading)]
        elif text is None:
            conversation = show_inputs.conversation_of(file or "-", row, reading)
        else:
            conversation = show_inputs.parsed_conversation(text, "with --chat, TEXT")

    def drawn(enc: TextEncoder) -> Iterable[RenderableType]:
        if shards is not None:
            from tokenloom._cli.show_inputs import stored_row

            ids = stored_row(enc, shards, row or 0)
        elif chat:
            ids = _labelled(enc, conversation, reading.get("column"))
        else:
            tokens = enc.tokenize(*texts, add_special_tokens=add_special_tokens, align=True)
            if has_table:
                return show_drawings.tabled_texts(enc, texts, tokens)
            return show_drawings.drawn_texts(enc, texts, tokens, most, has_colour)
        return show_drawings.drawn_ids(enc, ids, most, has_colour, has_table)

    for number, (name, enc) in enumerate(encoders.items()):
        try:
            parts = list(drawn(enc))
        except (TypeError, ValueError) as error:
            raise (surrounded(error, f"{name}: ") if also else error) from None
        if also:
            parts.insert(0, Text("\n" * bool(number) + printable(name), "bold"))
        for part in parts:  # Text is left for the terminal to wrap: rich would drop its spaces.
            console.print(part, soft_wrap=isinstance(part, Text))


def _labelled(enc: TextEncoder, record: dict[str, Any], column: str | None) -> dict[str, Any]:
    """The row that `tokenloom shard --chat` would store."""
    from tokenloom.corpus._chats import Chatting

    ids, labels, doubts = Chatting.checked(enc, column, None, ()).encode_one(enc, record)
    for doubt in dict.fromkeys(doubts):
        warn(doubt)
    return {"input_ids": ids, "labels": labels}
