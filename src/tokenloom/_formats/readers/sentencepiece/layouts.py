"""The pipeline that each family of models builds around the pieces of a SentencePiece model."""

import re
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tokenloom._errors import Option, UnsupportedError
from tokenloom._formats.common_steps import DROP_PREFIX, JOIN_PIECES, NO_ACCENTS, SPACE
from tokenloom._formats.merges import implied_merges
from tokenloom._formats.readers.tokenizer_json.scores import read_scores
from tokenloom._formats.scored_merges import merges_by_score
from tokenloom._formats.settings.configuration import special_token
from tokenloom._formats.settings.conventions import Conventions
from tokenloom._spec import decoders, normalizers, pre_tokenizers
from tokenloom._spec.models import BPE, Unigram
from tokenloom._spec.normalizers import Normalizer
from tokenloom._spec.patterns import Regex
from tokenloom._spec.pieces import Pieces
from tokenloom._spec.pre_tokenizers import Metaspace, PrependScheme
from tokenloom._spec.spec import Spec, with_added_tokens

NORMAL, CONTROL, USER_DEFINED = 1, 3, 4  # Types of piece.

_MAX_EXTRA_IDS = 100_000
_QUOTES = (normalizers.Replace("``", '"'), normalizers.Replace("''", '"'))
_ONE_SPACE = normalizers.Replace(Regex(" {2,}"), " ")


@dataclass(frozen=True, kw_only=True)
class Source:
    """The contents of a .model file."""

    texts: list[str]
    scores: NDArray[np.float64]
    types: NDArray[np.int64]
    is_bpe: bool
    unk_id: int
    byte_fallback: bool
    charsmap: bytes
    add_dummy_prefix: bool
    remove_extra_whitespaces: bool
    escape_whitespaces: bool

    def of_type(self, piece_type: int) -> list[str]:
        return [self.texts[place] for place in np.flatnonzero(self.types == piece_type).tolist()]

    @property
    def precompiled(self) -> tuple[Normalizer, ...]:
        return (normalizers.Precompiled(self.charsmap),) if self.charsmap else ()


def build(layout: str, source: Source, conventions: Conventions) -> Spec:
    return {
        "albert": _albert,
        "camembert": _camembert,
        "deberta-v2": _deberta,
        "gemma": _gemma,
        "generic": _generic,
        "llama": _llama,
        "t5": _t5,
        "xlm-roberta": _xlm_roberta,
        "xlnet": _xlnet,
    }[layout](source, conventions)


def _unigram(texts: list[str], scores: NDArray[np.float64], unk_id: int) -> Unigram:
    return Unigram(pieces=Pieces.in_order(texts), scores=scores, unk_id=unk_id)


def _by_words(model: Unigram, steps: tuple[Normalizer, ...], prefix: bool = True) -> Spec:
    scheme: PrependScheme = "always" if prefix else "never"
    return Spec(
        model=model,
        normalizers=steps,
        pre_tokenizers=(pre_tokenizers.Plain("WhitespaceSplit"), Metaspace(SPACE, scheme)),
        decoders=(decoders.Metaspace(SPACE, scheme),),
    )


def _lowercase(conventions: Conventions, default: bool) -> tuple[Normalizer, ...]:
    return (normalizers.Plain("Lowercase"),) if conventions.lowercase(default) else ()


def _albert(source: Source, conventions: Conventions) -> Spec:
    accents = () if conventions.flag("keep_accents", False) else NO_ACCENTS
    steps = (*_QUOTES, *accents, *_lowercase(conventions, True), *source.precompiled)
    model = _unigram(source.texts, source.scores, source.unk_id)
    return _by_words(model, steps, conventions.flag("add_prefix_space", True))


def _xlnet(source: Source, conventions: Conventions) -> Spec:
    steps = (*_QUOTES, *NO_ACCENTS, *_lowercase(conventions, False), *source.precompiled)
    spec = _by_words(_unigram(source.texts, source.scores, source.unk_id), steps)
    mask = conventions.role("mask")
    if mask is None or mask not in source.texts:
        return spec
    return with_added_tokens(spec, [replace(special_token(mask), lstrip=True)])


def _t5(source: Source, conventions: Conventions) -> Spec:
    count = conventions.configuration.fields.integer("extra_ids", 100, below=_MAX_EXTRA_IDS)
    sentinels = [f"<extra_id_{number}>" for number in reversed(range(count))]
    model = _unigram(source.texts + sentinels, np.pad(source.scores, (0, count)), source.unk_id)
    return with_added_tokens(_by_words(model, source.precompiled), map(special_token, sentinels))


def _xlm_roberta(source: Source, conventions: Conventions) -> Spec:
    """fairseq's dictionary has four tokens in place of the first three, and a mask at the end."""
    texts = ["<s>", "<pad>", "</s>", "<unk>", *source.texts[3:], "<mask>"]
    model = _unigram(texts, np.pad(source.scores[3:], (4, 1)), unk_id=3)
    return _by_words(model, source.precompiled, conventions.flag("add_prefix_space", True))


