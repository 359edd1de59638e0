"""Reads the kernels' structs from their C++ source, and fills their members by name.

So the order of members is stated once. A member that is missing, unknown or of the wrong type is
an error at the launch. tests/cuda/test_structs.py has compilers confirm every offset.
"""

import re
from functools import cache
from struct import Struct as Packer
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tokenloom._runtime.cuda.source import kernel_source


class Pointer(NamedTuple):
    element: np.dtype[Any]  # For a pointer to structs, the one type that all their members have.
    is_const: bool


Struct: TypeAlias = dict[str, "Member"]
Member: TypeAlias = np.dtype[Any] | Pointer | Struct
Fields: TypeAlias = dict[str, Any]  # A value for each member of a struct.

# The source is formatted, so a struct's own members are the lines with an indent of two.
_STRUCT = r"(?m)^(?:template <typename (\w+)>\n)?struct (?:\w+ )?{} \{{\n((?: .*\n|\n)*)\}};"
_MEMBERS = re.compile(r"(?m)^  (?!static |\s|\})(const )?(long long|[\w<>]+)([^(\n]*);$")


@cache
def kernel_types() -> dict[str, str]:
    """The name of each kernel's struct."""
    return dict(re.findall(r"(?m)^TOKENLOOM_KERNEL\((\w+), (.+)\)$", _declarations()))


@cache
def struct_of(type_name: str) -> Struct:
    name, _, argument = type_name.removesuffix(">").partition("<")
    found = re.search(_STRUCT.format(name), _declarations())
    assert found, f"the kernels have no struct {name}"
    members: Struct = {}
    for const, declared_type, names in _MEMBERS.findall(found[2]):
        member = _member(argument if declared_type == found[1] else declared_type)
        for declarator in names.split(","):
            member_name = declarator.partition("=")[0].strip("* ")
            members[member_name] = _pointer(member, bool(const)) if "*" in declarator else member
    return members


def leaves(member: Member, path: str = "") -> dict[str, np.dtype[Any] | Pointer]:
    """The integers and pointers of a struct, in order, by paths such as `.tile.text`."""
    if not isinstance(member, dict):
        return {path: member}
    nested = (leaves(inner, f"{path}.{name}") for name, inner in member.items())
    return {name: leaf for each in nested for name, leaf in each.items()}


@cache
def packer_of(kernel: str) -> Packer:
    members = leaves(struct_of(kernel_types()[kernel])).values()
    return Packer("".join("P" if isinstance(each, Pointer) else each.char for each in members))


def arguments(kernel: str, fields: Fields) -> NDArray[np.void]:
    """The kernel's struct as an array of one element, which CuPy passes by value.

    A struct is given as a dict, a pointer as a contiguous array on the GPU, and either as None to
    make it zero.
    """
    values: list[int] = []
    _append(values, struct_of(kernel_types()[kernel]), fields, kernel)
    packer = packer_of(kernel)
    return np.frombuffer(packer.pack(*values), f"V{packer.size}")


def table(type_name: str, **columns: ArrayLike) -> NDArray[Any]:
    """An array of this struct, with a row for each."""
    struct = struct_of(type_name)
    _check_names(struct, columns, type_name)
    element = _pointer(struct, is_const=True).element
    return np.stack([np.asarray(columns[name], element) for name in struct], axis=1)


def record(type_name: str, values: NDArray[Any]) -> dict[str, int]:
    """The members of one struct, by name."""
    return dict(zip(struct_of(type_name), values.tolist(), strict=True))


def _append(values: list[int], struct: Struct, fields: Fields, owner: str) -> None:
    _check_names(struct, fields, owner)
    for name, member in struct.items():
        value = fields[name]
        if isinstance(member, Pointer):
            values.append(0 if value is None else _address(value, member, owner, name))
        elif not isinstance(member, dict):
            values.append(value)
        elif value is None:
            values.extend([0] * len(leaves(member)))
        else:
            _append(values, member, value, name)


def _check_names(struct: Struct, fields: Fields, owner: str) -> None:
    if fields.keys() != struct.keys():
        raise AssertionError(f"{owner} has the members {list(struct)}, not {list(fields)}")


def _address(array: Any, pointer: Pointer, owner: str, name: str) -> int:
    if array.dtype != pointer.element or not array.flags.c_contiguous:
        raise AssertionError(f"{owner}.{name} takes a contiguous array of {pointer.element}")
    address: int = array.data.ptr
    return address


def _member(type_name: str) -> Member:
    if enum := re.search(rf"enum class {type_name} : (\w+)", _declarations()):
        type_name = enum[1]
    if integer := re.fullmatch(r"(u?int\d+)_t", type_name.replace("long long", "int64_t")):
        return np.dtype(integer[1])
    return struct_of(type_name)


def _pointer(target: Member, is_const: bool) -> Pointer:
    (element,) = set(leaves(target).values())
    assert isinstance(element, np.dtype)
    return Pointer(element, is_const)


@cache
def _declarations() -> str:
    return re.sub(r"(?m) *//.*$|tokenloom::gpu::", "", kernel_source())
