"""Problems whose fitness is a black box that returns one number, as arguments of `evolve`.

The defaults were chosen on `TUNING`. `HELD_OUT` was set apart first, and used only for reporting.
"""

from functools import partial

import numpy as np

import sapwood
from examples import ant, initials, logic
from sapwood.language.logic import all_rows

KOZA = "+ - * % sin cos exp rlog"


def boolean(table, operators, max_size=100):
    outputs = table.y.shape[1]
    return {
        "fitness": table.wrong,
        "variables": table.X.shape[1],
        "operators": operators,
        "returns": [bool] * outputs if outputs > 1 else bool,
        "max_size": max_size,
        "target": 0,
    }


def tabulated(function, inputs, operators):
    return boolean(sapwood.TruthTable.of(function, inputs), operators)


def random_table(inputs, seed):
    answers = np.random.default_rng(seed).integers(2, size=2**inputs)
    return boolean(sapwood.TruthTable(all_rows(inputs), answers), "and or not xor")


def random_terms(inputs, seed):
    """True if any of four random conjunctions of three literals is."""
    random, X = np.random.default_rng(seed), all_rows(inputs)
    terms = [X[:, random.choice(inputs, 3, False)] == random.integers(2, size=3) for _ in range(4)]
    return boolean(sapwood.TruthTable(X, np.all(terms, axis=2).any(axis=0)), "and or not")


def number(bits):
    return sum(bit << k for k, bit in enumerate(bits))


def regression(function, low=-1, high=1, variables=1):
    """As Koza and Nguyen set them: 20 points, no constants, and the sum of absolute errors."""
    X = np.random.default_rng(0).uniform(low, high, (20, variables))
    y = function(*X.T)

    def error(formula):
        with np.errstate(all="ignore"):
            return np.abs(formula(X) - y).sum()

    space = {"variables": variables, "operators": KOZA, "constants": False}
    return {"fitness": error, **space, "target": 1e-6}


def parity_of_reals():
    """Section 4.2 of the PIPE paper: a negative output means 0."""
    X = all_rows(6).astype(float)
    odd = X.sum(axis=1) % 2 == 1

    def wrong(formula):
        values = formula(X)
        return np.count_nonzero((values >= 0) != odd) if np.isfinite(values).all() else np.nan

    return {"fitness": wrong, "variables": 6, "operators": KOZA, "target": 0}


def santa_fe():
    world = ant.Ant()
    return {"fitness": world.pellets_left, "operators": world.primitives(), "target": 0}


def abbreviation():
    return {"fitness": lambda program: sum(initials.errors(program)), **initials.SPACE, "target": 0}


def smallest(items: list[int]) -> int:
    return min(items)


def largest(items: list[int]) -> int:
    return max(items)


def total(items: list[int]) -> int:
    return sum(items)


def length(items: list[int]) -> int:
    return len(items)


def rest(items: list[int]) -> list[int]:
    return items[1:]


def ordered(items: list[int]) -> list[int]:
    return sorted(items)


def positive(items: list[int]) -> list[int]:
    return [item for item in items if item > 0]


def on_lists(function):
    random = np.random.default_rng(0)
    lists = [random.integers(-9, 10, random.integers(3, 9)).tolist() for _ in range(20)]
    pairs = [(items, function(items)) for items in lists]
    return {
        "fitness": lambda program: sum(abs(program.function(x) - y) for x, y in pairs),
        "variables": {"items": list[int]},
        "operators": [smallest, largest, total, length, rest, ordered, positive, "+", "-", "*"],
        "returns": int,
        "constants": range(3),
        "max_size": 30,
        "target": 0,
    }


TUNING = {
    "multiplexer6": lambda: boolean(logic.multiplexer(2), "and or not if"),
    "multiplexer11": lambda: boolean(logic.multiplexer(3), "and or not if"),
    "parity4": lambda: boolean(logic.even_parity(4), "and or nand nor"),
    "parity6_reals": parity_of_reals,
    "koza1": partial(regression, lambda x: x**4 + x**3 + x**2 + x),
    "nguyen5": partial(regression, lambda x: np.sin(x**2) * np.cos(x) - 1),
    "nguyen1": partial(regression, lambda x: x**3 + x**2 + x),
    "product": partial(regression, lambda x, y, z: x * y + np.sin(x - z), -2, 2, 3),
    "cubes": partial(regression, lambda x, y: x**3 - y**2 + y, -2, 2, 2),
    "ant": santa_fe,
    "initials": abbreviation,
}
HELD_OUT = {
    "majority5": partial(tabulated, lambda *bits: sum(bits) > 2, 5, "and or not"),
    "comparator3": partial(tabulated, lambda *b: number(b[:3]) > number(b[3:]), 6, "and or not"),
    "parity7_xor": lambda: boolean(logic.even_parity(7), "and or not xor"),
    "random_table5": partial(random_table, 5, 1),
    "random_terms8": partial(random_terms, 8, 2),
    "adder2": lambda: boolean(logic.adder(2), "and or not xor"),
    "nguyen3": partial(regression, lambda x: x**5 + x**4 + x**3 + x**2 + x),
    "nguyen6": partial(regression, lambda x: np.sin(x) + np.sin(x + x**2)),
    "nguyen9": partial(regression, lambda x, y: np.sin(x) + np.sin(y**2), 0, 1, 2),
    "nguyen10": partial(regression, lambda x, y: 2 * np.sin(x) * np.cos(y), 0, 1, 2),
    "trimmed_sum": partial(on_lists, lambda x: sum(x) - min(x) - max(x)),
    "gap_times_count": partial(on_lists, lambda x: (sorted(x)[1] - min(x)) * len(positive(x))),
}
PROBLEMS = TUNING | HELD_OUT
