"""Work on a Dask cluster: the islands of a round, or the formulas that wait for a fitness.

What stays the same from task to task travels as a worker plugin. The scheduler hands that to each
worker once, also to one that joins later. Tasks are pure, so Dask repeats those of a lost worker.
"""

from __future__ import annotations

import logging
import math
import pickle
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from time import perf_counter, sleep
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import cloudpickle

from sapwood.extras import install_line
from sapwood.language.checks import SettingError

try:
    import distributed
except ModuleNotFoundError as error:
    raise ValueError(f"A cluster needs Dask. Install it: {install_line('cluster')}") from error

if TYPE_CHECKING:
    from sapwood.run.sampling import Sampled, State
    from sapwood.search.problem import Problem
    from sapwood.search.protocol import Algorithm

Job = Callable[[Any], Any]

_POLL_SECONDS = 0.1  # between looks at Ctrl-C and the clock
_RECOUNT_SECONDS = 1.0  # between counts of the workers
_CONNECT_SECONDS = 10
_COMPRESSION = 1  # A state is mostly zeros, which the fastest level removes.


def to_wire(value: Any) -> bytes:
    """Return what travels. Cloudpickle carries functions from scripts and notebooks along."""
    return zlib.compress(cloudpickle.dumps(value), _COMPRESSION)


def _from_wire(content: bytes) -> Any:
    return pickle.loads(zlib.decompress(content))


class _Installed(distributed.WorkerPlugin):
    """Holds a job on a worker. The first task builds it, as that may have to compile."""

    def __init__(self, build: Callable[[], Job]) -> None:
        self._build = to_wire(build)
        self._job: Job | None = None

    def setup(self, worker: distributed.Worker) -> None:
        self._lock = threading.Lock()

    def job(self) -> Job:
        with self._lock:
            if self._job is None:
                self._job = _from_wire(self._build)()
            return self._job


def _work(name: str, argument: bytes | None) -> bytes | None:
    plugin: Any = distributed.get_worker().plugins.get(name)
    if plugin is None:  # Dask is repeating a lost worker's task, for a run that has since ended.
        return None
    job = plugin.job()
    return argument and to_wire(job(_from_wire(argument)))


@contextmanager
def open_cluster(client: Any, stop: threading.Event) -> Iterator[Cluster]:
    """Yield the cluster of a client or at an address, and leave nothing behind on it."""
    with ExitStack() as stack:
        if isinstance(client, str):
            client = stack.enter_context(_connect(client))
        if not (isinstance(client, distributed.Client) and client.status == "running"):
            raise SettingError("client", client, "a running Dask Client, or a scheduler's address")
        yield stack.enter_context(closing(Cluster(client, stop)))


def _connect(address: str) -> distributed.Client:
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise ValueError(
            f"No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` "
            "prints, such as tcp://127.0.0.1:8786."
        ) from error


class Cluster:
    """Runs one job at a time on all of a cluster's threads. A wait ends once `stop` is set."""

    def __init__(self, client: distributed.Client, stop: threading.Event) -> None:
        self._client, self._stop = client, stop
        self._name, self._installed = "", ExitStack()
        self._threads, self._counted = 0, -math.inf
        self._futures: list[Any] = []

    def close(self) -> None:
        """Take the job off the workers."""
        self._futures = []
        self._installed.close()

    def install(self, build: Callable[[], Job]) -> None:
        """Send every worker a function that builds the job, in place of the last."""
        self._installed.close()
        plugin, self._name = _Installed(build), f"sapwood-{uuid4().hex}"
        self._installed.callback(self._remove, self._name)
        try:
            self._client.register_plugin(plugin, name=self._name)
        except ModuleNotFoundError as error:
            raise ValueError(f"A worker lacks {error.name}. Install it on every worker.") from error

    def prepare(self) -> None:
        """Wait until there is a worker, and until each has built the job."""
        if not self._client.nthreads():
            logging.getLogger("sapwood").warning("Waiting for the cluster's first worker.")
        while not (workers := self._client.nthreads()) and not self._stop.is_set():
            sleep(_POLL_SECONDS)
        submit = partial(self._client.submit, _work, pure=False, allow_other_workers=True)
        self._gather([submit(self._name, None, workers=[worker]) for worker in workers], None)

    def threads(self) -> int:
        """Return how many threads the cluster has now, or 1 while it has none."""
        return max(1, self._live_threads())

    def shares(self, count: int) -> list[range]:
        """Divide so many items evenly among the threads that the cluster has now."""
        parts = min(count, self.threads())
        return [range(k * count // parts, (k + 1) * count // parts) for k in range(parts)]

    def run(self, arguments: Sequence[Any], overdue: Callable[[], bool]) -> list[Any] | None:
        """Return the job's results. None if stopped, or if `overdue` with no worker left."""
        # The last futures are let go only now. Dask batches a client's messages, and one that
        # released them first would hold up these tasks for 10 ms.
        self._futures = self._client.map(
            _work, [self._name] * len(arguments), list(map(to_wire, arguments)), pure=False
        )
        results = self._gather(self._futures, overdue)
        return results and list(map(_from_wire, results))

    def _gather(self, futures: list[Any], overdue: Callable[[], bool] | None) -> list[Any] | None:
        while not self._stop.is_set():
            try:
                with self._client.as_current():
                    distributed.wait(futures, timeout=_POLL_SECONDS)
            except TimeoutError:
                if overdue and overdue() and not self._live_threads():
                    break
            except distributed.CancelledError as error:
                raise ValueError(
                    "The connection to the Dask scheduler was lost. Start it again. With a "
                    "checkpoint, the run can go on from where it was."
                ) from error
            else:
                return self._client.gather(futures)
        self._client.cancel(futures)
        return None

    def _live_threads(self) -> int:
        if perf_counter() > self._counted + _RECOUNT_SECONDS and self._client.status == "running":
            self._threads, self._counted = sum(self._client.nthreads().values()), perf_counter()
        return self._threads

    def _remove(self, name: str) -> None:
        if self._client.status == "running":
            with suppress(OSError):  # A worker that is gone holds nothing.
                self._client.unregister_worker_plugin(name)


def _island_job(algorithm: Algorithm, problem: Problem) -> Job:
    search = algorithm.search(problem)
    search.start(0)  # Compiles.
    return lambda task: [search.step(task[0], island, seed) for island, seed in task[1]]


class ClusterWorkers:
    """Steps islands on a cluster. A worker gets the rows that are searched, and no others."""

    def __init__(
        self, cluster: Cluster, search: Sampled, state: State, overdue: Callable[[], bool]
    ) -> None:
        self._cluster, self._search, self._overdue = cluster, search, overdue
        self._install(state)
        cluster.prepare()

    def step_all(
        self, state: State, seeds: Sequence[int], stop: threading.Event
    ) -> list[Any] | None:
        """Return the islands' reports in island order, or None if the round was cut short."""
        stage = self._search.stage(state)
        if stage is not self._stage:
            self._install(state)
        tasks = [
            (stage.search.portion(state.inner, islands), [(k, seeds[k]) for k in islands])
            for islands in self._cluster.shares(len(seeds))
        ]
        results = self._cluster.run(tasks, self._overdue)
        return results and [report for reports in results for report in reports]

    def _install(self, state: State) -> None:
        self._stage = self._search.stage(state)
        self._cluster.install(partial(_island_job, self._search.algorithm, self._stage.problem))
