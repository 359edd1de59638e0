"""From lines of documents to a Parquet file of masked pairs."""

import json
import pkgutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._arrays.ragged import splits_of
from tokenloom._arrays.template import FIXED
from tokenloom._arrays.tokens import make_tokens
from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._errors import InputError, Option
from tokenloom._files import replacing
from tokenloom._progress import Progress
from tokenloom._rows.pad import Pad, layout_of
from tokenloom.training._masking.candidates import Candidates, Flags, Indices
from tokenloom.training._masking.recipe import Recipe
from tokenloom.training._masking.segmenters import Segmenter, rjieba_words
from tokenloom.training._masking.words import WordFinder
from tokenloom.training._pretraining.marks import INSIDE, Marker
from tokenloom.training._pretraining.pairs import Pair, PairMaker
from tokenloom.training._pretraining.shuffle import ShuffledPairs
from tokenloom.training._pretraining.store import TokenStore

FORMAT_VERSION = 1
_ROW_GROUP_TOKENS = 2**19
_SEGMENTERS: dict[str, Segmenter | None] = {
    "rjieba": rjieba_words,
    "spaces": str.split,
    "none": None,
}
_LABEL_NAMES = {"next-sentence": "next_sentence_label", "sentence-order": "sentence_order_label"}


@dataclass(frozen=True, kw_only=True)
class Options:
    """`tokenloom pretraining-data` describes them."""

    max_length: int
    pairs: str
    short_rate: float
    dupe_factor: int
    rate: float
    max_predictions: int | None
    whole_word: bool
    draw_per_word: bool
    segmenter: str
    spans: tuple[float, ...] | None
    seed: int


class Lines(NamedTuple):
    texts: list[str]
    words: list[list[str] | None]  # None for a line whose file gives none.
    opens_document: Flags
    split_sentences: bool


@dataclass
class Totals:
    documents: int
    examples: int = 0
    tokens: int = 0  # Of text: those of the template are not counted.
    predictions: int = 0
    false_pairs: int = 0


