"""Splits one token's spelling with a model's own rule. It takes no text, and so no pipeline."""

from functools import cached_property
from itertools import pairwise

from tokenloom._spec.models import BPE, Model, Unigram, WordPiece
from tokenloom.vocabulary._rebuilding import BYTE_TOKENS
from tokenloom.vocabulary._units import affixes_of


class TokenSplitter:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._prefix, self._suffix = affixes_of(model)
        self.ids = model.pieces.to_dict()

    def split(self, token: str) -> list[int]:
        """The ids of its pieces. What the model does not know is left out."""
        match self._model:
            case BPE():
                pieces = self._merged(token)[0]
            case WordPiece():
                pieces = self._longest_matches(token)
            case Unigram():
                pieces = self._best_split(token)
            case _:
                pieces = [token]
        spelled = (each for piece in pieces for each in self._known_or_as_bytes(piece))
        return [self.ids[piece] for piece in spelled if piece in self.ids]

    def units(self, token: str) -> list[str]:
        """Its characters, each with the affixes that it has in that place."""
        start = self._prefix if token.startswith(self._prefix) and token != self._prefix else ""
        text = token[len(start) :]
        end = self._suffix if text.endswith(self._suffix) and text != self._suffix else ""
        chars = text[: len(text) - len(end)]
        units = [start + chars[:1], *(self._prefix + char for char in chars[1:])]
        return [*units[:-1], units[-1] + end]

    def ancestors(self, token: str) -> set[str]:
        """The other pieces that BPE passes through on its way to this one."""
        merged, passed = self._merged(token)
        if merged != [token]:  # It is found whole, or merged from bytes. Any merge may be the one.
            parts = {part for pair in self._pairs_of.get(token, ()) for part in pair} - {token}
            passed = parts.union(*map(self.ancestors, parts))
        return {piece for piece in passed if piece in self.ids and piece != token}

    def joined(self, left: str, right: str) -> str:
        return left + right[len(self._prefix) :]

    @cached_property
    def merges(self) -> list[tuple[str, str]]:
        assert isinstance(self._model, BPE)
        texts = self._model.pieces.texts.tolist()
        return [(texts[left], texts[right]) for left, right in self._model.merges.tolist()]

    @cached_property
    def _ranks(self) -> dict[tuple[str, str], int]:
        return {pair: rank for rank, pair in enumerate(self.merges)}

    @cached_property
    def _pairs_of(self) -> dict[str, list[tuple[str, str]]]:
        found: dict[str, list[tuple[str, str]]] = {}
        for pair in self.merges:
            found.setdefault(self.joined(*pair), []).append(pair)
        return found

    def _merged(self, token: str) -> tuple[list[str], set[str]]:
        """The pieces at the end, and all that there were."""
        pieces, ranks = self.units(token), self._ranks
        passed = set(pieces)
        while ranked := [(ranks[p], at) for at, p in enumerate(pairwise(pieces)) if p in ranks]:
            at = min(ranked)[1]
            pieces[at : at + 2] = [self.joined(pieces[at], pieces[at + 1])]
            passed.add(pieces[at])
        return pieces, passed

    def _longest_matches(self, token: str) -> list[str]:
        units, pieces = self.units(token), []
        while units:
            starts = [units[0]]
            for unit in units[1:]:
                starts.append(self.joined(starts[-1], unit))
            size = max((n for n, start in enumerate(starts, 1) if start in self.ids), default=1)
            pieces.append(starts[size - 1])
            del units[:size]
        return pieces

    def _best_split(self, token: str) -> list[str]:
        assert isinstance(self._model, Unigram)
        scores, unknown = self._model.scores, -1e9
        best: list[tuple[float, list[str]]] = [(0.0, [])]  # For each length of its start.
        for end in range(1, len(token) + 1):
            ways = [(best[end - 1][0] + unknown, [*best[end - 1][1], token[end - 1]])]
            for start, (score, pieces) in enumerate(best):
                if (piece := token[start:end]) in self.ids:
                    ways.append((score + scores.item(self.ids[piece]), [*pieces, piece]))
            best.append(max(ways, key=lambda way: way[0]))
        return best[-1][1]

    def _known_or_as_bytes(self, piece: str) -> list[str]:
        if piece in self.ids or not getattr(self._model, "byte_fallback", False):
            return [piece]
        return [BYTE_TOKENS[byte] for byte in piece.encode()]
