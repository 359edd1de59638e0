"""Compiles a tokenizer's decoders into the tables that native/decode reads.

Whatever a decoder does to one token is done here, once for each id. The core is left to join
bytes, mend broken characters and make a few literal edits to the joined text.
"""

import re
from dataclasses import asdict

import numpy as np
from numpy.typing import NDArray

from tokenloom._compiler.decoding.clean_up import TEXT_CLEAN_UP
from tokenloom._compiler.decoding.plan import COUNT_LIMIT, Plan, Substitute, Trim, plan_decoders
from tokenloom._compiler.decoding.spelling import Spelled, spell
from tokenloom._compiler.growth import check_decoder_growth
from tokenloom._compiler.tables import Tables, Tree, flatten
from tokenloom._core import TRAIT_BLANK, TRAIT_BYTE, TRAIT_SPECIAL, TRAIT_UNUSED
from tokenloom._spec.added_tokens import AddedToken
from tokenloom._spec.models import BPE
from tokenloom._spec.pieces import Pieces, Strings
from tokenloom._spec.spec import Spec

_TIMESTAMP = r"<\|\d+\.\d+\|>"


def check_decoders(spec: Spec) -> None:
    """Raise UnsupportedError unless the decoders can be run exactly."""
    check_decoder_growth(spec.decoders or ())
    plan_decoders(spec.decoders)


def compile_decoding(spec: Spec, forms: dict[AddedToken, str]) -> Tables:
    """The decoding tables, given the text that each added token decodes to."""
    plan = plan_decoders(spec.decoders)
    if spec.settings.decoding_rule == "word_ends":
        plan.edits += [Substitute("</w>", " "), Trim(" ", COUNT_LIMIT, COUNT_LIMIT)]
    elif spec.settings.decoding_rule == "timestamps":
        forms = {token: re.sub(_TIMESTAMP, "", form) for token, form in forms.items()}
    pieces, added_ids = spec.model.pieces, np.array([token.id for token in forms], np.int32)
    # An unused id has the place -1, where the empty string is.
    every = Pieces(
        pieces.texts + Strings.of([*forms.values(), ""]), np.append(pieces.ids, added_ids)
    )
    tokens = every.texts.ranges.at(every.places_by_id).packed()
    spelled = spell(plan, tokens, _ids_only_added(spec, plan))

    traits = np.zeros(len(tokens), np.uint8)
    traits[every.places_by_id < 0] |= TRAIT_UNUSED
    traits[[token.id for token in spec.added_tokens if token.special]] |= TRAIT_SPECIAL
    traits[spelled.blank_ids] |= TRAIT_BLANK
    traits[spelled.byte_ids] |= TRAIT_BYTE

    unlike_reference = {
        "always": np.array(spelled.verbatim_ids, np.int32),
        "when_skipping": _skipped_differently(spec, tokens, traits),
    }
    native = _native_tables(plan, spelled, traits, cleans_up=spec.settings.clean_up_spaces)
    return native | flatten({"unlike_reference": unlike_reference})


def compile_byte_decoding(tokens: Pieces) -> Tables:
    """The tables for a vocabulary of raw bytes, whose tokens are only joined."""
    places = tokens.places_by_id
    spelled = Spelled()
    # An unused id has the place -1, where the empty string is.
    spelled.places = [(tokens.texts + Strings.of([""])).ranges.at(places).packed()] * 4
    traits = np.where(places < 0, TRAIT_UNUSED, 0).astype(np.uint8)
    return _native_tables(Plan(), spelled, traits, cleans_up=False)


def _native_tables(
    plan: Plan, spelled: Spelled, traits: NDArray[np.uint8], *, cleans_up: bool
) -> Tables:
    return flatten(
        {
            "traits": traits,
            **_pack_places(spelled),
            "repeat_kinds": spelled.repeat_kinds,
            "replaces_each_byte": plan.bytes_from == "ByteFallback",
            "opening_marker": plan.opening_marker,
            "edits": [asdict(edit) for edit in plan.edits],
            "clean_up": [asdict(Substitute(*pair)) for pair in TEXT_CLEAN_UP if cleans_up],
        }
    )


def _ids_only_added(spec: Spec, plan: Plan) -> list[int]:
    """The added tokens that the model itself never produces, where that matters."""
    if plan.bytes_from != "ByteLevel":
        return []
    ids = np.array([token.id for token in spec.added_tokens], np.int32)
    only_added: list[int] = ids[~np.isin(ids, spec.model.pieces.ids, kind="table")].tolist()
    if isinstance(spec.model, BPE):  # A rank file's special tokens are also among its pieces.
        suspects = (t for t in spec.added_tokens if t.special and not t.content.isascii())
        only_added += [t.id for t in suspects if not _may_form(spec.model, t.content)]
    return list(dict.fromkeys(only_added))


def _may_form(model: BPE, piece: str) -> bool:
    """Whether the piece could be a single byte, or the result of a merge."""
    if len(piece) == 1 or model.continuing_subword_prefix or model.end_of_word_suffix:
        return True
    splits = ((piece[:middle], piece[middle:]) for middle in range(1, len(piece)))
    return any(None not in map(model.pieces.id_of, parts) for parts in splits)


def _pack_places(spelled: Spelled) -> Tree:
    """Each distinct set of spellings once, and which of them each place uses."""
    distinct = list(dict.fromkeys(spelled.places))
    return {
        "spellings": [{"starts": each.splits, "bytes": each.data} for each in distinct],
        "places": np.array([distinct.index(each) for each in spelled.places], np.uint8),
    }


def _skipped_differently(
    spec: Spec, tokens: Strings, traits: NDArray[np.uint8]
) -> NDArray[np.int32]:
    """We know a special token by its id; the reference, by its text before normalization."""
    contents = Pieces.in_order([token.content for token in spec.added_tokens if token.special])
    by_text = contents.places_of(tokens.ranges) >= 0
    return np.flatnonzero(by_text != (traits & TRAIT_SPECIAL).astype(bool)).astype(np.int32)
