"""`Sampling`: the option of a call that makes its tokens random."""

import math
from numbers import Real

from tokenloom._errors import InputError, InputTypeError, Option
from tokenloom._options import checked_seed, suggesting_options
from tokenloom._records import Value


class Sampling(Value, kw_only=True):
    """Splits words at random, which regularizes training. Give either `dropout` or `alpha`.

    - `dropout`: for BPE, the probability of skipping each merge, from 0 to 1.
    - `alpha`: for Unigram, splits are drawn in proportion to their probability to this power. The
      lower it is, the more they vary; 0.1 is usual.
    - `seed`: a text's tokens depend only on this and on the text. Change it for each epoch.

    >>> gpt2 = tokenloom.load("openai-community/gpt2")
    >>> sampling = tokenloom.Sampling(dropout=0.3, seed=0)
    >>> gpt2.decode_tokens(gpt2.tokenize("the weaver", sampling=sampling))
    [['th', 'e', ' we', 'aver']]
    """

    dropout: float | None = None
    alpha: float | None = None
    seed: int = 0

    @suggesting_options
    def __init__(
        self, *, dropout: float | None = None, alpha: float | None = None, seed: int = 0
    ) -> None:
        if (dropout is None) == (alpha is None):
            raise TypeError("Sampling takes either dropout=, for BPE, or alpha=, for Unigram")
        name, value = ("alpha", alpha) if dropout is None else ("dropout", dropout)
        option = Option(name, text=name)
        if isinstance(value, bool) or not isinstance(value, Real):
            raise InputTypeError(option, f" must be a number, not {value!r:.80}")
        if name == "dropout" and not 0 <= float(value) <= 1:
            raise InputError(option, f" must be from 0 to 1, not {value}")
        if name == "alpha" and not 0 < float(value) < math.inf:
            raise InputError(option, f" must be above 0 and finite, not {value}")
        if checked_seed(seed) >= 2**64:
            raise InputError(Option("seed", text="seed"), f" must be below 2**64, not {seed}")
        super().__init__(**{name: float(value)}, seed=int(seed))
