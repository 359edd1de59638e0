"""Makes a command of a function: adds the options that commands share, and lays out its help."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from typer.core import TyperCommand

from tokenloom._cli.inputs import READ_OPTIONS
from tokenloom._cli.loading import LOAD_OPTIONS, Model, load_model


def with_shared_options(function: Callable[..., None]) -> Callable[..., None]:
    """The first parameter, an encoder, becomes MODEL and the options that load it.

    A parameter named `reading` becomes the options for reading files, and gets those given.
    A function that loads its own models has one named `loading` in place of the encoder.
    """
    own = inspect.signature(function).parameters
    reads, loads = "reading" in own, "loading" in own

    @functools.wraps(function)
    def command(**options: Any) -> None:
        loading = {name: options.pop(name) for name in LOAD_OPTIONS}
        if reads:
            given = {name: options.pop(name) for name in READ_OPTIONS}
            options["reading"] = {name: value for name, value in given.items() if value is not None}
        if loads:
            function(**options, loading=loading)
        else:
            function(load_model(options.pop("model"), loading), **options)

    parameters = [each for name, each in own.items() if name not in ("reading", "loading")]
    if not loads:
        parameters[0] = parameters[0].replace(name="model", annotation=Model)
    parameters += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in ((READ_OPTIONS if reads else {}) | LOAD_OPTIONS).items()
    ]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


class Command(TyperCommand):
    """Plain help in sections. typer's boxed form cuts option names short at 80 columns."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """An option shown as `--on FILE...` takes all the values up to the next option."""
        options = [each for each in self.params if each.param_type_name == "option"]
        greedy = {each.opts[0] for each in options if str(each.metavar).endswith("...")}
        spread: list[str] = []
        for word in args:
            is_value = word == "-" or not word.startswith("-")
            if is_value and "".join(spread[-2:-1]) in greedy:
                spread.append(spread[-2])
            name, equals, value = word.partition("=")
            spread += [name, value] if equals and name in greedy else [word]
        return super().parse_args(ctx, spread)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [each for each in self.params if each.param_type_name == "argument"]
        return [*(str(each.metavar) for each in arguments), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[Any]] = {"Arguments": [], "Options": []}
        parameter: Any
        for parameter in self.get_params(ctx):
            if parameter.param_type_name == "argument":
                sections["Arguments"].append((parameter.metavar, parameter.help))
            else:
                title = getattr(parameter, "rich_help_panel", None) or "Options"
                sections.setdefault(title, []).append(parameter.get_help_record(ctx))
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl(rows, col_max=22)
