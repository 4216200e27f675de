"""The kernels that draw a batch of candidates, a thread each, and rank it, a warp each.

They read a copy of the island, and call the CPU's own sampler and measure of merit. The ranking is
a table of leaders, with a place for each hash of a skeleton, which keeps the greatest key that it
is offered. So it merges twins, and it depends neither on the order of threads nor on how the batch
is divided.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sapwood.kernels.cuda.compiling import blocks_for, card_kernel, cuda, local_array
from sapwood.kernels.cuda.instructions import INSTRUCTION, INSTRUCTIONS_PER_NODE, Code, encode_form
from sapwood.kernels.cuda.interpreter import WARP
from sapwood.kernels.cuda.screening import screener
from sapwood.kernels.forms.nodes import NODE
from sapwood.kernels.random import mix
from sapwood.language.operators import Operator
from sapwood.models.terms.model import CANDIDATE_NODES, Drawing
from sapwood.models.terms.sampling import sample
from sapwood.search.terms.climbing.finalists import merit, skeleton_of
from sapwood.search.terms.climbing.sites import as_power
from sapwood.search.terms.gpu import INDEX_BITS, LAST_INDEX, LEADERS

_CODE_ROOM = INSTRUCTIONS_PER_NODE * CANDIDATE_NODES
_DRAWN = np.dtype([("stop", "i8"), ("nodes", "i8"), ("place", "i8")], align=True)
BYTES_PER_CANDIDATE = _CODE_ROOM * INSTRUCTION.itemsize + _DRAWN.itemsize

_STEPS_PER_NAT, _LOWEST_MERIT = 2.0**14, -1024.0  # a key holds a merit in fixed point
_DRAWERS = 32  # threads in a block that draws
_RANKERS = 4  # warps in a block that ranks

_new_form, _new_drawing = local_array(NODE, CANDIDATE_NODES), local_array(Drawing.dtype, 1)


class Batch(NamedTuple):
    """The GPU's memory for the candidates of one launch."""

    code: Any
    drawn: Any

    @classmethod
    def of(cls, room: int) -> "Batch":
        """Allocate for so many candidates."""
        return cls(
            cuda.device_array(room * _CODE_ROOM, INSTRUCTION), cuda.device_array(room, _DRAWN)
        )

    def screen(
        self, islands: Any, columns: Any, vectors: Any, calls: tuple[Operator, ...], stream: Any
    ) -> None:
        """Enqueue the candidates that the `gpu` of `islands[0]` names when their turn comes."""
        room = len(self.drawn)
        _draw[blocks_for(room, _DRAWERS), _DRAWERS, stream](islands, *self)
        rank = _ranker(calls)[blocks_for(room, _RANKERS), _RANKERS * WARP, stream]
        rank(islands, *self, columns, vectors)


@card_kernel()
def _draw(islands: Any, code: Code, drawn: Any) -> None:
    form, drawing = _new_form(), _new_drawing()
    island, slot = islands[0], cuda.grid(1)
    gpu, request, site = island.gpu, island.request, island.site
    if slot < gpu.count:
        sample(form, request, drawing[0], gpu.seed, gpu.first + slot)
        form[0].value = 1.0
        candidate, start = drawn[slot], slot * _CODE_ROOM
        candidate.stop = encode_form(code, start, form, request.arity, as_power(site.move))
        candidate.nodes = form[0].span
        candidate.place = mix(skeleton_of(form, site), 0) % np.uint64(LEADERS)


@cache
def _ranker(calls: tuple[Operator, ...]) -> Any:
    gain_of = screener(calls)

    @card_kernel(calls)
    def rank(islands: Any, code: Code, drawn: Any, columns: Any, vectors: Any) -> None:
        island, slot = islands[0], cuda.grid(1) // WARP
        gpu, work = island.gpu, island.work
        if slot < gpu.count:
            candidate = drawn[slot]
            gain = gain_of(code, slot * _CODE_ROOM, candidate.stop, work, columns, vectors)
            if cuda.threadIdx.x % WARP == 0:
                worth = merit(gain, candidate.nodes, island.site, work.window.effective_rows)
                if worth > -math.inf:
                    steps = int((worth - _LOWEST_MERIT) * _STEPS_PER_NAT)
                    key = (steps << INDEX_BITS) + LAST_INDEX - (gpu.first + slot)
                    cuda.atomic.max(gpu.leaders, candidate.place, key)

    return rank
