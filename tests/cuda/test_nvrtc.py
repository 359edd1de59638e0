"""NVIDIA's compiler takes the kernels, which needs no GPU."""

import ctypes
import re
from importlib import metadata

import pytest

from tokenloom._runtime.cuda.device import Geometry
from tokenloom._runtime.cuda.source import compiler_options, kernel_source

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


def compile_source(nvrtc, source, options):
    """The status, the log and the machine code."""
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

    log, binary = read("ProgramLog").decode(), read("CUBIN")
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return status, log, binary


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_every_kernel_compiles_without_warnings_or_spills(nvrtc, architecture):
    source = kernel_source()
    options = [*compiler_options(Geometry().stripe_bytes), *_ADDED_BY_CUPY, f"-arch={architecture}"]
    status, log, binary = compile_source(nvrtc, source, [*options, "--ptxas-options=-v"])
    assert status == 0 and "warning" not in log, log
    kernels = re.findall(r"^TOKENLOOM_KERNEL\((\w+),", source, re.MULTILINE)
    assert kernels and all(f".text.{name}\0".encode() in binary for name in kernels)
    assert re.findall(r"(\d+) bytes spill stores", log) == ["0"] * len(kernels)
