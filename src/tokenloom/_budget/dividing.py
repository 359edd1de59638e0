"""Checks the arguments of `truncate` and `chunk`, and hands them to the core."""

import functools
from collections.abc import Mapping
from typing import Any

from tokenloom import _core
from tokenloom._arrays.texts import TextColumns, as_column, strings_of
from tokenloom._budget.chunk import Chunk
from tokenloom._budget.counting import CountOptions, TemplateSize
from tokenloom._errors import InputError, Option
from tokenloom._options import count, one_of, refuse_unknown_options
from tokenloom._runtime.calls import plan_tokenize
from tokenloom._runtime.runtime import Runtime


class Divider:
    """One encoder's `truncate` and `chunk`."""

    def __init__(self, runtime: Runtime, *, has_own_annotate: bool) -> None:
        self._engine = runtime.engine
        # Checking the options takes as long as chunking a page. Types are in the key because
        # 8.0 == 8, and only the int is valid.
        plan = functools.partial(_plan, runtime, has_own_annotate)
        self._plan = functools.lru_cache(maxsize=256, typed=True)(plan)

    def truncate(
        self, texts: Any, max_tokens: int, side: str, options: Mapping[str, Any]
    ) -> str | list[str]:
        keeps_end = one_of("side", side, "left", "right") == "left"
        budget = self._budget("truncate", max_tokens, 0, options)
        if isinstance(texts, str):
            return self._engine.truncate([texts], budget, keeps_end)[0]
        return self._engine.truncate(_strings(texts), budget, keeps_end)

    def chunk(
        self, texts: Any, max_tokens: int, overlap: int, options: Mapping[str, Any]
    ) -> list[Chunk] | list[list[Chunk]]:
        budget = self._budget("chunk", max_tokens, overlap, options)
        if isinstance(texts, str):
            return self._engine.chunk([texts], budget, overlap, Chunk)[0]
        return self._engine.chunk(_strings(texts), budget, overlap, Chunk)

    def _budget(
        self, method: str, max_tokens: int, overlap: int, options: Mapping[str, Any]
    ) -> _core.Budget:
        try:
            return self._plan(method, max_tokens, overlap, **options)
        except TypeError:
            pass  # A value may be unhashable. Without the cache, the error names the option.
        return self._plan.__wrapped__(method, max_tokens, overlap, **options)


def _strings(texts: Any) -> list[Any]:
    """The core counts places in code points, which Arrow's UTF-8 does not have at fixed steps."""
    return strings_of(as_column(texts))


def _plan(
    runtime: Runtime,
    has_own_annotate: bool,
    method: str,
    max_tokens: int,
    overlap: int,
    /,
    **options: Any,
) -> _core.Budget:
    own_option, least = ("overlap", 1) if method == "chunk" else ("side", 0)
    known = [own_option, *CountOptions.__annotations__]
    refuse_unknown_options(options, known, where=f"{method}()")
    if has_own_annotate:
        raise TypeError(
            f"{method}() cannot run a replaced annotate stage, which may change the text; "
            "use the encoder that has the built-in one"
        )
    call = plan_tokenize(runtime.rules, **options)
    request, template = call.request, TemplateSize.of(call)
    room = _room(template, count("max_tokens", max_tokens, least=least), least)
    if count("overlap", overlap, least=0) >= max(room, 1):
        raise InputError(
            Option("overlap", overlap),
            f" must be less than the {room} tokens of text that ",
            Option("max_tokens", max_tokens),
            " has room for",
        )

    def count_split_text(text: str) -> int:
        return len(runtime.backend.tokenize(TextColumns(([text],)), request, runtime.rules).ids)

    counter = count_split_text if runtime.split else None
    return _core.Budget(_boundary_rules(), room, *template, request.split_special_tokens, counter)


def _room(template: TemplateSize, max_tokens: int, least: int) -> int:
    """How many tokens of text fit beside the template."""
    room = (max_tokens - template.tokens) // max(template.repeats, 1)
    if room < least:
        raise InputError(
            Option("max_tokens", max_tokens),
            f" leaves no room beside the template's {template.tokens} tokens",
        )
    return room


@functools.cache
def _boundary_rules() -> _core.BoundaryRules:
    from tokenloom._budget.boundaries import boundary_tables  # It imports the regex compiler.

    return _core.BoundaryRules(boundary_tables())
