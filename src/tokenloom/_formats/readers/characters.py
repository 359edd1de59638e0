"""Tokenizers with a token for each byte or character: ByT5's, and wav2vec2's vocab.json."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tokenloom._errors import PLACE, FormatError, UnsupportedError
from tokenloom._formats.json_fields import load_object
from tokenloom._formats.lines import read_whole
from tokenloom._formats.readers.start_and_end import with_start_and_end
from tokenloom._formats.settings.configuration import special_token
from tokenloom._formats.settings.conventions import Conventions, add_configured_tokens
from tokenloom._formats.settings.keywords import refuse_inapplicable
from tokenloom._formats.settings.precedence import with_settings
from tokenloom._spec import decoders, pre_tokenizers
from tokenloom._spec.added_tokens import AddedToken
from tokenloom._spec.byte_level import ALPHABET
from tokenloom._spec.models import BPE
from tokenloom._spec.pieces import Pieces, Strings
from tokenloom._spec.settings import Role, Settings
from tokenloom._spec.spec import Spec, with_added_tokens

_NO_MERGES = np.empty((0, 2), np.int32)
_MAX_EXTRA_IDS = 100_000
_ALL = 2**31


def read(path: Path, conventions: Conventions) -> Spec:
    """`path` is the vocab.json of wav2vec2, or the tokenizer_config.json of ByT5."""
    refuse_inapplicable(conventions.keywords, str(path))
    spec = _wav2vec2(path, conventions) if path.name == "vocab.json" else _byt5(conventions)
    return with_settings(spec, conventions)


def _named(conventions: Conventions, **defaults: str) -> dict[str, str]:
    """The configured token of each role. A keyword changes a role, but not the vocabulary."""
    configured = conventions.configuration.roles
    return {r: t.content if (t := configured.get(r)) else text for r, text in defaults.items()}


def _with_roles(spec: Spec, named: dict[str, str]) -> Spec:
    ids = {role: spec.token_id(text) for role, text in named.items()}
    roles = {r: Role(named[r], at, "the model's family") for r, at in ids.items() if at is not None}
    return replace(spec, settings=Settings(roles=roles))


def _byt5(conventions: Conventions) -> Spec:
    named = _named(conventions, pad="<pad>", eos="</s>", unk="<unk>")
    spec = Spec(
        model=BPE(pieces=Pieces.in_order([*named.values(), *ALPHABET]), merges=_NO_MERGES),
        pre_tokenizers=(pre_tokenizers.ByteLevel(use_regex=False),),
        decoders=(decoders.Plain("ByteLevel"),),
    )
    configuration = conventions.configuration
    tokens = [configuration.roles.get(role) or special_token(text) for role, text in named.items()]
    tokens = [
        replace(token, lstrip=True, rstrip=True) if token == special_token(token.content) else token
        for token in tokens
    ]
    if not (configuration.extra_tokens or configuration.numbered_tokens):
        count = configuration.fields.integer("extra_ids", 125, below=_MAX_EXTRA_IDS)
        tokens += [special_token(f"<extra_id_{number}>") for number in range(count)]
    spec = _with_roles(add_configured_tokens(with_added_tokens(spec, tokens), conventions), named)
    return with_start_and_end(spec, None, spec.settings.roles["eos"])


def _wav2vec2(path: Path, conventions: Conventions) -> Spec:
    fields = conventions.configuration.fields
    vocab = load_object(read_whole(path), str(path))
    if language := fields.optional("target_lang", str):
        vocab = vocab.child(language)
    if fields.get("do_lower_case", bool, False):
        raise UnsupportedError(
            "do_lower_case makes this tokenizer uppercase its text, which tokenloom cannot do. "
            "Set it to false, and uppercase the text yourself.",
            file=fields.origin,
        )
    ids = np.array([vocab.id(text) for text in vocab.values], np.int32)
    named = _named(conventions, bos="<s>", eos="</s>", unk="<unk>", pad="<pad>")
    delimiter = fields.get("word_delimiter_token", str, "|")
    if named["unk"] not in vocab.values or len(delimiter) != 1:
        raise FormatError(
            PLACE, f" needs the token {named['unk']!r} and a one-character delimiter", file=path
        )
    pieces = Pieces(Strings.of(vocab.values), ids)
    space = fields.get("replace_word_delimiter_char", str, " ")
    spec = Spec(
        model=BPE(pieces=pieces, merges=_NO_MERGES, unk_token=named["unk"]),
        pre_tokenizers=(pre_tokenizers.Metaspace(delimiter, "never"),),
        decoders=(
            decoders.CTC(named["pad"], delimiter, cleanup=False),
            decoders.Replace(delimiter, space),
            decoders.Plain("Fuse"),
            decoders.Strip(" ", start=_ALL, stop=_ALL),
        ),
    )
    spec = add_configured_tokens(spec, conventions)
    tokens = {text: special_token(text) for text in named.values()}
    tokens |= {token.content: token for token in spec.added_tokens}
    for text in vocab.values:
        if len(text) > 1:  # transformers makes each such token take the white space around it.
            word = AddedToken(id=0, content=text, normalized=False, lstrip=True, rstrip=True)
            tokens[text] = replace(word, special=text in named.values())
    tokens.pop(delimiter, None)  # It is never skipped in decoding, even if it is listed as special.
    spec = with_added_tokens(replace(spec, added_tokens=()), tokens.values())
    return _with_roles(spec, named)
