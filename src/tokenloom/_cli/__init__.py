"""The command line. Each command has a file of its own."""

import io
import os
import sys
import warnings
from collections.abc import Callable
from typing import Annotated

import typer

from tokenloom import __version__
from tokenloom._cli.chunk import chunk
from tokenloom._cli.command import Command, with_shared_options
from tokenloom._cli.compare import compare
from tokenloom._cli.compile import compile_model
from tokenloom._cli.count import count
from tokenloom._cli.decode import decode
from tokenloom._cli.encode import encode
from tokenloom._cli.extend import extend
from tokenloom._cli.info import info
from tokenloom._cli.messages import explain
from tokenloom._cli.pretraining_data import pretraining_data
from tokenloom._cli.shard import shard
from tokenloom._cli.show import show
from tokenloom._cli.stats import stats
from tokenloom._cli.train import train
from tokenloom._cli.verify import verify

_COMMANDS: dict[str, Callable[..., None]] = {
    "encode": encode,
    "decode": decode,
    "count": count,
    "chunk": chunk,
    "show": show,
    "info": info,
    "compile": compile_model,
    "verify": verify,
    "stats": stats,
    "shard": shard,
    "pretraining-data": pretraining_data,
    "train": train,
    "extend": extend,
    "compare": compare,
}

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_FLAGS: set[str] = set()
for _name, _function in _COMMANDS.items():
    _FLAGS.update(app.command(_name, cls=Command)(with_shared_options(_function)).__annotations__)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"tokenloom {__version__}")
        raise typer.Exit


@app.callback()
def _tokenloom(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Turn text into the ids that a Transformer takes, and back.

    Each command has a --help of its own, with an example.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For what a terminal cannot show.
    warnings.formatwarning = lambda text, *_, **__: f"tokenloom: warning: {explain(text, _FLAGS)}\n"
    try:
        try:
            app(prog_name="tokenloom")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # As after `| head`. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (ImportError, MemoryError, OSError, TypeError, ValueError) as error:
        sys.exit(f"tokenloom: {explain(error, _FLAGS)}")
