"""`tokenloom verify`: compares our ids with the reference's, on the user's own text."""

import os
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import typer

from tokenloom._cli import inputs
from tokenloom._cli.messages import printable
from tokenloom._encoder.text_encoder import TextEncoder, runtime_of

_REFERENCE_VERSION = "0.23.3"
_TOKENS_SHOWN = 4
_CHARS_SHOWN = 30


def verify(
    enc: TextEncoder,
    context: typer.Context,
    files: inputs.Files = None,
    *,
    reading: inputs.Reading,
) -> None:
    """Compare ids with those of Hugging Face tokenizers.

    It reads your own text, and stops at the first difference with exit status 1.

    \b
    Example:
      tokenloom verify tokenizer.json notes.txt
    """
    model = os.path.expanduser(context.params["model"])  # noqa: PTH111 (as load does)
    reference, name = _reference(enc, model)
    texts = ids = 0
    difference = None
    with inputs.reading_texts(files, reading) as batches:
        for batch in batches:
            with batch.naming_rows():
                ours = enc.tokenize(batch.texts, add_special_tokens=True).to_list()
            strings = batch.texts.to_pylist()
            rows = enumerate(_ids_of(reference, strings))
            if difference := next(((row, ids) for row, ids in rows if ours[row] != ids), None):
                break
            texts, ids = texts + len(ours), ids + sum(map(len, ours))
    if difference:
        row, theirs = difference
        if isinstance(theirs, str):
            raise ValueError(f"{batch.where(row)}: {name} fails on this text ({theirs})")
        print(f"{printable(batch.where(row))}: the ids differ from those of {name}")
        _show_difference(enc, strings[row], ours[row], theirs)
        raise typer.Exit(1)
    if not texts:
        raise ValueError("there was no text to compare; name a file that has some")
    print(f"All {ids:,} ids of {texts:,} texts equal those of {name}.")


def _reference(enc: TextEncoder, model: str) -> tuple[Any, str]:
    """It reads the file itself if it can. Any other source reaches it as we would save it."""
    from tokenloom._formats.readers.tokenizer_json import serialize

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
        reference = tokenizers.Tokenizer.from_file(model)
    except Exception:  # It raises nothing narrower.
        reference = tokenizers.Tokenizer.from_str(serialize(runtime_of(enc).compiled.spec))
        name += ", given the tokenizer as tokenloom read it"
    reference.no_padding()
    reference.no_truncation()
    return reference, name


def _ids_of(reference: Any, texts: list[str]) -> Iterator[list[int] | str]:
    """The ids of each text, or why the reference fails on it."""
    try:
        encodings = reference.encode_batch_fast(texts)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # Its panics are not Exceptions.
        if len(texts) == 1:
            yield str(error)
            return
        for text in texts:
            yield from _ids_of(reference, [text])
    else:
        yield from (each.ids for each in encodings)


def _show_difference(enc: TextEncoder, text: str, ours: list[int], theirs: list[int]) -> None:
    first = next(i for i, (a, b) in enumerate(zip_longest(ours, theirs)) if a != b)
    offsets = enc.tokenize(text, add_special_tokens=True, align=True).offsets
    at = int(offsets[: first + 1, 0].max(initial=0))
    excerpt = text[max(at - _CHARS_SHOWN, 0) : at + _CHARS_SHOWN]
    print(f"  first at token {first}, near character {at}: {printable(excerpt)}")
    for name, ids in (("tokenloom", ours), ("reference", theirs)):
        shown = ids[first : first + _TOKENS_SHOWN]
        print(f"  {name}:", *(f"{i} {printable(repr(enc.vocab.id_to_token(i)))}" for i in shown))
