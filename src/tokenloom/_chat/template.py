"""Runs a chat template in Jinja's sandbox, with all that transformers offers to templates."""

import json
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import Any, ClassVar, NoReturn

import jinja2
from jinja2 import ext, nodes, parser, runtime

from tokenloom._chat.sandbox import Sandbox, with_budget
from tokenloom._errors import FormatError

# Two variables that no template can name.
_GENERATION_MARKS = "generation marks"
_UNESCAPED = "unescaped characters"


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
            self._template = environment.limited_template(tree)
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

    def render(self, variables: dict[str, Any], *, unescaped: str = "", marks: str = "") -> str:
        """Whatever the template raises becomes a ValueError.

        unescaped: characters that `tojson` leaves as they are.
        marks: two characters to put around each `{% generation %}` block.
        """
        try:
            return self._template.render(
                with_budget(variables) | {_UNESCAPED: unescaped, _GENERATION_MARKS: marks}
            )
        except RecursionError:
            raise ValueError("the chat template ran past Python's recursion limit") from None
        except (jinja2.TemplateError, ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise ValueError(f"the chat template refused these messages: {error}") from error


@lru_cache(maxsize=16)
def compile_template(source: str) -> ChatTemplate:
    return ChatTemplate(source)


class _Generation(ext.Extension):
    """`{% generation %}...{% endgeneration %}` encloses what the assistant writes."""

    tags: ClassVar[set[str]] = {"generation"}  # type: ignore[misc]

    def parse(self, parser: parser.Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        call = self.call_method("_enclose", [nodes.ContextReference()])
        return nodes.CallBlock(call, [], [], body).set_lineno(line)

    def _enclose(self, context: runtime.Context, caller: Callable[[], str]) -> str:
        marks: str = context[_GENERATION_MARKS]
        return marks[:1] + caller() + marks[1:]


@jinja2.pass_context
def _to_json(
    context: runtime.Context,
    /,
    x: Any,
    ensure_ascii: bool = False,
    indent: int | str | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """Unlike Jinja's own filter, it does not escape for HTML."""
    text = json.dumps(
        x, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )
    for char in context[_UNESCAPED] if ensure_ascii else "":
        text = text.replace(json.dumps(char).strip('"'), char)
    return text


def _raise_exception(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _strftime_now(format: str) -> str:
    return datetime.now().strftime(format)
