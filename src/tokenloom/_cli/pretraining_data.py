"""`tokenloom pretraining-data`: from documents to BERT's pretraining examples."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tokenloom._cli import inputs
from tokenloom._cli.messages import printable
from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom._files import user_path
from tokenloom._progress import progress_bar

_MASKING = "Masking"


def pretraining_data(
    enc: TextEncoder,
    files: inputs.Files = None,
    *,
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="FILE", help="The Parquet file to write.")
    ],
    max_length: Annotated[
        int, typer.Option(metavar="N", help="The most tokens in an example, template included.")
    ] = 128,
    pairs: Annotated[
        Literal["next-sentence", "sentence-order"],
        typer.Option(
            metavar="next-sentence|sentence-order",
            help="Half the pairs end with another document's text, or are swapped.",
        ),
    ] = "next-sentence",
    short_rate: Annotated[
        float,
        typer.Option(
            min=0,
            max=1,
            metavar="SHARE",
            help="The share of examples with a random, shorter limit.",
        ),
    ] = 0.1,
    dupe_factor: Annotated[
        int,
        typer.Option(
            min=1, metavar="N", help="How many times each document is divided and masked anew."
        ),
    ] = 5,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The same seed gives the same examples.")
    ] = 0,
    line_documents: Annotated[
        bool, typer.Option("--line-documents", help="Each line of plain text is a document.")
    ] = False,
    rate: Annotated[
        float,
        typer.Option(
            metavar="SHARE", help="The share of tokens to predict.", rich_help_panel=_MASKING
        ),
    ] = 0.15,
    max_predictions: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="The most in one example.", rich_help_panel=_MASKING),
    ] = None,
    whole_word: Annotated[
        bool, typer.Option("--whole-word", help="Choose whole words.", rich_help_panel=_MASKING)
    ] = False,
    draw_per_word: Annotated[
        bool,
        typer.Option(
            "--draw-per-word",
            help="Mask, replace or keep all of a word's tokens together.",
            rich_help_panel=_MASKING,
        ),
    ] = False,
    segmenter: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="What finds words: rjieba, for Chinese; spaces, for segmented text; none; or a "
            "Python function, as MODULE:FUNCTION. A column named words comes before it.",
            rich_help_panel=_MASKING,
        ),
    ] = "rjieba",
    spans: Annotated[
        str | None,
        typer.Option(
            metavar="WEIGHTS",
            help="The weights of spans of 1, 2, 3... words, such as 4,3,2,1.",
            rich_help_panel=_MASKING,
        ),
    ] = None,
    reading: inputs.Reading,
) -> None:
    """Make BERT's masked sentence pairs, as Parquet.

    Plain text has a sentence a line and a blank line between documents. Else a row is a document.

    \b
    Example:
      tokenloom pretraining-data bert.loom wiki/ --out pairs.parquet
    """
    from tokenloom._cli.documents import lines_of_documents, read_with_words
    from tokenloom._reading import InputFormat, ReadOptions
    from tokenloom.training._pretraining.job import Job, Options

    if not whole_word and (draw_per_word or segmenter not in ("rjieba", "none")):
        flag = "--draw-per-word" if draw_per_word else "--segmenter"
        raise ValueError(f"{flag} is used only for whole words; give --whole-word")
    shown, out = printable(str(out)), user_path(out)
    _check_replaceable(out)
    options = Options(
        max_length=max_length,
        pairs=pairs,
        short_rate=short_rate,
        dupe_factor=dupe_factor,
        rate=rate,
        max_predictions=max_predictions,
        whole_word=whole_word,
        draw_per_word=draw_per_word,
        segmenter=segmenter,
        spans=None if spans is None else _weights(spans),
        seed=seed,
    )
    job = Job(enc, options)

    def has_sentence_lines(file: str) -> bool:
        return ReadOptions(**reading).format_for(file) == InputFormat.TEXT and not line_documents

    batches = (read_with_words if whole_word else inputs.read_texts)(files, **reading)
    with progress_bar() as progress:
        totals = job.run(lines_of_documents(batches, has_sentence_lines), out, progress)
    false_kind = "a random next sentence" if pairs == "next-sentence" else "swapped segments"
    typer.echo(
        f"Wrote {shown}. Documents: {totals.documents:,}. Examples: {totals.examples:,}, "
        f"{totals.false_pairs / totals.examples:.1%} with {false_kind}. "
        f"Tokens: {totals.tokens:,}, {totals.predictions / totals.tokens:.1%} to predict."
    )


def _check_replaceable(out: Path) -> None:
    """Only this command's own output is ever replaced, so no input can be lost."""
    import pyarrow.parquet

    if out.exists() and not out.is_file():
        raise ValueError(f"{out} is not a file; give --out a name such as examples.parquet")
    if out.exists() and out.stat().st_size:
        try:
            metadata = pyarrow.parquet.read_schema(out).metadata or {}
        except pyarrow.ArrowInvalid:
            metadata = {}
        if b'"pretraining-data"' not in metadata.get(b"tokenloom", b""):
            raise ValueError(f"{out} exists and is not pretraining data; give another --out")


def _weights(spans: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, spans.split(",")))
    except ValueError:
        raise ValueError(f"--spans takes weights such as 4,3,2,1, not {spans!r}") from None
