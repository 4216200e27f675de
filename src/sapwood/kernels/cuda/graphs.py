"""Recording work for the card once, so that compiled code can replay it with one call."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

from cuda.bindings import driver as names
from numba.cuda.cudadrv.driver import driver
from numpy.typing import NDArray

from sapwood.kernels.cuda.compiling import cuda

_API_VERSION = 12000


def driver_function(name: str) -> int:
    """The address of one of the driver's functions."""
    return int(driver.cuGetProcAddress(name.encode(), _API_VERSION, 0)[0])


def error_name(status: int) -> str:
    """The driver's name for a status."""
    return names.CUresult(status).name


def address_of(array: Any) -> int:
    """Where a device array starts."""
    return array.__cuda_array_interface__["data"][0]


def clear(array: Any) -> None:
    """Fill a device array with zero bytes."""
    driver.cuMemsetD8(address_of(array), 0, array.nbytes)


def pin(parts: Sequence[NDArray[Any]], owner: object) -> None:
    """For as long as `owner` lives, let graphs copy these parts of one array."""
    start = min(part.ctypes.data for part in parts)
    stop = max(part.ctypes.data + part.nbytes for part in parts)
    driver.cuMemHostRegister(start, stop - start, 0)
    # The finaliser holds the parts, so that their memory is not freed while it is pinned.
    weakref.finalize(owner, lambda _: names.cuMemHostUnregister(start), parts)


class Graph:
    """What `enqueue(graph)` puts on `graph.stream`, which runs beside all other streams."""

    def __init__(self, enqueue: Callable[["Graph"], object]) -> None:
        self.stream_handle = driver.cuStreamCreate(
            names.CUstream_flags.CU_STREAM_NON_BLOCKING.value
        )
        weakref.finalize(self, names.cuStreamDestroy, self.stream_handle)
        self.stream = cuda.external_stream(int(self.stream_handle))
        # In this mode other threads may go on allocating and freeing.
        relaxed = names.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
        driver.cuStreamBeginCapture(self.stream_handle, relaxed)
        try:
            enqueue(self)
        finally:
            recorded = driver.cuStreamEndCapture(self.stream_handle)
            weakref.finalize(self, names.cuGraphDestroy, recorded)
        self.handle = driver.cuGraphInstantiate(recorded, 0)
        weakref.finalize(self, names.cuGraphExecDestroy, self.handle)

    def send(self, part: NDArray[Any], address: int) -> None:
        """Enqueue a copy from contiguous, pinned memory to the card."""
        driver.cuMemcpyHtoDAsync(address, part.ctypes.data, part.nbytes, self.stream_handle)

    def fetch(self, part: NDArray[Any], address: int) -> None:
        """Enqueue a copy from the card to contiguous, pinned memory."""
        driver.cuMemcpyDtoHAsync(part.ctypes.data, address, part.nbytes, self.stream_handle)
