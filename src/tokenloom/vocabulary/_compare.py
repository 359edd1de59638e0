"""`compare`: measures how well several encoders fit the same text."""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from tokenloom import _core
from tokenloom._arrays.texts import strings_of
from tokenloom._compiler.tables import Tables
from tokenloom._compiler.unicode import regex_property
from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._errors import Explained, InputError, Option, placed
from tokenloom._progress import progress_bar
from tokenloom._spec.models import WordLevel
from tokenloom._spec.patterns import Regex
from tokenloom._spec.pieces import Pieces
from tokenloom._spec.pre_tokenizers import Split
from tokenloom._spec.spec import Spec, unknown_id
from tokenloom._views.of_text import text_cells
from tokenloom.vocabulary._corpus import (
    NO_WORDS,
    Batch,
    Corpus,
    CorpusOptions,
    Files,
    open_corpus,
    refuse_unknown,
    segments_of,
)
from tokenloom.vocabulary._counting import spells_bytes, take, word_tables
from tokenloom.vocabulary._measures import DrawnText, Measures, SplitWord
from tokenloom.vocabulary._rebuilding import BYTE_TOKENS
from tokenloom.vocabulary._report import Comparison
from tokenloom.vocabulary._units import raw_bytes

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_WORD = rf"[{_UNSPACED}]|[\p{{L}}\p{{M}}\p{{N}}&&[^{_UNSPACED}]]+"
_MOST_GROUPS = 1000
_MOST_LISTED = 10
_SAMPLE = re.compile(r"\S[^\r\n]{0,159}(?!\S)|\S{1,160}")
_GOOD_SAMPLE = 40  # A shorter one gives way to a later one that is longer.


def compare(
    encoders: Sequence[TextEncoder] | Mapping[str, TextEncoder],
    texts: Any = None,
    *,
    by: str | None = None,
    sample: str | None = None,
    **options: Unpack[CorpusOptions],
) -> Comparison:
    """Measure each encoder on each group of texts. Use text that none was trained on.

    The result prints as a table, and saves as JSON or HTML.

    - `encoders`: a list, or a mapping that names them.
    - `texts`: one group, or a mapping that names several.
    - `files`: files to read in place of `texts`. Each is a group.
    - `by`: a column of the files, such as the language, whose values are the groups instead.
    - `sample`: the sentence to draw under each encoder. By default, from the start of each group.
    - `skip_bad_rows`, `input_format`, `column`, `encoding`, `delimiter`, `quotes`, `progress`: as
      in `train`.

    >>> from tokenloom.vocabulary import compare
    >>> report = compare({"bert": enc}, {"English": ["red fox"], "German": ["roter Fuchs"]})
    >>> [(row.group, row.tokens_per_word) for row in report.rows]
    [('English', 1.0), ('German', 2.0)]
    >>> report.save("report.html")
    """
    refuse_unknown(compare, options, CorpusOptions)
    if isinstance(encoders, TextEncoder | str) or not encoders:
        raise TypeError("compare() takes a list of encoders, or a mapping from names to encoders")
    if not isinstance(sample, str | None):
        raise TypeError(f"sample must be one sentence, not {sample!r:.60}")
    if not isinstance(encoders, Mapping):
        encoders = {f"encoder {number}": enc for number, enc in enumerate(encoders, 1)}
    subjects = [_Subject(str(name), enc) for name, enc in encoders.items()]
    groups: dict[str, _Group] = {}

    def add(name: str | None, whole: Batch) -> None:
        for group, rows, batch in _grouped(whole, name):
            if group not in groups:
                if by is not None and len(groups) == _MOST_GROUPS:
                    raise InputError(Option("by", by), f" has more than {_MOST_GROUPS:,} values")
                groups[group] = _Group(subjects)
            try:
                groups[group].add(batch)
            except Explained as error:
                raise error if error.row is None else placed(error, row=rows[error.row]) from None

    with progress_bar(options.get("progress")) as progress:
        for name, corpus in _corpora(texts, by, options):
            corpus.each_batch(functools.partial(add, name), 1, progress)
    rows = [row for name, group in groups.items() for row in group.measures(name, sample)]
    if not any(row.tokens for row in rows):
        raise InputError(NO_WORDS)
    return Comparison(tuple(rows))


def _corpora(texts: Any, by: str | None, options: CorpusOptions) -> list[tuple[str | None, Corpus]]:
    """Each with the name of its group, unless that is the file or the column."""
    named = texts if isinstance(texts, Mapping) else {"text": texts}
    corpora = [(str(name), open_corpus(each, options)) for name, each in named.items()]
    match corpora:
        case [(_, Files() as files)]:
            return [(None, files if by is None else files.keeping(by))]
    if by is not None:
        raise InputError(Option("by"), " names a column of files; group texts in a mapping")
    return list(corpora)


def _grouped(batch: Batch, name: str | None) -> Iterator[tuple[str, Sequence[int], Batch]]:
    """Each group's name, its rows in the batch, and their texts."""
    origin = batch.origin
    if origin is None or not origin.kept:
        yield origin.file if origin else str(name), range(len(batch.texts)), batch
        return
    rows: dict[str, list[int]] = {}
    for row, value in enumerate(origin.kept[0].to_pylist()):
        rows.setdefault("(none)" if value is None else str(value), []).append(row)
    for group, own in rows.items():
        yield group, own, batch._replace(texts=batch.texts.take(own))


@functools.cache
def _word_tables() -> Tables:
    words = Split(Regex(_WORD), "Removed", invert=True)
    return word_tables(Spec(model=WordLevel(pieces=Pieces.in_order([])), pre_tokenizers=(words,)))


