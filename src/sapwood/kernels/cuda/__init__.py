"""Kernels for NVIDIA GPUs. Only `card` and `instructions` can be imported without numba-cuda."""
