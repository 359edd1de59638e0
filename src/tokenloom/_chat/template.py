"""Runs a chat template in Jinja's sandbox, with all that transformers offers to templates."""

import json
from collections.abc import Callable, Container
from datetime import datetime
from functools import lru_cache
from typing import Any, ClassVar, NoReturn

import jinja2
from jinja2 import ext, nodes, parser

from tokenloom._chat.blanks import joined_blanks, unblanked
from tokenloom._chat.origins import (
    BLOCK_END,
    BLOCK_START,
    MIXED,
    NOBODY,
    SEVERAL,
    Fields,
    Traced,
    runs_of,
    traced,
)
from tokenloom._chat.rendering import CURRENT, Rendering
from tokenloom._chat.sandbox import Sandbox
from tokenloom._errors import FormatError

_FAULTS = (jinja2.TemplateError, ArithmeticError, LookupError, TypeError, ValueError)
# How Jinja reports a field that a dict of the conversation lacks.
_LACKING_FIELD = f"'{Fields.__module__}.{Fields.__name__} object' has no attribute"


class ChatTemplate:
    def __init__(self, source: str) -> None:
        environment = Sandbox(
            trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, ext.loopcontrols]
        )
        environment.filters["tojson"] = _to_json
        environment.globals.update(raise_exception=_raise_exception, strftime_now=_strftime_now)
        try:
            tree = environment.parse(source)
            calls = tree.find_all(nodes.ExtensionAttribute)
            self.marks_generation = any(call.identifier == _Generation.identifier for call in calls)
            texts = [node.data for node in tree.find_all(nodes.TemplateData)]
            texts += [str(node.value) for node in tree.find_all(nodes.Const)]
            self.is_random = any(node.name == "random" for node in tree.find_all(nodes.Filter))
            self.literal_text = "\0".join(texts)
            self._may_escape = tree.find(nodes.EvalContextModifier) is not None
            self._template = environment.limited_template(tree, may_escape=self._may_escape)
        except jinja2.TemplateSyntaxError as error:
            raise FormatError(
                f"the chat template, line {error.lineno}: {error.message}; "
                "pass a mended one as chat_template= to tokenloom.load"
            ) from None
        except (RecursionError, SyntaxError):
            raise FormatError(
                "the chat template is nested too deeply for Python to compile; "
                "pass a simpler one as chat_template= to tokenloom.load"
            ) from None
        self.source = source
        self._globals = dict(environment.globals)

    def render(
        self,
        variables: dict[str, Any],
        replies: Container[int] = (),
        times: dict[str, str] | None = None,
    ) -> Traced:
        """Whatever the template raises becomes a ValueError.

        replies: the numbers of the assistant's messages.
        times: gets what `strftime_now` gives, by format.
        """
        rendering = Rendering(variables, replies, {} if times is None else times)
        previous = CURRENT.set(rendering)
        try:
            context = self._template.new_context(self._globals | variables, shared=True)
            for text in self._template.root_render_func(context):  # Only blocks yield their text.
                rendering.texts.append(text := unblanked(text))
                rendering.runs += runs_of(text, rendering.turn)
        except RecursionError:
            raise ValueError("the chat template ran past Python's recursion limit") from None
        except _FAULTS as error:
            reason = str(error).replace(_LACKING_FIELD, "a message or a tool has no field")
            raise ValueError(f"the chat template refused these messages: {reason}") from error
        finally:
            CURRENT.reset(previous)
        text = "".join(rendering.texts)
        return traced(text, [(MIXED, SEVERAL, len(text))] if self._may_escape else rendering.runs)


@lru_cache(maxsize=16)
def compile_template(source: str) -> ChatTemplate:
    return ChatTemplate(source)


class _Generation(ext.Extension):
    """`{% generation %}...{% endgeneration %}` encloses what the assistant writes."""

    tags: ClassVar[set[str]] = {"generation"}  # type: ignore[misc]

    def parse(self, parser: parser.Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.CallBlock(self.call_method("_enclose"), [], [], body).set_lineno(line)

    def _enclose(self, caller: Callable[[], str]) -> Any:
        start, end = (traced("", [(kind, NOBODY, 0)]) for kind in (BLOCK_START, BLOCK_END))
        return joined_blanks([start, caller(), end])


def _to_json(
    x: Any,
    ensure_ascii: bool = False,
    indent: int | str | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """Unlike Jinja's own filter, it does not escape for HTML."""
    return json.dumps(
        x, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


def _raise_exception(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _strftime_now(format: str) -> str:
    return CURRENT.get().times.setdefault(format, datetime.now().strftime(format))
