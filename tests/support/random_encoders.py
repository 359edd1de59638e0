"""Small encoders made from the random pipelines alone, with decoders added."""

import json
import random

from tokenizers import Tokenizer

import tokenloom
from support.random_pipelines import ADDED, or_panic, random_tokenizer
from support.random_text import random_text

_SENTENCEPIECE = [
    {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
    {"type": "ByteFallback"},
    {"type": "Fuse"},
    {"type": "Strip", "content": " ", "start": 1, "stop": 0},
]
_BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
_DECODERS = [
    _BYTE_LEVEL,
    {"type": "Sequence", "decoders": _SENTENCEPIECE},
    {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
    {"type": "WordPiece", "prefix": "##", "cleanup": True},
    {"type": "BPEDecoder", "suffix": "</w>"},
    {"type": "CTC", "pad_token": "<c>", "word_delimiter_token": "|", "cleanup": True},
]
# Seeds are searched for a pipeline of each usual kind: its model, and a step that it must have.
_KINDS = {
    "word_piece": ({"type": "WordPiece"}, "BertPreTokenizer"),
    "byte_level_bpe": ({"type": "BPE", "continuing_subword_prefix": None}, "ByteLevel"),
    "byte_fallback_bpe": ({"type": "BPE", "byte_fallback": True}, "Metaspace"),
    "unigram": ({"type": "Unigram"}, "Metaspace"),
}


def random_reference(seed):
    """Its tokenizer.json and the reference's tokenizer; None twice where the reference panics."""
    rng = random.Random(seed)
    document = or_panic(random_tokenizer, rng, [random_text(rng, ADDED) for _ in range(120)])
    if document is None:
        return None, None
    document["decoder"] = rng.choice(_DECODERS)
    reference = or_panic(Tokenizer.from_str, json.dumps(document))
    return (None, None) if reference is None else (document, reference)


def random_encoders(seeds):
    """The reference's tokenizer and ours, by seed."""
    references = {seed: random_reference(seed)[1] for seed in seeds}
    return {seed: (each, tokenloom.load(each)) for seed, each in references.items() if each}


def encoders_of_each_kind():
    """The reference's tokenizer and ours, by the name of a usual kind."""
    found, seed = {}, 0
    while len(found) < len(_KINDS):
        document, reference = random_reference(seed := seed + 1)
        for name, (model, step) in _KINDS.items() if document else ():
            steps = [each["type"] for each in document["pre_tokenizer"]["pretokenizers"]]
            if name not in found and steps == [step] and model.items() <= document["model"].items():
                found[name] = reference, tokenloom.load(reference)
    return found
