"""Divides a sequence of decoders into work on single tokens and edits of the joined text."""

import re
from typing import Literal, TypeAlias

from tokenloom._compiler.decoding.clean_up import TOKEN_CLEAN_UP
from tokenloom._compiler.regex import build_dfa, parse
from tokenloom._errors import UnsupportedError
from tokenloom._records import Value
from tokenloom._spec.decoders import (
    CTC,
    BPEDecoder,
    Decoder,
    Metaspace,
    Plain,
    Replace,
    Strip,
    WordPiece,
)
from tokenloom._spec.patterns import Regex


class Substitute(Value):
    pattern: str
    content: str


class Trim(Value):
    pattern: str
    most_at_start: int
    most_at_end: int


class SpaceBetween(Value):
    """What a tokenizer without a decoder does."""


Edit: TypeAlias = Substitute | Trim
TokenStep: TypeAlias = BPEDecoder | CTC | Metaspace | Replace | SpaceBetween | Strip | WordPiece


class Plan:
    """What decoding does, in the order in which it happens."""

    def __init__(self, *token_steps: TokenStep) -> None:
        self.token_steps = list(token_steps)
        self.bytes_from: Literal["ByteFallback", "ByteLevel"] | None = None
        # Deleted from the first token, which under ByteFallback may be a whole run of byte tokens.
        self.opening_marker = ""
        self.edits: list[Edit] = []


def plan_decoders(decoders: tuple[Decoder, ...] | None) -> Plan:
    if decoders is None:
        return Plan(SpaceBetween())
    plan = Plan()
    is_joined = False
    for index, decoder in enumerate(map(_with_literal_pattern, decoders)):
        if decoder == Plain("Fuse"):
            is_joined = True
        elif is_joined:
            plan.edits += _edits_of_joined_text(decoder, decoders[: index + 1])
        elif plan.bytes_from:
            _follow_byte_fallback(plan, decoder, decoders[: index + 1])
        elif isinstance(decoder, Plain):
            is_joined = decoder.type == "ByteLevel"
            plan.bytes_from = "ByteLevel" if is_joined else "ByteFallback"
        else:
            _add_token_step(plan, decoder, decoders[: index + 1])
    return plan


def treats_first_apart(step: TokenStep) -> bool:
    if isinstance(step, Metaspace):
        return step.prepend_scheme != "never"
    return isinstance(step, SpaceBetween | WordPiece)


def treats_last_apart(step: TokenStep) -> bool:
    return isinstance(step, BPEDecoder)


def ctc_replacements(ctc: CTC) -> list[tuple[str, str]]:
    cleanup = [*TOKEN_CLEAN_UP, (ctc.word_delimiter_token, " ")] if ctc.cleanup else []
    return [(ctc.pad_token, ""), *cleanup]


def _add_token_step(plan: Plan, step: TokenStep, so_far: tuple[Decoder, ...]) -> None:
    if isinstance(step, CTC) and not _depends_on_id_alone(plan):
        raise _refusal(so_far, "CTC must come before any decoder that looks at a token's place")
    if isinstance(step, Replace) and isinstance(step.pattern, Regex):
        try:
            build_dfa(parse(step.pattern.source))
        except UnsupportedError as error:
            raise _refusal(so_far, str(error).rstrip(".")) from None
    plan.token_steps.append(step)


def _follow_byte_fallback(plan: Plan, decoder: Decoder, so_far: tuple[Decoder, ...]) -> None:
    """A run of byte tokens is now one token, so only steps that ignore token edges can run."""
    match decoder:
        case Replace(str(character), content) if len(character) == 1:
            plan.edits.append(Substitute(character, content))
        case Metaspace(marker, "never"):
            plan.edits.append(Substitute(marker, " "))
        case Metaspace(marker) if _depends_on_id_alone(plan) and not plan.edits:
            plan.opening_marker = marker
            plan.edits.append(Substitute(marker, " "))
        case _:
            raise _refusal(so_far, "it would act on each run of byte tokens; put Fuse before it")


def _edits_of_joined_text(decoder: Decoder, so_far: tuple[Decoder, ...]) -> list[Edit]:
    """What a decoder does when the text is its only token, and so both first and last."""
    match decoder:
        case Strip(character, start, stop):
            return [Trim(character, min(start, COUNT_LIMIT), min(stop, COUNT_LIMIT))]
        case Replace(Regex(source), "") if source in _ONE_LEADING_SPACE:
            return [Trim(" ", 1, 0)]
        case Replace(str(pattern), content):
            pairs = [(pattern, content)]
        case Metaspace(marker):
            pairs = [(marker, "" if treats_first_apart(decoder) else " ")]
        case BPEDecoder(suffix):
            pairs = [(suffix, "")]
        case WordPiece(cleanup=cleanup):
            pairs = [*TOKEN_CLEAN_UP] if cleanup else []
        case CTC():
            pairs = ctc_replacements(decoder)
        case Replace():
            raise _refusal(so_far, "once the tokens are joined, the pattern must be a literal")
        case _:
            raise _refusal(so_far, "it must come before the tokens are joined")
    if any(content and not pattern for pattern, content in pairs):
        raise _refusal(so_far, "once the tokens are joined, the pattern must not be empty")
    return [Substitute(pattern, content) for pattern, content in pairs if pattern]


COUNT_LIMIT = 2**63 - 1
_ONE_LEADING_SPACE = (r"\A ", r"(?<!\n)^ ")
_LITERAL_REGEX = re.compile(r"(?:[^\\^$.|?*+()\[\]{}]|\\[\\^$.|?*+()\[\]{}/ -])+")


def _with_literal_pattern(decoder: Decoder) -> Decoder:
    match decoder:
        case Replace(Regex(source), content) if _LITERAL_REGEX.fullmatch(source):
            return Replace(re.sub(r"\\(.)", r"\1", source), content)
    return decoder


def _depends_on_id_alone(plan: Plan) -> bool:
    return not any(
        treats_first_apart(step) or treats_last_apart(step) or isinstance(step, CTC)
        for step in plan.token_steps
    )


def _refusal(so_far: tuple[Decoder, ...], reason: str) -> UnsupportedError:
    names = [each.type if isinstance(each, Plain) else type(each).__name__ for each in so_far]
    culprit = names[-1] if isinstance(so_far[-1], Plain) else so_far[-1]
    return UnsupportedError(
        f"The decoder sequence {', '.join(names)} cannot be run exactly, because of {culprit}: "
        f"{reason}."
    )
