"""Runs tables on an NVIDIA GPU. The kernels are in native/gpu."""

from tokenloom._runtime.cuda.libraries import current_gpu, is_available

__all__ = ["current_gpu", "is_available"]
