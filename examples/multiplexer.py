"""Koza's 11-multiplexer: three address bits say which of eight data bits to put out.

The primitives are Python functions, and the fitness is the number of wrong rows among all 2,048.
"""

import itertools

import numpy as np

import sapwood

VARIABLES = ["a0", "a1", "a2", *(f"d{k}" for k in range(8))]
ROWS = np.asfortranarray(list(itertools.product([0.0, 1.0], repeat=11)))
ADDRESSES = (ROWS[:, :3] @ [1, 2, 4]).astype(int)
ANSWERS = ROWS[np.arange(len(ROWS)), 3 + ADDRESSES]


def both(a, b):
    return a * b


def either(a, b):
    return max(a, b)


def opposite(a):
    return 1 - a


def wrong_rows(formula):
    return np.count_nonzero(formula(ROWS) != ANSWERS)


def main(max_evaluations=400_000):
    return sapwood.evolve(
        wrong_rows,
        variables=VARIABLES,
        operators=[both, either, opposite, "if"],
        constants=False,
        algorithm=sapwood.Gp(population_size=4000),
        max_size=200,
        max_evaluations=max_evaluations,
        target=0,
        random_state=0,
    )


if __name__ == "__main__":
    print(main())
