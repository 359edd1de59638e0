"""The limits past which a pattern is refused, so that no file can stall a load."""

from tokenloom._errors import UnsupportedError

MAX_PATTERN_CHARS = 10_000
MAX_NESTING = 50  # Groups, brackets and stacked quantifiers.
MAX_NFA_NODES = 20_000  # With counted repeats written out.
MAX_CLASSES = 254  # A class, and one more for the end of the text, fit a byte.
MAX_UNMERGED_CLASSES = 1_000  # Before minimizing.
MAX_STATES = 10_000  # Before minimizing. A transition has 15 bits for the state.
MAX_STEPS = 300_000  # Of the subset construction; o200k's pattern takes under 1% of them.


def too_large(limit: int, what: str) -> UnsupportedError:
    return UnsupportedError(f"The pattern needs more than the limit of {limit:,} {what}.")
