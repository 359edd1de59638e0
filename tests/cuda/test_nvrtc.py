"""NVIDIA's compiler takes the kernels, which needs no GPU."""

import ctypes
import re
from importlib import metadata

import pytest
from support.gpu_structs import layout_assertions

from tokenloom._runtime.cuda.device import Geometry
from tokenloom._runtime.cuda.source import compiler_options, kernel_source
from tokenloom._runtime.cuda.structs import kernel_types

_ADDED_BY_CUPY = ("-ftz=true", "--device-as-default-execution-space")


@pytest.fixture(scope="module")
def nvrtc():
    try:
        files = metadata.files("nvidia-cuda-nvrtc")
    except metadata.PackageNotFoundError:
        pytest.skip("needs nvidia-cuda-nvrtc")

    def library(name):
        return next(str(file.locate()) for file in files if file.name.startswith(f"{name}.so"))

    ctypes.CDLL(library("libnvrtc-builtins"), ctypes.RTLD_GLOBAL)  # It is on no search path.
    return ctypes.CDLL(library("libnvrtc"))


def compile_source(nvrtc, source, architecture, *more, result="CUBIN"):
    """The status, the log and the code."""
    options = [*compiler_options(Geometry().stripe_bytes), *_ADDED_BY_CUPY, *more]
    options.append(f"-arch={architecture}")
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernels.cu", 0, None, None)
    arguments = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
    status = nvrtc.nvrtcCompileProgram(program, len(options), arguments)

    def read(name):
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{name}Size")(program, ctypes.byref(size))
        content = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{name}")(program, content)
        return content.raw

    log, binary = read("ProgramLog").decode(), read(result)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return status, log, binary


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_every_kernel_compiles_without_warnings_or_spills(nvrtc, architecture):
    source = kernel_source() + layout_assertions()
    status, log, binary = compile_source(nvrtc, source, architecture, "--ptxas-options=-v")
    assert status == 0 and "warning" not in log, log
    assert all(f".text.{name}\0".encode() in binary for name in kernel_types())
    assert re.findall(r"(\d+) bytes spill stores", log) == ["0"] * len(kernel_types())


def test_a_step_through_the_trie_is_one_load(nvrtc):
    headers = kernel_source().partition("#define TOKENLOOM_KERNEL")[0]
    walk = """
    __global__ void walk(tokenloom::Trie trie, tokenloom::TrieNode from, const uint8_t* text,
                         size_t size, tokenloom::TrieMatch* match) {
      *match = trie.longest(from, text, size);
    }"""
    status, log, ptx = compile_source(nvrtc, headers + walk, "compute_90", result="PTX")
    assert status == 0, log
    loads = set(re.findall(r"\bld(?:\.global)?(?:\.nc)?\.((?:v\d\.)?)[ub](\d+)", ptx.decode()))
    assert loads - {("", "8")} in ({("v2.", "32")}, {("", "64")})
