"""These tests run on a GPU where there is one, and otherwise in Numba's CUDA simulator."""

import os
import shutil
import threading
from collections import defaultdict
from importlib.util import find_spec

import numpy as np
import pytest
from numba.core import config

SIMULATED = not (find_spec("numba_cuda") and shutil.which("nvidia-smi"))
if SIMULATED:
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    config.reload_config()


@pytest.fixture
def simulated():
    return SIMULATED


@pytest.fixture
def real_card():
    if SIMULATED:
        pytest.skip("needs a GPU and numba-cuda")


@pytest.fixture
def cuda(monkeypatch):
    """`numba.cuda`. The simulator is given what it lacks of the real one."""
    from numba import cuda

    if SIMULATED:
        monkeypatch.setattr("sapwood.kernels.cuda.compiling.keep_on_disk", lambda *_: None)
        _add_records(monkeypatch)
        _add_array_interface(monkeypatch, cuda)
        _add_warp_sum(monkeypatch)
        monkeypatch.setattr("sapwood.kernels.evaluate.require_card", lambda: None)
        monkeypatch.setattr("sapwood.kernels.cuda.compiling.LEAST_BLOCKS", 1)
    return cuda


def _add_records(monkeypatch):
    """Kernels get plain record arrays, which they can pass on to the CPU's compiled helpers."""
    from numba.cuda.simulator import kernel

    def plain(array):
        return array.view(np.recarray) if array.dtype.names else array

    def local_array(dtype, *shape):
        junk = b"\x7f" * np.empty(shape, dtype).nbytes
        return lambda: plain(np.frombuffer(junk, dtype).reshape(shape).copy())

    monkeypatch.setattr(kernel, "FakeWithinKernelCUDAArray", lambda array: plain(array._ary))
    monkeypatch.setattr("sapwood.kernels.cuda.compiling.local_array", local_array)


def _add_array_interface(monkeypatch, cuda):
    from numba.cuda.simulator.cudadrv.devicearray import FakeCUDAArray

    interface = property(lambda array: array._ary.__array_interface__)
    monkeypatch.setattr(FakeCUDAArray, "__cuda_array_interface__", interface, raising=False)
    monkeypatch.setattr(cuda, "as_cuda_array", lambda array: array, raising=False)


def _add_warp_sum(monkeypatch):
    from numba.cuda.simulator import kernel

    from sapwood.kernels.cuda import screening

    class Running:
        """The simulator's own swap of this name is undone by the first thread to return."""

        def __getattr__(self, name):
            return getattr(kernel._get_kernel_context(), name)

    warps = defaultdict(lambda: (threading.Barrier(32, timeout=60), np.zeros(32)))
    joining = threading.Lock()

    def over_warp(value):
        warp, lane = divmod(threading.current_thread().threadIdx.x, 32)
        with joining:
            barrier, values = warps[warp]
        values[lane] = value
        barrier.wait()
        total = values.sum()
        barrier.wait()
        return total

    monkeypatch.setattr(screening, "cuda", Running())
    monkeypatch.setattr(screening, "_over_warp", over_warp)
