"""`train`: count the words, learn a vocabulary of the model's kind, and put it in the pipeline."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, Unpack

import numpy as np

from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._errors import InputError, Option, warn
from tokenloom._options import count, one_of
from tokenloom._progress import Progress, progress_bar
from tokenloom._runtime.compiled import Compiled
from tokenloom._runtime.runtime import Runtime
from tokenloom._spec import ID_LIMIT
from tokenloom._spec.byte_level import ALPHABET
from tokenloom._spec.models import BPE, Model, Unigram, WordLevel, WordPiece
from tokenloom._spec.pieces import Pieces
from tokenloom._spec.spec import Spec
from tokenloom.vocabulary._corpus import open_corpus, refuse_unknown
from tokenloom.vocabulary._counting import (
    CountingOptions,
    WordCounts,
    count_words,
    runs_on_bytes,
    spells_bytes,
    threads_of,
)
from tokenloom.vocabulary._defaults import default_spec
from tokenloom.vocabulary._merges import Merges
from tokenloom.vocabulary._rebuilding import (
    BYTE_TOKENS,
    encoder_like,
    renumbered,
    reserved_tokens,
)
from tokenloom.vocabulary._unigram import DEFAULT_LENGTH, Seeds, learn_pieces
from tokenloom.vocabulary._units import Units, forms_of

_MERGES_PER_REPORT = 256


def train(
    texts: Any = None,
    *,
    vocab_size: int,
    like: TextEncoder | None = None,
    model: Literal["bpe", "wordpiece", "unigram", "words"] | None = None,
    byte_fallback: bool = False,
    special_tokens: Iterable[str] = (),
    min_frequency: int = 1,
    max_token_length: int | None = None,
    limit_alphabet: int | None = None,
    threads: int | None = None,
    **options: Unpack[CountingOptions],
) -> TextEncoder:
    """An encoder with a new vocabulary of `vocab_size` ids. The same text gives the same one.

    - `texts`: a list, a column or an iterator of strings, or a mapping from strings to counts.
    - `files`: files, folders, globs or URIs to read in place of `texts`.
    - `like`: an encoder whose pipeline, added tokens, template and settings are kept.
    - `model`: without `like`, the kind of vocabulary: `"bpe"`, which is byte-level and the default,
      `"wordpiece"`, `"unigram"` or `"words"`.
    - `byte_fallback`: with `model="bpe"`, learn from characters, and spell any other as its bytes.
    - `special_tokens`: more of them, beside those of `like` or the model's defaults.
    - `min_frequency`: how often the text must hold a word, or a token longer than a character.
    - `max_token_length`: in characters without affixes, or bytes in a byte-level vocabulary.
    - `limit_alphabet`: how many of the commonest characters get tokens. By default, all do.
    - `threads`: by default those of `like`, or every processor.
    - `skip_bad_rows`: leave out rows of the files that cannot be read, with a warning.
    - `input_format`, `column`, `encoding`, `delimiter`, `quotes`, `engine`, `ray_address`,
      `progress`: as in `tokenloom.corpus.shard`.

    >>> from tokenloom.vocabulary import train
    >>> texts = ["the weaver weaves the web", "the webs were woven"] * 10
    >>> new = train(texts, vocab_size=40, like=enc)
    >>> len(new.vocab), new.decode_tokens(new("The web"))
    (40, [['[CLS]', ' the', ' web', ' [SEP]']])
    """
    refuse_unknown(train, options, CountingOptions)
    base = _base_encoder(like, model, byte_fallback, threads)
    if special_tokens:
        base = base.add_tokens(special_tokens, special=True)
    spec = runtime_of(base).compiled.spec
    reserved = reserved_tokens(spec)
    falls_back = getattr(spec.model, "byte_fallback", False)
    with progress_bar(options.get("progress")) as progress:
        training = _Training(
            spec=spec,
            tokens=list(dict.fromkeys([*reserved.values(), *(BYTE_TOKENS if falls_back else ())])),
            vocab_size=count("vocab_size", vocab_size),
            min_frequency=count("min_frequency", min_frequency, least=0),
            max_token_length=_optional_count("max_token_length", max_token_length),
            limit_alphabet=_optional_count("limit_alphabet", limit_alphabet),
            threads=threads_of(base),
            progress=progress,
        )
        learned = training.learn(count_words(base, open_corpus(texts, options), options, progress))
    if (size := len(learned.pieces.ids)) < vocab_size:
        warn(f"the text gave only {size:,} of the {vocab_size:,} tokens; use more text")
    ids = {token: at for at, token in enumerate(training.tokens)}
    new_ids = {old: ids[token] for old, token in reserved.items()}
    if isinstance(learned, Unigram) and learned.unk_id is not None:
        learned = replace(learned, unk_id=new_ids[learned.unk_id])
    return encoder_like(base, Compiled.of_spec(renumbered(spec, learned, new_ids)))


def _optional_count(name: str, value: int | None) -> int | None:
    return None if value is None else count(name, value)


def _base_encoder(
    like: TextEncoder | None, model: str | None, byte_fallback: bool, threads: int | None
) -> TextEncoder:
    threads = _optional_count("threads", threads)
    one_of("model", model, None, "bpe", "wordpiece", "unigram", "words")
    one_of("byte_fallback", byte_fallback, True, False)
    if like is None:
        if byte_fallback and model in ("wordpiece", "words"):
            raise InputError(Option("model", model), " has no ", Option("byte_fallback", True))
        spec = default_spec(model or "bpe", byte_fallback)
        return TextEncoder(Runtime(Compiled.of_spec(spec), threads))
    if model or byte_fallback:
        other = Option("model", model) if model else Option("byte_fallback", True)
        raise InputError(Option("like"), " says what kind of model to train; drop ", other)
    compiled = runtime_of(like).compiled
    return like if threads is None else encoder_like(like, compiled, threads)


@dataclass(frozen=True, kw_only=True)
class _Training:
    spec: Spec
    tokens: list[str]  # Those that take the first ids, whatever the text.
    vocab_size: int
    min_frequency: int
    max_token_length: int | None
    limit_alphabet: int | None
    threads: int
    progress: Progress

    def __post_init__(self) -> None:
        """Refuses what it can before the text is read."""
        if self.vocab_size > ID_LIMIT:
            raise InputError(Option("vocab_size"), f" is past the limit of {ID_LIMIT:,}")
        if self.limit_alphabet and (self._is_byte_level or isinstance(self.spec.model, WordLevel)):
            raise InputError(Option("limit_alphabet"), " is for vocabularies made of characters")
        self._check_room(len({*self.tokens, *(ALPHABET if self._is_byte_level else "")}))

    def learn(self, counted: WordCounts) -> Model:
        match model := self.spec.model:
            case BPE() | WordPiece():
                return self._merged(counted, model)
            case Unigram():
                return self._unigram(counted, model)
        assert isinstance(model, WordLevel)
        return replace(model, pieces=Pieces.in_order(self._words(counted)))

    @property
    def _is_byte_level(self) -> bool:
        return spells_bytes(self.spec) and not isinstance(self.spec.model, WordLevel)

    def _check_room(self, needed: int, *remedy: object) -> None:
        if needed > self.vocab_size:
            raise InputError(
                Option("vocab_size", self.vocab_size),
                f" is too small: the special tokens and the alphabet take {needed:,} ids. Raise it",
                *remedy,
            )

    def _first_ids(self, units: Units, needed: str = "") -> tuple[str, dict[str, int]]:
        """The alphabet, and the ids of all that is not learned. Forms with affixes come last."""
        if self._is_byte_level:
            chars = sorted(ALPHABET)
            forms = [form for char in chars for form in forms_of(char, units.prefix, units.suffix)]
        else:
            found = units.frequencies()
            commonest = sorted(found, key=lambda char: -sum(found[char].values()))
            chars = sorted({*commonest[: self.limit_alphabet], *needed})
            forms = [form for char in chars for form in found.get(char, ())]
        tokens = dict.fromkeys([*self.tokens, *chars, *forms])
        remedy = () if self._is_byte_level else (", or set ", Option("limit_alphabet"))
        self._check_room(len(tokens), *remedy)
        return "".join(chars), {token: at for at, token in enumerate(tokens)}

    def _merged(self, counted: WordCounts, model: BPE | WordPiece) -> Model:
        """WordPiece keeps only the tokens, so two of its merges may give the same one."""
        units = Units(counted, model, on_bytes=runs_on_bytes(self.spec))
        _, ids = self._first_ids(units)
        merges = Merges(
            units.symbols(ids),
            units.splits,
            counted.counts,
            min_frequency=self.min_frequency,
            expected=self.vocab_size - len(ids),
        )
        taken = ids if isinstance(model, BPE) else set(self.tokens)
        prefix, suffix, longest = units.prefix, units.suffix, self.max_token_length

        def accepts(token: str) -> bool:
            return token not in taken and (
                longest is None or len(token.removeprefix(prefix).removesuffix(suffix)) <= longest
            )

        parts: list[int] = []  # In BPE, each symbol is its token's id.
        learning = merges.learn(list(ids), prefix, accepts) if len(ids) < self.vocab_size else ()
        for token, left, right, _ in learning:
            newest = ids.setdefault(token, len(ids))
            parts += left, right
            if newest + 1 == self.vocab_size:
                break
            if newest % _MERGES_PER_REPORT == 0:
                self.progress("Merging", len(ids), self.vocab_size)
        pieces = Pieces.in_order(list(ids))
        if isinstance(model, WordPiece):
            return replace(model, pieces=pieces)
        return replace(model, pieces=pieces, merges=np.array(parts, np.int32).reshape(-1, 2))

    def _unigram(self, counted: WordCounts, model: Unigram) -> Unigram:
        """The model would take the text "<0x41>" for that byte's token. So the characters of such
        text always have pieces, and the reserved tokens score below any split into those."""
        units = Units(counted, model, on_bytes=False)
        chars, ids = self._first_ids(units, "".join(BYTE_TOKENS) if model.byte_fallback else "")
        seeds = Seeds(counted, self.max_token_length or DEFAULT_LENGTH, self.min_frequency)
        if self.limit_alphabet:
            seeds.keep_made_of(chars)
        given = {char: forms[char] for char, forms in units.frequencies().items()}
        learned = learn_pieces(
            counted,
            seeds,
            self.vocab_size - len(ids),
            given=dict.fromkeys(chars, 1.0) | given,
            taken=Pieces.in_order(self.tokens),
            threads=self.threads,
            progress=self.progress,
        )
        scores = {char: learned.given[char] for char in chars} | learned.new
        lowest = float(np.floor(min(scores.values())))
        reserved = {t: scores.get(t, lowest * (len("<0x00>") + 1)) for t in self.tokens}
        scores = reserved | dict(sorted(scores.items(), key=lambda item: (-item[1], item[0])))
        pieces = Pieces.in_order(list(scores))
        return replace(model, pieces=pieces, scores=np.array(list(scores.values()), np.float64))

    def _words(self, counted: WordCounts) -> list[str]:
        is_kept = counted.counts >= self.min_frequency
        if self.max_token_length:
            is_kept &= np.diff(counted.words.chars[1]) <= self.max_token_length
        words = counted.words.ranges.at(np.flatnonzero(is_kept)[: self.vocab_size]).packed()
        return list(dict.fromkeys([*self.tokens, *words.tolist()]))[: self.vocab_size]
