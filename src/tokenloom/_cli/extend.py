"""`tokenloom extend`: more tokens for a model, learned from a corpus."""

from typing import Annotated

import typer

from tokenloom._cli import inputs, learning
from tokenloom._encoder.text_encoder import TextEncoder


def extend(
    enc: TextEncoder,
    files: inputs.Files = None,
    *,
    out: learning.Out,
    new_tokens: Annotated[int, learning.number("How many to learn.")],
    scripts: Annotated[
        list[str] | None,
        typer.Option(
            "--scripts",
            metavar="NAME...",
            help="Such as Greek. Other scripts are encoded as before. By default, the text's own.",
        ),
    ] = None,
    min_frequency: learning.MinFrequency = 1,
    max_token_length: learning.MaxTokenLength = None,
    skip_bad_rows: learning.SkipBadRows = False,
    engine: learning.Engine = "local",
    ray_address: learning.RayAddress = None,
    reading: inputs.Reading,
) -> None:
    """Learn more tokens for a model, which keeps its ids.

    \b
    Example:
      tokenloom extend gpt2 greek.txt --new-tokens 8000 --out gpt2-greek
    """
    from tokenloom import vocabulary

    size = learning.learn_and_save(
        lambda: vocabulary.extend(
            enc,
            files=files or ["-"],
            new_tokens=new_tokens,
            scripts=scripts or (),
            min_frequency=min_frequency,
            max_token_length=max_token_length,
            skip_bad_rows=skip_bad_rows,
            engine=engine,
            ray_address=ray_address,
            **reading,
        ),
        enc,
        out,
    )
    print(
        f"{size - len(enc.vocab):,} are new. The model needs rows for them: see "
        "tokenloom.vocabulary.adapt_embeddings."
    )
