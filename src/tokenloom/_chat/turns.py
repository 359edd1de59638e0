"""Finds the spans of a rendered conversation that the assistant writes.

The runs of one rendering tell which text is in the assistant's turns. Two things are left to
decide: where the prompt ends at the start of a turn, and which token stops it.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import chain, pairwise, takewhile
from typing import NoReturn, TypeAlias

from tokenloom._chat.controls import Controls, Span, tag_name
from tokenloom._chat.messages import strings_in
from tokenloom._chat.origins import (
    BLOCK_END,
    BLOCK_START,
    DATA,
    MIXED,
    NOBODY,
    SEVERAL,
    TEMPLATE,
    TOOL_RESULT,
    Fields,
    Run,
    Traced,
)

# For the template's text at the start of a message's turn: how much of it is the prompt.
PromptLength: TypeAlias = Callable[[str, int], int | None]

NO_STOP = (
    "the chat template writes no token that stops the assistant's turn here, so the model does not "
    "learn to stop; check the template and the model's special tokens"
)
NO_FINAL_STOP = (
    "the chat template writes no token that stops the assistant's last turn, so that turn does not "
    "teach the model to stop; if the template leaves that to the next turn, add one"
)
LEFT_OUT = "the chat template leaves out a message of the assistant, so it has no labels"

_EDGE: Run = (TEMPLATE, NOBODY, 0)
_TOOL_ROLES = ("tool", "ipython", "function", "observation", "tool_results")


@dataclass(slots=True)
class _Piece:
    """Text of one assistant's turn, with nothing of another between."""

    owner: int
    start: int
    before: Run
    end: int = 0
    after: Run = _EDGE
    following_end: int = 0  # Where the template's text that follows it ends.
    has_template_text: bool = False
    data: list[Span] = field(default_factory=list)  # What the message's own fields gave.
    mixed: list[Span] = field(default_factory=list)


def block_spans(text: Traced, unwanted: Collection[int]) -> list[Span]:
    """The `{% generation %}` blocks, but for the text of the `unwanted` messages."""
    spans: list[Span] = []
    at = depth = 0
    for kind, owner, length in text.runs:
        if owner == SEVERAL:
            _refuse("the template mixes the text of several messages")
        depth += (kind == BLOCK_START) - (kind == BLOCK_END)
        if depth and length and owner not in unwanted:
            spans.append((spans.pop()[0] if spans and spans[-1][1] == at else at, at + length))
        at += length
    return spans


