"""The last step of the pipeline, which turns each word into ids."""

from tokenloom._compiler.models.bpe import Bpe
from tokenloom._compiler.models.hashed import HashedWordPiece
from tokenloom._compiler.models.matching import Unigram, WordLevel, WordPiece
from tokenloom._compiler.steps.char_maps import SpellBytes
from tokenloom._compiler.steps.step import Step
from tokenloom._spec import hashed, models


def lower_model(model: models.Model, pre_tokenizers: list[Step]) -> tuple[list[Step], Step]:
    """The pre-tokenizers that are still needed, and the model.

    BPE reads bytes as they are, rather than have a last step spell each as a character.
    """
    match model:
        case hashed.HashedWordPiece():
            return pre_tokenizers, HashedWordPiece(model)
        case models.Unigram():
            return pre_tokenizers, Unigram(model)
        case models.WordLevel():
            return pre_tokenizers, WordLevel(model)
        case models.WordPiece():
            return pre_tokenizers, WordPiece(model)
    if pre_tokenizers and isinstance(pre_tokenizers[-1], SpellBytes) and not model.byte_fallback:
        return pre_tokenizers[:-1], Bpe(model, on_bytes=True)
    return pre_tokenizers, Bpe(model, on_bytes=False)
