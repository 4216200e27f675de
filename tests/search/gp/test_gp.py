import math

import numpy as np
import pytest

from sapwood import Formula, Gp, Space
from sapwood.language.operators import resolve_operators
from sapwood.search.gp.selection import selection_probabilities, top_share

SPACE = Space(resolve_operators("+ * sin if"), ("x", "y"), 2047)


def subtrees(formula):
    yield formula
    for argument in formula.arguments:
        yield from subtrees(argument)


def is_full(formula):
    return all(is_full(a) and a.depth == formula.depth - 1 for a in formula.arguments)


def test_the_first_population_is_ramped_half_and_half_without_duplicates():
    population = SPACE.formulas(
        Gp(population_size=120, max_initial_depth=4).model(SPACE, 0).sample()
    )
    full, grown = population[::2], population[1::2]
    assert len(set(population)) == 120
    assert all(map(is_full, full))
    assert np.bincount([f.depth - 1 for f in full]).tolist() == [0, 0, 20, 20, 20]
    assert {f.depth - 1 for f in grown} == {1, 2, 3, 4}


def test_a_space_with_fewer_programs_than_the_population_still_fills_it():
    space = Space(resolve_operators("sin"), ("x",), 2, constants=False)
    assert len(space.formulas(Gp(population_size=50).model(space, 0).sample())) == 50


def test_crossover_swaps_subtrees_and_mostly_cuts_at_operators():
    mother, father = Formula.parse("sin(x + x)*x"), Formula.parse("y*y + sin(y*y)")
    model = Gp(population_size=1000, crossover_rate=1, over_selection=False).model(SPACE, 0)
    model.update(SPACE.encode([mother, father] * 500), np.zeros(1000))
    children = SPACE.formulas(model.sample())
    mixed = 0
    for first, second in zip(children[::2], children[1::2], strict=True):
        nodes = sorted(map(repr, first.nodes + second.nodes))
        pairs = [(mother, mother), (mother, father), (father, father)]
        assert nodes in [sorted(map(repr, a.nodes + b.nodes)) for a, b in pairs]
        mixed += len(first.variables) == 2
    assert 120 < mixed < 250

    grafts = [
        max(part.size for part in subtrees(child) if part.variables == ("y",))
        for child in children
        if len(child.variables) == 2 and child.root == mother.root
    ]
    assert np.mean(np.array(grafts) > 1) == pytest.approx(0.9, abs=0.07)


def test_without_crossover_children_are_copies():
    model = Gp(population_size=30, crossover_rate=0, max_initial_depth=3).model(SPACE, 0)
    parents = SPACE.formulas(model.sample())
    model.update(model.sample(), np.arange(30.0))
    assert set(SPACE.formulas(model.sample())) < set(parents)


@pytest.mark.parametrize(("max_depth", "max_size"), [(4, 2047), (50, 25)])
def test_programs_grow_to_their_limits_and_no_further(max_depth, max_size):
    space = Space(SPACE.operators, SPACE.variables, max_size)
    model = Gp(population_size=61, max_depth=max_depth, max_initial_depth=2).model(space, 0)
    depth = size = 0
    for _ in range(15):
        formulas = space.formulas(model.sample())
        depth = max(depth, *(f.depth - 1 for f in formulas))
        size = max(size, *(f.size for f in formulas))
        model.update(model.sample(), -np.array([f.size for f in formulas], float))
    assert depth <= max_depth and size <= max_size
    assert depth == max_depth or size == max_size


def test_plain_selection_is_in_proportion_to_adjusted_fitness():
    found = selection_probabilities(np.array([0, 1, 3, math.inf]), over_selection=False)
    assert found == pytest.approx(np.array([4, 2, 1, 0]) / 7)


def test_over_selection_gives_four_fifths_to_those_who_hold_the_top_share():
    fitness = np.random.default_rng(0).uniform(0, 30, 2000)
    plain = selection_probabilities(fitness, over_selection=False)
    greedy = selection_probabilities(fitness, over_selection=True)
    top = greedy > plain
    assert greedy[top].sum() == pytest.approx(0.8)
    assert greedy.sum() == pytest.approx(1)
    assert plain[top].sum() == pytest.approx(0.16, abs=plain.max())
    assert fitness[top].max() < fitness[~top].min()
    assert [top_share(n) for n in (1000, 2000, 4000, 8000)] == [0.32, 0.16, 0.08, 0.04]


@pytest.mark.parametrize(
    "fitness", [[-5, -1, 2], [math.inf] * 3, [1, math.inf], [-1e300, 1.7976931348623157e308], [0]]
)
def test_any_fitness_gives_a_distribution_that_favours_the_best(fitness):
    found = selection_probabilities(np.array(fitness, float), over_selection=True)
    assert found.sum() == pytest.approx(1)
    assert found[0] == found.max()


def test_initial_depths_must_be_in_order():
    with pytest.raises(ValueError, match="max_initial_depth=3"):
        Gp(min_initial_depth=4, max_initial_depth=3)
