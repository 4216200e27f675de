"""What `evolve` offers beyond a plain run: constants, starts, cases, objectives and checkpoints."""

import math
import os
from types import ModuleType

import numpy as np
import pytest

from sapwood import Evolution, Gp, SymbolicRegressor, Trials, TruthTable, evolve, trials
from sapwood.experiments.trials import Trial
from sapwood.kernels.custom import SlowOperatorWarning

X = np.linspace(-1, 1, 20).reshape(-1, 1)
SETUP = {"variables": ["x"], "operators": "+ - *", "random_state": 0}
GP = Gp(population_size=50, tournament=3, mutation_rate=0.3, elitism=1)
every_algorithm = pytest.mark.parametrize(
    "algorithm", ["parts", "hill", "random", "pipe", "boap", GP]
)
MAJORITY = TruthTable.of(lambda *bits: sum(bits) > 2, 5)
config = ModuleType("config")


def errors(formula):
    return np.abs(formula(X) - X[:, 0] ** 3 - 2.7)


def error(formula):
    return errors(formula).sum()


def constants_seen(**arguments):
    seen = set()

    def fitness(formula):
        seen.update(node for node in formula.nodes if isinstance(node, float))
        return error(formula)

    evolve(fitness, max_evaluations=300, **SETUP | arguments)
    return seen


@every_algorithm
def test_constants_come_from_where_they_were_asked_to(algorithm):
    assert constants_seen(algorithm=algorithm, constants=[1, 2.5, 3]) == {1, 2.5, 3}
    assert constants_seen(algorithm=algorithm, constants=range(-4, 1, 2)) == {-4, -2, 0}
    for constants in ((5, 6), lambda random: random.uniform(5, 6)):
        seen = constants_seen(algorithm=algorithm, constants=constants)
        assert len(seen) > 10 and 5 <= min(seen) < max(seen) <= 6


@pytest.mark.parametrize("constants", [True, (-10, 10)])
def test_a_real_constant_is_tuned(constants):
    setup = SETUP | {"constants": constants, "max_size": 1}
    assert evolve(lambda f: abs(f(X)[0] - 2.7), max_evaluations=1000, **setup).best_fitness < 1e-2


@every_algorithm
def test_a_program_to_start_from_is_scored_first(algorithm):
    result = evolve(error, algorithm=algorithm, start="x*x*x + 2.7", target=1e-9, **SETUP)
    assert (result.evaluations, str(result.best)) == (1, "x*x*x + 2.7")


def repeat(text: str, times: int) -> str:
    return text * min(times, 3)


def inverse(text: str) -> int:
    return 6 // len(text)


@every_algorithm
def test_every_algorithm_offers_only_well_typed_programs_and_survives_their_failures(algorithm):
    values = []

    def fitness(program):
        values.append(program.function("ab", 0))
        return abs(len(values[-1]) - 6)

    space = {"variables": {"s": str, "n": int}, "operators": [repeat, inverse, "+"], "max_size": 15}
    result = evolve(
        fitness, **space, returns=str, algorithm=algorithm, max_evaluations=300, random_state=0
    )
    assert {type(value) for value in values} == {str} and result.best_fitness == 0
    assert len(values) < result.evaluations  # Some divided by zero.


@pytest.mark.parametrize("algorithm", ["parts", Gp(population_size=100, lexicase=True)])
def test_errors_for_each_case_are_added_up(algorithm):
    result = evolve(errors, algorithm=algorithm, max_evaluations=1000, **SETUP)
    assert result.best_fitness == pytest.approx(error(result.best))
    assert result.best_fitness < result.history[0].fitness / 2
    with pytest.raises(ValueError, match="as many numbers"):
        result.run(error)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("algorithm", ["parts", Gp(population_size=50, lexicase=True)])
@pytest.mark.parametrize("total", [list, sum])
def test_errors_of_any_size_are_taken(algorithm, total):
    def fitness(program):
        return total(abs(program.function(n) - 2 * n) for n in (3, 10**20, 10**80))

    space = {"variables": {"n": int}, "operators": "+ * square", "max_size": 12}
    result = evolve(fitness, algorithm=algorithm, max_evaluations=150, random_state=0, **space)
    assert result.evaluations == 150
    assert result.best_fitness == pytest.approx(np.array(fitness(result.best), float).sum())


def test_the_pareto_set_is_all_that_was_not_dominated():
    seen = []

    def fitness(formula):
        seen.append((float(error(formula)), formula.size))
        return seen[-1]

    result = evolve(fitness, objectives=2, max_evaluations=500, **SETUP)
    best = {a for a in seen if not any(b != a and b[0] <= a[0] and b[1] <= a[1] for b in seen)}
    assert [each.objectives for each in result.pareto] == sorted(best) and len(best) > 2
    assert all(fitness(each.formula) == each.objectives for each in result.pareto)


