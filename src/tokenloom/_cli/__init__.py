"""The command line. Each command has a file of its own."""

import io
import os
import sys
import warnings

import typer

from tokenloom._cli.common import explain, with_model
from tokenloom._cli.compile import compile_model
from tokenloom._cli.decode import decode
from tokenloom._cli.encode import encode
from tokenloom._cli.pretraining_data import pretraining_data
from tokenloom._cli.shard import shard
from tokenloom._cli.show import show
from tokenloom._cli.stats import stats
from tokenloom._cli.verify import verify

app = typer.Typer(
    help="Turn text into the ids that a Transformer takes, and back.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(with_model(encode))
app.command()(with_model(decode))
app.command()(with_model(show))
app.command("compile")(with_model(compile_model))
app.command()(with_model(verify))
app.command()(with_model(stats))
app.command()(with_model(shard))
app.command()(with_model(pretraining_data))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For what a terminal cannot show.
    warnings.formatwarning = lambda text, *_, **__: f"tokenloom: warning: {explain(text)}\n"
    try:
        try:
            app(prog_name="tokenloom")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # As after `| head`. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (ImportError, MemoryError, OSError, TypeError, ValueError) as error:
        sys.exit(f"tokenloom: {explain(error)}")
