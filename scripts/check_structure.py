"""Fails if modules in src import in a circle, or reach for a private name of another package.

An import counts even inside a function.

A package is a folder or module directly under `tokenloom`, or under `tokenloom.compat`. Types are
not inferred, so `thing._name` is judged by who defines `_name`. It is allowed if the same module
does, if only the same package does, or if no package does, as for another library's name.
"""

import ast
import graphlib
import sys
from collections import defaultdict
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "src" / "tokenloom"


def package_of(parts):
    return parts[:2] if parts[0] == "compat" else parts[:1]


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def is_own(node):
    """Whether an attribute is taken from `self`, `cls` or `super()`."""
    owner = node.value.func if isinstance(node.value, ast.Call) else node.value
    return isinstance(owner, ast.Name) and owner.id in ("self", "cls", "super")


def attributes_defined(tree):
    """The methods and fields of a module's classes, and whatever it uses through `self`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and is_own(node):
            yield node.attr
        for member in node.body if isinstance(node, ast.ClassDef) else ():
            for each in (member, getattr(member, "target", None), *getattr(member, "targets", ())):
                yield getattr(each, "name", None) or getattr(each, "id", None)


def modules_imported(tree, modules):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] == "tokenloom":
            home = tuple(node.module.split(".")[1:])
            for name in {each.name for each in node.names} - {"_core", "__version__"}:
                candidates = (*home, name), (*home, name, "__init__"), home, (*home, "__init__")
                yield next((each for each in candidates if each in modules), home)


def import_circles(trees):
    graph = {module: set(modules_imported(tree, trees)) for module, tree in trees.items()}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield "an import circle: " + " -> ".join(map(".".join, reversed(error.args[1])))


def private_uses(trees):
    definers = defaultdict(set)
    for module, tree in trees.items():
        for name in attributes_defined(tree):
            definers[name].add(module)
    modules = {part for module in trees for part in module} | {"_core"}
    for module, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and module not in definers[node.attr]:
                names, homes = [node.attr], definers[node.attr]
            elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("tokenloom."):
                names = [each.name for each in node.names if each.name not in modules]
                homes = [tuple(node.module.split(".")[1:])]
            else:
                continue
            if others := {package_of(home) for home in homes} - {package_of(module)}:
                owners = " or ".join(sorted(map(".".join, others)))
                for name in filter(is_private, names):
                    yield f"{'/'.join(module)}.py:{node.lineno}: {name} is private to {owners}"


def faults(source):
    trees = {
        path.relative_to(source).with_suffix("").parts: ast.parse(path.read_bytes())
        for path in sorted(source.rglob("*.py"))
    }
    return [*import_circles(trees), *private_uses(trees)]


if __name__ == "__main__":
    sys.exit("\n".join(faults(SOURCE)) or 0)
