"""Compiles a tokenizer's decoders into the tables that native/decode reads.

Whatever a decoder does to one token is done here, once for each id. The core is left to join
bytes, mend broken characters and make a few literal edits to the joined text.
"""

from dataclasses import asdict

import numpy as np
from numpy.typing import NDArray

from tokenloom._compiler.decoding.clean_up import TEXT_CLEAN_UP
from tokenloom._compiler.decoding.plan import Plan, Substitute, plan_decoders
from tokenloom._compiler.decoding.spelling import END_BYTE, Spelled, spell
from tokenloom._compiler.growth import check_decoder_growth
from tokenloom._compiler.tables import Tables, Tree, flatten
from tokenloom._spec.spec import Spec

# Trait in native/decode/decoder.h.
_SPECIAL, _UNUSED, _BLANK, _BYTE = 1, 2, 4, 8


def check_decoders(spec: Spec) -> None:
    """Raise UnsupportedError unless the decoders can be run exactly."""
    check_decoder_growth(spec.decoders or ())
    plan_decoders(spec.decoders)


def compile_decoding(spec: Spec, pieces: list[str | None]) -> Tables:
    """The decoding tables, given the token of each id with added tokens in normalized form."""
    plan = plan_decoders(spec.decoders)
    tokens = [piece or "" for piece in pieces]
    spelled = spell(plan, tokens, _ids_only_added(spec, plan))

    traits = np.zeros(len(pieces), np.uint8)
    traits[[token_id for token_id, piece in enumerate(pieces) if piece is None]] |= _UNUSED
    traits[[token.id for token in spec.added_tokens if token.special]] |= _SPECIAL
    traits[spelled.blank_ids] |= _BLANK
    traits[spelled.byte_ids] |= _BYTE

    clean_up = TEXT_CLEAN_UP if spec.settings.clean_up_spaces else ()
    return flatten(
        {
            "traits": traits,
            **_pack_places(spelled),
            "repeat_kinds": spelled.repeat_kinds,
            "replaces_each_byte": plan.bytes_from == "ByteFallback",
            "opening_marker": plan.opening_marker,
            "edits": [asdict(edit) for edit in plan.edits],
            "clean_up": [asdict(Substitute(*pair)) for pair in clean_up],
            "unlike_reference": {
                "always": np.array(spelled.verbatim_ids, np.int32),
                "when_skipping": _skipped_differently(spec, pieces, traits),
            },
        }
    )


def _ids_only_added(spec: Spec, plan: Plan) -> list[int]:
    """The added tokens that the model itself never produces, where that matters."""
    if plan.bytes_from != "ByteLevel":
        return []
    ids = np.array([token.id for token in spec.added_tokens], np.int32)
    only_added: list[int] = ids[~np.isin(ids, spec.model.pieces.ids)].tolist()
    return only_added


def _pack_places(spelled: Spelled) -> Tree:
    """Each distinct set of spellings once, and which of them each place uses."""
    distinct = [each for i, each in enumerate(spelled.places) if spelled.places.index(each) == i]
    return {
        "spellings": [_pack(spellings) for spellings in distinct],
        "places": np.array([distinct.index(each) for each in spelled.places], np.uint8),
    }


def _pack(spellings: bytes) -> Tree:
    ends = np.flatnonzero(np.frombuffer(spellings, np.uint8) == ord(END_BYTE))
    starts = np.append(0, ends - np.arange(len(ends))).astype(np.uint32)
    return {"starts": starts, "bytes": spellings.translate(None, END_BYTE)}


def _skipped_differently(
    spec: Spec, pieces: list[str | None], traits: NDArray[np.uint8]
) -> NDArray[np.int32]:
    """We know a special token by its id; the reference, by its text before normalization."""
    contents = {token.content for token in spec.added_tokens if token.special}
    by_text = np.fromiter(map(contents.__contains__, pieces), bool, len(pieces))
    return np.flatnonzero(by_text != (traits & _SPECIAL).astype(bool)).astype(np.int32)
