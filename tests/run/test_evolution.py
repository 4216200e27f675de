import itertools
import math
import pickle
import signal

import numpy as np
import pytest

from sapwood import Evolution, Gp, Model, evolve

X = np.linspace(-1, 1, 20).reshape(-1, 1)
SETUP = {"variables": ["x"], "operators": "+ - *", "random_state": 0}
GP = Gp(population_size=200, tournament=4, mutation_rate=0.2, elitism=1)
every_algorithm = pytest.mark.parametrize(
    "algorithm", ["parts", "hill", "pipe", Gp(population_size=200), GP, "boap"]
)


def error(formula):
    return np.abs(formula(X) - X[:, 0] ** 3).sum()


@every_algorithm
@pytest.mark.parametrize("shift", [0, -1000])
def test_a_fitness_of_either_sign_is_minimised_past_failures(algorithm, shift):
    def fitness(formula):
        return math.nan if formula.size % 4 == 3 else error(formula) + shift

    result = evolve(fitness, algorithm=algorithm, target=shift + 1e-9, **SETUP)
    assert error(result.best) < 1e-9
    assert result.evaluations < 20_000
    assert [entry.fitness for entry in result.front] == [fitness(e.formula) for e in result.front]
    for small, large in itertools.pairwise(result.front):
        assert small.size < large.size and small.fitness > large.fitness


@every_algorithm
def test_the_budget_is_exact_and_a_pickled_search_goes_on_as_if_unbroken(algorithm):
    calls = []

    def fitness(formula):
        calls.append(formula)
        return error(formula)

    whole = evolve(fitness, algorithm=algorithm, max_evaluations=1234, **SETUP)
    assert len(calls) == whole.evaluations == 1234
    half = evolve(fitness, algorithm=algorithm, max_evaluations=555, **SETUP)
    resumed = pickle.loads(pickle.dumps(half)).run(fitness, max_evaluations=1234 - 555)
    assert calls[:1234] == calls[1234:]
    assert resumed.front == whole.front


@every_algorithm
def test_ask_and_tell_are_the_same_search_as_evolve(algorithm):
    search = Evolution(algorithm=algorithm, max_size=13, constants=False, **SETUP)
    while search.evaluations < 1500:
        formulas = search.ask()
        assert formulas == search.ask()
        assert all(f.size <= 13 and float not in map(type, f.nodes) for f in formulas)
        search.tell(map(error, formulas))
    arguments = SETUP | {"max_size": 13, "constants": False, "max_evaluations": search.evaluations}
    assert evolve(error, algorithm=algorithm, **arguments).front == search.front


def test_a_wrong_tell_is_refused_and_loses_nothing():
    search = Evolution(**SETUP)
    with pytest.raises(ValueError, match="before tell"):
        search.tell([1])
    formulas = search.ask()
    with pytest.raises(ValueError, match="1 values for the 8"):
        search.tell([1])
    with pytest.raises(TypeError, match="one real number"):
        search.tell([1] * 7 + [None])
    assert (search.ask(), search.evaluations) == (formulas, 0)


def test_repeats_keep_lucky_scores_off_the_front():
    def bias(repeats):
        noise = np.random.default_rng(0)
        result = evolve(
            lambda f: error(f) + noise.normal(), repeats=repeats, max_evaluations=3000, **SETUP
        )
        assert result.evaluations <= 3000
        return error(result.best) - result.best_fitness

    assert bias(1) > 2 > 1 > bias(25)


def test_an_exception_in_the_fitness_keeps_the_search():
    search = Evolution(**SETUP).run(error, max_evaluations=15)
    with pytest.raises(ZeroDivisionError):
        search.run(lambda formula: 1 / 0)
    front = search.run(error, max_evaluations=85).front
    assert front == evolve(error, max_evaluations=100, **SETUP).front


def test_ctrl_c_returns_the_best_so_far():
    count = itertools.count(1)

    def fitness(formula):
        if next(count) == 25:
            signal.raise_signal(signal.SIGINT)
        return error(formula)

    assert evolve(fitness, **SETUP).evaluations == 25


def test_a_time_limit_ends_a_search_that_has_no_other():
    assert evolve(error, max_time=0.05, **SETUP).evaluations > 0


def test_minus_infinity_is_the_best_fitness():
    result = evolve(lambda f: -math.inf if f.size == 3 else 1, **SETUP)
    assert (result.best.size, result.best_fitness) == (3, -math.inf)


def test_a_fitness_that_always_fails_is_explained():
    result = evolve(lambda formula: math.nan, max_evaluations=50, **SETUP)
    assert result.front == []
    with pytest.raises(ValueError, match="None of the 50 evaluations"):
        _ = result.best


@pytest.mark.parametrize(("algorithm", "size"), [("pipe", 15), ("parts", 31)])
def test_a_prior_starts_where_the_last_search_ended(algorithm, size):
    def fitness(formula):
        return abs(formula.size - size)

    setup = SETUP | {"algorithm": algorithm}
    prior = evolve(fitness, max_evaluations=5000, **setup).distribution
    assert evolve(fitness, prior=prior, max_evaluations=10, **setup).best_fitness < 5
    assert evolve(fitness, max_evaluations=10, **setup).best_fitness > 5


def test_a_program_that_is_too_large_is_never_offered_and_counts_as_failed():
    class Fixed(Model):
        def __init__(self, space, seed):
            self.space = space

        def sample(self):
            return self.space.batch([[3, 3, 0], [0.5]])

        def update(self, batch, fitness):
            self.told = fitness.tolist()

    search = Evolution(algorithm=Fixed, max_size=2, **SETUP)
    assert list(map(str, search.ask())) == ["0.5"]
    search.tell([2])
    assert search.model.told == [math.inf, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"algorithm": "terms"}, "cannot minimise an arbitrary fitness"),
        ({"variables": "xy"}, "list of names"),
        ({"variables": ["x", "x"]}, "more than once"),
        ({"variables": [], "constants": False}, "needs leaves"),
        ({"operators": []}, "operators"),
        ({"max_size": 10**9}, "max_size"),
        ({"max_evaluations": 0}, "max_evaluations=0"),
        ({"max_time": -1}, "max_time=-1"),
        ({"target": math.nan}, "target=nan"),
        ({"random_state": -1}, "random_state=-1"),
        ({"prior": {}}, "prior"),
        ({"algorithm": Gp(islands=8)}, "islands=8"),
        ({"algorithm": "pipe", "objectives": 2}, "one objective"),
        ({"objectives": 2}, "2 objectives"),
        ({"constants": "many"}, "constants='many'"),
        ({"constants": (3, 1)}, "low below high"),
        ({"constants": [1, math.inf]}, "finite"),
        ({"constants": [1, 2], "start": "x + 3"}, "not among"),
        ({"start": ["sin(x)"]}, "not among the operators"),
        ({"inputs": [[1, 2]]}, "rows of 1 values"),
        ({"n_jobs": 0}, "n_jobs=0"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        evolve(error, **SETUP | arguments)