def test_history_progress_and_a_callback(capsys):
    result = evolve(error, progress=True, callback=lambda s: s.evaluations >= 200, **SETUP)
    assert result.evaluations == 200
    assert "200 evaluations" in capsys.readouterr().err.splitlines()[-1]
    *_, before, last = result.history
    assert before.evaluations < last.evaluations and before.fitness > last.fitness
    assert error(last.formula) == last.fitness == result.best_fitness
    assert (
        evolve(error, max_evaluations=last.evaluations - 1, **SETUP).best_fitness == before.fitness
    )


@pytest.mark.parametrize(
    ("fitness", "arguments"),
    [
        (error, {}),
        (errors, {}),
        (error, {"algorithm": "pipe"}),
        (error, {"algorithm": "hill"}),
        (errors, {"algorithm": GP}),
        (MAJORITY.wrong, {"variables": 5, "operators": "nand"}),
        (MAJORITY.errors, {"variables": 5, "operators": "nand"}),
    ],
)
def test_a_checkpoint_goes_on_as_if_unbroken(fitness, arguments, tmp_path):
    def run(count, **more):
        result = evolve(fitness, max_evaluations=count, **SETUP | arguments | more)
        return result.front, result.evaluations, result.ask()

    for count in (21, 77):
        run(count, checkpoint=tmp_path / "run")
    assert run(110, checkpoint=tmp_path / "run") == run(110)


def scaled(a):
    return config.K * a


@pytest.mark.filterwarnings("ignore::sapwood.kernels.custom.SlowOperatorWarning")
def test_a_checkpoint_of_another_problem_is_refused_and_kept(tmp_path):
    path, config.K, shift = tmp_path / "run", 2.0, 0
    setup = SETUP | {"operators": ["+", scaled], "checkpoint": path, "max_evaluations": 30}

    def fitness(formula):
        return error(formula) + shift

    evolve(fitness, **setup)
    content = path.read_bytes()
    with pytest.raises(ValueError, match="another max_size"):
        evolve(fitness, **setup, max_size=9)
    shift = 1
    with pytest.raises(ValueError, match="another fitness"):
        evolve(fitness, **setup)
    config.K = 3.0
    with pytest.raises(ValueError, match="another operators"):
        evolve(fitness, **setup)
    assert path.read_bytes() == content


class Simulation:
    def __init__(self, goal, noise):
        self.goal, self.noise, self.random = goal, noise, np.random.default_rng(0)

    def cost(self, formula):
        return abs(formula(X)[0] - self.goal) + self.noise * self.random.random()


def test_a_checkpoint_tells_a_changed_object_from_noise(tmp_path):
    def run(simulation, name, count):
        return evolve(simulation.cost, max_evaluations=count, checkpoint=tmp_path / name, **SETUP)

    run(Simulation(2, noise=0), "exact", 30)
    with pytest.raises(ValueError, match="another fitness"):
        run(Simulation(3, noise=0), "exact", 40)
    before = run(Simulation(2, noise=1), "noisy", 30)
    assert run(Simulation(2, noise=1), "noisy", 40).history[0] == before.history[0]


def test_an_operator_reads_the_present_state():
    state = np.zeros(1)

    def sensed(a):
        return a + state[0]

    with pytest.warns(SlowOperatorWarning, match="outside"):
        formula = Evolution(**SETUP | {"operators": [sensed]}).parse("sensed(x)")
        for state[0] in (1, 2):
            assert formula([[10]])[0] == 10 + state[0]


def test_an_estimator_sees_a_changed_attribute_of_a_module():
    for config.K in (2.0, 3.0):
        model = SymbolicRegressor(operators=[scaled], algorithm="gp", max_evaluations=1, max_size=2)
        formula = model.fit(X, config.K * X[:, 0]).formula_
        assert formula(X) == pytest.approx(config.K * X[:, 0])


def test_other_processes_give_the_same_result():
    here, rows = os.getpid(), X

    def elsewhere(formula):
        assert os.getpid() != here
        return np.abs(formula(rows) - rows[:, 0] ** 3 - 2.7).sum()

    there = evolve(elsewhere, n_jobs=2, max_evaluations=60, **SETUP)
    assert there.front == evolve(error, max_evaluations=60, **SETUP).front


def test_trials_are_the_runs_of_their_seeds():
    space = {"variables": 5, "operators": "and or", "target": 0, "max_evaluations": 300}
    found = trials(MAJORITY.wrong, seeds=[3, 4], **space)
    assert found.runs[1].evaluations == evolve(MAJORITY.wrong, random_state=4, **space).evaluations


def test_the_figures_of_trials():
    counts = [(True, 10), (True, 40), (True, 400), (False, 500)]
    found = Trials(tuple(Trial(0, solved, n, 0, 0, None) for solved, n in counts), 500)
    assert [(n, share.value) for n, share in found.curve] == [(10, 0.25), (40, 0.5), (400, 0.75)]
    assert found.calls.value == pytest.approx((10 * 40 * 400 * 1000) ** 0.25)
    assert found.effort.value == 10 * math.ceil(math.log(0.01) / math.log(0.75))
    assert all(low <= value <= high for value, low, high in (found.calls, found.success()))
    assert str(found).startswith("solved 75% [30%, 95%] of 4 runs")
