"""Finding the GPU, and living within its memory."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

from sapwood.extras import install_line

Made = TypeVar("Made")

_OUT_OF_MEMORY = 2  # the driver's code for it


class GpuError(ValueError):
    """A GPU was asked for and cannot be used."""


def require_card() -> None:
    """Raise unless kernels can be compiled for a GPU and run on it."""
    if find_spec("numba_cuda") is None:
        raise GpuError(f"A GPU needs NVIDIA's numba-cuda. Install it: {install_line('cuda')}")
    try:
        from numba import cuda
        from numba.cuda.cudadrv.nvvm import NVVM

        cuda.current_context()
        NVVM()
        import_module("numba.cuda.cudaimpl")  # which fails on a NumPy that is too new for it
    except Exception as error:  # the driver, its bindings and the compiler each have their own
        reason = " ".join(str(error).split()).rstrip(" :.")
        raise GpuError(
            f"No NVIDIA GPU can be used ({reason}). Stay on the CPU, or check that nvidia-smi "
            f"lists one and that the libraries are installed: {install_line('cuda')}"
        ) from error


def as_large_as_fits(make: Callable[[int], Made], most: int, least: int) -> Made:
    """`make(most)`, or if the card's memory runs out, `make` of a half, a quarter and so on."""
    size = most
    while True:
        try:
            return make(size)
        except Exception as error:
            if not is_out_of_memory(error):
                raise
        if size <= least:
            raise GpuError(
                "The GPU has too little free memory for even the smallest batch. "
                "Free some (nvidia-smi shows what holds it), or stay on the CPU."
            )
        size = max(size // 2, least)


def is_out_of_memory(error: Exception) -> bool:
    """An allocation reports it by a code, and a launch only in words."""
    return getattr(error, "code", None) == _OUT_OF_MEMORY or "OUT_OF_MEMORY" in str(error)


def is_on_card(array: Any) -> bool:
    """Whether this is a device array of CuPy, PyTorch, Numba or the like."""
    return hasattr(array, "__cuda_array_interface__")
