"""A model's chat templates and control tokens, applied to many conversations."""

import contextlib
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, chain
from typing import Any, Literal, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._arrays.ragged import splits_of
from tokenloom._arrays.template import RowRules, Template
from tokenloom._arrays.tokens import Tokens
from tokenloom._chat.controls import Controls, Ints, Span
from tokenloom._chat.conversation import Conversation, Renderer
from tokenloom._chat.messages import read_messages
from tokenloom._chat.origins import DATA, MIXED
from tokenloom._chat.outlines import Outline, outline_of, plain_parts
from tokenloom._chat.template import ChatTemplate, compile_template
from tokenloom._errors import InputError, Option
from tokenloom._runtime.runtime import Runtime
from tokenloom._spec.added_tokens import AddedToken

_CHATS: "WeakKeyDictionary[Runtime, Chat]" = WeakKeyDictionary()
_MOST_REMEMBERED = 256
_UNKNOWN: Any = object()
_T = TypeVar("_T")
Longs: TypeAlias = NDArray[np.int64]


@dataclass
class Encoded:
    ids: Ints
    row_splits: Longs
    labels: Ints | None
    refused: dict[int, ValueError] = field(default_factory=dict)  # By row.


def chat_of(runtime: Runtime) -> "Chat":
    return _CHATS.get(runtime) or _CHATS.setdefault(runtime, Chat(runtime))


class Chat:
    def __init__(self, runtime: Runtime) -> None:
        settings = runtime.compiled.settings
        self.variables: dict[str, Any] = {
            **{f"{name}_token": role.token for name, role in settings.roles.items()},
            **dict(settings.named_tokens),
            **{"tools": None, "documents": None, "add_generation_prompt": False},
        }
        sources = settings.chat_template, dict(settings.named_chat_templates).get("tool_use")
        self._default, self._for_tools = (compile_template(s) if s else None for s in sources)
        self.templates = [each for each in (self._default, self._for_tools) if each]
        if not self.templates:
            raise _no_template()
        self._controls = Controls(runtime, "\0".join(map(self._own_text, self.templates)))
        self._renderers: dict[tuple[ChatTemplate, str], Renderer] = {}
        self._outlines: dict[object, Outline | None] = {}
        # A chat template writes its own start token, so the model's other template is left out.
        self.rules = RowRules(Template(), settings, runtime.rules.id_count, runtime.rules.threads)
        self.rules.vocabulary = runtime.rules.vocabulary

    def render(
        self,
        messages: Any,
        variables: dict[str, Any],
        data: dict[str, Any],
        *,
        continued: str | None = None,
        labels: bool = False,
    ) -> Conversation:
        """`variables` are the program's, and may be control tokens. `data` is traced."""
        if not (template := ("tools" in data and self._for_tools) or self._default):
            raise _no_template()
        key = template, repr(variables)
        if not (data or continued or template.is_random) and (plain := plain_parts(messages)):
            shape = key, labels, plain[0]
            if (outline := self._outlines.get(shape, _UNKNOWN)) is _UNKNOWN:
                render = partial(self._renderer(key, variables).render, data={}, labels=labels)
                outline = _remembered(self._outlines, shape, outline_of(messages, render))
            if outline and (conversation := outline.filled(plain[1])):
                return conversation
        return self._renderer(key, variables).render(
            read_messages(messages), {}, data=data, continued=continued, labels=labels
        )

    def allowed_ids(self, allowed: Collection[str] | Literal["all"] | None) -> frozenset[int]:
        if allowed == "all":
            return frozenset(self._controls.tokens)
        if isinstance(allowed, str) or not isinstance(allowed, Collection | None):
            raise TypeError(
                f"allowed_special must be 'all' or a set of tokens, not {allowed!r:.60}"
            )
        return self._controls.ids_of(allowed) if allowed else frozenset()

    def tokenize(
        self, conversations: list[Conversation], allowed: frozenset[int], *, labels: bool
    ) -> Encoded:
        """Positions here count characters through all the conversations, laid end to end."""
        texts = [each.text for each in conversations]
        tokens = self._controls.tokenize(texts)
        ids, row_splits, offsets = tokens.ids, tokens.row_splits, tokens.offsets
        char_starts = np.array(list(accumulate(map(len, texts), initial=0)))[:-1]
        refused: dict[int, ValueError] = {}
        if suspects := self._suspects(conversations, tokens, char_starts, allowed):
            id_rows, span_rows = (np.split(each, row_splits[1:-1]) for each in (ids, offsets))
            for row in suspects:
                forged = _Forgeries(conversations[row], self._controls, allowed, warns=labels)
                try:
                    id_rows[row], span_rows[row] = self._controls.as_text(texts[row], forged)
                except ValueError as error:
                    refused[row] = error
            ids, offsets = np.concatenate(id_rows), np.concatenate(span_rows)
            row_splits = splits_of(map(len, id_rows))
        if not labels:
            return Encoded(ids, row_splits, None, refused)
        spans = _end_to_end([each.span_edges for each in conversations], char_starts)
        shifts = char_starts.repeat(row_splits[1:] - row_splits[:-1])
        return Encoded(ids, row_splits, _labels(ids, offsets, shifts, spans), refused)

    def _suspects(
        self,
        conversations: list[Conversation],
        tokens: Tokens,
        char_starts: Longs,
        allowed: frozenset[int],
    ) -> list[int]:
        """The rows with a control token that the template has not written all of."""
        cells = self._controls.cells(tokens.ids)
        rows = tokens.row_splits.searchsorted(cells, "right") - 1
        token_starts, token_ends = tokens.offsets[cells].T + char_starts[rows]
        starts, ends = _end_to_end([each.data_edges for each in conversations], char_starts)
        first_runs, end_runs = (
            ends.searchsorted(token_starts, "right"),
            starts.searchsorted(token_ends),
        )
        if not (in_data := end_runs > first_runs).any():
            return []
        ids = tokens.ids[cells]
        in_reply = np.array([o in each.replies for each in conversations for _, o in each.sources])
        is_own_tag = self._controls.is_reply_tag[ids] & (end_runs == first_runs + 1)
        is_own_tag &= in_reply.take(first_runs, mode="clip")
        return list(
            dict.fromkeys(rows[in_data & ~is_own_tag & ~np.isin(ids, list(allowed))].tolist())
        )

    def _renderer(self, key: tuple[ChatTemplate, str], variables: dict[str, Any]) -> Renderer:
        return self._renderers.get(key) or _remembered(
            self._renderers, key, Renderer.of(key[0], self.variables | variables, self._controls)
        )

    def _own_text(self, template: ChatTemplate) -> str:
        """Its literals, and a few turns for the tokens that it builds, as from a role."""
        texts = [template.literal_text]
        for roles in ("user", "assistant"), ("system", "user", "assistant", "tool"):
            messages = read_messages([{"role": role, "content": ""} for role in roles])
            with contextlib.suppress(ValueError):
                texts.append(template.render(self.variables | {"messages": messages}))
        return "\0".join(texts)


