"""`tokenloom verify`: compares our ids with the reference's, on the user's own text."""

from itertools import zip_longest
from pathlib import Path
from typing import Any

import typer

from tokenloom._cli import inputs
from tokenloom._cli.common import naming_lines, printable
from tokenloom._encoder.text_encoder import TextEncoder

_REFERENCE_VERSION = "0.23.3"
_TOKENS_SHOWN = 4
_CHARS_SHOWN = 30


def verify(
    enc: TextEncoder,
    context: typer.Context,
    files: inputs.Files = None,
    column: inputs.Column = None,
    encoding: inputs.Encoding = "utf-8",
    delimiter: inputs.Delimiter = None,
    quotes: inputs.Quotes = None,
    input_format: inputs.InputFormat = None,
) -> None:
    """Check that the ids equal those of Hugging Face tokenizers on your own text."""
    reference, name = _reference(enc, Path(context.params["model"]))
    texts = ids = 0
    for batch in inputs.read_texts(
        files,
        column=column,
        encoding=encoding,
        delimiter=delimiter,
        quotes=quotes,
        input_format=input_format,
    ):
        with naming_lines(batch):
            ours = enc.tokenize(batch.texts, add_special_tokens=True).to_list()
        strings = batch.texts.to_pylist()
        for row, theirs in enumerate(reference.encode_batch_fast(strings)):
            if ours[row] != theirs.ids:
                print(f"{printable(batch.where(row))}: the ids differ from those of {name}")
                _show_difference(enc, strings[row], ours[row], theirs.ids)
                raise typer.Exit(1)
        texts, ids = texts + len(ours), ids + sum(map(len, ours))
    if not texts:
        raise ValueError("there was no text to compare; name a file that has some")
    print(f"All {ids:,} ids of {texts:,} texts equal those of {name}.")


def _reference(enc: TextEncoder, model: Path) -> tuple[Any, str]:
    """It reads the file itself if it can. Any other source reaches it as we would save it."""
    from tokenloom._formats.tokenizer_json import serialize

    try:
        import tokenizers
    except ImportError:
        raise ImportError(f"verify needs: pip install tokenizers=={_REFERENCE_VERSION}") from None
    if not tokenizers.__version__.startswith("0."):
        raise ImportError(
            f"verify cannot use tokenizers {tokenizers.__version__}; "
            f"pip install tokenizers=={_REFERENCE_VERSION}"
        )
    name = f"tokenizers {tokenizers.__version__}"
    try:
        reference = tokenizers.Tokenizer.from_file(str(model))
    except Exception:  # It raises nothing narrower.
        reference = tokenizers.Tokenizer.from_str(serialize(enc._tokenizer.compiled.spec))
        name += ", given the tokenizer as tokenloom read it"
    reference.no_padding()
    reference.no_truncation()
    return reference, name


def _show_difference(enc: TextEncoder, text: str, ours: list[int], theirs: list[int]) -> None:
    first = next(i for i, (a, b) in enumerate(zip_longest(ours, theirs)) if a != b)
    offsets = enc.tokenize(text, add_special_tokens=True, align=True).offsets
    at = int(offsets[: first + 1, 0].max(initial=0))
    excerpt = text[max(at - _CHARS_SHOWN, 0) : at + _CHARS_SHOWN]
    print(f"  first at token {first}, near character {at}: {printable(excerpt)}")
    for name, ids in (("tokenloom", ours), ("reference", theirs)):
        shown = ids[first : first + _TOKENS_SHOWN]
        print(f"  {name}:", *(f"{i} {printable(repr(enc.vocab.id_to_token(i)))}" for i in shown))
