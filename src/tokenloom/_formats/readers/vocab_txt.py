"""Reads BERT's vocab.txt: one WordPiece token on each line, whose number is its id."""

from dataclasses import replace
from pathlib import Path

from tokenloom._errors import PLACE, FormatError, InputError, Option
from tokenloom._formats.lines import read_lines
from tokenloom._formats.settings.configuration import special_token
from tokenloom._formats.settings.conventions import Conventions, add_special_tokens
from tokenloom._formats.settings.families import BERT
from tokenloom._formats.settings.keywords import refuse_inapplicable
from tokenloom._formats.settings.precedence import with_settings
from tokenloom._formats.settings.templates import add_template
from tokenloom._spec import ID_LIMIT, decoders, normalizers, pre_tokenizers
from tokenloom._spec.models import Model, WordPiece
from tokenloom._spec.pieces import Pieces
from tokenloom._spec.spec import Spec


def read(path: Path, conventions: Conventions) -> Spec:
    return spec_of_pieces(read_pieces(path), path, conventions)


def read_pieces(path: Path) -> Pieces:
    lines = read_lines(path)
    if len(lines) > ID_LIMIT:
        raise FormatError(PLACE, f" has more than {ID_LIMIT} tokens", file=path)
    return Pieces.in_order(lines)


def spec_of_pieces(pieces: Pieces, path: Path, conventions: Conventions) -> Spec:
    conventions = bert_conventions(path, conventions)
    unk_token = conventions.role("unk") or "[UNK]"
    if pieces.id_of(unk_token) is None:
        raise FormatError(
            PLACE,
            f" has no line {unk_token!r}. If it is a WordPiece vocabulary with one token on "
            "each line, name its unknown token with ",
            Option("unk_token"),
            ".",
            file=path,
        )
    model = WordPiece(pieces=pieces, unk_token=unk_token)
    return bert_spec(model, path, conventions)


def bert_conventions(path: Path, conventions: Conventions) -> Conventions:
    refuse_inapplicable(conventions.keywords, str(path), "lowercase", "model_type")
    return replace(conventions, chosen_family=conventions.family_for(str(path), BERT))


def bert_spec(model: Model, path: Path, conventions: Conventions) -> Spec:
    """BERT's pipeline around a bare vocabulary."""
    family = conventions.family or BERT
    normalizer = normalizers.BertNormalizer(
        handle_chinese_chars=conventions.flag("tokenize_chinese_chars", True),
        strip_accents=conventions.configuration.fields.optional("strip_accents", bool),
        lowercase=_lowercase(path, conventions),
    )
    spec = Spec(
        model=model,
        normalizers=(normalizer,),
        pre_tokenizers=(pre_tokenizers.Plain("BertPreTokenizer"),),
        decoders=(decoders.WordPiece(),),
    )
    mask = conventions.role("mask") if family.template == "roberta" else None
    takes_space = mask and model.pieces.id_of(mask) is not None  # MPNet's mask does.
    defaults = [replace(special_token(mask), lstrip=True)] if mask and takes_space else []
    spec = add_special_tokens(spec, conventions, defaults)
    return with_settings(add_template(spec, conventions, family), conventions)


def _lowercase(path: Path, conventions: Conventions) -> bool:
    configuration = conventions.configuration
    configured = configuration.fields.values or configuration.model_type
    if not configured and "lowercase" not in conventions.keywords:
        raise InputError(
            PLACE,
            " does not say whether its model lowercases text. Pass ",
            Option("lowercase", True),
            " for an uncased model, or ",
            Option("lowercase", False),
            ".",
            file=path,
        )
    return conventions.lowercase(default=True)
