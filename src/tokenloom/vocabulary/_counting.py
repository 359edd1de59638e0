"""Counts the words that a tokenizer's pipeline would hand its model."""

import functools
import operator
import re
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._arrays.texts import annotate, strings_of
from tokenloom._compiler.pipeline import compile_pipeline
from tokenloom._compiler.tables import Tables, flatten
from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._errors import InputError, InputTypeError, Option
from tokenloom._options import one_of
from tokenloom._progress import Progress
from tokenloom._runtime.runtime import Splitter
from tokenloom._runtime.threads import default_threads
from tokenloom._spec import normalizers
from tokenloom._spec.models import BPE
from tokenloom._spec.patterns import Regex
from tokenloom._spec.pieces import Pieces, Strings
from tokenloom._spec.pre_tokenizers import ByteLevel, PreTokenizer, Split
from tokenloom._spec.spec import Spec
from tokenloom.vocabulary._corpus import (
    NO_WORDS,
    Batch,
    Corpus,
    CorpusOptions,
    Files,
    Skipped,
    segments_of,
    warn_of_skipped,
)

_TASK_BYTES = 256 << 20
_MOST_CHARACTERS = 2**59  # With room for UTF-8 and for what normalizers add, in 63 bits.


class CountingOptions(CorpusOptions, total=False):
    engine: Literal["local", "ray"]
    ray_address: str | None


class WordCounts(NamedTuple):
    """By falling count, and then in the order of their bytes."""

    words: Strings
    counts: NDArray[np.uint64]


def spells_bytes(spec: Spec) -> bool:
    """Whether the pieces are written in GPT-2's alphabet of bytes."""
    is_in_normalizer = normalizers.Plain("ByteLevel") in spec.normalizers
    return is_in_normalizer or any(isinstance(step, ByteLevel) for step in spec.pre_tokenizers)


def runs_on_bytes(spec: Spec) -> bool:
    """Whether the model's units are bytes. Its words are then counted as plain text."""
    is_bpe = isinstance(spec.model, BPE) and not spec.model.byte_fallback
    return is_bpe and any(isinstance(step, ByteLevel) for step in spec.pre_tokenizers[-1:])


def word_tables(spec: Spec) -> Tables:
    """The pipeline with an empty model, which allows no cut inside a word."""
    model = BPE(
        pieces=Pieces.in_order([]),
        merges=np.empty((0, 2), np.int32),
        byte_fallback=not runs_on_bytes(spec),
        ignore_merges=True,
    )
    return compile_pipeline(replace(spec, model=model, post_processors=()))


def take(counter: _core.WordCounter) -> WordCounts:
    data, splits, counts = counter.take()
    return WordCounts(Strings(data, splits), counts)


def threads_of(enc: TextEncoder) -> int:
    return runtime_of(enc).threads or default_threads()


def count_words(
    enc: TextEncoder, corpus: Corpus, options: CountingOptions, progress: Progress
) -> WordCounts:
    runtime, address = runtime_of(enc), options.get("ray_address")
    engine = one_of("engine", options.get("engine", "local"), "local", "ray")
    if address is not None and engine != "ray":
        raise InputError(Option("ray_address"), " needs ", Option("engine", "ray"))
    spec, tables = runtime.compiled.spec, runtime.compiled.tables
    if tables["cuts.inside_words"].item():
        tables = word_tables(spec)
    if not runtime.split:
        tables = _ending_words_at_spaces(spec, tables)
    counting = _Counting(tables, enc.stages.annotate, runtime.split)
    counter, threads = _core.WordCounter(tables), threads_of(enc)
    if engine == "ray":
        _count_on_ray(counting, corpus, address, counter, progress)
    elif not isinstance(corpus, Files) and isinstance(corpus.texts, Mapping):
        counting.add_repeated(counter, corpus.texts)
    else:
        # A user's own function may not expect several threads at once.
        is_thread_safe = counting.split is None and counting.annotate is annotate
        work = functools.partial(counting.add, counter, threads)
        corpus.each_batch(work, threads if is_thread_safe else 1, progress)
    counted = take(counter)
    if not len(counted.counts):
        raise InputError(NO_WORDS)
    return counted


