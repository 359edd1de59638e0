"""C++ that compiles only if Python has read the kernels' structs as the compiler lays them out."""

import struct

from tokenloom._runtime.cuda.structs import Pointer, kernel_types, leaves, packer_of, struct_of

_PREAMBLE = """
#ifdef __CUDACC_RTC__  // It has no <stddef.h>.
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#endif
namespace tokenloom::gpu {
template <typename T> constexpr bool points_to_const(const T*) { return true; }
template <typename T> constexpr bool points_to_const(T*) { return false; }
"""


def layout_assertions():
    lines = []
    for kernel, name in kernel_types().items():
        formats = packer_of(kernel).format
        lines.append(f"sizeof({name}) == {packer_of(kernel).size}")
        for i, (path, member) in enumerate(leaves(struct_of(name)).items()):
            size, value = struct.calcsize(formats[i]), f"{name}{{}}{path}"
            offset = struct.calcsize(formats[: i + 1]) - size
            lines.append(f"offsetof({name}, {path[1:]}) == {offset}")
            lines.append(f"sizeof({value}) == {size}")
            if isinstance(member, Pointer):
                lines.append(f"points_to_const({value}) == {str(member.is_const).lower()}")
    assertions = "".join(f"static_assert({line});\n" for line in lines)
    return f"{_PREAMBLE}{assertions}}}\n"
