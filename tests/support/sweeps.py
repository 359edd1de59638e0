"""What the long comparisons in scripts/ share: their arguments, and a store of reference ids."""

import argparse
import hashlib
import json
from pathlib import Path

import numpy as np
import tokenizers

import tokenloom
from support import LARGE_MODELS, MODELS, reference, tokenizer_json
from support.compare import encoder, reference_tokens
from tokenloom._arrays.ragged import splits_of
from tokenloom._files import replacing

_TEXTS_AT_ONCE = 2000  # The reference takes about 100 bytes a token.


def parse_arguments(description):
    known = [*MODELS, *LARGE_MODELS]
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"of {', '.join(known)}")
    parser.add_argument(
        "--reference-cache",
        type=Path,
        metavar="DIR",
        help="keeps the reference's ids, which take most of the time, for the next run",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - set(known):
        parser.error(f"{min(unknown)} is not one of {', '.join(known)}")
    return arguments.models or known, arguments.reference_cache


def each_model(models):
    """Each name with its encoder, keeping only one model in memory."""
    for model in models:
        yield model, encoder(model)
        encoder.cache_clear()
        reference.cache_clear()


def expected_tokens(model, texts, cache):
    """The reference's ids, stored under a digest of everything that they depend on."""
    if cache is None:
        return _run_reference(model, texts)
    digest = hashlib.sha256(tokenizer_json(model).read_bytes())
    digest.update(json.dumps([tokenizers.__version__, texts]).encode())
    path = cache / f"{model}-{digest.hexdigest()[:16]}.npz"
    if not path.exists():
        tokens = _run_reference(model, texts)
        cache.mkdir(parents=True, exist_ok=True)
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.savez(file, ids=tokens.ids, row_splits=tokens.row_splits)
    with np.load(path) as stored:
        return tokenloom.Tokens(stored["ids"], stored["row_splits"])


def _run_reference(model, texts):
    parts = [
        reference_tokens(reference(model), texts[start : start + _TEXTS_AT_ONCE])
        for start in range(0, len(texts), _TEXTS_AT_ONCE)
    ]
    ids, lengths = [part.ids for part in parts], [part.lengths for part in parts]
    return tokenloom.Tokens(np.concatenate(ids), splits_of(np.concatenate(lengths)))
