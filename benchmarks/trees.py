"""Random formulas, for timing evaluators."""

import numpy as np

from sapwood.language.formula import Formula

TREES = 1000
SIZES = (8, 60)
COLUMNS = 8
BINARY = ("add", "sub", "mul", "div")
TRANSCENDENTAL = ("sin", "cos", "exp", "log")
VARIABLE_SHARE = 0.7  # of the leaves
UNARY_SHARE = 0.3  # of the operators, where there is a choice
UNARY = {"arithmetic": (), "with " + " ".join(TRANSCENDENTAL): TRANSCENDENTAL}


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


def random_trees(rng: np.random.Generator, unary: tuple[str, ...]) -> list[Formula]:
    sizes = [size for size in range(SIZES[0], SIZES[1] + 1) if unary or size % 2]
    return [random_tree(rng, int(size), unary) for size in rng.choice(sizes, TREES)]
