"""Jinja's sandbox, made to stop a template that loops or recurses without end."""

from collections.abc import Iterable, Sized
from typing import Any

import jinja2
from jinja2 import nodes, runtime, sandbox

_MOST_STEPS = 10_000_000
_STEPS_OF_A_CALL = 20  # A turn of a loop is one step.
_BUDGET = "step budget"  # No template can name this variable, or the filter.
_COUNTED = "counted loop"


class _Budget:
    def __init__(self, steps: int) -> None:
        self._limit = self._left = steps

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise jinja2.TemplateRuntimeError(f"it ran past the limit of {self._limit:,} steps")


def step_budget(messages: int) -> dict[str, Any]:
    """The variables that a rendering needs. Some templates search all messages for each one."""
    return {_BUDGET: _Budget(_MOST_STEPS + messages**2)}


class Sandbox(sandbox.ImmutableSandboxedEnvironment):
    def counting_template(self, tree: nodes.Template) -> jinja2.Template:
        self.filters[_COUNTED] = _counted
        for loop in list(tree.find_all(nodes.For)):
            loop.iter = nodes.Filter(loop.iter, _COUNTED, [], [], None, None, lineno=loop.lineno)
        return self.from_string(tree.set_environment(self))  # type: ignore[arg-type]

    def call(self, context: runtime.Context, callee: Any, /, *args: Any, **named: Any) -> Any:
        context[_BUDGET].spend(_STEPS_OF_A_CALL)
        return super().call(context, callee, *args, **named)


@jinja2.pass_context
def _counted(context: runtime.Context, items: Iterable[Any]) -> Sized:
    sized = items if isinstance(items, Sized) else list(items)
    context[_BUDGET].spend(len(sized))
    return sized
