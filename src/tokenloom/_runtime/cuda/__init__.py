"""Runs tables on an NVIDIA GPU. The kernels are in native/gpu."""

from tokenloom._runtime.cuda.device import is_available

__all__ = ["is_available"]
