"""What `train` and `extend` share: their options, and saving the result."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tokenloom._cli.messages import printable
from tokenloom._encoder.loading import from_words
from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom._files import user_path

SCALING = "Scaling out"


def number(help: str, least: int = 1) -> Any:
    return typer.Option(min=least, metavar="N", help=help)


Out = Annotated[
    str,
    typer.Option(
        "--out",
        "-o",
        metavar="PATH",
        help="A folder, which transformers loads too; or a .loom or .json file.",
    ),
]
MinFrequency = Annotated[int, number("How often the text must hold a token.", least=0)]
MaxTokenLength = Annotated[
    int | None, number("In characters, or in bytes for a byte-level vocabulary.")
]
SkipBadRows = Annotated[
    bool,
    typer.Option("--skip-bad-rows", help="Leave out rows that cannot be read, with a warning."),
]
Engine = Annotated[
    Literal["local", "ray"],
    typer.Option(metavar="local|ray", help="What counts the words.", rich_help_panel=SCALING),
]
RayAddress = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help="A Ray cluster. By default $RAY_ADDRESS, or a private instance.",
        rich_help_panel=SCALING,
    ),
]


def learn_and_save(learn: Callable[[], TextEncoder], like: TextEncoder | None, out: str) -> int:
    """Returns the number of ids. Whatever would stop the saving is raised before the long work."""
    path = user_path(out)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path if path.is_dir() else path.parent) as folder:
        trial = Path(folder) if path.is_dir() or out.endswith("/") else Path(folder, path.name)
        (like or from_words([])).save(trial)
        if trial.is_dir() and path.is_file():
            raise NotADirectoryError(f"{out} is a file; name a folder, or a .loom or .json file")
    enc = learn()
    enc.save(out)
    print(f"Wrote {printable(out)}: {len(enc.vocab):,} ids")
    return len(enc.vocab)
