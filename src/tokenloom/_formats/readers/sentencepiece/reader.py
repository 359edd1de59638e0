"""Reads a SentencePiece .model file, as transformers 5.27 converts it or as it is."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tokenloom._errors import PLACE, FormatError, UnsupportedError
from tokenloom._formats.lines import read_whole
from tokenloom._formats.readers.sentencepiece import layouts
from tokenloom._formats.settings.configuration import special_token
from tokenloom._formats.settings.conventions import Conventions, add_special_tokens
from tokenloom._formats.settings.families import GENERIC
from tokenloom._formats.settings.keywords import refuse_inapplicable
from tokenloom._formats.settings.precedence import with_settings
from tokenloom._formats.settings.templates import add_template
from tokenloom._spec import ID_LIMIT
from tokenloom._spec.added_tokens import AddedToken
from tokenloom._spec.models import BPE
from tokenloom._spec.spec import Spec

_UNIGRAM, _BPE = 1, 2
_LOWERCASING_LAYOUTS = ("albert", "deberta-v2", "xlnet")


def read(path: Path, conventions: Conventions) -> Spec:
    family = conventions.family_for(str(path), GENERIC)
    applicable = ["lowercase"] if family.layout in _LOWERCASING_LAYOUTS else []
    refuse_inapplicable(
        conventions.keywords, str(path), "model_type", "sentencepiece_ids", *applicable
    )
    proto = _parse(path)
    source = _source(path, proto)
    if family.layout == "generic":
        family = replace(family, roles=_stated_roles(proto.trainer_spec, source))
    elif source.is_bpe != (family.layout in ("gemma", "llama")):
        found = "BPE" if source.is_bpe else "Unigram"
        raise UnsupportedError(
            PLACE, f" holds a {found} model, which {family.layout} does not use", file=path
        )
    conventions = replace(conventions, chosen_family=family)

    is_converted = not conventions.keywords.get("sentencepiece_ids")
    if is_converted:
        spec = layouts.build(family.layout, source, conventions)
    else:
        spec = layouts.as_sentencepiece(source, str(path))
    symbols = [special_token(text) for text in source.of_type(layouts.CONTROL)]
    if is_converted and isinstance(spec.model, BPE) and family.layout != "generic":
        user_defined = source.of_type(layouts.USER_DEFINED)
        symbols += [AddedToken(id=0, content=text, normalized=False) for text in user_defined]
    spec = add_special_tokens(spec, conventions, symbols)
    return with_settings(add_template(spec, conventions, family), conventions)


def _parse(path: Path) -> Any:
    try:
        from google.protobuf.message import DecodeError
        from sentencepiece.sentencepiece_model_pb2 import ModelProto
    except ImportError as error:
        raise ImportError(
            f'reading {path} needs an extra: pip install "tokenloom[sentencepiece]"'
        ) from error
    try:
        proto = ModelProto.FromString(read_whole(path))
    except DecodeError:
        proto = None
    if proto is None or not proto.pieces or not proto.HasField("normalizer_spec"):
        raise FormatError(
            PLACE, " is not a whole SentencePiece model. Download or save it again.", file=path
        )
    return proto


def _source(path: Path, proto: Any) -> layouts.Source:
    trainer, normalizer = proto.trainer_spec, proto.normalizer_spec
    if trainer.model_type not in (_UNIGRAM, _BPE):
        raise UnsupportedError(
            PLACE, " is a word or character model; only Unigram and BPE run", file=path
        )
    if trainer.treat_whitespace_as_suffix:
        raise UnsupportedError(
            PLACE, " sets treat_whitespace_as_suffix, which cannot be converted", file=path
        )
    texts, scores, types = zip(*((p.piece, p.score, p.type) for p in proto.pieces), strict=True)
    if set(map(type, texts)) != {str} or not all(map(math.isfinite, scores)):
        raise FormatError(
            PLACE, " is damaged: a piece is not UTF-8, or its score is not finite", file=path
        )
    if not 0 <= trainer.unk_id < len(texts) <= ID_LIMIT:
        raise FormatError(
            PLACE, f" is damaged: unk_id is {trainer.unk_id}, of {len(texts)} pieces", file=path
        )
    return layouts.Source(
        texts=list(texts),
        scores=np.array(scores),
        types=np.array(types),
        is_bpe=trainer.model_type == _BPE,
        unk_id=trainer.unk_id,
        byte_fallback=trainer.byte_fallback,
        charsmap=normalizer.precompiled_charsmap,
        add_dummy_prefix=normalizer.add_dummy_prefix,
        remove_extra_whitespaces=normalizer.remove_extra_whitespaces,
        escape_whitespaces=normalizer.escape_whitespaces,
    )


def _stated_roles(trainer: Any, source: layouts.Source) -> dict[str, str]:
    ids = {role: getattr(trainer, f"{role}_id") for role in ("bos", "eos", "unk", "pad")}
    return {role: source.texts[at] for role, at in ids.items() if 0 <= at < len(source.texts)}
