"""Rewrites a template's syntax tree to call `operations` where Jinja's sandbox has no hook."""

from collections.abc import Callable
from typing import Any

from jinja2 import nodes, visitor

from tokenloom._chat import operations

_BUFFERING = (nodes.Macro, nodes.CallBlock, nodes.AssignBlock, nodes.FilterBlock, nodes.Block)


class Rewriter(visitor.NodeTransformer):
    """Under `{% autoescape %}` Jinja joins and writes text itself, so it is only counted."""

    def __init__(self, *, may_escape: bool) -> None:
        self._may_escape = may_escape
        self._is_buffered = False  # Whether output becomes a value before it is written.
        self._counters: list[str] = []  # The variables of the loops around this node.

    def generic_visit(self, node: nodes.Node, *args: Any, **named: Any) -> nodes.Node:
        was_buffered = self._is_buffered
        self._is_buffered |= isinstance(node, _BUFFERING) or getattr(node, "recursive", False)
        node = super().generic_visit(node)
        self._is_buffered = was_buffered
        match node:
            case nodes.List() | nodes.Dict() | nodes.Tuple(ctx="load"):
                return _call(operations.measured, node)
            case nodes.Concat() if self._may_escape:
                return _call(operations.measured, node)
            case nodes.Concat():
                return _call(operations.concatenate, *node.nodes)
            case nodes.Getitem(arg=nodes.Name(name=name)) if name in self._counters:
                return _call(operations.indexed, node)
        return node

    def visit_Add(self, node: nodes.Add) -> nodes.Node:
        return _call(operations.add, *map(self.visit, _terms(node)))

    def visit_For(self, node: nodes.For) -> list[nodes.Node]:
        name = node.target.name if isinstance(node.target, nodes.Name) else ""
        self._counters.append(name)
        self.generic_visit(node)
        self._counters.pop()
        nothing = nodes.Const(None, lineno=node.lineno)
        item = nodes.Name(name, "load", lineno=node.lineno) if name else nothing
        node.iter = _call(operations.begin_loop, node.iter)
        node.body.insert(0, _statement(operations.begin_iteration, item))
        return [node, _statement(operations.end_loop, nothing)]

    def visit_Output(self, node: nodes.Output) -> list[nodes.Node]:
        if self._may_escape or self._is_buffered:
            operation = operations.spent if self._may_escape else operations.buffered
            node.nodes = [_call(operation, self.visit(part)) for part in node.nodes]
            return [node]
        return [self._written(part) for part in node.nodes]

    def _written(self, part: nodes.Expr) -> nodes.Node:
        """A sum is written term by term, without being built."""
        if isinstance(part, nodes.Add):
            return _statement(operations.write_sum, *map(self.visit, _terms(part)))
        terms = part.nodes if isinstance(part, nodes.Concat) else [part]
        return _statement(operations.write, *map(self.visit, terms))


def _terms(node: nodes.Expr) -> list[nodes.Expr]:
    terms = []
    while isinstance(node, nodes.Add):
        terms.append(node.right)
        node = node.left
    return [node, *reversed(terms)]


def _call(operation: Callable[..., Any], first: nodes.Node, *others: nodes.Node) -> nodes.Filter:
    name = operations.filter_name(operation)
    return nodes.Filter(first, name, list(others), [], None, None, lineno=first.lineno)


def _statement(operation: Callable[..., Any], *arguments: nodes.Node) -> nodes.Node:
    return nodes.ExprStmt(_call(operation, *arguments), lineno=arguments[0].lineno)
