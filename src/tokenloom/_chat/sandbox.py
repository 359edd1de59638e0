"""Jinja's sandbox, made to stop a template that loops, recurses or grows without end."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from typing import Any

import jinja2
from jinja2 import exceptions, nodes, runtime, sandbox, utils, visitor

from tokenloom._chat import growth as chat_growth
from tokenloom._chat.budget import Budget, check_bits
from tokenloom._chat.growth import Growth

_STEPS_OF_A_CALL = 20  # One iteration of a loop counts as one.
# No template can name this variable, or these filters.
_BUDGET = "the budget"
_COUNTED, _MEASURED, _WRITTEN = "counted loop", "measured value", "written output"


def with_budget(variables: dict[str, Any]) -> dict[str, Any]:
    """The variables of one rendering."""
    return {**variables, _BUDGET: Budget(variables)}


class Sandbox(sandbox.ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(["+", "*", "**", "%"])

    def limited_template(self, tree: nodes.Template) -> jinja2.Template:
        """Call it once, after adding filters. The result renders only `with_budget`."""
        self.globals.update(dict=_Dict(), namespace=_Namespace)
        del self.globals["lipsum"]  # It can generate any amount of text.
        for name, function in self.filters.items():
            self.filters[name] = _limited(function, chat_growth.OF_FILTERS.get(name))
        self.filters.update({_COUNTED: _counted, _MEASURED: _measured, _WRITTEN: _written})
        return self.from_string(_Metering().visit(tree).set_environment(self))

    def call(self, context: runtime.Context, callee: Any, /, *args: Any, **named: Any) -> Any:
        budget = context[_BUDGET]
        budget.step(_STEPS_OF_A_CALL)
        method = getattr(callee, "__wrapped__", callee)  # The sandbox wraps `format`.
        text = getattr(method, "__self__", None)
        if isinstance(text, str) and (growth := chat_growth.OF_METHODS.get(method.__name__)):
            args = _spend_growth(budget, growth, (text, *args), named)[1:]
        result = super().call(context, callee, *args, **named)
        if isinstance(result, str) or isinstance(callee, _Dict):
            budget.measure(result)
        return result

    def call_binop(self, context: runtime.Context, operator: str, left: Any, right: Any) -> Any:
        budget = context[_BUDGET]
        if isinstance(left, int) and isinstance(right, int):
            if operator == "*":
                check_bits(left.bit_length() + right.bit_length())
            elif operator == "**":
                check_bits(max(left.bit_length() - 1, 0) * right)
            return super().call_binop(context, operator, left, right)
        if operator == "*":
            repeated, times = (right, left) if isinstance(left, int) else (left, right)
            if isinstance(repeated, Sequence) and isinstance(times, int):
                budget.write(budget.measure(repeated) * times)
        elif operator == "%" and isinstance(left, str):
            values = right if isinstance(right, tuple) else (right,)
            budget.write(chat_growth.percent_formatted(left, *values))
        result = super().call_binop(context, operator, left, right)
        budget.measure(result)
        return result


class _Metering(visitor.NodeTransformer):
    """Sends through a filter what the sandbox has no hook for: loops, output, `~` and literals."""

    def generic_visit(self, node: nodes.Node, *args: Any, **named: Any) -> nodes.Node:
        match node := super().generic_visit(node):
            case nodes.For():
                node.iter = _through(_COUNTED, node.iter)
            case nodes.Output():
                node.nodes = [_through(_WRITTEN, part) for part in node.nodes]
            case nodes.Concat() | nodes.List() | nodes.Dict() | nodes.Tuple(ctx="load"):
                return _through(_MEASURED, node)
        return node


def _through(name: str, node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


@jinja2.pass_context
def _counted(context: runtime.Context, items: Iterable[Any]) -> Sized:
    sized = items if isinstance(items, Sized) else list(items)
    context[_BUDGET].step(len(sized))
    return sized


@jinja2.pass_context
def _measured(context: runtime.Context, value: Any) -> Any:
    context[_BUDGET].measure(value)
    return value


@jinja2.pass_context
def _written(context: runtime.Context, value: Any) -> Any:
    budget = context[_BUDGET]
    budget.write(budget.measure(value))
    return value


def _limited(function: Callable[..., Any], growth: Growth | None) -> Callable[..., Any]:
    """Taking the context also keeps Jinja from running a filter on constants as it compiles."""

    @jinja2.pass_context
    def limited(context: runtime.Context, /, *args: Any, **named: Any) -> Any:
        if growth:
            args = _spend_growth(context[_BUDGET], growth, args, named)
        result = context.call(function, *args, **named)
        if isinstance(result, str):
            context[_BUDGET].measure(result)
        return result

    return limited


def _spend_growth(
    budget: Budget, growth: Growth, args: tuple[Any, ...], named: dict[str, Any]
) -> tuple[Any, ...]:
    """Returns the arguments to go on with: an iterator has to become a list to be counted."""
    args = tuple(list(each) if isinstance(each, Iterator) else each for each in args)
    with contextlib.suppress(TypeError):  # The call itself says what is wrong with its arguments.
        budget.write(growth(*args, **named))
    return args


class _Dict:
    """The class itself would let a template change its arguments, as by `dict.clear(x)`."""

    fromkeys = staticmethod(dict.fromkeys)

    def __call__(self, /, *items: Any, **named: Any) -> dict[Any, Any]:
        return dict(*items, **named)


class _Namespace(utils.Namespace):
    """Refuses names with an underscore in front, by which it could pose as another object."""

    def __init__(self, /, *items: Any, **named: Any) -> None:
        super().__init__()
        for name, value in dict(*items, **named).items():
            self[name] = value

    def __setitem__(self, name: str, value: Any) -> None:
        if str(name).startswith("_"):
            raise exceptions.SecurityError(f"a namespace cannot hold the name {name!r}")
        super().__setitem__(name, value)
