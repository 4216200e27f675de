import json
import pickle
from random import Random

import numpy as np
import pytest

from sapwood import Evolution, Operator, Parts, SymbolicRegressor, TruthTable, evolve, load
from sapwood.language.logic import all_rows
from sapwood.search.algorithms import restore_distribution
from sapwood.search.programs.selection import lexicase

ROWS = all_rows(6)
ANSWERS = ROWS[np.arange(64), 2 + ROWS[:, 0] + 2 * ROWS[:, 1]]
MULTIPLEXER = TruthTable(ROWS, ANSWERS)
LOGIC = {"variables": 6, "operators": "and or not if", "random_state": 0}
X = np.linspace(-1, 1, 20).reshape(-1, 1)


def test_no_program_is_paid_for_twice_and_few_equivalent_ones_are():
    def scored(algorithm):
        seen = []

        def fitness(formula):
            seen.append(formula)
            return np.abs(formula(X) - np.sin(3 * X[:, 0])).sum()

        space = {"variables": 1, "operators": "+ - *", "constants": False, "algorithm": algorithm}
        evolve(fitness, max_evaluations=500, random_state=0, **space)
        assert len(set(seen)) == len(seen)
        return len({(formula(X).round(9) + 0.0).tobytes() for formula in seen})

    assert scored(Parts()) > 1.3 * scored(Parts(equivalents=False))


def test_a_sum_over_rows_is_inferred_whatever_the_weights():
    weights = np.random.default_rng(0).uniform(0.5, 2, 64)
    result = evolve(lambda p: weights @ (p(ROWS) != ANSWERS), target=0, **LOGIC)
    assert result.best_fitness == 0 and result.evaluations < result.model.steps / 5


def test_cases_are_matched_to_rows_in_any_order():
    order = np.random.default_rng(0).permutation(64)[:50]
    result = evolve(lambda p: p(ROWS[order]) != ANSWERS[order], max_evaluations=100, **LOGIC)
    memory = result.model.memory
    assert memory.has_answers and memory.answers.mask.bit_count() == 50
    assert result.model.population.best == result.best_fitness


@pytest.mark.parametrize(
    ("fitness", "dropped"),
    [
        (lambda p: MULTIPLEXER.wrong(p) ** 0.5, {"weights"}),
        (lambda p: MULTIPLEXER.wrong(p) + p.size / 100, {"alike"}),
        (lambda p: MULTIPLEXER.wrong(p) ** 2 + p.size / 100, {"alike", "weights"}),
    ],
)
def test_an_assumption_that_fails_is_dropped_and_no_result_is_an_estimate(fitness, dropped):
    result = evolve(fitness, max_evaluations=200, **LOGIC)
    assert {"alike", "weights"} - result.model.memory.doubts.keys() == dropped
    assert all(fitness(entry.formula) == entry.fitness for entry in result.front)


def both(a, b):
    return a * b


def opposite(a):
    return 1 - a


def test_functions_of_floats_that_keep_to_bits_are_taken_for_logic():
    setup = LOGIC | {
        "operators": [both, Operator("not", 1, opposite), "if"],
        "constants": False,
        "target": 0,
    }
    result = evolve(lambda f: np.count_nonzero(f(ROWS) != ANSWERS), max_evaluations=600, **setup)
    assert result.best_fitness == 0


def test_given_inputs_tell_typed_programs_apart():
    rows, seen = [[1, 3], [2, 7], [5, -4]], []

    def fitness(program):
        seen.append(tuple(program(rows).tolist()))
        return sum(abs(value - 1000) for value in seen[-1])

    space = {"variables": {"m": int, "n": int}, "operators": "+ - min", "random_state": 0}
    evolve(fitness, inputs=rows, max_evaluations=100, **space)
    evolve(fitness, max_evaluations=100, **space)
    assert len(set(seen[:100])) > 1.2 * len(set(seen[100:]))


@pytest.mark.parametrize("algorithm", ["parts", "hill", "random"])
def test_a_space_that_is_exhausted_ends_the_run(algorithm):
    space = {"variables": 2, "operators": "and", "max_size": 3, "algorithm": algorithm}
    assert evolve(lambda program: 1, random_state=0, **space).evaluations <= 6


def test_a_pickled_search_of_logic_goes_on_as_if_unbroken():
    search = Evolution(**LOGIC).run(MULTIPLEXER.wrong, max_evaluations=60)
    twin = pickle.loads(pickle.dumps(search))
    assert (
        len({tuple(s.run(MULTIPLEXER.wrong, max_evaluations=30).ask()) for s in (search, twin)})
        == 1
    )


def test_the_distribution_learns_that_addresses_are_conditions():
    result = evolve(MULTIPLEXER.wrong, max_evaluations=150, **LOGIC)
    odds = result.distribution.contexts["if[0]"]
    assert odds["x0"] + odds["x1"] > 0.45  # A third by chance.
    assert str(result.distribution).startswith("part: ")


def test_it_also_runs_on_a_table(tmp_path):
    model = SymbolicRegressor(algorithm=Parts(islands=1), max_evaluations=1000, random_state=0)
    assert model.fit(X, X[:, 0] ** 2).score(X, X[:, 0] ** 2) > 0.999
    model.save(tmp_path / "model.json")
    prior = load(tmp_path / "model.json").distribution_
    assert prior == model.distribution_
    assert model.set_params(prior=prior).fit(X, X[:, 0] ** 2).formula_.variables


def test_lexicase_chooses_specialists_over_a_better_sum():
    errors = np.array([[0, 9], [9, 0], [1, 1]])
    assert set(lexicase(errors, 50, Random(0))) == {0, 1}


def implies(a: bool, b: bool) -> bool:
    return not a or b


def test_a_users_gate_and_several_outputs_are_inferred_too():
    table = TruthTable.of(lambda a, b, c, d: (a or (b and c), (not c or d) != a), 4)
    space = {"variables": 4, "operators": [implies, "xor", "not"], "returns": [bool, bool]}

    def errors(program):
        return (program(table.X) != table.y).T.ravel()

    result = evolve(errors, **space, target=0, max_evaluations=3000, random_state=0)
    assert result.best_fitness == 0 and result.model.memory.has_answers
    assert pickle.loads(pickle.dumps(result)).ask() == result.ask()


@pytest.mark.parametrize(
    ("space", "rows"),
    [
        ({"variables": 1, "operators": "+ - * abs"}, [[1.0], [2.0], [5.0]]),
        ({"variables": {"n": int}, "operators": "+ - * abs"}, [[1], [2], [5]]),
        ({"variables": 6, "operators": "and or not"}, ROWS[::7].tolist()),
    ],
)
def test_given_the_inputs_programs_that_agree_on_them_are_skipped(space, rows):
    def distinct(**inputs):
        seen = set()

        def fitness(program):
            seen.add(tuple(values := program(rows).tolist()))
            return sum(abs(value - np.sin(7 * k)) ** 1.5 for k, value in enumerate(values))

        settings = {"algorithm": Parts(infer=False), "constants": False, "random_state": 0}
        evolve(fitness, max_evaluations=100, **space, **settings, **inputs)
        return len(seen)

    assert distinct(inputs=rows) > distinct()


def test_what_was_learned_prints_and_survives_json():
    learned = evolve(MULTIPLEXER.errors, max_evaluations=100, **LOGIC).distribution
    assert "if[0]: " in str(learned)
    assert restore_distribution(json.loads(json.dumps(learned.to_dict()))) == learned
