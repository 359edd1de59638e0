"""Runs tables on an NVIDIA GPU. The kernels are in ../kernels/gpu."""

from tokenloom._backends.cuda.device import is_available

__all__ = ["is_available"]
