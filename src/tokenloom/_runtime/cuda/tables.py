"""A tokenizer's tables as the kernels take them, in the memory of one GPU."""

from typing import Any

import numpy as np

from tokenloom._compiler.pipeline import added_forms
from tokenloom._compiler.tables import Tables, scope
from tokenloom._compiler.unicode import char_set
from tokenloom._core import NO_ID, Request
from tokenloom._errors import UnsupportedError
from tokenloom._runtime.cuda.device import Device
from tokenloom._runtime.cuda.letters import letter_tables
from tokenloom._spec.spec import Spec

Fields = tuple[Any, ...]

NO_TOKENS: Fields = (None, None)

# Kinds of call, as bits. An added token lists those in which only the CPU can apply its options.
_ANY_CALL, _ALIGNED, _SPLITS_SPECIAL = 1, 2, 4

_MODEL_NAMES = {"bpe": "BPE", "unigram": "Unigram", "word_level": "WordLevel"}


class DeviceTables:
    def __init__(self, spec: Spec, tables: Tables) -> None:
        """A tokenizer that no GPU can run is refused before any is looked for."""
        kind = tables["model.kind"].tobytes().decode()
        if kind not in _MODELS:
            raise UnsupportedError(
                f"device='cuda' runs WordPiece tokenizers, and this one is {_MODEL_NAMES[kind]}; "
                "use device='cpu'"
            )
        letters = letter_tables(spec, tables)
        spaced_ids = _ids_open_to_stripping(spec, tables)
        self.device = Device()
        self.kernel = f"match_{kind}"
        self.letters, self.model, self._raw, self._normalized = self.device.upload_tables(
            letters,
            _MODELS[kind](scope(tables, "model")),
            _added_tokens(scope(tables, "raw_tokens"), spaced_ids),
            _added_tokens(scope(tables, "normalized_tokens"), spaced_ids),
        )
        ordinary = [token for token in spec.added_tokens if not token.special]
        self._has_ordinary = {token.normalized for token in ordinary}

    def added_tokens(self, request: Request, *, normalized: bool) -> Fields:
        if request.split_special_tokens and normalized not in self._has_ordinary:
            return NO_TOKENS
        return self._normalized if normalized else self._raw


def survey_mode(request: Request) -> int:
    """The kinds of call that this request is."""
    return _ANY_CALL | _ALIGNED * request.align | _SPLITS_SPECIAL * request.split_special_tokens


def _trie_model(model: Tables) -> Fields:
    nodes = model["trie"].reshape(-1, 2)
    base, tagged = nodes[0].tolist()
    for byte in model["prefix"].tolist():  # Trie::follow.
        base, tagged = nodes[base ^ byte].tolist()
        if tagged & 0xFF != byte:
            base = tagged = 0
            break
    unknown = int(model["unknown"][0]) if "unknown" in model else NO_ID
    return int(model["most_chars"][0]), unknown, model["trie"], tagged << 32 | base


def _hashed_model(model: Tables) -> Fields:
    most_chars, unknown, *constants = (
        int(model[name][0])
        for name in ("most_chars", "unknown", "multiplier", "shift", "continuation")
    )
    return most_chars, unknown, model["slots"], *constants


# Each has a struct in gpu/words.h and a kernel in gpu/kernels.cu.
_MODELS = {"word_piece": _trie_model, "hashed_word_piece": _hashed_model}


def _added_tokens(finder: Tables, spaced_ids: list[int]) -> Fields:
    """lstrip and rstrip change only offsets here, since white space gives no tokens."""
    if not finder:
        return NO_TOKENS
    tokens = finder["tokens"].reshape(-1, 2)
    ids = tokens[:, 0]
    special, single_word, lstrip, rstrip = tokens.view(np.uint8)[:, 4:].T != 0
    hard_modes = special * _SPLITS_SPECIAL | (lstrip | rstrip) * _ALIGNED
    hard_modes |= (single_word | np.isin(ids, spaced_ids)) * _ANY_CALL
    return finder["trie"], np.stack([ids, hard_modes], axis=1).astype(np.uint32)


def _ids_open_to_stripping(spec: Spec, tables: Tables) -> list[int]:
    """The added tokens whose own white space another one could strip."""
    if not any(token.lstrip or token.rstrip for token in spec.added_tokens):
        return []
    spaces = char_set("whitespace")
    forms = added_forms(spec, tables).items()
    return [token.id for token, form in forms if ord(form[0]) in spaces or ord(form[-1]) in spaces]
