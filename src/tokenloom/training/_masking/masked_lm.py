"""The collator for masked language modelling."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, Unpack

import numpy as np

from tokenloom._arrays.batch import Batch, Extras, extras_of, make_batch, set_label_kind
from tokenloom._arrays.tensors import from_numpy
from tokenloom._arrays.texts import TextColumns, strings_of
from tokenloom._arrays.tokens import Tokens, parts_of
from tokenloom._encoder.stages import annotated
from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._lazy import cached_property
from tokenloom._options import checked_seed, count, refuse_unknown_options
from tokenloom._rows.grid import Grid
from tokenloom._rows.layout import Layout
from tokenloom._rows.pad import (
    Pad,
    PaddingOptions,
    TruncationOptions,
    check_width,
    layout_of,
    overridden,
)
from tokenloom._runtime.calls import plan_call
from tokenloom.training._fields import as_tensors
from tokenloom.training._masking.candidates import Candidates, Flags, changes
from tokenloom.training._masking.epoch import SharedEpoch
from tokenloom.training._masking.examples import (
    PAIR_LABELS,
    Row,
    TextExamples,
    column,
    sort_examples,
)
from tokenloom.training._masking.packed_rows import packed
from tokenloom.training._masking.recipe import Recipe, epoch_key
from tokenloom.training._masking.segmenters import SegmenterOption, checked_segmenter
from tokenloom.training._masking.stored_rows import StoredRows
from tokenloom.training._masking.stored_words import StoredWords
from tokenloom.training._masking.words import Located, WordFinder


class _LayoutOptions(TruncationOptions, PaddingOptions, total=False):
    add_special_tokens: bool


class MaskedLM:
    """Texts or stored tokens to a masked `Batch` with `labels`. It serves as a `collate_fn`.

    - `enc`: the model's encoder.
    - `rate`: the share of each row's text tokens to predict.
    - `whole_word`: choose words, not tokens.
    - `segmenter`: a function from a text to its words; `"rjieba"`, for Chinese; or None.
    - `spans`: the weights of spans of 1, 2, 3... words, or tokens without `whole_word`.
    - `max_predictions`: the most in one row.
    - `mask_share`, `random_share`: how many chosen tokens become the mask token, and a random one.
    - `draw_per_word`: choose between masking, replacing and keeping once for a whole word.
    - `seed`: with the epoch and an example's ids, it decides that example's mask.
    - `max_length`: truncates a text, as in a call, but divides a long row of stored tokens into
      windows, so a batch can have more rows than examples. `truncation=True` truncates those too.
    - `add_special_tokens`: rows of bare ids get the template only if this is given as `True`.
    - `is_split_into_words`, `split_special_tokens`, `truncation_side`, `overlap`, `padding`,
      `padding_side`, `round_to`, `return_tensors`: as in a call of the encoder.

    >>> from tokenloom.training import MaskedLM
    >>> masker = MaskedLM(enc, whole_word=True, max_length=128)
    >>> masker.set_epoch(1)
    >>> batch = masker(["The ferry left Oslo at dawn."])
    >>> enc.decode_text(batch), enc.decode_text(batch["labels"])
    (['[CLS] the [MASK] left oslo at dawn. [SEP]'], ['ferry'])
    """

    def __init__(
        self,
        enc: TextEncoder,
        *,
        rate: float = 0.15,
        whole_word: bool = False,
        segmenter: SegmenterOption = "rjieba",
        spans: Iterable[float] | None = None,
        max_predictions: int | None = None,
        mask_share: float = 0.8,
        random_share: float = 0.1,
        draw_per_word: bool = False,
        seed: int = 0,
        is_split_into_words: bool = False,
        split_special_tokens: bool = False,
        **options: Unpack[_LayoutOptions],
    ) -> None:
        runtime = runtime_of(enc)
        known = [*(MaskedLM.__init__.__kwdefaults__ or ()), *_LayoutOptions.__annotations__]
        refuse_unknown_options(options, known, where="MaskedLM()")
        if type(enc.stages.process) is not Pad:
            raise TypeError("MaskedLM pads rows itself; pass an encoder whose process is a Pad")
        if callable(segmenter) and not whole_word:
            raise ValueError("a segmenter is used only for whole words; pass whole_word=True")
        if draw_per_word and not whole_word:
            raise ValueError("draw_per_word is used only for whole words; pass whole_word=True")
        self._enc = enc
        self._recipe = Recipe(
            runtime,
            rate=rate,
            max_predictions=max_predictions,
            spans=spans,
            mask_share=mask_share,
            random_share=random_share,
            draw_per_word=draw_per_word,
        )
        self._seed = checked_seed(seed)
        self._epoch = SharedEpoch()
        self._whole_word = bool(whole_word)
        self._finder = WordFinder(enc, checked_segmenter(segmenter))
        pad = overridden(enc.stages.process, dict(options))
        self._tensor_kind = pad.return_tensors or "np"
        self._pad = overridden(pad, {"return_tensors": "np"})
        self._adds_template_to_ids = bool(options.get("add_special_tokens"))
        self._text_options = {
            "align": self._whole_word or spans is not None,
            "is_split_into_words": is_split_into_words,
            "split_special_tokens": split_special_tokens,
        }
        self._plan()

    def set_epoch(self, epoch: int) -> None:
        """Give each pass its own `epoch`, for new masks. It reaches a loader's workers."""
        self._epoch.cell.value = count("epoch", epoch, least=0)

    def __call__(self, examples: Any, pairs: Any = None) -> Batch:
        """Mask `examples`: texts, pairs, `Tokens`, rows of ids, or dataset rows with either.

        `pairs` holds a second text for each text.
        """
        if isinstance(examples, Tokens) and pairs is None:
            if parts_of(examples).rules.id_count is not None:
                return self._as_tensors(self._of_tokens(examples), None)
            examples = list(examples)  # No encoder made them, so they are rows of ids.
        found = sort_examples(examples, pairs)
        if isinstance(found, TextExamples):
            return self._as_tensors(self._of_texts(found), found.rows)
        batch = self._of_rows(found.rows)
        if found.packed_in is None:
            return self._as_tensors(batch, found.rows)
        source_rows = found.packed_in[batch.source_rows]
        return self._as_tensors(packed(self._enc, self._layout, batch, source_rows), None)

    def __getstate__(self) -> dict[str, Any]:
        rebuilt = ("_call", "_layout", "_stored_pad", "_stored_rows", "_stored_words")
        return {name: value for name, value in vars(self).items() if name not in rebuilt}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._plan()

    def _plan(self) -> None:
        self._call = plan_call(self._pad, runtime_of(self._enc).rules, **self._text_options)
        assert self._call.layout
        self._layout: Layout = self._call.layout
        from_numpy(self._tensor_kind)  # A missing library is reported now, not in a worker.
        pad = self._pad
        names_a_way = (pad.truncation, pad.truncation_side, pad.overlap) != (None, None, None)
        makes_windows = pad.max_length is not None and not names_a_way
        self._stored_pad = overridden(pad, {"overlap": 0}) if makes_windows else pad
        self._stored_rows = StoredRows(
            layout_of(self._stored_pad, runtime_of(self._enc).rules),
            self._recipe.kinds.is_text,
            adds_template=self._adds_template_to_ids,
        )

    @cached_property
    def _stored_words(self) -> StoredWords:
        return StoredWords(self._finder)

    def _of_texts(self, examples: TextExamples) -> Batch:
        texts = annotated(self._enc.stages.annotate, examples.texts, examples.pairs, self._call)
        batch = runtime_of(self._enc).backend.pad(texts, self._call.request, self._layout)
        check_width(batch, self._layout.rules)
        candidates = self._candidates(batch)
        starts = self._text_words(batch, candidates, texts, examples) if self._whole_word else None
        return self._masked(batch, candidates, starts)

    def _of_tokens(self, tokens: Tokens) -> Batch:
        parts = parts_of(tokens)
        if parts.rules.id_count != self._layout.rules.id_count:
            raise ValueError("another tokenizer made these Tokens; give MaskedLM that encoder")
        has_word_ids = parts.alignment is not None
        too_long = (
            self._layout.truncation and tokens.lengths.max(initial=0) > self._layout.max_length
        )
        if parts.finish and (too_long or getattr(tokens, "labels", None) is not None):
            return self._of_refitted(self._stored_rows.of_finished(tokens), has_word_ids)
        has_pairs = len(parts.segment_splits) - 1 > len(tokens)
        return self._of_stored((self._pad if has_pairs else self._stored_pad)(tokens), has_word_ids)

    def _of_rows(self, rows: list[Row]) -> Batch:
        return self._of_refitted(self._stored_rows.of_rows(rows), "word_ids" in rows[0])

    def _of_refitted(self, tokens: Tokens, has_word_ids: bool) -> Batch:
        """Their alignment only carries what masking needs, so the batch does not show it."""
        batch = self._of_stored(self._pad(tokens), has_word_ids)
        return make_batch(batch, Extras(batch.lengths, batch.source_rows), self._layout.rules)

    def _of_stored(self, batch: Batch, has_word_ids: bool) -> Batch:
        candidates, starts = self._candidates(batch), None
        if self._whole_word:
            given = changes(batch.word_ids.ravel()[candidates.cells]) if has_word_ids else None
            if given is not None and self._call.is_split_into_words:
                starts = given | candidates.run_starts
            else:
                starts = self._stored_words.word_starts(candidates, given)
        return self._masked(batch, candidates, starts)

    def _candidates(self, batch: Batch) -> Candidates:
        ids, segments = batch["input_ids"], extras_of(batch).sequence_ids
        rows, width = ids.shape
        allowed = self._recipe.kinds.is_text[ids]
        if segments is not None:
            allowed &= segments >= 0
            segments = segments.ravel()
        else:
            allowed &= Grid(batch.lengths, width, pad_left=self._layout.pad_left).filled
        return Candidates.of(ids.ravel(), np.arange(rows + 1) * width, allowed.ravel(), segments)

    def _text_words(
        self, batch: Batch, candidates: Candidates, texts: TextColumns, examples: TextExamples
    ) -> Flags:
        cells = candidates.cells
        new_word_id = changes(batch.word_ids.ravel()[cells])
        if self._call.is_split_into_words:
            return new_word_id | candidates.run_starts
        columns = [strings_of(each) for each in texts.columns]
        strings = list(chain.from_iterable(zip(*columns, strict=True)))
        groups = texts.sample_splits
        firsts = np.arange(len(texts) + 1) * len(columns) if groups is None else groups

        def locate() -> Located:
            samples = batch.source_rows.repeat(np.diff(candidates.row_splits))
            offsets = batch.offsets.reshape(-1, 2).take(cells, axis=0)
            return Located(firsts[samples] + batch.sequence_ids.ravel()[cells], *offsets.T)

        def row_of_text(number: int) -> int:
            return int(firsts.searchsorted(number, "right")) - 1

        return self._finder.word_starts(
            new_word_id, candidates.run_starts, strings, locate, row_of_text, examples.words
        )

    def _masked(self, batch: Batch, candidates: Candidates, word_starts: Flags | None) -> Batch:
        ids, key = batch["input_ids"], epoch_key(self._seed, self._epoch.cell.value)
        keys = np.full(len(ids), key, np.uint64)
        labels = self._recipe.apply(ids.reshape(-1), candidates, word_starts, keys)
        batch["labels"] = labels.reshape(ids.shape)
        return batch

    def _as_tensors(self, batch: Batch, rows: list[Row] | None) -> Batch:
        for name in PAIR_LABELS:
            if rows and name in rows[0]:
                batch[name] = np.array(list(map(int, column(rows, name))))[batch.source_rows]
        set_label_kind(batch, "masked")
        return as_tensors(batch, self._tensor_kind)
