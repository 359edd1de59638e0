"""Finds the texts for which the original's offsets are shifted, and so differ from ours.

That happens after a character that SentencePiece's map deletes, or that a BPE model lacks.
"""

from tokenloom import _core
from tokenloom._compiler.tables import Tables
from tokenloom._spec import normalizers, pre_tokenizers
from tokenloom._spec.byte_level import ALPHABET
from tokenloom._spec.models import BPE
from tokenloom._spec.spec import Spec
from tokenloom.compat.transformers._original import normalizers as originals


class Shifts:
    def __init__(self, spec: Spec, tables: Tables) -> None:
        self._tables = tables
        self._lacking_bytes = _lacking_bytes(spec)
        self._maps = [
            originals.Precompiled(step.precompiled_charsmap)
            for step in spec.normalizers
            if isinstance(step, normalizers.Precompiled)
        ]
        self._kept: set[str] = set()  # Characters that no map deletes.

    def are_possible(self, texts: list[str]) -> bool:
        if self._lacking_bytes is None:
            return True
        if self._lacking_bytes:
            normalized = "".join(_core.normalize(self._tables, texts)).encode()
            if len(normalized.translate(None, self._lacking_bytes)) < len(normalized):
                return True
        if self._maps:
            unseen = set("".join(texts)) - self._kept
            if not all(each.normalize_str(char) for each in self._maps for char in unseen):
                return True
            self._kept |= unseen
        return False


def _lacking_bytes(spec: Spec) -> bytes | None:
    """The bytes that a BPE model drops; None if what it lacks cannot be told from bytes."""
    model = spec.model
    if not isinstance(model, BPE) or (model.unk_token and not model.byte_fallback):
        return b""
    if model.continuing_subword_prefix or model.end_of_word_suffix:
        return None
    if model.byte_fallback:
        found = model.pieces.ids_of({f"<0x{byte:02X}>" for byte in range(256)})
        return b"" if len(found) == 256 else None
    last = spec.pre_tokenizers[-1:]
    if not (last and isinstance(last[0], pre_tokenizers.ByteLevel)):
        return None
    found = model.pieces.ids_of(set(ALPHABET))
    return bytes(byte for byte in range(256) if ALPHABET[byte] not in found)
