"""The argument and options with which every command names its model."""

from pathlib import PurePath
from typing import Annotated, Any

import typer

from tokenloom._encoder.loading import load
from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom._errors import FormatError, surrounded
from tokenloom._files import user_path

Model = Annotated[
    str,
    typer.Argument(
        metavar="MODEL",
        help="A Hugging Face name, a folder, or a file such as tokenizer.json or x.loom.",
    ),
]


def _option(kind: Any, metavar: str | None, help: str, *names: str, **more: Any) -> Any:
    option = typer.Option(
        *names, metavar=metavar, help=help, show_default=False, rich_help_panel="Loading", **more
    )
    return Annotated[kind | None, option]


LOAD_OPTIONS = {
    "revision": _option(str, "NAME", "A branch, tag or commit on the hub."),
    "filename": _option(str, "NAME", "One file of a hub repository, such as a GGUF file."),
    "lowercase": _option(
        bool, None, "Whether a bare vocab.txt is uncased.", "--lowercase/--no-lowercase"
    ),
    "model_type": _option(str, "NAME", "Such as xlnet, for a file without a config.json."),
    "pattern": _option(str, "REGEX", "A tiktoken rank file's split pattern, or its name."),
    "eos_token": _option(str, "TOKEN", "The end token, if the files name none."),
    "mask_token": _option(str, "TOKEN", "The mask token, likewise."),
    "unk_token": _option(str, "TOKEN", "The unknown token, likewise."),
    "chat_template": _option(str, "FILE", "A Jinja file, in the place of the model's own."),
    "threads": _option(int, "N", "The most to use. By default, every processor.", min=1),
}


def load_model(model: str, options: dict[str, Any]) -> TextEncoder:
    if path := options.get("chat_template"):
        options = options | {"chat_template": user_path(path).read_text("utf-8-sig")}
    try:
        return load(model, **{name: value for name, value in options.items() if value is not None})
    except FormatError as error:
        from tokenloom._reading.options import format_of

        if format_of(model) and not PurePath(model).name.startswith(("vocab", "tokenizer")):
            raise surrounded(
                error, "", "\nMODEL comes first, and files of text after it."
            ) from None
        raise
