"""How an island hands a batch to a GPU. On the CPU its `CARD` record stays all zeros.

The island calls the driver itself, without the GIL. The driver replays a recorded graph, which
copies the island's request and basis to the card, screens there, and copies the leaders back.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from sapwood.kernels.forms.nodes import Record
from sapwood.kernels.jit import helper, intrinsic

LEADERS = 1024  # so that two of the best eight share a place in under 3% of batches
SHORTLIST = 24  # enough that the finalists are still there once twins have been merged

# A leader's key holds its merit above its index counted down, so that the earlier wins a tie.
INDEX_BITS = 24
LAST_INDEX = (1 << INDEX_BITS) - 1

CARD = np.dtype(
    [
        ("least_batch", "i8"),  # smaller batches stay on the CPU
        ("enlargement", "i8"),  # of a batch that goes to the card
        ("launch_effort", "i8"),  # about how long the island waits: for a batch,
        ("row_effort", "f8"),  # and for each row of each candidate
        ("launch", "i8"),  # address of the driver's function of a graph and a stream
        ("wait", "i8"),  # address of its function of a stream
        ("graph", "i8"),
        ("stream", "i8"),
        ("error", "i8"),  # the driver's first complaint
        ("columns", "i8"),  # the table's address on the card
        ("room", "i8"),  # the most candidates in one launch
        ("seed", "i8"),
        ("first", "i8"),  # index of the launch's candidates
        ("count", "i8"),
        ("leaders", "i8", (LEADERS,)),  # for each hash of a skeleton, the greatest key
        ("shortlist", "i8", (SHORTLIST,)),  # the indices of the best candidates
    ],
    align=True,
)


@intrinsic
def _call(typer: Any, address: Any, handles: Any) -> Any:
    """Call a function of the driver on a tuple of handles, and return its status."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        given = [builder.extract_value(args[1], place) for place in range(len(handles))]
        shape = ir.FunctionType(ir.IntType(32), [each.type for each in given])
        return builder.call(builder.inttoptr(args[0], shape.as_pointer()), given)

    return types.int32(types.intp, handles), emit


@helper(allocates=False)
def _list_best(card: Record) -> int:
    """Fill the shortlist with one leader for each of the highest merits. Returns its length."""
    ceiling = 1 << 62
    for place in range(SHORTLIST):
        best = 0
        for leader in range(LEADERS):
            key = card.leaders[leader]
            best = max(best, key if key < ceiling else 0)
        if best == 0:
            return place
        card.shortlist[place], ceiling = LAST_INDEX - (best & LAST_INDEX), best & ~LAST_INDEX
    return SHORTLIST


@helper(allocates=False, inline=False)
def ask_card(island: Record, seed: int, batch: int) -> int:
    """Have a multiple of the batch screened. Returns the length of the shortlist."""
    card, request, work = island.card, island.request, island.work
    batch = min(batch * card.enlargement, LAST_INDEX)
    for leader in range(LEADERS):
        card.leaders[leader] = 0
    own_columns, request.columns = request.columns, card.columns
    card.seed, card.first = seed, 0
    while card.first < batch and card.error == 0:
        card.count = min(card.room, batch - card.first)
        card.error = _call(card.launch, (card.graph, card.stream))
        card.error = card.error or _call(card.wait, (card.stream,))
        card.first += card.count
    request.columns = own_columns
    listed = _list_best(card)
    island.report.evaluations += batch - listed  # the listed are counted when they are redone
    work.effort += card.launch_effort + int(card.row_effort * work.rows * batch)
    return listed
