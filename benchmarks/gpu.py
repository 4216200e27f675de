"""How fast a GPU evaluates formulas and screens candidates, beside this machine's own cores.

It needs the `cuda` extra and as many idle cores as --threads. With 16 it takes about two minutes
and 15 GB on the card.
"""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median
from typing import Any

import numpy as np
from numba import cuda

from benchmarks import gpu_sites
from benchmarks.common import count, options, print_table
from benchmarks.trees import COLUMNS, UNARY, random_trees
from sapwood import evaluate
from sapwood.kernels.cuda.card import require_card
from sapwood.kernels.cuda.graphs import address_of
from sapwood.kernels.cuda.interpreter import TILE
from sapwood.kernels.forms.workspace import VALUES
from sapwood.search.terms.cuda import NoConnection
from sapwood.search.terms.cuda.batches import Batch
from sapwood.search.terms.cuda.connection import Connection
from sapwood.search.terms.table import Table

REPEATS = 5
EVALUATED_ROWS = (10_000, 100_000, 1_000_000)
CPU_ROWS = 10_000  # where the CPU is fastest
BATCH = 2000  # the largest that the search asks for
LONG_ROWS = 100_000
LONG_BATCHES = {"cpu": 40, "cuda": 8192}


def seconds(action: Callable[[], object]) -> float:
    """The median wall time of an action, after a first run that compiles it."""
    times = []
    for _ in range(1 + REPEATS):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return median(times[1:])


def seconds_for_all(
    work: Callable[[Any], object],
    sites: Sequence[Any],
    threads: int,
    adopt: Callable[[Any], Any] = lambda site: site,
) -> float:
    """The time for one pass over the sites. Each thread makes a whole pass, on its own copies."""
    shares = [
        [adopt(gpu_sites.copy(site)) for site in (*sites[first:], *sites[:first])]
        for first in range(threads)
    ]
    with ThreadPoolExecutor(threads, initializer=cuda.current_context) as pool:
        return seconds(lambda: list(pool.map(lambda s: [work(t) for t in s], shares))) / threads


def evaluation() -> None:
    rng, table = np.random.default_rng(0), []
    for label, unary in UNARY.items():
        formulas = random_trees(rng, unary)
        nodes = sum(formula.size for formula in formulas)
        for dtype in ("float32", "float64"):
            X = rng.uniform(0.1, 2, (max(EVALUATED_ROWS), COLUMNS)).astype(dtype)
            runs = [(X[:CPU_ROWS], np.empty((len(formulas), CPU_ROWS), dtype))]
            for rows in EVALUATED_ROWS:
                out = cuda.device_array((len(formulas), rows), dtype)
                runs.append((cuda.to_device(X[:rows]), out))
            rates = [nodes * len(x) / seconds(partial(evaluate, formulas, x, o)) for x, o in runs]
            table.append([label, dtype, *(f"{rate:.2g}" for rate in rates)])
    places = [f"One core, {CPU_ROWS:,} rows", *(f"GPU, {rows:,} rows" for rows in EVALUATED_ROWS)]
    print_table(["Nodes x rows / s", "Precision", *places], table)


def short_rates(sites: list[Any], table: Table, threads: int) -> list[float]:
    """Candidates a second as in a fit, with the copies to the card and the CPU's second look."""
    link = Connection(table)
    screen = partial(gpu_sites.screen_batch, batch=BATCH)
    return [
        len(sites) * BATCH * each.enlargement / seconds_for_all(screen, sites, count, each.adopt)
        for each in (NoConnection(), link)
        for count in (1, threads)
    ]


def long_rates(sites: list[Any], table: Table, threads: int) -> list[float]:
    """Candidates a second on many rows. Each block of them meets a copy of the site's basis."""
    blocks = LONG_ROWS // gpu_sites.ROWS
    long = Table(np.tile(table.columns[:, : gpu_sites.ROWS].T, (blocks, 1)), table.calls)
    columns = cuda.to_device(np.pad(long.columns.ravel(), (0, TILE)))
    batch, on_cpu, on_card = Batch.of(LONG_BATCHES["cuda"]), [], []
    for site in sites:
        ours, theirs = gpu_sites.copy(site), gpu_sites.copy(site)
        for copy in (ours, theirs):
            long.describe(copy[0]["work"]["table"])
        on_cpu.append(ours)
        theirs["work"]["rows"], theirs["card"]["count"] = LONG_ROWS, LONG_BATCHES["cuda"]
        theirs["request"]["columns"] = address_of(columns)
        theirs["request"]["stride"] = long.stride
        vectors = site["work"]["vectors"][0, : VALUES * gpu_sites.ROWS].reshape(VALUES, -1)
        vectors = np.tile(vectors, blocks).ravel() / math.sqrt(blocks)
        on_card.append((cuda.to_device(theirs), cuda.to_device(vectors)))

    def screen_on_card() -> None:
        for islands, vectors in on_card:
            batch.screen(islands, columns, vectors, tuple(table.calls), 0)
            islands.copy_to_host()

    screen = partial(gpu_sites.screen_blocks, batch=LONG_BATCHES["cpu"], blocks=blocks)
    rates = [LONG_BATCHES["cpu"] / seconds_for_all(screen, on_cpu, n) for n in (1, threads)]
    return [len(sites) * rate for rate in (*rates, LONG_BATCHES["cuda"] / seconds(screen_on_card))]


def screening(threads: int) -> None:
    sites, table = gpu_sites.prepare(threads)
    one, many, fed_by_one, fed_by_many = short_rates(sites, table, threads)
    rows = [
        (f"{gpu_sites.ROWS:,}, one island", one, many, fed_by_one),
        (f"{gpu_sites.ROWS:,}, {threads} islands", one, many, fed_by_many),
        (f"{LONG_ROWS:,}", *long_rates(sites, table, threads)),
    ]
    print_table(
        ["Candidates / s, on rows", "One core", f"{threads} cores", "GPU", "To one", "To all"],
        (
            [label, *(f"{r:,.0f}" for r in rates), *(f"{rates[2] / r:.1f}x" for r in rates[:2])]
            for label, *rates in rows
        ),
    )


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--threads", type=count, default=16, help="default: 16")
    threads = parser.parse_args().threads
    require_card()
    print(cuda.get_current_device().name)
    evaluation()
    screening(threads)


if __name__ == "__main__":
    main()
