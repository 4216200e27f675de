"""`sapwood.evaluate` beside Operon's `EvaluateTrees`, on the same random trees.

    python -m benchmarks.evaluator

Both sides are timed for a whole call, in float32 on one thread, writing to an array that exists.
Neither side's trees are built inside the timing. A Formula packs itself on its first evaluation,
which is timed apart.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pyoperon

from benchmarks.common import options, print_table
from benchmarks.trees import COLUMNS, UNARY, random_trees
from sapwood.kernels.evaluate import evaluate
from sapwood.language.formula import Formula, Variable
from sapwood.language.nodes import fold
from sapwood.language.operators import Operator

ROWS = (100, 1000, 10_000)
REPEATS = 15


def operon_text(formula: Formula) -> str:
    def leaf(node: Variable | float) -> str:
        return f"X{int(node.name[1:]) + 1}" if isinstance(node, Variable) else str(node)

    def apply(operator: Operator, *arguments: str) -> str:
        if operator.arity == 2:
            return f"({arguments[0]} {operator.symbol} {arguments[1]})"
        return f"{operator.name}({arguments[0]})"

    return fold(formula.nodes, leaf, apply)


def seconds(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def compare(formulas: list[Formula], X: np.ndarray) -> tuple[float, list[str]]:
    """How many times faster Sapwood is, and the cells of the table."""
    rows = len(X)
    by_column = np.asfortranarray(X)  # Operon's dataset is only a view of this
    dataset = pyoperon.Dataset(by_column)
    hashes = {variable.Name: variable.Hash for variable in dataset.Variables}
    trees = [pyoperon.InfixParser.Parse(operon_text(formula), hashes) for formula in formulas]
    ours, theirs = np.empty((2, len(formulas), rows), np.float32)
    sides = [
        partial(evaluate, formulas, X, ours),
        partial(pyoperon.EvaluateTrees, trees, dataset, pyoperon.Range(0, rows), theirs.ravel(), 1),
    ]
    # The sides take turns, so that both meet the same noise. Each keeps its best time.
    our_time, their_time = np.min([list(map(seconds, sides)) for _ in range(REPEATS)], axis=0)
    fresh = [Formula(formula.nodes) for formula in formulas]
    first_time = seconds(partial(evaluate, fresh, X, ours))
    with np.errstate(over="ignore"):
        agreement = np.isclose(ours, theirs, rtol=1e-3, atol=1e-3, equal_nan=True).mean()
    node_rows = sum(formula.size for formula in formulas) * rows
    ratio = float(their_time / our_time)
    times = [f"{each * 1e3:.2f}" for each in (our_time, their_time)]
    speed = f"{node_rows / our_time / 1e9:.0f}"
    return ratio, [*times, f"{ratio:.1f}x", speed, f"{first_time * 1e3:.0f}", f"{agreement:.1%}"]


def main() -> None:
    options(__doc__).parse_args()
    rng = np.random.default_rng(0)
    ratios, table = [], []
    for label, unary in UNARY.items():
        formulas = random_trees(rng, unary)
        for rows in ROWS:
            ratio, cells = compare(formulas, rng.uniform(0.1, 2, (rows, COLUMNS)).astype("float32"))
            ratios.append(ratio)
            table.append([label, f"{rows:,}", *cells])
    header = ["Operators", "Rows", "Sapwood, ms", "Operon, ms", "Ratio", "Nodes x rows / ns"]
    print_table([*header, "First call, ms", "Agree"], table)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")


if __name__ == "__main__":
    main()
