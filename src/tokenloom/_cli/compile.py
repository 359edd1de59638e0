"""`tokenloom compile`: any tokenizer to a file that loads at once."""

from pathlib import Path
from typing import Annotated

import typer

from tokenloom._cli.messages import printable
from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom._files import user_path


def compile_model(
    enc: TextEncoder,
    out: Annotated[
        Path,
        typer.Option("--out", "-o", metavar="FILE", help="A .loom file, or a tokenizer.json."),
    ],
) -> None:
    """Save a tokenizer as a .loom file, which loads at once.

    \b
    Example:
      tokenloom compile openai-community/gpt2 --out gpt2.loom
    """
    enc.save(out)
    size = user_path(out).stat().st_size / 1e6
    print(f"Wrote {printable(str(out))}: {len(enc.vocab):,} ids, {size:.1f} MB")
