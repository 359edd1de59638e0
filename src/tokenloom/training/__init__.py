"""Everything between tokens and a training step."""

from tokenloom.training._answers import Answer, answer_positions, best_answers
from tokenloom.training._collator import Collator
from tokenloom.training._labels import causal_labels, token_labels

__all__ = [
    "Answer",
    "Collator",
    "answer_positions",
    "best_answers",
    "causal_labels",
    "token_labels",
]
