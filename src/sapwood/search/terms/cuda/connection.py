"""Joining the islands of a run to the GPU. Each thread's island gets a graph of its own."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.cuda.card import GpuError, as_large_as_fits
from sapwood.kernels.cuda.compiling import cuda
from sapwood.kernels.cuda.graphs import Graph, address_of, clear, driver_function, error_name, pin
from sapwood.kernels.cuda.interpreter import TILE
from sapwood.kernels.forms.workspace import BLOCK, VALUES
from sapwood.search.terms.cuda.batches import BYTES_PER_CANDIDATE, Batch
from sapwood.search.terms.island import Island
from sapwood.search.terms.table import Table

LEAST_BATCH = 400  # the CPU screens a smaller one in about the time that a launch takes
LAUNCH_EFFORT, ROW_EFFORT = 1_500_000, 0.25  # on an H100: 0.3 ms, and 50 ns for 1,000 rows

MOST_AT_ONCE = 2**14  # candidates: the largest batch, enlarged
_FEWEST_AT_ONCE = 32
_MEMORY_SHARE = 1 / 128  # of what is free, for one thread, so that the last one also gets some


class Connection:
    """A table on the GPU, and all that its islands hold there."""

    enlargement = 8
    """With more, sixteen islands queue for the GPU and reach a given error later."""

    def __init__(self, table: Table) -> None:
        self._calls, self._device = tuple(table.calls), cuda.get_current_device().id
        self._held: list[object] = []
        padded = np.pad(table.columns.reshape(-1), (0, TILE))  # the kernels read whole tiles
        self._columns = as_large_as_fits(lambda _: cuda.to_device(padded), 1, 1)
        share = int(_MEMORY_SHARE * cuda.current_context().get_memory_info().free)
        self._room = min(max(share // BYTES_PER_CANDIDATE, _FEWEST_AT_ONCE), MOST_AT_ONCE)

    def adopt(self, islands: NDArray[Any]) -> NDArray[Any]:
        """Make an island, given as an array of one, send its large batches here."""
        cuda.select_device(self._device)
        gpu = islands["gpu"]
        gpu["least_batch"], gpu["enlargement"] = LEAST_BATCH, self.enlargement
        gpu["launch_effort"], gpu["row_effort"] = LAUNCH_EFFORT, ROW_EFFORT
        gpu["launch"] = driver_function("cuGraphLaunch")
        gpu["wait"] = driver_function("cuStreamSynchronize")
        gpu["columns"] = address_of(self._columns)
        pin(_sent(islands), self)
        as_large_as_fits(lambda room: self._record(islands, room), self._room, _FEWEST_AT_ONCE)
        return islands

    def check(self, islands: NDArray[Any]) -> None:
        """Raise if the driver failed this island."""
        if status := int(islands["gpu"]["error"][0]):
            raise GpuError(f"The GPU failed during the search ({error_name(status)}).")

    def _record(self, islands: NDArray[Any], room: int) -> None:
        (vectors, *records), gpu = _sent(islands), islands["gpu"]
        twin, their_vectors = cuda.device_array(1, Island.dtype), cuda.device_array_like(vectors)
        batch, distance = Batch.of(room), address_of(twin) - islands.ctypes.data

        def enqueue(graph: Graph) -> None:
            graph.send(vectors, address_of(their_vectors))
            for record in records:
                graph.send(record, record.ctypes.data + distance)
            batch.screen(twin, self._columns, their_vectors, self._calls, graph.stream)
            graph.fetch(gpu["leaders"], gpu["leaders"].ctypes.data + distance)

        if not self._held:  # An idle launch compiles the kernels, and reserves their own memory.
            clear(twin)
            batch.screen(twin, self._columns, their_vectors, self._calls, 0)
            cuda.default_stream().synchronize()
        graph = Graph(enqueue)
        gpu["graph"], gpu["stream"] = int(graph.handle), int(graph.stream_handle)
        gpu["room"] = room
        self._held += [graph, twin, their_vectors, batch]


def _sent(islands: NDArray[Any]) -> list[NDArray[Any]]:
    """What the kernels read of an island: its vectors up to the end of the basis, then records."""
    vectors = islands["work"]["vectors"][0]
    after_vectors = islands["work"].view(np.uint8)[vectors.nbytes :]
    records = (islands[name] for name in ("request", "site", "gpu"))
    return [vectors[: VALUES * BLOCK], after_vectors, *records]
