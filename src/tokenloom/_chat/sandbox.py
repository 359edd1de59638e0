"""Jinja's sandbox, made to trace text and to stop a template that loops or grows without end."""

import contextlib
import functools
from collections.abc import Callable, Iterator, KeysView, Sequence, ValuesView
from types import BuiltinMethodType
from typing import Any

import jinja2
from jinja2 import exceptions, nodes, runtime, sandbox, utils

from tokenloom._chat import growth as chat_growth
from tokenloom._chat import operations
from tokenloom._chat.blanks import Blank, filtered, joined_blanks
from tokenloom._chat.growth import Growth
from tokenloom._chat.origins import Fields, Traced, followed
from tokenloom._chat.rendering import CURRENT, Rendering, check_bits
from tokenloom._chat.rewriting import Rewriter

_STEPS_OF_A_CALL = 20  # One iteration of a loop counts as one.
_DICT_ATTRIBUTES = frozenset(dir(dict))
_DICT_READERS = frozenset(["get", "items", "keys", "values"])
_STRING_METHODS = frozenset(n for n in dir(str) if not n.startswith(("_", "format", "maketrans")))
# The filters that make text. Any other returns one of its inputs, a number or a collection.
_TEXT_FILTERS = {
    *("capitalize", "center", "e", "escape", "forceescape", "format", "indent", "join", "lower"),
    *("pprint", "replace", "safe", "string", "striptags", "title", "tojson", "trim", "truncate"),
    *("upper", "urlencode", "urlize", "wordwrap", "xmlattr"),
}


class Sandbox(sandbox.ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(["*", "**", "%"])
    concat = staticmethod(joined_blanks)  # Joins the output of a macro or a block.

    def limited_template(self, tree: nodes.Template, *, may_escape: bool) -> jinja2.Template:
        """Call it once, after adding filters. The result runs only while `CURRENT` is set.

        That also keeps Jinja from running an operation on constants as it compiles.
        """
        self.globals.update(dict=_Dict(), namespace=_Namespace)
        del self.globals["lipsum"]  # It can generate any amount of text.
        for name, function in self.filters.items():
            if name in _TEXT_FILTERS or name in chat_growth.OF_FILTERS:
                self.filters[name] = _limited(name, function)
        for name in "string", "sequence", "iterable":
            self.tests[name] = _true_of_blanks(self.tests[name])
        self.filters.update({operations.filter_name(each): each for each in operations.ALL})
        return self.from_string(Rewriter(may_escape=may_escape).visit(tree).set_environment(self))

    def getattr(self, obj: Any, attribute: str) -> Any:
        """The sandbox's answers for the commonest objects, without its exceptions and checks."""
        kind = type(obj)
        if kind is Fields or kind is dict:
            if attribute not in _DICT_ATTRIBUTES:
                return obj[attribute] if attribute in obj else self.undefined(None, obj, attribute)
            if attribute in _DICT_READERS:
                return getattr(obj, attribute)
        elif kind is Traced or kind is str:
            if attribute in _STRING_METHODS:
                return getattr(obj, attribute)
        elif (kind is _Namespace or kind is runtime.LoopContext) and attribute[0] != "_":
            try:
                return getattr(obj, attribute)
            except AttributeError:
                return self.undefined(None, obj, attribute)
        return super().getattr(obj, attribute)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        is_ours = isinstance(obj, Traced | Fields) and attr in ("runs", "owner", "has_turn")
        return not is_ours and super().is_safe_attribute(obj, attr, value)

    def call(self, context: runtime.Context, callee: Any, /, *args: Any, **named: Any) -> Any:
        rendering = CURRENT.get()
        rendering.step(_STEPS_OF_A_CALL)
        named.pop("_loop_vars", None)  # Jinja adds these for functions that take the context.
        named.pop("_block_vars", None)
        if type(callee) is runtime.Macro:
            return callee(context.eval_ctx, *args, **named)
        method = getattr(callee, "__wrapped__", callee)  # The sandbox wraps `format`.
        owner = getattr(method, "__self__", None)
        if isinstance(owner, str):
            name = method.__name__
            return _made(rendering, name, self._method(name), (owner, *args), named)
        if type(callee) is BuiltinMethodType and isinstance(owner, dict):
            return callee(*args, **named)
        result = super().call(context, callee, *args, **named)
        if isinstance(result, str) or isinstance(callee, _Dict):
            rendering.measure(result)
        return result

    def call_binop(self, context: runtime.Context, symbol: str, left: Any, right: Any) -> Any:
        rendering = CURRENT.get()
        if isinstance(left, int) and isinstance(right, int):
            if symbol == "*":
                check_bits(left.bit_length() + right.bit_length())
            elif symbol == "**":
                check_bits(max(left.bit_length() - 1, 0) * right)
            return super().call_binop(context, symbol, left, right)
        if symbol == "*":
            repeated, times = (right, left) if isinstance(left, int) else (left, right)
            if isinstance(repeated, Sequence) and isinstance(times, int):
                rendering.spend(rendering.measure(repeated) * times)
        elif symbol == "%" and isinstance(left, str):
            values = right if isinstance(right, tuple) else (right,)
            rendering.spend(chat_growth.percent_formatted(left, *values))
        result = followed(symbol, self.binop_table[symbol], (left, right), {}, rendering.turn)
        rendering.measure(result)
        return result

    def _method(self, name: str) -> Callable[..., Any]:
        return lambda text, /, *args, **named: self.getattr(text, name)(*args, **named)


def _true_of_blanks(test: Any) -> Callable[[Any], bool]:
    return lambda value: type(value) is Blank or test(value)


def _limited(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    takes_context = hasattr(function, "jinja_pass_arg")

    @jinja2.pass_context
    def limited(context: runtime.Context, /, *args: Any, **named: Any) -> Any:
        if type(args[0]) is Blank:
            return filtered(name, *args, **named)
        bound = functools.partial(context.call, function) if takes_context else function
        return _made(CURRENT.get(), name, bound, args, named, chat_growth.OF_FILTERS)

    return limited


def _made(
    rendering: Rendering,
    name: str,
    function: Callable[..., Any],
    args: tuple[Any, ...],
    named: dict[str, Any],
    growths: dict[str, Growth] = chat_growth.OF_METHODS,
) -> Any:
    """The traced result of a filter or a string's method, within the limits."""
    if growth := growths.get(name):
        # An iterator has to become a list to be counted.
        args = tuple(
            list(a) if isinstance(a, Iterator | KeysView | ValuesView) else a for a in args
        )
        with contextlib.suppress(TypeError):  # The call itself says what is wrong with them.
            rendering.spend(growth(*args, **named))
    result = followed(name, function, args, named, rendering.turn)
    if isinstance(result, str):
        rendering.check(len(result))
    return result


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