class Job:
    """Making it checks the options, before any text is read."""

    def __init__(self, enc: TextEncoder, options: Options) -> None:
        self._options = options
        self._runtime = runtime = runtime_of(enc)
        self._room = _room(enc, options.max_length)
        self._layout = layout_of(Pad(), runtime.rules, padded=False)
        self._recipe = Recipe(
            runtime,
            rate=options.rate,
            max_predictions=options.max_predictions,
            spans=options.spans,
            draw_per_word=options.draw_per_word,
        )
        finder = WordFinder(enc, _segmenter(options.segmenter)) if options.whole_word else None
        self._marker = Marker(enc, finder, longest_word=self._room // 2)
        self._schema = self._make_schema()

    def run(self, corpus: Iterable[Lines], path: Path, progress: Progress) -> Totals:
        with replacing(path) as temporary, ExitStack() as files:

            def new_file() -> IO[bytes]:
                # Beside the output, since the system's temporary folder may be held in memory.
                return files.enter_context(tempfile.TemporaryFile(buffering=1024, dir=path.parent))

            store = TokenStore(new_file)
            for lines in corpus:
                marked = self._marker(
                    lines.texts, lines.words, split_sentences=lines.split_sentences
                )
                store.add(marked, lines.opens_document)
                progress("Tokenizing", store.token_count, None)
            store.finish()
            self._check_documents(store.document_count)
            pairs = ShuffledPairs(self._pairs(store, progress), new_file())
            if not len(pairs):
                raise ValueError("no document has two words to make a pair of; give longer ones")

            totals = Totals(store.document_count)
            with pyarrow.parquet.ParquetWriter(temporary, self._schema) as writer:
                for block in pairs.blocks(max(_ROW_GROUP_TOKENS // self._options.max_length, 1)):
                    writer.write_batch(self._examples(store, block, totals))
                    progress("Writing", totals.examples, len(pairs))
        return totals

    def _check_documents(self, count: int) -> None:
        if not count:
            raise ValueError("the input has no text")
        if count == 1 and self._options.pairs == "next-sentence":
            raise ValueError(
                "the corpus has only one document, but a random next sentence must come from "
                "another. In plain text, put a blank line between documents, or give "
                "--line-documents if each line is one. Or use --pairs sentence-order."
            )

    def _pairs(self, store: TokenStore, progress: Progress) -> Iterator[Pair]:
        options = self._options
        maker = PairMaker(
            store,
            room=self._room,
            short_rate=options.short_rate,
            swaps=options.pairs == "sentence-order",
            seed=options.seed,
        )
        for document in range(store.document_count):
            progress("Pairing", document, store.document_count)
            for _ in range(options.dupe_factor):
                yield from maker.pairs(document)

    def _examples(self, store: TokenStore, pairs: Indices, totals: Totals) -> Any:
        starts, ends = pairs[:, 0:4:2].ravel(), pairs[:, 1:4:2].ravel()
        pair_labels, keys = pairs[:, 4], pairs[:, 5].astype(np.uint64)
        ids, marks = store.gather(starts, ends)
        # The marks travel through the template in the place of word ids.
        offsets, openings = np.zeros((len(ids), 2), np.int32), np.zeros(len(ids), np.uint8)
        alignment = (offsets, marks.astype(np.int32), openings)
        samples = np.arange(0, len(starts) + 1, 2)
        segments = make_tokens(
            ids, splits_of(ends - starts), samples, alignment, self._layout.rules
        )
        rows = self._layout.finished_tokens(self._layout.lay_out(segments))

        allowed = (rows.sequence_ids >= 0) & self._recipe.kinds.is_text[rows.ids]
        candidates = Candidates.of(rows.ids, rows.row_splits, allowed, rows.sequence_ids)
        word_starts = rows.word_ids[candidates.cells] != INSIDE
        labels = self._recipe.apply(rows.ids, candidates, word_starts, keys)

        totals.examples += len(pairs)
        totals.tokens += len(ids)
        totals.predictions += int(np.count_nonzero(labels != IGNORED_LABEL))
        totals.false_pairs += int(pair_labels.sum())
        lists = {"input_ids": rows.ids, "token_type_ids": rows.type_ids, "labels": labels}
        splits = rows.row_splits.astype(np.int32)
        columns = [pa.ListArray.from_arrays(splits, lists[n]) for n in self._schema.names[:-1]]
        return pa.record_batch([*columns, pair_labels.astype(np.int32)], schema=self._schema)

    def _make_schema(self) -> Any:
        has_type_ids = "token_type_ids" in self._runtime.rules.settings.model_inputs
        lists = ["input_ids", *["token_type_ids"] * has_type_ids, "labels"]
        description = {
            "format": "pretraining-data",
            "version": FORMAT_VERSION,
            "tokenizer": self._runtime.compiled.digest(),
            "options": asdict(self._options),
        }
        fields = [(name, pa.list_(pa.int32())) for name in lists]
        fields.append((_LABEL_NAMES[self._options.pairs], pa.int32()))
        return pa.schema(fields, metadata={"tokenloom": json.dumps(description)})


def _segmenter(name: str) -> Segmenter | None:
    if name in _SEGMENTERS:
        return _SEGMENTERS[name]
    option = Option("segmenter", name)
    if ":" not in name:
        raise InputError(option, f" is none of {', '.join(_SEGMENTERS)} or MODULE:FUNCTION")
    try:
        function: Segmenter = pkgutil.resolve_name(name)
    except (AttributeError, ImportError, ValueError) as error:
        remedy = "Install its package, or add its folder to PYTHONPATH"
        raise InputError(option, f" cannot be imported: {error}. {remedy}") from None
    if not callable(function):
        raise InputError(option, " is not a function; name one from a text to its words")
    return function


def _room(enc: TextEncoder, max_length: int) -> int:
    """How many tokens of text an example holds."""
    fixed = sum(part[0] == FIXED for part in runtime_of(enc).rules.template.pair)
    if max_length < fixed + 2:
        reason = f" cannot hold a pair and the template's {fixed} tokens; give at least {fixed + 2}"
        raise InputError(Option("max_length", max_length), reason)
    if enc.model_max_length and max_length > enc.model_max_length:
        reason = f" passes the model's limit of {enc.model_max_length}; lower it"
        raise InputError(Option("max_length", max_length), reason)
    return max_length - fixed
