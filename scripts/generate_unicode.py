"""Measure the Unicode data in src/tokenloom/_compiler/unicode/data from tokenizers 0.23.3.

    python scripts/generate_unicode.py [--check] [FILE_STEM...]

Every code point is probed, which takes a few minutes. Needs: pip install -e ".[test]" regex
"""

import argparse
import json
import sys

import tokenizers
from unicode_probes import components, graphemes, normal_forms, oniguruma

from tokenloom._compiler.unicode import storage
from tokenloom._files import replacing

REFERENCE_VERSION = "0.23.3"

FILES = {
    "char_sets": components.char_sets,
    "lowercase": components.lowercase,
    "scripts": components.scripts,
    "canonical_decompositions": normal_forms.canonical_decompositions,
    "compatibility_decompositions": normal_forms.compatibility_decompositions,
    "combining_classes": normal_forms.combining_classes,
    "compositions": normal_forms.compositions,
    "graphemes": graphemes.classes,
    "regex_classes": oniguruma.classes,
    "regex_categories": oniguruma.categories,
    "regex_properties": oniguruma.properties,
    "case_variants": oniguruma.case_variants,
    "long_case_folds": oniguruma.long_case_folds,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("stems", nargs="*", metavar="FILE_STEM", help=", ".join(FILES))
    parser.add_argument("--check", action="store_true", help="compare and write nothing")
    arguments = parser.parse_args()
    if unknown := set(arguments.stems) - set(FILES):
        parser.error(f"no file {min(unknown)}; choose from {', '.join(FILES)}")
    if tokenizers.__version__ != REFERENCE_VERSION:
        parser.error(f"needs tokenizers {REFERENCE_VERSION}, not {tokenizers.__version__}")

    stale = False
    for stem in arguments.stems or FILES:
        path = storage.DATA / f"{stem}.json"
        content = (json.dumps(FILES[stem](), indent=0) + "\n").encode()
        same = path.exists() and path.read_bytes() == content
        if not same and not arguments.check:
            with replacing(path) as temporary:
                temporary.write_bytes(content)
        stale |= not same
        print(f"{path.name}: {'same' if same else 'differs' if arguments.check else 'written'}")
    return int(stale and arguments.check)


if __name__ == "__main__":
    sys.exit(main())
