"""`tokenloom info`: what was loaded, and how it will run."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from tokenloom._arrays.template import FIXED
from tokenloom._cli.messages import printable
from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._errors import UnsupportedError

if TYPE_CHECKING:
    from tokenloom._runtime.compiled import Compiled

_Rows = Iterator[tuple[str, str]]
_LABEL_WIDTH = 16


def info(enc: TextEncoder) -> None:
    """Say what a tokenizer is made of, and how it will run.

    \b
    Example:
      tokenloom info openai-community/gpt2
    """
    compiled = runtime_of(enc).compiled
    sections = {
        "Pipeline": _pipeline(compiled),
        "Sizes": _sizes(compiled, len(enc.vocab)),
        "Roles": _roles(compiled),
        "Templates": _templates(compiled),
        "Batches": _batches(compiled),
        "Speed": _speed(compiled),
    }
    for title, rows in sections.items():
        print(title)
        for label, text in rows:
            print(printable(f"  {label:{_LABEL_WIDTH}}{text}"))


def _listed(label: str, steps: Iterable[object] | None) -> _Rows:
    for number, text in enumerate([*map(_described, steps or ())] or ["none"]):
        yield "" if number else label, text


def _described(component: Any) -> str:
    """Its name as in tokenizer.json, and the options that differ from their defaults."""
    options = []
    for field in dataclasses.fields(component):
        value = getattr(component, field.name)
        is_data = not field.repr or field.name in ("type", "pieces")
        if not is_data and value != field.default:
            shown = f"/{value.source}/" if hasattr(value, "source") else repr(value)
            options.append(f"{field.name}={shown}")
    return " ".join([getattr(component, "type", type(component).__name__), *options])


def _pipeline(compiled: Compiled) -> _Rows:
    spec = compiled.spec
    yield from _listed("normalizers", spec.normalizers)
    yield from _listed("pre-tokenizers", spec.pre_tokenizers)
    yield from _listed("model", [spec.model])
    yield from _listed("decoders", spec.decoders)


def _sizes(compiled: Compiled, id_count: int) -> _Rows:
    model, added = compiled.spec.model, compiled.spec.added_tokens
    yield "ids", f"{id_count:,}"
    yield "pieces", f"{len(model.pieces.ids):,}"
    if (merges := getattr(model, "merges", None)) is not None:
        yield "merges", f"{len(merges):,}"
    special = sum(token.special for token in added)
    yield "added tokens", f"{len(added):,}, of which {special:,} special"


def _roles(compiled: Compiled) -> _Rows:
    for name, role in compiled.settings.roles.items():
        source = f", from {role.source}" if role.source else ""
        yield name, f"{role.token} (id {role.id}){source}"
    if "pad" not in compiled.settings.roles:
        yield "pad", f"none; batches are padded with id {compiled.settings.filler_id}"


def _templates(compiled: Compiled) -> _Rows:
    def spelled(segment: int, token_id: int, type_id: int) -> str:
        if segment != FIXED:
            name = f"${'AB'[segment]}"
        else:
            token = compiled.lookup.token_of(token_id) if compiled.has_strings else None
            name = token or f"(id {token_id})"
        return f"{name}:{type_id}" if type_id else name

    yield "single", " ".join(spelled(*part) for part in compiled.template.single)
    yield "pair", " ".join(spelled(*part) for part in compiled.template.pair)
    chat = compiled.settings.chat_template
    yield "chat", f"{len(chat):,} characters of Jinja" if chat else "none"
    for name, text in compiled.settings.named_chat_templates:
        yield "named chat", f"{name}, {len(text):,} characters of Jinja"


def _batches(compiled: Compiled) -> _Rows:
    settings = compiled.settings
    yield "keys", ", ".join(settings.model_inputs)
    yield "length limit", f"{settings.model_max_length:,}" if settings.model_max_length else "none"
    yield "special tokens", "stay text" if settings.split_special_tokens else "are found in text"
    yield "padding", f"on the {settings.padding_side}"
    yield "truncation", f"on the {settings.truncation_side}"


def _speed(compiled: Compiled) -> _Rows:
    yield "fast path", _fast_path(compiled)
    yield "GPU", _gpu(compiled)


def _gpu(compiled: Compiled) -> str:
    from tokenloom._runtime.cuda.letters import letter_tables

    if not compiled.tables["model.kind"].tobytes().endswith(b"word_piece"):
        return "no: device='cuda' runs only WordPiece tokenizers"
    try:
        letter_tables(compiled.spec, compiled.tables)
    except UnsupportedError as error:
        return f"no: {error}"
    return "yes: device='cuda' can run this tokenizer"


def _fast_path(compiled: Compiled) -> str:
    tables = compiled.tables
    if tables["cuts.by_word"].any():
        return "partly: all text is normalized and split, and then its words are cached"
    if not tables["cuts.left"][ord("a")] & tables["cuts.right"][ord(" ")]:
        return "no: text cannot be cut between its words, so little of it is cached"
    return "yes: text is cut at spaces, and the fragments are cached"
