"""Compiles a live backend, and compiles it again when it has been changed."""

from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any
from weakref import WeakValueDictionary

from tokenloom._arrays.template import Template
from tokenloom._compiler.post_processing import template_of
from tokenloom._errors import PLACE, UnsupportedError, parts_of, warn
from tokenloom._formats.readers.live import hidden_special_ids, with_special_ids
from tokenloom._formats.readers.tokenizer_json import steps
from tokenloom._formats.readers.tokenizer_json.entries import load_document
from tokenloom._formats.sources import read_source
from tokenloom._lazy import cached_property
from tokenloom._runtime.compiled import Compiled
from tokenloom._runtime.runtime import Runtime
from tokenloom._runtime.vocabulary import Vocabulary
from tokenloom._spec import post_processors as post
from tokenloom._spec.models import Unigram
from tokenloom._spec.settings import Settings
from tokenloom._spec.spec import Spec
from tokenloom.compat.transformers._original import (
    Snapshot,
    models,
    normalizers,
    post_processor_from,
)
from tokenloom.compat.transformers._shifts import Shifts

_MOST_POST_PROCESSORS = 512  # Translation models have a post-processor for each language.
_MODEL_OPTIONS = {
    models.BPE: (
        *("dropout", "unk_token", "fuse_unk", "byte_fallback", "ignore_merges"),
        *("continuing_subword_prefix", "end_of_word_suffix"),
    ),
    models.Unigram: ("alpha", "nbest_size"),
    models.WordLevel: ("unk_token",),
    models.WordPiece: ("unk_token", "continuing_subword_prefix", "max_input_chars_per_word"),
}


@dataclass(frozen=True, eq=False)
class PostProcessing:
    """What a post-processor puts around the text. Changing it needs no new tables."""

    post_processor: Any  # A private copy.
    template: Template
    has_same_offsets: bool  # Whether it trims offsets as the tables do.
    has_own_spellings: bool  # Whether it spells a token otherwise than the vocabulary.


class Engine:
    def __init__(self, backend: Any, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        spec = with_special_ids(read_source(snapshot, {}), snapshot.special_ids)
        self.spec = replace(spec, settings=Settings())
        added = {i: token.content for i, token in backend.get_added_tokens_decoder().items()}
        if added != {token.id: token.content for token in self.spec.added_tokens}:
            raise UnsupportedError("its added tokens would have other ids if it were saved")
        self.runtime = Runtime(Compiled.of_spec(self.spec))
        self._processing = lru_cache(_MOST_POST_PROCESSORS)(
            partial(_read_processing, self.spec, self.runtime.vocab)
        )

    def processing(self, post_processor: Any) -> PostProcessing:
        return self._processing(_state(post_processor) or b"null")

    @cached_property
    def shifts(self) -> Shifts:
        return Shifts(self.spec, self.runtime.compiled.tables)

    @cached_property
    def ids_spelled_by_text(self) -> frozenset[int]:
        """The ids for which the original's `tokens` gives the matched text, not the piece."""
        ids = {t.id for t in self.spec.added_tokens if t.lstrip or t.rstrip or t.normalized}
        model = self.spec.model
        if isinstance(model, Unigram) and model.unk_id is not None:
            ids.add(model.unk_id)
        return frozenset(ids)


_ENGINES: WeakValueDictionary[object, Engine] = WeakValueDictionary()


def _engine_for(backend: Any) -> Engine:
    """Equal backends share one engine, so that a copy of a tokenizer compiles nothing."""
    if getattr(backend.model, "alpha", None):
        raise UnsupportedError("its Unigram model samples at random")
    if getattr(backend.model, "dropout", None):
        raise UnsupportedError("its BPE model has dropout, which makes ids random")
    snapshot = Snapshot(backend)
    return _ENGINES.get(snapshot.key) or _ENGINES.setdefault(
        snapshot.key, Engine(backend, snapshot)
    )


def _read_processing(spec: Spec, vocab: Vocabulary, state: bytes) -> PostProcessing:
    document = load_document(b'{"step": %b}' % state, "the post-processor")
    processors = steps.read_steps(document, "step", "processors", steps.read_post_processor)
    spelled = [vocab.id_to_token(i) == token for token, i in _spellings(processors)]
    return PostProcessing(
        post_processor=post_processor_from(state),
        template=template_of(replace(spec, post_processors=processors)),
        has_same_offsets=_trimming(processors) == _trimming(spec.post_processors),
        has_own_spellings=not all(spelled),
    )


class BackendWatcher:
    """Keeps one tokenizer's engine in step with its backend, which any code may change.

    Every call compares a fingerprint of what is quick to read. The rest (each added token's
    flags, and SentencePiece's character map) is compared only after `expect_change`.
    """

    def __init__(self) -> None:
        self._seen: tuple[object, object, Engine | None] = (None, None, None)
        self._expects_change = False

    def expect_change(self) -> None:
        self._expects_change = True

    def engine(self, backend: Any) -> Engine | None:
        """None if the backend, as it is now, cannot be run exactly."""
        last_fingerprint, last_details, engine = self._seen
        try:
            fingerprint = _fingerprint(backend)
            if fingerprint == last_fingerprint and not self._expects_change:
                return engine
            added = repr(backend.get_added_tokens_decoder()), hidden_special_ids(backend)
            details = _state(backend.normalizer), added
        except Exception as error:  # All that `tokenizers` raises, as for a component in Python.
            warn(f"this tokenizer runs as before, as it cannot describe itself: {error}")
            return None
        if (fingerprint, details) != (last_fingerprint, last_details):
            try:
                engine = _engine_for(backend)
            except ValueError as error:
                engine = None
                parts = parts_of(error)
                reason = parts[2:] if parts[:2] == (PLACE, ": ") else parts  # No file is at fault.
                warn("this tokenizer runs as before, as tokenloom cannot run it exactly: ", *reason)
        self._seen = fingerprint, details, engine
        self._expects_change = False
        return engine


def _fingerprint(backend: Any) -> tuple[object, ...]:
    model = backend.model
    return (
        backend,
        backend.get_vocab_size(True),
        [getattr(model, name, None) for name in _MODEL_OPTIONS[type(model)]],
        _normalizer_fingerprint(backend.normalizer),
        _state(backend.pre_tokenizer),
        _state(backend.decoder),
    )


def _normalizer_fingerprint(normalizer: Any) -> object:
    if type(normalizer) is normalizers.Sequence:
        return [_normalizer_fingerprint(normalizer[i]) for i in range(len(normalizer))]
    # A character map takes 400 µs to write out, and cannot be changed in place.
    return "Precompiled" if type(normalizer) is normalizers.Precompiled else _state(normalizer)


def _state(component: Any) -> bytes | None:
    """The component as JSON."""
    return None if component is None else bytes(component.__getstate__())


def _trimming(processors: tuple[post.PostProcessor, ...]) -> list[bool]:
    trimmers = (p for p in processors if isinstance(p, post.ByteLevel | post.RobertaProcessing))
    return [each.add_prefix_space for each in trimmers if each.trim_offsets]


def _spellings(processors: tuple[post.PostProcessor, ...]) -> list[tuple[str, int]]:
    spellings = []
    for processor in processors:
        if isinstance(processor, post.BertProcessing | post.RobertaProcessing):
            spellings += [processor.cls, processor.sep]
        elif isinstance(processor, post.TemplateProcessing):
            for part in processor.single + processor.pair:
                if isinstance(part, post.SpecialToken):
                    spellings += zip(part.tokens, part.ids, strict=True)
    return spellings
