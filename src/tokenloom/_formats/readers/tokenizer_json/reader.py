"""Reads a whole tokenizer.json."""

from dataclasses import replace

from tokenloom._errors import PLACE, FormatError
from tokenloom._formats.json_fields import Fields, describe
from tokenloom._formats.readers.tokenizer_json import steps, version2
from tokenloom._formats.readers.tokenizer_json.entries import load_document
from tokenloom._formats.readers.tokenizer_json.models import read_dropout, read_model
from tokenloom._spec.added_tokens import AddedToken
from tokenloom._spec.settings import Role, Settings, Side
from tokenloom._spec.spec import Spec, with_added_tokens


def parse(text: str | bytes, *, origin: str) -> Spec:
    """The spec of a tokenizer.json; `origin` names it in messages.

    The settings hold only what the file's `padding`, `truncation` and `dropout` say.
    """
    content = text if isinstance(text, bytes) else text.encode(errors="surrogatepass")
    return read_document(load_document(content, origin))


def read_document(document: Fields) -> Spec:
    if "model" not in document:
        raise FormatError(
            PLACE, ' is not a tokenizer.json: it has no "model"', file=document.origin
        )
    version = document.get("version", str, "1.0")
    if version not in ("1.0", "2.0"):
        raise document.unsupported("version", f"{describe(version)} is unknown")
    decoders = steps.read_steps(document, "decoder", "decoders", steps.read_decoder)
    spec = Spec(
        model=read_model(document.child("model")),
        normalizers=steps.read_steps(document, "normalizer", "normalizers", steps.read_normalizer),
        pre_tokenizers=steps.read_steps(
            document, "pre_tokenizer", "pretokenizers", steps.read_pre_tokenizer
        ),
        decoders=decoders if "decoder" in document else None,
        settings=replace(_stored_settings(document), dropout=read_dropout(document.child("model"))),
    )
    entries = document.children("added_tokens") if "added_tokens" in document else []
    spec = with_added_tokens(spec, map(read_added_token, entries))
    if version == "2.0":
        return version2.complete(spec, document)
    read = steps.read_post_processor
    processors = steps.read_steps(document, "post_processor", "processors", read)
    return replace(spec, post_processors=processors)


def read_added_token(entry: Fields, *, special: bool = False) -> AddedToken:
    special = entry.get("special", bool, special)
    return AddedToken(
        id=entry.id("id", 0),
        content=entry.get("content", str),
        special=special,
        normalized=entry.get("normalized", bool, not special),
        single_word=entry.get("single_word", bool, False),
        lstrip=entry.get("lstrip", bool, False),
        rstrip=entry.get("rstrip", bool, False),
    )


def _stored_settings(document: Fields) -> Settings:
    truncation_side = _side(document.child("truncation")) if "truncation" in document else "right"
    if "padding" not in document:
        return Settings(truncation_side=truncation_side)
    padding = document.child("padding")
    return Settings(
        roles={"pad": Role(padding.get("pad_token", str), padding.id("pad_id"))},
        padding_side=_side(padding),
        truncation_side=truncation_side,
        pad_type_id=padding.id("pad_type_id", 0),
    )


def _side(section: Fields) -> Side:
    return "left" if section.choice("direction", ("Left", "Right"), "Right") == "Left" else "right"
