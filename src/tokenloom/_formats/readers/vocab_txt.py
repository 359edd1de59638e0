"""Reads BERT's vocab.txt: one WordPiece token on each line, whose number is its id."""

from dataclasses import replace
from pathlib import Path

from tokenloom._errors import FormatError
from tokenloom._formats.lines import read_lines
from tokenloom._formats.settings.configuration import special_token
from tokenloom._formats.settings.conventions import Conventions, add_special_tokens
from tokenloom._formats.settings.families import BERT
from tokenloom._formats.settings.keywords import refuse_inapplicable
from tokenloom._formats.settings.precedence import with_settings
from tokenloom._formats.settings.templates import add_template
from tokenloom._spec import ID_LIMIT, decoders, normalizers, pre_tokenizers
from tokenloom._spec.models import Model, Pieces, WordPiece
from tokenloom._spec.spec import Spec


def read_vocab_txt(path: Path, conventions: Conventions) -> Spec:
    return spec_of_tokens(read_tokens(path), path, conventions)


def read_tokens(path: Path) -> list[str]:
    tokens = read_lines(path)
    if not tokens:
        raise FormatError(f"{path} is empty. Download or save it again.")
    if len(tokens) > ID_LIMIT:
        raise FormatError(f"{path} has more than {ID_LIMIT} tokens")
    return tokens


def spec_of_tokens(tokens: list[str], path: Path, conventions: Conventions) -> Spec:
    conventions = bert_conventions(path, conventions)
    unk_token = conventions.role("unk") or "[UNK]"
    if unk_token not in tokens:
        raise FormatError(
            f"{path} has no line {unk_token!r}. If it is a WordPiece vocabulary with one token on "
            "each line, name its unknown token with unk_token=."
        )
    model = WordPiece(pieces=Pieces.in_order(tokens), unk_token=unk_token)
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
        raise ValueError(
            f"{path} does not say whether its model lowercases text. Pass lowercase=True for an "
            "uncased model, or lowercase=False."
        )
    return conventions.lowercase(default=True)
