"""Unicode as tokenizers 0.23.3 sees it.

The reference mixes four Unicode versions, so the data is measured from it, by
scripts/generate_unicode.py. Each file is read when it is first needed.
"""

from tokenloom._compiler.unicode.components import (
    char_set,
    combining_classes,
    compositions,
    decompositions,
    grapheme_class,
    lowercase,
    scripts,
)
from tokenloom._compiler.unicode.oniguruma import (
    case_variants,
    long_case_folds,
    regex_class,
    regex_property,
)
from tokenloom._compiler.unicode.sets import CODE_POINTS, EVERYTHING, CharSet, Partition

__all__ = [
    "CODE_POINTS",
    "EVERYTHING",
    "CharSet",
    "Partition",
    "case_variants",
    "char_set",
    "combining_classes",
    "compositions",
    "decompositions",
    "grapheme_class",
    "long_case_folds",
    "lowercase",
    "regex_class",
    "regex_property",
    "scripts",
]
