"""Folds the normalizer and the splitter into one entry for each character: gpu/letters.h.

A character's image is what the normalizer makes of it. A hard character is one that the kernels
leave to the CPU. The images come from running the CPU's own normalizer, so there is no
second set of Unicode rules.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._compiler.lookups import code_points, partition_map
from tokenloom._compiler.tables import Tables, flatten, scope
from tokenloom._compiler.unicode import CODE_POINTS, CharSet, Partition, char_set
from tokenloom._core import GPU, OPENS_SEGMENT
from tokenloom._errors import UnsupportedError
from tokenloom._spec import normalizers, pre_tokenizers
from tokenloom._spec.spec import Spec

Flags = NDArray[np.bool_]

_DELETED, _SPACE, _HARD = GPU["deleted"], GPU["space"], GPU["hard"]
_ALONE, _WORD, _OTHER = GPU["alone"], GPU["word"], GPU["other"]
_COMBINING_CLASS = 0xFF  # The first byte of a character's properties.
_DIVIDER = ord("\N{SNOWMAN}")  # No normalizer changes it, makes it, or joins it to anything.


class _Images(NamedTuple):
    """What some characters become, laid end to end, each followed by the divider."""

    codes: NDArray[np.int32]
    starts: NDArray[np.intp]
    ends: NDArray[np.intp]

    def total(self, chosen: NDArray[Any]) -> NDArray[np.int64]:
        """The sum of `chosen` over the characters of each image."""
        sums = np.concatenate([[0], chosen.cumsum()])
        counts: NDArray[np.int64] = sums[self.ends] - sums[self.starts]
        return counts


def letter_tables(spec: Spec, tables: Tables) -> dict[str, Any]:
    """The fields of Letters. Raises UnsupportedError for a step that they cannot express."""
    _check_normalizers(spec)
    kinds = _kinds(spec)
    steps = [scope(tables, f"normalizers.{i}") for i in range(tables["normalizers.count"][0])]
    sources = _changing(steps)
    images, spaced_out = _without_spaces(_images(tables, sources))

    image_kinds = _image_kinds(images, kinds, spaced_out)
    sizes = images.total(_utf8_sizes(images.codes))
    chars = images.ends - images.starts
    lacks_slots = chars > _utf8_sizes(sources)
    image_kinds[lacks_slots | _depends_on_neighbours(steps, sources, images)] = _HARD
    sizes[image_kinds == _HARD] = 0

    is_same = (chars == 1) & (images.codes[images.starts] == sources)
    is_stored = ~is_same & (sizes > 0)
    byte_starts = np.cumsum(sizes * is_stored) - sizes
    replacements = (
        GPU["replaced"] | sizes << GPU["size_shift"] | is_stored * byte_starts << GPU["start_shift"]
    )
    entries = kinds.astype(np.uint32)
    entries[sources] = image_kinds | spaced_out * GPU["spaced_out"] | ~is_same * replacements

    text = images.codes.tobytes().decode("utf-32-le")
    bounds = zip(images.starts[is_stored].tolist(), images.ends[is_stored].tolist(), strict=True)
    stored = "".join(text[start:end] for start, end in bounds).encode()
    by_code = flatten(partition_map(Partition.merged(np.arange(CODE_POINTS), entries)))
    return {
        "entries": {"blocks": by_code["blocks"], "values": by_code["values"]},
        "images": np.frombuffer(stored, np.uint8),
    }


def _check_normalizers(spec: Spec) -> None:
    for each in spec.normalizers:
        if each == normalizers.Plain("ByteLevel") or not isinstance(
            each, normalizers.BertNormalizer | normalizers.Plain
        ):
            raise _refusal(each, "normalizer")


def _kinds(spec: Spec) -> NDArray[np.uint8]:
    """The kind of each character of normalized text."""
    kinds = np.full(CODE_POINTS, _WORD, np.uint8)
    alone, splits_at_spaces = CharSet(), False
    for each in spec.pre_tokenizers:
        match each:
            case pre_tokenizers.Plain("BertPreTokenizer"):
                alone |= char_set("punctuation")
            case pre_tokenizers.Plain("Whitespace"):
                kinds[:] = _OTHER
                kinds[char_set("word").code_points()] = _WORD
            case pre_tokenizers.Plain("WhitespaceSplit"):
                pass
            case pre_tokenizers.Punctuation("Isolated"):
                alone |= char_set("punctuation")
            case pre_tokenizers.Digits(individual_digits=True):
                alone |= char_set("digits")
            case _:
                raise _refusal(each, "pre-tokenizer")
        splits_at_spaces |= isinstance(each, pre_tokenizers.Plain)
    if not splits_at_spaces:
        raise UnsupportedError(
            "device='cuda' needs a pre-tokenizer that splits at white space; use device='cpu'"
        )
    kinds[alone.code_points()] = _ALONE
    kinds[char_set("whitespace").code_points()] = _SPACE
    return kinds


def _refusal(step: object, role: str) -> UnsupportedError:
    name = getattr(step, "type", type(step).__name__)
    return UnsupportedError(f"device='cuda' cannot run this {name} {role}; use device='cpu'")


def _changing(steps: list[Tables]) -> NDArray[np.int32]:
    """Every character that some step may treat specially."""
    changes = np.zeros(CODE_POINTS, bool)
    for step in steps:
        if "actions.blocks" in step:
            changes |= _dense(step, "actions") != 0
        else:
            changes |= _dense(step, "properties") != OPENS_SEGMENT
    changes[0xD800:0xE000] = False
    return np.flatnonzero(changes).astype(np.int32)


def _dense(step: Tables, name: str) -> NDArray[Any]:
    blocks = step[f"{name}.blocks"]
    return step[f"{name}.values"].reshape(-1, CODE_POINTS // len(blocks))[blocks].reshape(-1)


def _images(tables: Tables, sources: NDArray[np.int32]) -> _Images:
    divided = np.stack([sources, np.full_like(sources, _DIVIDER)], axis=1)
    codes = code_points(_core.normalize(tables, [divided.tobytes().decode("utf-32-le")])[0])
    ends = np.flatnonzero(codes == _DIVIDER)
    return _Images(codes, np.append(0, ends + 1)[:-1], ends)


def _without_spaces(images: _Images) -> tuple[_Images, Flags]:
    """Takes off the spaces that BERT puts around Chinese characters."""
    codes, starts, ends = images
    spaced = (ends - starts == 3) & (codes[starts] == ord(" ")) & (codes[ends - 1] == ord(" "))
    return _Images(codes, starts + spaced, ends - spaced), spaced


def _image_kinds(images: _Images, kinds: NDArray[np.uint8], spaced: Flags) -> NDArray[np.int64]:
    """The kind of each image. It is hard if the pre-tokenizer would split it."""
    parts = kinds[images.codes]
    chars, firsts = images.ends - images.starts, parts[images.starts]
    differs_from_next = parts != np.roll(parts, -1)
    differs_from_next[images.ends - 1] = False
    is_whole = (images.total(differs_from_next) == 0) & ((firsts != _ALONE) | (chars == 1))
    cases = [chars == 0, ~is_whole, spaced & (firsts != _SPACE)]
    return np.select(cases, [_DELETED, _HARD, _ALONE], firsts.astype(np.int64))


def _depends_on_neighbours(
    steps: list[Tables], sources: NDArray[np.int32], images: _Images
) -> Flags:
    """A normal form may join a mark to the character before, or swap it with another mark.

    Swapping does not show if the mark is then deleted, as BERT's accents are, unless it changes
    places with one that is kept.
    """
    hard = np.zeros(len(sources), bool)
    is_kept = images.ends > images.starts
    for step in (step for step in steps if "properties.blocks" in step):
        properties = _dense(step, "properties")
        attached = properties[sources] & OPENS_SEGMENT == 0
        hard |= attached & (is_kept | bool(step["compositions"].size))
        hard |= properties[images.codes[images.starts]] & OPENS_SEGMENT == 0
        if (attached & ~is_kept).any():
            hard |= images.total(properties[images.codes] & _COMBINING_CLASS != 0) > 0
    return hard


def _utf8_sizes(codes: NDArray[np.int32]) -> NDArray[np.intp]:
    return 1 + np.searchsorted([0x80, 0x800, 0x10000], codes, side="right")
