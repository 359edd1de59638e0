"""`tokenloom show`: one text's tokens, drawn."""

from itertools import cycle
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tokenloom._cli.messages import printable
from tokenloom._encoder.text_encoder import TextEncoder

_COLOURS = [f"black on {name}" for name in ("sky_blue1", "khaki1", "pale_green1", "pink1", "plum2")]


def show(
    enc: TextEncoder,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="One text, in quotes.")],
    add_special_tokens: Annotated[bool, typer.Option(help="Apply the model's template.")] = True,
) -> None:
    """Draw a text's tokens, with their ids and spans.

    \b
    Example:
      tokenloom show openai-community/gpt2 "The ferry left at dawn."
    """
    tokens = enc.tokenize(text, add_special_tokens=add_special_tokens, align=True)
    table = Table("id", "token", "span", "text", box=None, header_style="dim")
    table.columns[0].justify = "right"
    table.columns[1].overflow = table.columns[3].overflow = "fold"
    drawn, done = Text(), 0
    rows = zip(tokens.ids.tolist(), tokens.offsets.tolist(), tokens.word_ids.tolist(), strict=True)
    for (token_id, (start, end), word), colour in zip(rows, cycle(_COLOURS)):
        token = Text(printable(enc.vocab.id_to_token(token_id) or ""))
        if word < 0:
            table.add_row(str(token_id), token, style="dim")
            continue
        table.add_row(
            str(token_id), token, f"{start}-{end}", Text(printable(text[start:end]), colour)
        )
        drawn.append(printable(text[done:start]))
        drawn.append(printable(text[max(start, done) : end]), colour)
        done = max(done, end)
    drawn.append(printable(text[done:]))
    Console().print(drawn, "", table, f"{len(tokens.ids)} tokens", sep="\n", highlight=False)