def _ending_words_at_spaces(spec: Spec, tables: Tables) -> Tables:
    """Llama's pipeline and its like leave a text whole. Their pieces still end at spaces and line
    breaks, because SentencePiece's trainer split there."""
    counter = _core.WordCounter(tables)
    counter.add_texts(["q z"], None, 1)
    joined = re.search("q(.)z", "\n".join(take(counter).words.tolist()), re.IGNORECASE)
    if not joined:
        return tables
    space = f"\\x{{{ord(joined[1]):x}}}"
    split = Split(Regex(rf"{space}*[^{space}\n]+|{space}+|\n+"), "Isolated")
    steps: list[PreTokenizer] = list(spec.pre_tokenizers)
    steps.insert(len(steps) - runs_on_bytes(spec), split)
    return word_tables(replace(spec, pre_tokenizers=tuple(steps)))


@dataclass(frozen=True)
class _Counting:
    """All that a process needs to count."""

    tables: Tables
    annotate: Callable[[Any], Any]
    split: Splitter | None

    def add(self, counter: _core.WordCounter, threads: int, batch: Batch) -> None:
        texts = segments_of(self.annotate(batch.texts_for(self.annotate)))
        if self.split:
            texts = list(chain.from_iterable(map(self.split, strings_of(texts))))
        counter.add_texts(texts, None, threads if batch.is_large else 1)

    def add_repeated(self, counter: _core.WordCounter, repeats: Mapping[Any, Any]) -> None:
        if self.split or self.annotate is not annotate:
            raise TypeError("an encoder with a function of your own takes texts, not their counts")
        for text, times in repeats.items():
            if not (isinstance(text, str) and hasattr(times, "__index__") and times >= 0):
                raise InputTypeError(
                    f"a mapping must give texts their counts, not give {text!r:.40} {times!r:.40}. "
                    "From a table, pass one column."
                )
        counts = list(map(operator.index, repeats.values()))
        if sum(map(operator.mul, map(len, repeats), counts)) >= _MOST_CHARACTERS:
            raise InputError("the counts stand for 2**59 characters or more; scale them down")
        counter.add_texts(list(repeats), np.array(counts, np.uint64), 1)

    def run_task(self, files: Files, task: Any) -> tuple[WordCounts, list[Skipped]]:
        counter = _core.WordCounter(self.tables)
        work = functools.partial(self.add, counter, 1)
        skipped = [files.read(part.source, part.range, work) for part in task.parts]
        return take(counter), skipped


def _count_on_ray(
    counting: _Counting,
    corpus: Corpus,
    address: str | None,
    counter: _core.WordCounter,
    progress: Progress,
) -> None:
    """Each task's counts come back, and are added here."""
    from tokenloom.corpus._plan import make_plan
    from tokenloom.corpus._ray import results_on_ray

    if not isinstance(corpus, Files) or any(source.is_pipe for source in corpus.sources):
        raise InputError(Option("engine", "ray"), " needs files that its workers can read")
    tasks = make_plan(corpus.sources, corpus.reading, _TASK_BYTES).tasks
    done, total = 0, sum(task.size for task in tasks)
    skipped: dict[str, list[Skipped]] = {}
    work = functools.partial(counting.run_task, replace(corpus, sources=[]))
    with closing(results_on_ray(address, work, tasks)) as results:
        for task, (counted, bad_rows) in results:
            counter.add_words(flatten({"words": counted.words.tables()}), counted.counts)
            skipped[task.name] = bad_rows
            progress("Reading", done := done + task.size, total)
    warn_of_skipped(chain.from_iterable(skipped[task.name] for task in tasks))
