"""Islands that stand ready to screen candidates, as in the middle of a fit, for `gpu.py`."""

from itertools import cycle, islice
from typing import Any

import numpy as np

from benchmarks.workload import friedman
from sapwood import Terms
from sapwood.fitting.rows import Rows
from sapwood.kernels.forms.nodes import copy_subtree
from sapwood.kernels.forms.screening import candidate_values, screen
from sapwood.kernels.forms.workspace import PLAIN
from sapwood.kernels.interpreter import aligned
from sapwood.kernels.jit import kernel
from sapwood.language.operators import resolve_operators
from sapwood.models.terms import grammar
from sapwood.models.terms.sampling import sample
from sapwood.search.problem import Problem
from sapwood.search.terms.climbing.finalists import find_finalists
from sapwood.search.terms.climbing.sites import as_power, open_site, prepare_screening
from sapwood.search.terms.knowledge import raw
from sapwood.search.terms.table import Table

ROWS, COLUMNS, ROUNDS = 1000, 10, 12


def prepare(count: int) -> tuple[list[Any], Table]:
    """Islands at random sites of a short search's best formula, each kind of move in turn."""
    X, y = friedman(ROWS, COLUMNS)
    names = tuple(f"x{k}" for k in range(COLUMNS))
    search = Terms(islands=1).search(
        Problem(Rows(X, y, np.ones(ROWS)), names, resolve_operators(None), 64)
    )
    state = search.start(0)
    for seed in range(ROUNDS):
        state = search.merge(state, [search.step(state, 0, 2 * seed)])
    islands, entries, sites = search.setup.island(), state.archive[PLAIN], []
    climb = islands["report"]["climb"]
    climb["form"] = entries["form"][entries["score"].argmin()]
    islands["work"]["window"] = climb["window"] = islands["archive"]["windows"][0, PLAIN]
    for number, move in enumerate(islice(cycle(range(grammar.DROP)), count)):
        islands["site"]["move"], islands["site"]["reach"] = move, number % len(grammar.REACHES)
        _open(islands)
        sites.append(copy(islands))
    return sites, search.setup.table


def copy(islands: Any) -> Any:
    twin = aligned((1,), islands.dtype)
    raw(twin)[:] = raw(islands)
    return twin


@kernel(allocates=False)
def _open(islands: Any) -> None:
    island = islands[0]
    copy_subtree(island.base, 0, island.report.climb.form, 0)
    while not open_site(island.site, island.base, island):
        pass
    prepare_screening(island.site, island.base, island.request, island.work, island.dice)


@kernel(allocates=False)
def screen_batch(islands: Any, batch: int) -> None:
    find_finalists(islands[0], 0, batch, 1)


@kernel(allocates=False)
def screen_blocks(islands: Any, batch: int, blocks: int) -> float:
    """Draw each candidate once, and take its products on one block of rows after another."""
    island, total = islands[0], 0.0
    work, form = island.work, island.candidate
    for index in range(batch):
        sample(form, island.request, island.drawing, 0, index)
        for block in range(blocks):
            work.first = block * work.rows
            total += screen(candidate_values(form, work, as_power(island.site.move)), work)[0]
    return total