@dataclass(frozen=True)
class _Forgeries:
    """Finds the characters of a control token that are one conversation's data."""

    conversation: Conversation
    controls: Controls
    allowed: frozenset[int]
    warns: bool

    def __call__(self, token: AddedToken, start: int, end: int) -> list[Span]:
        spans: list[Span] = []
        own, edges = self.conversation, self.conversation.data_edges
        runs = range(bisect_right(edges, start) // 2, (bisect_left(edges, end) + 1) // 2)
        for run in () if token.id in self.allowed else runs:
            kind, owner = own.sources[run]
            span = max(start, edges[2 * run]), min(end, edges[2 * run + 1])
            if owner in own.replies and self.controls.is_reply_tag[token.id]:
                continue
            if kind == MIXED and token.content in own.all_data:
                raise InputError(
                    f"a message spells the control token {token.content!r} where the chat template "
                    "mixes its own text with the message's; remove it, or name it in ",
                    Option("allowed_special"),
                )
            if kind == DATA and not own.text[slice(*span)].isspace():
                spans.append(span)
        if spans and self.warns:
            own.doubts.append(
                f"a message spells the control token {token.content!r}, which is kept as text; "
                "if it is meant as the token, name it in allowed_special"
            )
        return spans


def _end_to_end(edges: list[list[int]], char_starts: Longs) -> Longs:
    """The starts and the ends of each row's spans, counted through all rows."""
    shifts = char_starts.repeat(list(map(len, edges)))
    return (np.fromiter(chain.from_iterable(edges), np.int64) + shifts).reshape(-1, 2).T


def _labels(ids: Ints, offsets: Ints, shifts: Longs, spans: Longs) -> Ints:
    """A token is the assistant's if any of its characters is."""
    edges = np.empty(spans.size + 2, np.int64)
    edges[0], edges[-1] = 0, len(ids)
    edges[1:-1:2] = (offsets[:, 1] + shifts).searchsorted(spans[0], "right")
    edges[2:-1:2] = (offsets[:, 0] + shifts).searchsorted(spans[1])
    edges = np.maximum.accumulate(edges)  # Two spans may share a token.
    is_labelled = (np.arange(len(edges) - 1) % 2 == 1).repeat(edges[1:] - edges[:-1])
    return np.where(is_labelled, ids, np.int32(IGNORED_LABEL))


def _remembered(cache: dict[Any, _T], key: Any, value: _T) -> _T:
    if len(cache) >= _MOST_REMEMBERED:
        cache.clear()
    cache[key] = value
    return value


def _no_template() -> InputError:
    return InputError(
        "this model has no chat template; pass one as ",
        Option("chat_template", text="chat_template= to tokenloom.load"),
    )