class _Subject:
    """One encoder, and what is known of its tokens."""

    def __init__(self, name: str, enc: TextEncoder) -> None:
        runtime = runtime_of(enc)
        spec = runtime.compiled.spec
        self.name, self.annotate = name, enc.stages.annotate
        self.tokenize = functools.partial(TextEncoder(runtime).tokenize, split_special_tokens=True)
        self.tokens = spec.pieces()
        self.unknown = -1 if (unknown := unknown_id(spec)) is None else unknown
        self.is_ordinary = np.array([token is not None for token in self.tokens])
        self.is_ordinary[list(enc.vocab.special_ids)] = False
        self.is_fallback = np.zeros(len(self.tokens), bool)
        pieces = spec.model.pieces
        if getattr(spec.model, "byte_fallback", False):
            self.is_fallback[list(pieces.ids_of(BYTE_TOKENS).values())] = True
        elif spells_bytes(spec):
            raw = map(raw_bytes, pieces.texts.tolist())
            self.is_fallback[pieces.ids] = [b.decode(errors="ignore").encode() != b for b in raw]
            self.is_fallback[[token.id for token in spec.added_tokens]] = False

    def worst_words(self, words: list[str], counts: Any) -> tuple[SplitWord, ...]:
        """Those whose tokens after the first add up to the most. Each follows another word."""
        unspaced = regex_property("Han") | regex_property("Hiragana") | regex_property("Katakana")
        is_unspaced = unspaced.contains([ord(word[0]) for word in words]).tolist()
        starts = ["a\n" if flag else "a " for flag in is_unspaced]
        split = self.tokenize(list(map(str.__add__, starts, words)), align=True)
        is_inside = split.offsets[:, 1] > len("a ")
        sizes = np.diff(np.append(0, is_inside.cumsum())[split.row_splits])
        waste = (sizes - 1) * counts.astype(np.float64)
        found = []
        for at in np.argsort(-waste, kind="stable")[
            : min(_MOST_LISTED, (waste > 0).sum())
        ].tolist():
            ids = split.ids[split.row_splits[at + 1] - sizes[at] : split.row_splits[at + 1]]
            tokens = tuple(self.tokens[each] or "" for each in ids.tolist())
            found.append(SplitWord(words[at], int(counts[at]), tokens))
        return tuple(found)

    def unknown_chars(self, suspects: Counter[str]) -> tuple[tuple[str, int], ...]:
        """WordPiece gives up on a whole word, so each character is tried alone and after itself."""
        rows = self.tokenize([char * 2 for char in suspects]).to_list()
        found = [
            item for item, ids in zip(suspects.items(), rows, strict=True) if self.unknown in ids
        ]
        return tuple(sorted(found, key=lambda item: (-item[1], item[0]))[:_MOST_LISTED])

    def draw(self, text: str) -> tuple[DrawnText, ...]:
        """Tokens that share a character are drawn as one."""
        text = "".join(strings_of(segments_of(self.annotate([text]))))
        tokens = self.tokenize(text, align=True)
        cells = text_cells(text, tokens.offsets.tolist(), tokens.ids == self.unknown)
        return tuple(DrawnText(cell.text, cell.tokens, cell.kind == "unknown") for cell in cells)


class _Tally:
    """One encoder's tokens on one group."""

    def __init__(self, subject: _Subject) -> None:
        self.subject = subject
        self.is_used = np.zeros(len(subject.tokens), bool)
        self.tokens = self.unknown = self.fallback = 0
        self.suspects = Counter[str]()  # The characters under unknown tokens.

    def add(self, batch: Batch) -> None:
        subject = self.subject
        texts = segments_of(subject.annotate(batch.texts_for(subject.annotate)))
        ids = subject.tokenize(texts).ids
        self.is_used[ids] = True
        self.tokens += len(ids)
        self.fallback += int(subject.is_fallback[ids].sum())
        if subject.unknown in ids:
            aligned, strings = subject.tokenize(texts, align=True), strings_of(texts)
            places = np.flatnonzero(aligned.ids == subject.unknown)
            rows = (aligned.row_splits.searchsorted(places, "right") - 1).tolist()
            spans = zip(rows, aligned.offsets[places].tolist(), strict=True)
            self.suspects.update("".join(strings[row][start:end] for row, (start, end) in spans))
            self.unknown += len(places)


class _Group:
    def __init__(self, subjects: list[_Subject]) -> None:
        self._tallies = list(map(_Tally, subjects))
        self._words = _core.WordCounter(_word_tables())
        self._bytes = 0
        self._sample = ""

    def add(self, batch: Batch) -> None:
        for tally in self._tallies:
            tally.add(batch)
        texts = segments_of(batch.texts)
        self._words.add_texts(texts, None, 1)
        strings = strings_of(texts)
        self._bytes += sum(len(text.encode()) for text in strings)
        for text in strings:
            if len(self._sample) >= _GOOD_SAMPLE:
                break
            self._sample = max(self._sample, *_SAMPLE.findall(text[:1000]), "", key=len)

    def measures(self, name: str, sample: str | None) -> Iterator[Measures]:
        counted = take(self._words)
        words = counted.words.tolist()
        for tally in self._tallies:
            subject = tally.subject
            yield Measures(
                encoder=subject.name,
                group=name,
                vocab_size=len(subject.tokens),
                bytes=self._bytes,
                words=int(counted.counts.sum()),
                tokens=tally.tokens,
                unknown_tokens=tally.unknown,
                fallback_tokens=tally.fallback,
                unused_tokens=int((subject.is_ordinary & ~tally.is_used).sum()),
                worst_words=subject.worst_words(words, counted.counts),
                unknown_characters=subject.unknown_chars(tally.suspects),
                sample=subject.draw(self._sample if sample is None else sample),
            )
