"""`tokenloom decode`: ids back to text."""

import json
import re
import sys
from typing import Annotated, Literal

import typer

from tokenloom._arrays.id_rows import as_id_rows
from tokenloom._cli import inputs
from tokenloom._cli.id_lines import read_id_line
from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom._errors import placed

# What a terminal would obey rather than show, and what some readers take for the end of a line.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def decode(
    enc: TextEncoder,
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE...]",
            help="One row of ids a line: the output of encode, a JSON array, or plain numbers. "
            "Or a folder of shards, a Megatron .bin, or Parquet or Arrow with input_ids. "
            "Without any, or for -, standard input.",
        ),
    ] = None,
    skip_special_tokens: Annotated[
        bool, typer.Option("--skip-special-tokens", help="Leave out special tokens.")
    ] = False,
    skip_unknown_ids: Annotated[
        bool, typer.Option("--skip-unknown-ids", help="Leave out ids outside the vocabulary.")
    ] = False,
    output_format: Annotated[
        Literal["text", "jsonl"],
        typer.Option(
            "--format",
            metavar="text|jsonl",
            help="jsonl keeps a text with line breaks on one line.",
        ),
    ] = "text",
    encoding: inputs.Encoding = "utf-8",
) -> None:
    """Turn rows of ids back into text.

    \b
    Example:
      echo "2417 4419" | tokenloom decode google-bert/bert-base-uncased
    """
    escapes = output_format == "jsonl" or sys.stdout.isatty()
    from tokenloom._cli.stored_ids import read_ids

    for rows in read_ids(files or ["-"], encoding):
        for place, ids in rows:
            try:
                row = read_id_line(ids) if isinstance(ids, str) else as_id_rows(ids)
                text = enc.decode_text(
                    row, skip_special_tokens=skip_special_tokens, skip_unknown_ids=skip_unknown_ids
                )
            except (TypeError, ValueError) as error:
                raise placed(error, **place) from None
            if output_format == "jsonl":
                text = json.dumps({"text": text}, ensure_ascii=False)
            if escapes:
                text = _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
            sys.stdout.buffer.write(f"{text}\n".encode())
        sys.stdout.buffer.flush()
