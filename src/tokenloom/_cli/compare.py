"""`tokenloom compare`: how well several tokenizers fit some text."""

from typing import Annotated, Any

import typer

from tokenloom._cli import inputs, learning
from tokenloom._cli.loading import load_model


def compare(
    models: Annotated[
        list[str],
        typer.Argument(metavar="MODEL...", help="Hugging Face names, folders or files."),
    ],
    *,
    on: Annotated[
        list[str],
        typer.Option(
            metavar="FILE...", help="Files, folders, globs or URIs. Each file is a group."
        ),
    ],
    by: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Group by this column, such as the language."),
    ] = None,
    out: Annotated[
        list[str] | None,
        typer.Option(
            "--out", "-o", metavar="FILE", help="Also write a .json or .html file. May be repeated."
        ),
    ] = None,
    sample: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="The sentence to draw. By default, each group's first."),
    ] = None,
    skip_bad_rows: learning.SkipBadRows = False,
    reading: inputs.Reading,
    loading: dict[str, Any],
) -> None:
    """Compare tokenizers on your text.

    \b
    Example:
      tokenloom compare gpt2 gpt2-greek --on en.txt el.txt --out report.html
    """
    from tokenloom import vocabulary
    from tokenloom.vocabulary._report import report_path

    paths = list(map(report_path, out or ()))
    encoders = {model: load_model(model, loading) for model in models}
    report = vocabulary.compare(
        encoders, files=on, by=by, sample=sample, skip_bad_rows=skip_bad_rows, **reading
    )
    for path in paths:
        report.save(path)
    print(report)