def _camembert(source: Source, conventions: Conventions) -> Spec:
    first = ["<s>NOTUSED", "<pad>", "</s>NOTUSED", "<unk>", "<unk>NOTUSED"]
    scores = np.concatenate(([0, 0, 0, 0, -100], source.scores[1:], [0]))
    model = _unigram([*first, *source.texts[1:], "<mask>"], scores, unk_id=3)
    return _by_words(model, source.precompiled, conventions.flag("add_prefix_space", True))


def _deberta(source: Source, conventions: Conventions) -> Spec:
    strip = normalizers.Strip(strip_left=False, strip_right=True)
    steps: tuple[Normalizer, ...] = (*source.precompiled, strip, _ONE_SPACE)
    if not source.charsmap:
        spaces = normalizers.Replace(Regex(r"\s{2,}|[\n\r\t]"), " ")
        steps = (spaces, normalizers.Plain("NFC"), strip)
    scheme: PrependScheme = "always" if conventions.flag("add_prefix_space", True) else "first"
    splits = [pre_tokenizers.Punctuation()] if conventions.flag("split_by_punct", False) else []
    return Spec(
        model=_unigram(source.texts, source.scores, source.unk_id),
        normalizers=(*_lowercase(conventions, False), *steps),
        pre_tokenizers=(*splits, Metaspace(SPACE, scheme)),
        decoders=(decoders.Metaspace(SPACE, scheme),),
    )


def _bpe_by_id(source: Source) -> BPE:
    pieces = Pieces.in_order(source.texts)
    merges = implied_merges(pieces, pieces.ids)
    return BPE(pieces=pieces, merges=merges, fuse_unk=True, byte_fallback=True)


def _llama(source: Source, conventions: Conventions) -> Spec:
    prefix = conventions.flag("add_prefix_space", True)
    scheme: PrependScheme = "always" if conventions.flag("legacy", False) else "first"
    return Spec(
        model=_bpe_by_id(source),
        pre_tokenizers=(Metaspace(SPACE, scheme if prefix else "never", split=False),),
        decoders=(*JOIN_PIECES, DROP_PREFIX) if prefix else JOIN_PIECES,
    )


def _gemma(source: Source, conventions: Conventions) -> Spec:
    return Spec(
        model=replace(_bpe_by_id(source), unk_token=source.texts[source.unk_id]),
        normalizers=(normalizers.Replace(" ", SPACE),),
        decoders=JOIN_PIECES,
    )


def _generic(source: Source, conventions: Conventions) -> Spec:
    """Follows the options in the file, and so comes nearest to SentencePiece itself."""
    prefix_each = conventions.flag("legacy", True)  # Or only the start of the text.
    steps = list(source.precompiled)
    if source.remove_extra_whitespaces:
        steps += [normalizers.Replace(Regex(r"\A +| +\z"), ""), _ONE_SPACE]
    if source.escape_whitespaces:
        steps.append(normalizers.Replace(" ", SPACE))
    if source.add_dummy_prefix and prefix_each:  # Metaspace would not put one before another.
        steps.append(normalizers.Replace(Regex(rf"\A{SPACE}"), SPACE * 2))

    splits: list[pre_tokenizers.PreTokenizer] = []
    if source.add_dummy_prefix:
        splits.append(Metaspace(SPACE, "always" if prefix_each else "first", split=False))
    if symbols := sorted(source.of_type(USER_DEFINED), key=len, reverse=True):
        splits.append(pre_tokenizers.Split(Regex("|".join(map(re.escape, symbols))), "Isolated"))

    joins = JOIN_PIECES if source.byte_fallback else (JOIN_PIECES[0], JOIN_PIECES[2])
    return Spec(
        model=_bpe_by_score(source) if source.is_bpe else _reread_unigram(source),
        normalizers=tuple(steps),
        pre_tokenizers=tuple(splits),
        decoders=(*joins, DROP_PREFIX) if source.add_dummy_prefix else joins,
    )


def as_sentencepiece(source: Source, origin: str) -> Spec:
    """The generic pipeline, with ties between merges broken as SentencePiece breaks them."""
    if source.charsmap or not source.is_bpe:
        raise UnsupportedError(
            Option("sentencepiece_ids", True),
            " is exact only for a BPE model that does not normalize its text, such as Llama's. "
            "Leave it out for the ids that transformers gives.",
            file=origin,
        )
    spec = _generic(source, Conventions({}))
    assert isinstance(spec.model, BPE)
    merges = merges_by_score(spec.model.pieces, source.scores, source.types == NORMAL, origin)
    return replace(spec, model=replace(spec.model, merges=merges))


def _bpe_by_score(source: Source) -> BPE:
    order = np.argsort(-source.scores, kind="stable")
    pieces = Pieces.in_order(source.texts)
    return BPE(
        pieces=pieces,
        merges=implied_merges(pieces, order[source.types[order] == NORMAL]),
        unk_token=source.texts[source.unk_id],
        fuse_unk=True,
        byte_fallback=source.byte_fallback,
        ignore_merges=USER_DEFINED in source.types,
    )


def _reread_unigram(source: Source) -> Unigram:
    """transformers copies this model through JSON, which moves the last bit of some scores."""
    scores = read_scores(list(map(repr, source.scores.tolist())))
    model = _unigram(source.texts, scores, source.unk_id)
    return replace(model, byte_fallback=source.byte_fallback)
