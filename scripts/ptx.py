"""Compile every GPU kernel, with every operator, to PTX. It needs the extra `cuda`, but no card.

The simulator runs the kernels as Python, so it accepts code that NVIDIA's compiler refuses.
"""

from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from numba import cuda
from numba.cuda.typing.typeof import typeof

from sapwood.kernels.cuda import evaluate
from sapwood.kernels.cuda.instructions import INSTRUCTION
from sapwood.language.operators import OPERATORS
from sapwood.search.terms.cuda import batches
from sapwood.search.terms.island import Island

CARD = SimpleNamespace(compute_capability=(9, 0))  # an H100


def kernels() -> dict[str, tuple]:
    """Each kernel, followed by arguments of the types that it is launched with."""
    operators = tuple(OPERATORS.values())
    code, numbers, indices = (np.zeros(2, dtype) for dtype in (INSTRUCTION, float, np.int64))
    batch = np.zeros(1, Island.dtype), code, np.zeros(2, batches._DRAWN)
    found = {
        "drawing": (batches._draw, *batch),
        "ranking": (batches._ranker(operators), *batch, numbers, numbers),
    }
    for dtype in map(np.dtype, (np.float64, np.float32)):
        slab, table = np.zeros(2, dtype), np.zeros((2, 2), dtype)
        run_all = evaluate._runner(operators, dtype)
        found[f"gathering in {dtype}"] = evaluate._gather, table, indices, 1, 1, slab, 1
        found[f"evaluating in {dtype}"] = run_all, code, indices, slab, 1, 1, table
    return found


def main() -> None:
    # numba-cuda asks the driver which card to compile each helper for.
    with patch("numba.cuda.dispatcher.get_current_device", return_value=CARD):
        for name, (kernel, *arguments) in kernels().items():
            signature = tuple(map(typeof, arguments))
            ptx, _ = cuda.compile_ptx(kernel.py_func, signature, cc=CARD.compute_capability)
            if ".extern .func" in ptx:
                raise SystemExit(f"FAILED  {name} calls a function that it does not hold")
            print(f"ok      {name}", flush=True)


if __name__ == "__main__":
    main()
