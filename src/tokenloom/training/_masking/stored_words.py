"""Recovers words from ids alone, by spelling them out again."""

import unicodedata
from itertools import chain, pairwise

import numpy as np

from tokenloom._arrays.id_rows import IdRows
from tokenloom._arrays.ragged import splits_of
from tokenloom._encoder.text_encoder import runtime_of
from tokenloom._lazy import cached_property
from tokenloom._spec import byte_level, models
from tokenloom._spec.decoders import Plain
from tokenloom.training._masking.candidates import Candidates, Flags, Indices, changes
from tokenloom.training._masking.words import Located, WordFinder
from tokenloom.training._scripts import has_han, has_unspaced

_UNKNOWN = "〓"  # The geta mark, which printers set for a character that they lack.
_STOPS = frozenset(".,:;!?")  # A space most likely followed these, unless a digit does.
_CONTINUATION_BYTES = range(0x80, 0xC0)


class StoredWords:
    """If the pieces show where words start, as with WordPiece's `##`, that decides.

    Otherwise each run is decoded, and the tokenizer says where the words of that text are.
    """

    def __init__(self, finder: WordFinder) -> None:
        self._enc = finder.enc
        self._runtime = runtime = runtime_of(finder.enc)
        self._finder = finder
        self._pieces = [piece or "" for piece in runtime.compiled.pieces]
        self._model = model = runtime.compiled.spec.model
        self._prefix: str = getattr(model, "continuing_subword_prefix", "")
        self._suffix: str = getattr(model, "end_of_word_suffix", "")
        self._is_marked = bool(self._prefix or self._suffix) or isinstance(model, models.WordLevel)
        unknown = runtime.rules.settings.roles.get("unk")
        self._unk_id = unknown.id if unknown else -1

    def word_starts(self, candidates: Candidates, new_word_id: Flags | None) -> Flags:
        """`new_word_id` comes from word ids that were stored with the rows, if any were."""
        ids, run_starts = candidates.ids, candidates.run_starts
        if not len(ids):
            return run_starts
        if new_word_id is None and self._is_marked:
            new_word_id = self._marked_starts(ids)
        if new_word_id is not None and not self._needs_text(ids):
            return new_word_id | run_starts

        splits = np.append(np.flatnonzero(run_starts), len(ids))
        token_texts = self._spelled(ids, splits)
        texts = ["".join(token_texts[start:end]) for start, end in pairwise(splits.tolist())]
        bounds, runs = splits_of(map(len, token_texts)), run_starts.cumsum() - 1
        origins = bounds[splits[runs]]
        located = Located(runs, bounds[:-1] - origins, bounds[1:] - origins)
        if new_word_id is None:
            new_word_id = self._word_id_changes(texts, located)
        starts = self._finder.word_starts(
            new_word_id,
            run_starts,
            texts,
            lambda: located,
            lambda run: int(candidates.row_splits.searchsorted(splits[run], "right")) - 1,
        )
        starts &= ~self._starts_inside_character[ids]
        starts[1:] &= bounds[1:-1] > bounds[:-2]  # A token with no text joins the next word.
        return starts | run_starts

    def _needs_text(self, ids: Indices) -> bool:
        if not self._prefix or self._finder.has_own_segmenter:
            return True
        return bool(self._has_unspaced[ids].any())

    def _marked_starts(self, ids: Indices) -> Flags:
        starts: Flags = self._opens_word[ids]
        starts[1:] &= self._closes_word[ids[:-1]]
        return starts

    def _spelled(self, ids: Indices, splits: Indices) -> list[str]:
        """The text of each token."""
        if self._prefix:
            # Decoding would put spaces between Han characters, and inside "3.5".
            token_texts = list(map(self._bare_pieces.__getitem__, ids.tolist()))
            left, right = ids[:-1], ids[1:]
            spaced = self._is_word[left]
            if self._finder.has_own_segmenter:  # Unlike rjieba, it may split only at spaces.
                spaced |= self._is_stop[left] & ~self._is_number[right]
            spaced &= self._opens_word[right] & self._is_word[right]
            for at in (np.flatnonzero(spaced) + 1).tolist():
                token_texts[at] = " " + token_texts[at]
        else:
            rows = self._runtime.decoding.decode(IdRows(ids, splits, is_single=False))
            token_texts = list(chain.from_iterable(rows))
        if self._suffix:
            token_texts = [text.replace(self._suffix, " ") for text in token_texts]
        for at in np.flatnonzero(ids == self._unk_id).tolist():
            token_texts[at] = _UNKNOWN
        return token_texts

    def _word_id_changes(self, texts: list[str], located: Located) -> Flags:
        """Tokenizes the texts again. A token takes the word id of the new token at its start."""
        fresh = self._enc.tokenize(texts, align=True, split_special_tokens=True)
        origins = splits_of(len(text) + 1 for text in texts)
        fresh_ends = np.maximum.accumulate(origins[:-1].repeat(fresh.lengths) + fresh.offsets[:, 1])
        nearest = fresh_ends.searchsorted(origins[located.text_numbers] + located.starts, "right")
        # Past the end of its own text, a token must not look into the next one.
        ends = fresh.row_splits[located.text_numbers + 1]
        return changes(np.where(nearest < ends, np.append(fresh.word_ids, -1)[nearest], -1))

    @cached_property
    def _opens_word(self) -> Flags:
        prefix = self._prefix
        return np.array(
            [not (prefix and p.startswith(prefix)) or p == prefix for p in self._pieces]
        )

    @cached_property
    def _closes_word(self) -> Flags:
        return np.array([piece.endswith(self._suffix) for piece in self._pieces])

    @cached_property
    def _bare_pieces(self) -> list[str]:
        return [piece.removeprefix(self._prefix) or piece for piece in self._pieces]

    @cached_property
    def _is_word(self) -> Flags:
        """Not punctuation or Han, which BERT sets apart whether or not spaces did."""
        return np.array(
            [
                bool(piece) and unicodedata.category(piece[0])[0] in "LMN" and not has_han(piece)
                for piece in self._bare_pieces
            ]
        )

    @cached_property
    def _is_stop(self) -> Flags:
        return np.array([piece in _STOPS for piece in self._pieces])

    @cached_property
    def _is_number(self) -> Flags:
        return np.array([piece[:1].isdigit() for piece in self._pieces])

    @cached_property
    def _has_unspaced(self) -> Flags:
        return np.array(list(map(has_unspaced, self._pieces)))

    @cached_property
    def _starts_inside_character(self) -> Flags:
        if getattr(self._model, "byte_fallback", False):
            spellings = {f"<0x{byte:02X}>" for byte in _CONTINUATION_BYTES}
            return np.array([piece in spellings for piece in self._pieces])
        spellings = {byte_level.ALPHABET[byte] for byte in _CONTINUATION_BYTES}
        is_byte_level = Plain("ByteLevel") in (self._runtime.compiled.spec.decoders or ())
        return np.array([is_byte_level and piece[:1] in spellings for piece in self._pieces])
