"""Byte-pair encoding."""

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._compiler.cuts.junctions import Junctions
from tokenloom._compiler.lookups import code_points, sparse_map
from tokenloom._compiler.models.byte_fallback import byte_ids
from tokenloom._compiler.models.raw_bytes import BYTE_OF_CODE, RawTokens
from tokenloom._compiler.steps.step import Step
from tokenloom._compiler.tables import Tree, flatten
from tokenloom._compiler.unicode import CharSet
from tokenloom._core import NO_ID
from tokenloom._errors import FormatError, UnsupportedError
from tokenloom._spec import models
from tokenloom._spec.pieces import Pieces

_MOST_MERGES = _core.NO_RANK


class Bpe(Step):
    model: models.BPE
    on_bytes: bool

    def tables(self) -> Tree:
        model = self.model
        prefix, suffix = model.continuing_subword_prefix, model.end_of_word_suffix
        rules = self._rules(model.pieces.index_tables()).reshape(-1, 3)
        is_unreached = np.ones(len(model.pieces.ids), bool)
        is_plain = self._ids_spell_their_units()
        if is_plain and (model.ignore_merges or np.bincount(rules[:, 2]).max(initial=0) > 1):
            rules, is_unreached = self._prune(rules)
        merges = self._ranked_table(rules)

        raw = RawTokens(model.pieces) if self.on_bytes else None
        texts = raw.packed() if raw else model.pieces.texts
        whole_chars = raw.whole_chars(merges, rules) if raw and is_plain else None
        whole_words = None
        if (
            model.ignore_merges
            and (is_unreached := is_unreached & (np.diff(texts.splits) > 0)).any()
        ):
            words = texts.ranges.at(is_unreached).packed()
            whole_words = Pieces(words, model.pieces.ids[is_unreached]).index_tables()
        return {
            "kind": "bpe",
            "merges": merges,
            "units": {
                str(bool(before) + 2 * bool(after)): self._unit_map(before, after)
                for before in sorted({"", prefix})
                for after in sorted({"", suffix})
            },
            "units_are_bytes": self.on_bytes,
            "whole_words": whole_words,
            "neighbours": _core.build_neighbours(flatten({"tokens": texts.tables()}))
            if is_plain
            else None,
            "whole_chars": whole_chars,
            "byte_ids": byte_ids(model.pieces) if model.byte_fallback else None,
            "prefix": prefix,
            "suffix": suffix,
            "unknown": None if model.unk_token is None else model.pieces.id_of(model.unk_token),
            "drops_unknown": model.unk_token is None,
            "fuses_unknown": model.fuse_unk,
        }

    def all_merges(self) -> Tree:
        """With those that `_prune` drops, which a dropout can lead to. Sampling builds this."""
        return self._ranked_table(self._rules(self.model.pieces.index_tables()).reshape(-1, 3))

    def examine(self, junctions: Junctions) -> None:
        """No token can form across a junction unless some merge joins its two characters."""
        model = self.model
        if self.on_bytes or model.ignore_merges or not self._ids_spell_their_units():
            return junctions.refuse_all()
        codes, splits = model.pieces.texts.chars
        if not np.diff(splits)[model.merges].all():  # A part is the empty piece.
            return junctions.refuse_all()
        lefts, rights = model.merges.T
        junctions.refuse_code_pairs(codes[splits[lefts + 1] - 1], codes[splits[rights]])
        junctions.needs_text_on_left()
        if not self._unknown_chars_stay_apart():
            unknown = ~CharSet.of(self._units("", "")[0].tolist())
            junctions.refuse(left=unknown)
            junctions.refuse(right=unknown)

    def _ids_spell_their_units(self) -> bool:
        """Whether each id has one piece, which is just the units that it is merged from."""
        model = self.model
        has_affix = model.continuing_subword_prefix or model.end_of_word_suffix
        return not has_affix and bool(np.bincount(model.pieces.ids).max(initial=0) <= 1)

    def _ranked_table(self, rules: NDArray[np.uint32]) -> Tree:
        return self._merge_table(rules, ranks_are_ids=bool((rules[1:, 2] > rules[:-1, 2]).all()))

    def _merge_table(self, rules: NDArray[np.uint32], *, ranks_are_ids: bool = False) -> Tree:
        id_count = int(self.model.pieces.ids.max(initial=-1)) + 1
        slots, homes, multiplier = _core.build_merge_table(
            flatten({"rules": rules, "id_count": id_count, "ranks_are_ids": ranks_are_ids})
        )
        sizes = {"id_count": id_count, "homes": homes, "multiplier": multiplier}
        return {"slots": slots, "ids": rules[:0, 2] if ranks_are_ids else rules[:, 2], **sizes}

    def _prune(self, rules: NDArray[np.uint32]) -> tuple[NDArray[np.uint32], NDArray[np.bool_]]:
        """The merges that can ever be made, and which pieces they do not arrive at.

        A converted vocabulary lists every way to divide each piece in two. But wherever a piece
        forms, the merges inside it are those of merging its text alone, so only one way is used.
        """
        model, pieces = self.model, self.model.pieces
        stand_ins = byte_ids(pieces).tolist() if model.byte_fallback else []
        if model.unk_token is not None and (unknown := pieces.id_of(model.unk_token)) is not None:
            stand_ins.append(unknown)
        if np.isin(rules[:, :2], [i for i in stand_ins if i != NO_ID]).any():
            return rules, np.ones(len(pieces.ids), bool)  # Then a piece forms from other text too.

        codes, splits = pieces.texts.chars
        unit_codes, unit_ids = self._units("", "")
        id_of_code = np.full(codes.max(initial=0) + 1, len(pieces.places_by_id), np.uint32)
        id_of_code[unit_codes] = unit_ids
        words = {"symbols": id_of_code[codes], "splits": splits.astype(np.uint32)}
        merged = _core.merge_words(flatten({"merges": self._merge_table(rules), **words}))
        is_used = np.zeros(len(rules), bool)
        is_used[merged[merged >= _core.MERGED_AWAY] - _core.MERGED_AWAY] = True
        return rules[is_used], np.append(merged, NO_ID)[splits[:-1]] != pieces.ids

    def _unknown_chars_stay_apart(self) -> bool:
        """Whether each becomes byte tokens that never merge, rather than vanish or fuse."""
        model = self.model
        if not model.byte_fallback or NO_ID in (ids := byte_ids(model.pieces)):
            return False
        return not np.isin(model.pieces.ids[model.merges], ids.astype(np.int32), kind="table").any()

    def _rules(self, vocabulary: Tree) -> NDArray[np.uint32]:
        """The ids of each merge's left part, right part and result."""
        merges = self.model.merges
        if len(merges) >= _MOST_MERGES:
            raise UnsupportedError(f"the BPE model is past the limit of {_MOST_MERGES:,} merges")
        arguments = {
            "vocabulary": vocabulary,
            "parts": merges,
            "prefix": self.model.continuing_subword_prefix,
        }
        rules = _core.resolve_merges(flatten(arguments))
        if rules.max(initial=0) == NO_ID:
            rank = int(rules.argmax()) // 3
            left, right = map(self.model.pieces.texts.__getitem__, merges[rank].tolist())
            raise FormatError(
                f"merge {rank + 1} of the BPE model, {left!r:.80} with {right!r:.80}, has a result "
                "that is not in the vocabulary; use the merges that belong to this vocabulary"
            )
        return rules

    def _units(self, before: str, after: str) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The characters that are tokens when written between these affixes, and their ids."""
        codes, splits = self.model.pieces.texts.chars
        size = len(before) + 1 + len(after)
        places = np.flatnonzero(np.diff(splits) == size)
        spelled = codes[splits[places, None] + np.arange(size)]
        fits = (np.delete(spelled, len(before), axis=1) == code_points(before + after)).all(axis=1)
        return spelled[fits, len(before)], self.model.pieces.ids[places[fits]]

    def _unit_map(self, before: str, after: str) -> Tree:
        codes, ids = self._units(before, after)
        if self.on_bytes:
            values = BYTE_OF_CODE.take(codes, mode="clip")
            codes, ids = values[values >= 0].astype(np.int32), ids[values >= 0]
        return sparse_map(codes, (ids + 1).astype(np.uint32))
