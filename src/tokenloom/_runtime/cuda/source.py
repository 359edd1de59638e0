"""The kernels as one text for NVRTC."""

import re
from functools import cache
from pathlib import Path

_MAIN = Path(__file__).parents[2] / "_kernels" / "gpu" / "kernels.cu"  # The build installs it.
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)


@cache
def kernel_source() -> str:
    """Headers are pasted in because CuPy keys its cache of binaries on this text, not on them."""
    seen: set[Path] = set()

    def expanded(path: Path) -> str:
        if path in seen:
            return ""
        seen.add(path)
        text = path.read_text(encoding="utf-8").replace("#pragma once\n", "")
        return _INCLUDE.sub(lambda line: expanded((path.parent / line[1]).resolve()), text)

    return expanded(_MAIN)


def compiler_options(stripe_bytes: int) -> tuple[str, ...]:
    return "--std=c++17", f"-DTOKENLOOM_STRIPE_BYTES={stripe_bytes}"
