"""Reduces the post-processors to a template and a rule for trimming offsets."""

import numpy as np

from tokenloom._arrays.template import FIXED, Part, Template
from tokenloom._compiler import unicode
from tokenloom._compiler.lookups import set_map
from tokenloom._compiler.tables import Tree
from tokenloom._compiler.unicode import CharSet
from tokenloom._errors import UnsupportedError
from tokenloom._spec import post_processors as post
from tokenloom._spec.byte_level import ALPHABET
from tokenloom._spec.spec import Spec

_MOST_TRIMMED = 2**16 - 1


def template_of(spec: Spec) -> Template:
    templates = [each for each in spec.post_processors if not isinstance(each, post.ByteLevel)]
    if len(templates) > 1:
        raise UnsupportedError(
            "the post-processor applies more than one template; merge them into one "
            "TemplateProcessing"
        )
    match templates:
        case [post.TemplateProcessing(single, pair)]:
            return Template(_parts(single), _parts(pair))
        case [post.BertProcessing((_, sep), (_, cls))]:
            first = ((FIXED, cls, 0), (0, 0, 0), (FIXED, sep, 0))
            return Template(first, (*first, (1, 0, 1), (FIXED, sep, 1)))
        case [post.RobertaProcessing((_, sep), (_, cls))]:
            first = ((FIXED, cls, 0), (0, 0, 0), (FIXED, sep, 0))
            return Template(first, (*first, (FIXED, sep, 0), (1, 0, 0), (FIXED, sep, 0)))
    return Template()


def _parts(items: tuple[post.Segment | post.SpecialToken, ...]) -> tuple[Part, ...]:
    parts: list[Part] = []
    for item in items:
        if isinstance(item, post.Segment):
            parts.append((item.index, 0, item.type_id))
        else:
            parts += [(FIXED, token_id, item.type_id) for token_id in item.ids]
    return tuple(parts)


def trimmer_tables(spec: Spec) -> Tree | None:
    """What native/pipeline/trimmer.h takes, or None if offsets are not trimmed."""
    trimmers = [
        each
        for each in spec.post_processors
        if isinstance(each, post.ByteLevel | post.RobertaProcessing) and each.trim_offsets
    ]
    if not trimmers:
        return None
    if len(trimmers) > 1:
        raise UnsupportedError(
            "more than one post-processor trims offsets; set trim_offsets on only one"
        )
    spaces = unicode.char_set("whitespace") | CharSet.of(ALPHABET[ord(" ")])
    pieces = spec.model.pieces
    codes, splits = pieces.texts.chars
    # Where the other characters are, between a sentinel before the first and one after the last.
    is_space = np.isin(codes, spaces.code_points(), kind="table")
    others = np.flatnonzero(np.concatenate([[True], ~is_space, [True]])) - 1
    following = others.searchsorted(splits)
    leading = others[following[:-1]] - splits[:-1]
    trailing = splits[1:] - 1 - others[following[1:] - 1]
    most = np.minimum(np.diff(splits), _MOST_TRIMMED)
    by_id = np.zeros((pieces.ids.max(initial=-1) + 1, 2), np.uint16)
    by_id[pieces.ids] = np.minimum([leading, trailing], most).T
    return {
        "by_id": by_id,
        "spaces": set_map(spaces),
        "spares_opening_space": trimmers[0].add_prefix_space,
    }
