"""A tokenizer's tables as the kernels take them, in the memory of one GPU."""

import numpy as np

from tokenloom._compiler.pipeline import added_forms
from tokenloom._compiler.tables import Tables, scope
from tokenloom._compiler.unicode import char_set
from tokenloom._core import NO_ID, Request
from tokenloom._errors import UnsupportedError
from tokenloom._runtime.cuda.device import Device
from tokenloom._runtime.cuda.letters import letter_tables
from tokenloom._runtime.cuda.structs import Fields, record, table
from tokenloom._spec.spec import Spec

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
        uploaded = self.device.upload_tables(
            {
                "letters": letters,
                "model": _MODELS[kind](scope(tables, "model")),
                "raw": _added_tokens(scope(tables, "raw_tokens"), spaced_ids),
                "normalized": _added_tokens(scope(tables, "normalized_tokens"), spaced_ids),
            }
        )
        self.letters: Fields = uploaded["letters"]
        self.model: Fields = uploaded["model"]
        self._raw: Fields | None = uploaded["raw"]
        self._normalized: Fields | None = uploaded["normalized"]
        ordinary = [token for token in spec.added_tokens if not token.special]
        self._has_ordinary = {token.normalized for token in ordinary}

    def added_tokens(self, request: Request, *, normalized: bool) -> Fields | None:
        if request.split_special_tokens and normalized not in self._has_ordinary:
            return None
        return self._normalized if normalized else self._raw


def survey_mode(request: Request) -> int:
    """The kinds of call that this request is."""
    return _ANY_CALL | _ALIGNED * request.align | _SPLITS_SPECIAL * request.split_special_tokens


def _trie_model(model: Tables) -> Fields:
    return {
        "most_chars": int(model["most_chars"][0]),
        "unknown": int(model["unknown"][0]) if "unknown" in model else NO_ID,
        "trie": {"nodes": model["trie"]},
        "continuation": _continuation(model),
    }


def _continuation(model: Tables) -> Fields | None:
    """The node that the continuing prefix leads to, as Trie::follow finds it."""
    nodes = model["trie"].reshape(-1, 2)
    node = record("TrieNode", nodes[0])
    for byte in model["prefix"].tolist():
        node = record("TrieNode", nodes[node["base"] ^ byte])
        if node["entry_and_label"] & 0xFF != byte:
            return None
    return node


def _hashed_model(model: Tables) -> Fields:
    numbers = ("most_chars", "unknown", "multiplier", "shift", "continuation")
    return {"slots": model["slots"], **{name: int(model[name][0]) for name in numbers}}


# Each has a struct in gpu/words.h and a kernel in gpu/kernels.cu.
_MODELS = {"word_piece": _trie_model, "hashed_word_piece": _hashed_model}


def _added_tokens(finder: Tables, spaced_ids: list[int]) -> Fields | None:
    """lstrip and rstrip change only offsets here, since white space gives no tokens."""
    if not finder:
        return None
    tokens = finder["tokens"].reshape(-1, 2)
    ids = tokens[:, 0]
    special, single_word, lstrip, rstrip = tokens.view(np.uint8)[:, 4:].T != 0
    hard_modes = special * _SPLITS_SPECIAL | (lstrip | rstrip) * _ALIGNED
    hard_modes |= (single_word | np.isin(ids, spaced_ids)) * _ANY_CALL
    entries = table("AddedToken", id=ids, hard_modes=hard_modes)
    return {"trie": {"nodes": finder["trie"]}, "tokens": entries}


def _ids_open_to_stripping(spec: Spec, tables: Tables) -> list[int]:
    """The added tokens whose own white space another one could strip."""
    if not any(token.lstrip or token.rstrip for token in spec.added_tokens):
        return []
    spaces = char_set("whitespace")
    forms = added_forms(spec, tables).items()
    return [token.id for token, form in forms if ord(form[0]) in spaces or ord(form[-1]) in spaces]
