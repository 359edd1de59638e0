"""Checks cuDF's arguments. Its `stride` is a step in one interface and an overlap in the other."""

from dataclasses import dataclass

from tokenloom._options import count
from tokenloom._pickling import stable
from tokenloom._rows.pad import Padding

_USUAL_STEP = 48


@stable
@dataclass(frozen=True, kw_only=True)
class Windows:
    max_length: int
    overlap: int | None  # None keeps only the first window of each string.
    has_special_tokens: bool = False  # One at each end of every row.


def windows_by_step(max_length: int, stride: int | None, *, truncates: bool) -> Windows:
    length = count("max_length", max_length)
    step = min(_USUAL_STEP, length) if stride is None else count("stride", stride, least=0)
    if step > length or (step == 0 and not truncates):
        raise ValueError(
            "stride is the step between windows here, so it must be from 1 to "
            f"max_length={length}, not {step}"
        )
    return Windows(max_length=length, overlap=None if truncates else length - step)


def windows_by_overlap(
    max_length: int, stride: int, *, truncates: bool, has_special_tokens: bool
) -> Windows:
    length = count("max_length", max_length, least=3 if has_special_tokens else 1)
    overlap = count("stride", stride, least=0)
    room = length - 2 if has_special_tokens and not truncates else length
    if overlap >= room:
        raise ValueError(
            f"stride is the overlap of windows here, so with max_length={length} it must be "
            f"less than {room}, not {overlap}"
        )
    return Windows(
        max_length=length,
        overlap=None if truncates else overlap,
        has_special_tokens=has_special_tokens,
    )


def asks_for_truncation(truncation: object) -> bool:
    if truncation in (False, None, "do_not_truncate"):
        return False
    if truncation in (True, "longest_first", "only_first"):
        return True
    raise ValueError(f"truncation must be True or False, not {truncation!r:.80}")


def checked_padding(padding: Padding) -> Padding:
    if padding not in (True, "longest", "max_length"):
        raise NotImplementedError(  # As cuDF raised.
            f"padding must be 'max_length' or 'longest', not {padding!r:.80}; "
            "for rows without padding, use tokenloom.load(...).tokenize"
        )
    return padding


def flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r:.80}")
    return bool(value)
