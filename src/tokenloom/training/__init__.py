"""Everything between tokens and a training step."""

from tokenloom._pickling import publish as _publish
from tokenloom.training._answers import Answer, answer_positions, best_answers
from tokenloom.training._collator import Collator
from tokenloom.training._entities import Entity, best_entities, entity_labels
from tokenloom.training._labels import causal_labels, token_labels
from tokenloom.training._masking.masked_lm import MaskedLM
from tokenloom.training._mixing.mixture import Mixture
from tokenloom.training._packed_collator import PackedCollator
from tokenloom.training._packing import Packing
from tokenloom.training._samplers import BucketSampler, TokenBudgetSampler
from tokenloom.training._windows import Windows

__all__ = [
    "Answer",
    "BucketSampler",
    "Collator",
    "Entity",
    "MaskedLM",
    "Mixture",
    "PackedCollator",
    "Packing",
    "TokenBudgetSampler",
    "Windows",
    "answer_positions",
    "best_answers",
    "best_entities",
    "causal_labels",
    "entity_labels",
    "token_labels",
]
_publish(__name__)