class Turns:
    """For a template without generation blocks. `doubts` collects what deserves a warning."""

    def __init__(
        self,
        text: Traced,
        messages: list[Fields],
        controls: Controls,
        prompt_length: PromptLength,
        doubts: list[str],
    ) -> None:
        self._text = str.__str__(text)
        self._runs = text.runs
        self._messages = messages
        self._controls = controls
        self._prompt_length = prompt_length
        self._doubts = doubts

    def spans(self, wanted: Collection[int], *, has_prompt: bool, is_open: bool) -> list[Span]:
        """has_prompt, is_open: the text ends with a generation prompt, or inside its last turn."""
        pieces = self._without_echoes(self._pieces(wanted))
        if len({piece.owner for piece in pieces}) < len(wanted):
            self._doubts.append(LEFT_OUT)
        spans: list[Span] = []
        previous, header = NOBODY, ""
        for piece in pieces:
            start = piece.start
            if piece.owner != previous:
                start = self._after_prompt(
                    start, piece.data[0][0] if piece.data else piece.end, piece
                )
                header = self._text[piece.start : start].strip()
            previous = piece.owner
            for (_, gap_start), (gap_end, _) in pairwise(piece.data):
                if stop := self._controls.end_of_eos(self._text[gap_start:gap_end]):
                    spans.append((start, gap_start + stop))  # One message, written as two turns.
                    start = self._after_prompt(gap_start + stop, gap_end, piece)
            tail = piece.data[-1][1] if piece.data else start
            if has_prompt and header and piece.owner == len(self._messages) - 1:
                piece.end -= len("".join(self._text[tail : piece.end].partition(header)[1:]))
            if is_open and piece.end == len(self._text):
                spans.append((start, piece.end))
            else:
                spans.append((start, self._after_stop(piece, start, tail, header, wanted)))
        return spans

    def _pieces(self, wanted: Collection[int]) -> list[_Piece]:
        pieces: list[_Piece] = []
        piece, ended, before, at = None, None, _EDGE, 0
        for run in self._runs:
            kind, owner, length = run
            if not length:
                continue
            if owner == SEVERAL:
                _refuse("the template mixes the text of several messages")
            is_wanted = owner in wanted
            if piece and (not is_wanted or (kind == TEMPLATE and owner != piece.owner)):
                piece.end, piece.following_end, piece.after = at, at, run
                ended, piece = piece, None
            if ended and kind == TEMPLATE and ended.following_end == at:
                ended.following_end += length
            if is_wanted:
                if not piece:
                    pieces.append(piece := _Piece(owner, at, before))
                if kind == TEMPLATE:
                    piece.has_template_text = True
                else:
                    piece.data.append((at, at + length))
                    if kind == MIXED:
                        piece.mixed.append((at, at + length))
            before, at = run, at + length
        if piece:
            piece.end = at
        return pieces

    def _without_echoes(self, pieces: list[_Piece]) -> list[_Piece]:
        """The pieces that are turns. A turn has several only where a tool's result divides it."""
        with_turn = {piece.owner for piece in pieces if piece.has_template_text and piece.data}
        kept: list[_Piece] = []
        seen: set[int] = set()
        for piece in pieces:
            number = piece.owner
            if not piece.data and self._text[piece.start : piece.end].isspace():
                continue
            if not piece.has_template_text:
                if number in with_turn and self._is_quoted(piece):
                    continue
                if number not in with_turn and self._messages[number].get("tool_calls"):
                    _refuse(f"the template writes the calls of message {number} outside its turn")
            if piece.mixed and (piece.mixed[0] == piece.data[0] or piece.mixed[-1][1] == piece.end):
                _refuse(f"the template mixes its own text with that of message {number}")
            if number in seen:
                last = kept[-1]
                if last.owner == number and not last.data and piece.before[0] == DATA:
                    kept.pop()  # A name or a system message is in the prompt.
                elif last.owner != number or not self._is_result(last.after, piece.before):
                    _refuse(f"the template writes message {number} in several places")
            seen.add(number)
            kept.append(piece)
        return kept

    def _is_quoted(self, piece: _Piece) -> bool:
        """Whether it lies inside one other turn, or names a call as a tool's result does."""
        if piece.before[1] == piece.after[1] >= 0:
            return True
        message, text = self._messages[piece.owner], self._text[piece.start : piece.end]
        is_content = text in (each.strip() for each in strings_in(message.get("content")))
        return not is_content and text in strings_in(message.get("tool_calls"))

    def _is_result(self, *edges: Run) -> bool:
        """Whether these runs are the template's text for a tool's result."""
        return all(
            kind == TEMPLATE
            and (
                owner == TOOL_RESULT
                or (owner >= 0 and self._messages[owner]["role"] in _TOOL_ROLES)
            )
            for kind, owner, _ in edges
        )

    def _after_prompt(self, start: int, end: int, piece: _Piece) -> int:
        opening = self._text[start:end]
        length = self._prompt_length(opening, piece.owner) if opening.strip() else 0
        if length is None:
            _refuse(f"the template gives no prompt for message {piece.owner}")
        return start + length

    def _after_stop(
        self, piece: _Piece, start: int, tail: int, header: str, wanted: Collection[int]
    ) -> int:
        """Where the labels end. The template's own text runs from `tail` to the piece's end."""
        text, controls = self._text, self._controls
        closing = text[tail : piece.end]
        if stop := controls.end_of_eos(closing):
            return tail + stop
        tokens = controls.tokens_in(closing)
        if tokens and not closing[tokens[-1][1] :].strip():
            token_start, token_end = (tail + at for at in tokens[-1])
            if not self._closes_a_tag(text[token_start:token_end], piece, start):
                return token_end

        # Some models stop with a token that the template writes at the start of the next turn.
        following = text[piece.end : piece.following_end]
        for token_start, token_end in controls.tokens_in(following)[:1]:
            token = following[token_start:token_end]
            if not following[:token_start].strip() and not self._opens_a_reply(token, header):
                return piece.end + token_end
        if piece.after[1] not in wanted:
            is_last = piece.owner == len(self._messages) - 1
            self._doubts.append(NO_FINAL_STOP if is_last else NO_STOP)
        return piece.end

    def _opens_a_reply(self, token: str, header: str) -> bool:
        """A header may begin by closing the turn before, with a token that the first turn lacks."""
        if token not in header:
            return False
        first = sum(run[2] for run in takewhile(lambda run: run[0] == TEMPLATE, self._runs))
        is_last = not self._controls.tokens_in(header.rpartition(token)[2])
        return is_last or token in self._text[:first]

    def _closes_a_tag(self, token: str, piece: _Piece, start: int) -> bool:
        """Whether it is like `</tool_call>`, whose `<tool_call>` the template wrote before."""
        partners = [each for each in self._controls.tags.get(tag_name(token), ()) if each != token]
        if not partners:
            return False
        edges = [start, *chain.from_iterable(piece.data), piece.end]
        own = "\0".join(self._text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        return any(each in own for each in partners)


def _refuse(reason: str) -> NoReturn:
    raise ValueError(
        f"cannot tell what the assistant writes, since {reason}; put {{% generation %}} and "
        "{% endgeneration %} around that part of the chat template"
    )
