"""`tokenloom train`: from a corpus to a new vocabulary."""

from typing import Annotated, Any, Literal

import typer

from tokenloom._cli import inputs, learning
from tokenloom._cli.loading import load_model
from tokenloom._errors import InputError, Option


def train(
    files: inputs.Files = None,
    *,
    out: learning.Out,
    vocab_size: Annotated[int, learning.number("How many ids, special tokens included.")],
    like: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", help="Keep this model's pipeline, special tokens and settings."
        ),
    ] = None,
    model: Annotated[
        Literal["bpe", "wordpiece", "unigram", "words"] | None,
        typer.Option(
            metavar="KIND", help="Without --like: bpe (the default), wordpiece, unigram or words."
        ),
    ] = None,
    byte_fallback: Annotated[
        bool,
        typer.Option("--byte-fallback", help="BPE on characters, with bytes for any it lacks."),
    ] = False,
    special_tokens: Annotated[
        list[str] | None,
        typer.Option("--special-token", metavar="TOKEN", help="Add one. May be repeated."),
    ] = None,
    min_frequency: learning.MinFrequency = 1,
    max_token_length: learning.MaxTokenLength = None,
    limit_alphabet: Annotated[
        int | None, learning.number("Give tokens to only so many of the commonest characters.")
    ] = None,
    skip_bad_rows: learning.SkipBadRows = False,
    engine: learning.Engine = "local",
    ray_address: learning.RayAddress = None,
    reading: inputs.Reading,
    loading: dict[str, Any],
) -> None:
    """Train a vocabulary on a corpus.

    \b
    Example:
      tokenloom train data/ --vocab-size 32000 --out mine
      tokenloom train data/ --vocab-size 32000 --like gpt2 --out mine
    """
    from tokenloom import vocabulary

    threads = loading.pop("threads")
    for name in (name for name, value in loading.items() if value is not None and like is None):
        raise InputError(Option(name), " is for loading the model of ", Option("like"))
    base = None if like is None else load_model(like, loading)
    learning.learn_and_save(
        lambda: vocabulary.train(
            files=files or ["-"],
            vocab_size=vocab_size,
            like=base,
            model=model,
            byte_fallback=byte_fallback,
            special_tokens=special_tokens or (),
            min_frequency=min_frequency,
            max_token_length=max_token_length,
            limit_alphabet=limit_alphabet,
            threads=threads,
            skip_bad_rows=skip_bad_rows,
            engine=engine,
            ray_address=ray_address,
            **reading,
        ),
        base,
        out,
    )
