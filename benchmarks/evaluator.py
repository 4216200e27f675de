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
from sapwood.kernels.evaluate import evaluate
from sapwood.language.formula import Formula, Variable
from sapwood.language.nodes import fold
from sapwood.language.operators import Operator

TREES = 1000
SIZES = (8, 60)
ROWS = (100, 1000, 10_000)
COLUMNS = 8
BINARY = ("add", "sub", "mul", "div")
TRANSCENDENTAL = ("sin", "cos", "exp", "log")
VARIABLE_SHARE = 0.7  # of the leaves
UNARY_SHARE = 0.3  # of the operators, where there is a choice
REPEATS = 15


def random_tree(rng: np.random.Generator, size: int, unary: tuple[str, ...]) -> Formula:
    """A tree of `size` nodes, which must be odd if there are no unary operators."""
    if size == 1:
        if rng.random() < VARIABLE_SHARE:
            return Formula.variable(f"x{rng.integers(COLUMNS)}")
        return Formula.constant(round(rng.uniform(0.1, 1.1), 3))
    if unary and (size == 2 or rng.random() < UNARY_SHARE):
        return Formula.apply(str(rng.choice(unary)), random_tree(rng, size - 1, unary))
    left = int(rng.choice(range(1, size - 1, 1 if unary else 2)))
    arguments = [random_tree(rng, part, unary) for part in (left, size - 1 - left)]
    return Formula.apply(str(rng.choice(BINARY)), *arguments)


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
    for label, unary in [("arithmetic", ()), ("with " + " ".join(TRANSCENDENTAL), TRANSCENDENTAL)]:
        sizes = [size for size in range(SIZES[0], SIZES[1] + 1) if unary or size % 2]
        formulas = [random_tree(rng, int(size), unary) for size in rng.choice(sizes, TREES)]
        for rows in ROWS:
            ratio, cells = compare(formulas, rng.uniform(0.1, 2, (rows, COLUMNS)).astype("float32"))
            ratios.append(ratio)
            table.append([label, f"{rows:,}", *cells])
    header = ["Operators", "Rows", "Sapwood, ms", "Operon, ms", "Ratio", "Nodes x rows / ns"]
    print_table([*header, "First call, ms", "Agree"], table)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")


if __name__ == "__main__":
    main()
