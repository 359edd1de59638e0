"""`extend`: learns more tokens inside a model, beside those that it has."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar, Unpack

import numpy as np

from tokenloom._arrays.tokens import Tokens
from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._errors import InputError, Option, UnsupportedError, warn
from tokenloom._options import count
from tokenloom._progress import Progress, progress_bar
from tokenloom._runtime.compiled import Compiled
from tokenloom._runtime.runtime import Runtime
from tokenloom._spec import ID_LIMIT
from tokenloom._spec.models import BPE, Model, Unigram, WordLevel, WordPiece
from tokenloom._spec.pieces import Pieces, Strings
from tokenloom._spec.pre_tokenizers import ByteLevel
from tokenloom._spec.spec import Spec, unknown_id
from tokenloom.vocabulary._corpus import open_corpus, refuse_unknown
from tokenloom.vocabulary._counting import (
    CountingOptions,
    WordCounts,
    count_words,
    runs_on_bytes,
    spells_bytes,
    threads_of,
)
from tokenloom.vocabulary._merges import Merges
from tokenloom.vocabulary._rebuilding import BYTE_TOKENS, encoder_like
from tokenloom.vocabulary._scripts import Scripts, named_scripts
from tokenloom.vocabulary._unigram import DEFAULT_LENGTH, Seeds, learn_pieces
from tokenloom.vocabulary._units import Units, affixes_of

_Model = TypeVar("_Model", BPE, Unigram, WordLevel, WordPiece)


class _Merge(NamedTuple):
    token: str
    left: str
    right: str
    frequency: int


def extend(
    enc: TextEncoder,
    texts: Any = None,
    *,
    new_tokens: int,
    scripts: str | Iterable[str] = (),
    min_frequency: int = 1,
    max_token_length: int | None = None,
    **options: Unpack[CountingOptions],
) -> TextEncoder:
    """An encoder with `new_tokens` more merges or pieces, whose ids follow those that `enc` has.

    - `scripts`: such as `"Greek"`. Text without any of their characters is encoded as before. By
      default they are those with 1% of the text's letters, but Latin only if it has half.
    - `texts`, `files`, `min_frequency`, `max_token_length`, `skip_bad_rows`, `input_format`,
      `column`, `encoding`, `delimiter`, `quotes`, `engine`, `ray_address`, `progress`: as in
      `train`.

    >>> from tokenloom.vocabulary import extend
    >>> texts = ["η υφάντρα υφαίνει το πανί"] * 10
    >>> greek = extend(enc, texts, new_tokens=4)
    >>> len(greek.vocab) - len(enc.vocab), enc.count(texts[0]), greek.count(texts[0])
    (4, 21, 12)
    """
    refuse_unknown(extend, options, CountingOptions)
    spec = runtime_of(enc).compiled.spec
    spec.model.pieces.text_of(0)  # A hash file explains that it has no strings.
    if spells_bytes(spec) and not runs_on_bytes(spec):
        raise UnsupportedError("of byte-level models, only BPE can be extended; train a new one")
    if len(enc.vocab) + count("new_tokens", new_tokens) > ID_LIMIT:
        raise InputError(
            Option("new_tokens", new_tokens), f" is past the limit of {ID_LIMIT:,} ids"
        )
    named = named_scripts(scripts)
    least = count("min_frequency", min_frequency, least=0)
    longest = None if max_token_length is None else count("max_token_length", max_token_length)
    with progress_bar(options.get("progress")) as progress:
        counted = count_words(enc, open_corpus(texts, options), options, progress)
        model = _Extension(
            spec=spec,
            counted=counted,
            scripts=Scripts(named, counted, on_bytes=runs_on_bytes(spec)),
            first_id=len(enc.vocab),
            wanted=new_tokens,
            min_frequency=least,
            max_token_length=longest,
            threads=threads_of(enc),
            progress=progress,
        ).learn()
    new = encoder_like(enc, Compiled.of_spec(replace(spec, model=model)))
    if (added := len(new.vocab) - len(enc.vocab)) < new_tokens:
        warn(
            f"the text gave only {added:,} of the {new_tokens:,} tokens; use more text, or name "
            "more of its scripts with ",
            Option("scripts"),
        )
    return new


@dataclass(frozen=True, kw_only=True)
class _Extension:
    spec: Spec
    counted: WordCounts
    scripts: Scripts
    first_id: int
    wanted: int
    min_frequency: int
    max_token_length: int | None
    threads: int
    progress: Progress

    def learn(self) -> Model:
        match model := self.spec.model:
            case BPE():
                return self._bpe(model)
            case WordPiece():
                return self._word_piece(model)
            case Unigram():
                return self._unigram(model, _with_spares(self.wanted))
        assert isinstance(model, WordLevel)
        common = self._words[: int((self.counted.counts >= self.min_frequency).sum())]
        return self._with(model, list(islice(filter(self._accepts, common), self.wanted)))

    def _bpe(self, model: BPE) -> BPE:
        """New merges rank after the old ones, so they only join tokens that the model gives now."""
        missing = {} if runs_on_bytes(self.spec) else self._missing_units()
        waiting = list(missing)[::-1]
        new: dict[str, _Merge | None] = {}
        for merge in self._merges(self._with(model, list(missing)), lambda t: t not in new):
            # A character that bytes can spell waits its turn. No pair is commoner than its parts.
            turn = merge.frequency if model.byte_fallback else 0
            while waiting and missing[waiting[-1]] >= turn:
                new[waiting.pop()] = None
            new[merge.token] = merge
            if len(new) >= self.wanted:
                break
        tokens = [*new, *reversed(waiting)][: self.wanted]
        model = self._with(model, tokens)
        merges = filter(None, map(new.get, tokens))
        parts = Strings.of(part for merge in merges for part in (merge.left, merge.right))
        places = model.pieces.places_of(parts.ranges).reshape(-1, 2)
        return replace(model, merges=np.concatenate([model.merges, places]))

    def _word_piece(self, model: WordPiece) -> WordPiece:
        units = list(self._missing_units())[: self.wanted]
        seen: set[str] = set()

        def candidates() -> Iterator[str]:
            for merge in self._merges(self._with(model, units), lambda _: True):
                if merge.token not in seen:
                    seen.add(merge.token)
                    yield merge.token

        return self._filled(lambda tokens: self._with(model, tokens), units, candidates())

    def _unigram(self, model: Unigram, asked: int) -> Unigram:
        """Chooses among `asked` candidates. Old pieces take part, but keep their scores."""
        units = list(self._missing_units())[: self.wanted]
        frequencies = {char: forms[char] for char, forms in self._units.frequencies().items()}
        old = dict(zip(model.pieces.texts.tolist(), model.scores.tolist(), strict=True))
        chars, kept_out = set(frequencies), {*BYTE_TOKENS, *self._added}
        usable = [piece for piece in old if chars.issuperset(piece) and piece not in kept_out]
        seeds = Seeds(self.counted, self.max_token_length or DEFAULT_LENGTH, self.min_frequency)
        seeds.keep_made_of("".join([*(char for char in frequencies if char in old), *units]))
        seeds.keep_holding(self.scripts.is_wanted)
        learned = learn_pieces(
            self.counted,
            seeds,
            asked - len(units),
            given=dict.fromkeys(filter(None, usable), 1.0) | frequencies,
            taken=Pieces.in_order(list(self._known)),
            threads=self.threads,
            progress=self.progress,
        )
        # The scripts are rarer in the old model than in this text, and the new scores follow it.
        rivals = [piece for piece in usable if self.scripts.marks(piece)]
        before, now = (np.array([each[p] for p in rivals]) for each in (old, learned.given))
        shift = min(0.0, float(np.average(before - now, weights=np.exp(now)))) if rivals else 0.0
        # An unknown character is scored by the lowest piece, which must therefore stay the same.
        lowest = float(model.scores.min())
        scores = learned.given | learned.new

        def build(tokens: list[str]) -> Unigram:
            pieces = self._with(model, tokens).pieces
            added = [lowest] * (self.first_id - len(model.scores))
            new = [max(lowest, round(scores[token] + shift, 6)) for token in tokens]
            return replace(model, pieces=pieces, scores=np.concatenate([model.scores, added, new]))

        extended = self._filled(build, units, iter(learned.new))
        is_short = len(extended.scores) < self.first_id + self.wanted
        has_more = len(units) + len(learned.new) == asked
        return self._unigram(model, asked * 3 // 2) if is_short and has_more else extended

    def _filled(
        self, build: Callable[[list[str]], _Model], units: list[str], candidates: Iterator[str]
    ) -> _Model:
        """The model with the units, and with the first candidates that the words really use."""
        room = self.wanted - len(units)
        kept: list[str] = []
        while True:
            more: list[str] = list(islice(candidates, _with_spares(room - len(kept))))
            model = build([*units, *kept, *more])
            is_used = np.zeros(self.first_id + len(units) + len(kept) + len(more), bool)
            is_used[self._split(model).ids] = True
            flags: list[bool] = is_used[self.first_id + len(units) :].tolist()
            if not more and all(flags):
                return model
            kept = [token for token, flag in zip(chain(kept, more), flags, strict=True) if flag]
            del kept[room:]

    def _merges(self, model: BPE | WordPiece, is_new: Callable[[str], bool]) -> Iterator[_Merge]:
        """Learns on from the model's own split of the words."""
        split = self._split(model)
        stand_ins = [unknown_id(self.spec)]
        if isinstance(model, BPE) and model.byte_fallback:
            stand_ins += map(model.pieces.id_of, BYTE_TOKENS)
        is_stand_in = np.isin(split.ids, [each for each in stand_ins if each is not None])
        merges = Merges(
            np.where(is_stand_in, np.int32(-1), split.ids),
            split.row_splits,
            self.counted.counts,
            min_frequency=self.min_frequency,
            expected=self.wanted,
        )
        texts = model.pieces.texts.tolist()
        tokens = [texts[place] for place in model.pieces.places_by_id.tolist()]
        learning = merges.learn(
            tokens, self._units.prefix, lambda t: self._accepts(t) and is_new(t)
        )
        for done, (token, left, right, frequency) in enumerate(learning):
            self.progress("Merging", done, self.wanted)
            yield _Merge(token, tokens[left], tokens[right], frequency)

    def _accepts(self, token: str) -> bool:
        prefix, suffix = affixes_of(self.spec.model)
        text = token.removeprefix(prefix).removesuffix(suffix)
        is_short = len(text) <= (self.max_token_length or len(text))
        return is_short and token not in self._known and self.scripts.marks(text)

    def _missing_units(self) -> dict[str, float]:
        """The characters of the scripts that lack a token, with affixes, the commonest first."""
        found = chain.from_iterable(forms.items() for forms in self._units.frequencies().values())
        missing = [
            (unit, n) for unit, n in found if n >= self.min_frequency and self._accepts(unit)
        ]
        return dict(sorted(missing, key=lambda item: -item[1]))

    def _with(self, model: _Model, tokens: list[str]) -> _Model:
        """Added tokens join the pieces, or else a reader would give them the ids after the new."""
        ids = [*self._added.values(), *range(self.first_id, self.first_id + len(tokens))]
        texts = model.pieces.texts + Strings.of([*self._added, *tokens])
        all_ids = np.append(model.pieces.ids, np.array(ids, np.int32))
        return replace(model, pieces=Pieces(texts, all_ids))

    def _split(self, model: Model) -> Tokens:
        steps = (ByteLevel(use_regex=False),) if runs_on_bytes(self.spec) else ()
        compiled = Compiled.of_spec(Spec(model=model, pre_tokenizers=steps))
        return TextEncoder(Runtime(compiled, self.threads)).tokenize(self._words)

    @cached_property
    def _words(self) -> list[str]:
        return self.counted.words.tolist()

    @cached_property
    def _units(self) -> Units:
        return Units(self.counted, self.spec.model, on_bytes=runs_on_bytes(self.spec))

    @cached_property
    def _added(self) -> dict[str, int]:
        """The added tokens that are no pieces, in order of id."""
        pieces, added = self.spec.model.pieces, sorted(self.spec.added_tokens, key=lambda t: t.id)
        return {token.content: token.id for token in added if pieces.id_of(token.content) is None}

    @cached_property
    def _known(self) -> set[str]:
        return {*self.spec.model.pieces.texts.tolist(), *self._added, *BYTE_TOKENS}


def _with_spares(needed: int) -> int:
    """Some candidates will go unused."""
    return needed and needed + needed // 4 + 8
