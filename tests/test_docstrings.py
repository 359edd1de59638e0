"""Every public name has a docstring that names its parameters, and an example that runs.

Each docstring's examples run in an empty folder, with `tokenloom` and BERT's encoder as `enc`.
"""

import doctest
import importlib
import inspect
import re
import typing
from pathlib import PurePosixPath

import pytest
from support import HUB_MODELS, data, hub_name
from test_public_surface import NOT_CONSTRUCTED, RESULTS, public_modules

import tokenloom
from tokenloom.compat.cudf._vocabulary import LoadedVocabulary
from tokenloom.compat.tiktoken import _downloads

PARSER = doctest.DocTestParser()


def members_of(kind):
    """Methods, properties and fields. A field that has no value on the class is None."""
    own = [base for base in kind.__mro__ if base.__module__.startswith("tokenloom")]
    names = {name for base in own for name in [*vars(base), *inspect.get_annotations(base)]}
    public = sorted(name for name in names if name == "__call__" or not name.startswith("_"))
    return {name: inspect.getattr_static(kind, name, None) for name in public}


def with_members(name, value, module):
    yield pytest.param(name, value, module, id=f"{module.__name__}.{name}")
    if inspect.isclass(value):
        for key, member in members_of(value).items():
            yield pytest.param(key, member, value, id=f"{module.__name__}.{name}.{key}")


def public_objects():
    """Each as its name, its value, and the module or class that holds it."""
    for module_name in public_modules():
        try:
            module = importlib.import_module(module_name)
        except ImportError as error:
            skip = pytest.mark.skip(reason=f"needs an extra: {error}")
            yield pytest.param(module_name, None, None, id=module_name, marks=skip)
            continue
        yield pytest.param(module_name, module, None, id=module_name)
        for name in getattr(module, "__all__", ()):
            value = getattr(module, name)
            if getattr(value, "__module__", module_name) == module_name:  # Not an alias.
                yield from with_members(name, value, module)
    for kind in RESULTS:
        if kind is not LoadedVocabulary:  # It has no members, and is only passed on.
            yield from with_members(kind.__name__, kind, inspect.getmodule(kind))


def docstring_of(value):
    """Its own: neither an inherited one, nor that of a value's type."""
    if inspect.isclass(value) or inspect.ismodule(value):
        text = vars(value).get("__doc__")
    else:  # The second is the function of a cached property.
        function = getattr(value, "fget", getattr(value, "_compute", value))
        text = function.__doc__ if inspect.isfunction(function) else None
    return inspect.cleandoc(text or "")


def code_of(value):
    return "".join(example.source for example in PARSER.get_examples(docstring_of(value)))


def quoted_names(value):
    """The words that its prose has between backquotes."""
    prose = "".join(part for part in PARSER.parse(docstring_of(value)) if isinstance(part, str))
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]*)`", prose))))


def parameters_of(value):
    """A `**options` that is typed by a TypedDict is spelled out."""
    if inspect.isclass(value) and (value in NOT_CONSTRUCTED or issubclass(value, dict | Exception)):
        return set()
    names = set()
    for each in inspect.signature(value).parameters.values():
        if typing.get_origin(each.annotation) is typing.Unpack:
            names |= typing.get_args(each.annotation)[0].__annotations__.keys()
        elif each.name != "self" and each.annotation is not typing.Never:
            names.add(each.name)
    return names


OBJECTS = list(public_objects())
WITH_EXAMPLES = [each for each in OBJECTS if each.marks or code_of(each.values[1])]


@pytest.mark.parametrize(("name", "value", "holder"), OBJECTS)
def test_is_described(name, value, holder):
    text = docstring_of(value)
    if inspect.isfunction(value) or inspect.isclass(value):
        assert text, "it has no docstring"
        assert not parameters_of(value) - quoted_names(value), "its docstring omits these"
        assert has_example(name, value, holder), "no example uses it"
    else:  # A module, or an attribute, which its holder may describe.
        assert text or name in quoted_names(holder), "no docstring describes it"
    for block in text.split("\n\n"):
        assert ">>>" not in block or block.startswith(">>>"), "Markdown needs a blank line first"


def has_example(name, value, holder):
    if inspect.ismodule(holder):
        return bool(code_of(value)) and (inspect.isclass(value) or name in code_of(value))
    if name == "__call__" or holder.__module__.startswith("tokenloom.compat."):
        return bool(code_of(value) or code_of(holder))  # A drop-in's methods mirror the original's.
    return f".{name}(" in code_of(value) + code_of(holder)


@pytest.fixture(scope="module")
def enc():
    return tokenloom.load(hub_name(HUB_MODELS["bert"]))


def published_file(address):
    """Stands in for the download of an encoding of tiktoken."""
    return data(f"tokenizers/tiktoken/{PurePosixPath(address).name}").read_bytes()


@pytest.mark.parametrize(("name", "value", "holder"), WITH_EXAMPLES)
def test_examples_run(name, value, holder, enc, tmp_path, monkeypatch):
    for model in HUB_MODELS.values():
        if f'"{model}"' in code_of(value):
            hub_name(model)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    monkeypatch.setattr(_downloads, "download", published_file)
    namespace = {"tokenloom": tokenloom, "enc": enc}
    test = PARSER.get_doctest(docstring_of(value), namespace, name, None, None)
    try:
        doctest.DebugRunner(verbose=False).run(test)
    except doctest.DocTestFailure as failure:
        assert failure.got == failure.example.want, failure.example.source
    except doctest.UnexpectedException as failure:
        error = failure.exc_info[1]
        cause = error.__cause__ or error
        if isinstance(cause, ModuleNotFoundError) and not cause.name.startswith("tokenloom"):
            pytest.skip(f"needs {cause.name}")
        raise error from None
