"""Reads BERT's vocab.txt: one WordPiece token on each line, whose number is its id."""

from dataclasses import replace
from pathlib import Path

from tokenloom._errors import FormatError
from tokenloom._formats.configuration import special_token
from tokenloom._formats.conventions import Conventions, add_special_tokens
from tokenloom._formats.families import BERT
from tokenloom._formats.keywords import refuse_inapplicable
from tokenloom._formats.lines import read_lines
from tokenloom._formats.settings import with_settings
from tokenloom._formats.templates import add_template
from tokenloom._spec import Spec, decoders, normalizers, pre_tokenizers
from tokenloom._spec.models import ID_LIMIT, Pieces, WordPiece


def read_vocab_txt(path: Path, conventions: Conventions) -> Spec:
    refuse_inapplicable(conventions.keywords, str(path), "lowercase", "model_type")
    family = conventions.family_for(str(path), BERT)
    conventions = replace(conventions, chosen_family=family)
    tokens = read_lines(path)
    if not tokens:
        raise FormatError(f"{path} is empty. Download or save it again.")
    if len(tokens) > ID_LIMIT:
        raise FormatError(f"{path} has more than {ID_LIMIT} tokens")
    unk_token = conventions.role("unk") or "[UNK]"
    if unk_token not in tokens:
        raise FormatError(
            f"{path} has no line {unk_token!r}. If it is a WordPiece vocabulary with one token on "
            "each line, name its unknown token with unk_token=."
        )
    normalizer = normalizers.BertNormalizer(
        handle_chinese_chars=conventions.flag("tokenize_chinese_chars", True),
        strip_accents=conventions.configuration.fields.optional("strip_accents", bool),
        lowercase=_lowercase(path, conventions),
    )
    spec = Spec(
        model=WordPiece(pieces=Pieces.in_order(tokens), unk_token=unk_token),
        normalizers=(normalizer,),
        pre_tokenizers=(pre_tokenizers.Plain("BertPreTokenizer"),),
        decoders=(decoders.WordPiece(),),
    )
    mask = conventions.role("mask")
    takes_space = family.template == "roberta" and mask in tokens  # MPNet's mask does.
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
