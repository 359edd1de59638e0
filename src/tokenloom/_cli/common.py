"""What the commands share: naming a model, and telling the user what went wrong."""

import functools
import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tokenloom._encoder.loading import load

if TYPE_CHECKING:
    from tokenloom.corpus._reader import TextBatch

Model = Annotated[
    str,
    typer.Argument(
        metavar="MODEL",
        help="A Hugging Face name, a folder, or a file such as tokenizer.json or x.loom.",
        show_default=False,
    ),
]


def _load_option(kind: Any, help: str, *names: str) -> Any:
    option = typer.Option(*names, help=help, show_default=False, rich_help_panel="Loading")
    return Annotated[kind | None, option]


_LOAD_OPTIONS = {
    "revision": _load_option(str, "A branch, tag or commit on the hub."),
    "lowercase": _load_option(bool, "For a bare vocab.txt.", "--lowercase/--no-lowercase"),
    "model_type": _load_option(str, "Such as xlnet, for a file without a config.json."),
    "pattern": _load_option(str, "A tiktoken rank file's split pattern, or its name."),
    "eos_token": _load_option(str, "The end token, if the files name none."),
    "threads": _load_option(int, "The most to use. By default, every processor."),
}


def with_model(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's first parameter, an encoder, into MODEL and the options that load it."""

    @functools.wraps(command)
    def loading(model: str, **options: Any) -> None:
        given = {name: options.pop(name) for name in _LOAD_OPTIONS}
        command(load(model, **{k: v for k, v in given.items() if v is not None}), **options)

    first, *others = inspect.signature(command).parameters.values()
    parameters = [first.replace(name="model", annotation=Model), *others] + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _LOAD_OPTIONS.items()
    ]
    loading.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    loading.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return loading


@contextmanager
def naming_lines(batch: "TextBatch") -> Iterator[None]:
    """Name the file and line in an error that names a row of this batch."""
    try:
        yield
    except ValueError as error:
        if found := re.match(r"row (\d+)(: .*)", str(error), re.DOTALL):
            raise ValueError(batch.where(int(found[1])) + found[2]) from None
        raise


def explain(error: BaseException) -> str:
    """An error's message, with keywords spelled as options and nothing that a terminal acts on."""
    message = str(error) or ("out of memory" if isinstance(error, MemoryError) else repr(error))
    message = message.replace("lowercase=True", "--lowercase")
    message = message.replace("lowercase=False", "--no-lowercase")
    keywords = "|".join([*_LOAD_OPTIONS, "max_length"])
    outside_paths = rf"(?<![\w/.-])({keywords})=(?!\w*[/.]\w)\s?"
    message = re.sub(outside_paths, lambda found: f"--{found[1].replace('_', '-')} ", message)
    return "\n".join(map(printable, message.split("\n")))


def printable(text: str) -> str:
    """With every control or invisible character as its escape."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
