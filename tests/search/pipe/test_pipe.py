import json
import math
from collections import Counter

import numpy as np
import pytest

from sapwood import Formula, Model, Pipe, Space
from sapwood.experiments.pipe_paper import regression
from sapwood.language.operators import resolve_operators
from sapwood.search.algorithms import restore_distribution
from sapwood.search.pipe import model as pipe_model
from sapwood.search.programs.scoring import Scorer

SPACE = Space(resolve_operators("+ * sin"), ("x", "y"), 60)
ADD, MUL, SIN, X, Y, CONSTANT = range(6)
INITIAL = np.array([0.2 / 3] * 3 + [0.8 / 3] * 3)


def quiet(**settings):
    """A model that only adapts."""
    settings = {"mutation_probability": 0, "elitist_probability": 0} | settings
    return Pipe(**settings).model(SPACE, 0)


def teach(model, *scored):
    batch = SPACE.encode(Formula.parse(text) for text, _ in scored)
    model.update(batch, np.array([fitness for _, fitness in scored], float))


def at(model, *slots):
    node = 0
    for slot in slots:
        node = model.state.tree.children[node, slot]
        assert node >= 0
    return model.state.tree.probabilities[node]


def nodes_in_use(model):
    return len(model.state.tree.free) - model.state.tree.free_count[0]


def papers_loop(probabilities, learning_rate, quality):
    """Section 3, phase 3, word for word."""
    p = np.array(probabilities)
    target = p.prod() + (1 - p.prod()) * learning_rate * quality
    while p.prod() < target:
        p += 0.1 * learning_rate * (1 - p)
    return p


def test_the_tree_starts_as_a_root_and_grows_on_demand():
    model = quiet(population_size=200)
    assert nodes_in_use(model) == 1
    assert at(model) == pytest.approx(INITIAL)
    largest = np.diff(model.sample().starts).max()
    assert nodes_in_use(model) >= largest > 3


def test_symbols_are_drawn_with_the_probabilities_of_equation_1():
    batch = quiet(population_size=20_000).sample()
    shares = np.bincount(batch.symbols[batch.starts[1:] - 1]) / 20_000
    assert shares == pytest.approx(INITIAL, abs=0.01)


@pytest.mark.parametrize("rate", [0.01, 0.2, 1.0 - 1e-9])
def test_adapting_equals_the_papers_loop(rate):
    model = quiet(learning_rate=rate, prune_threshold=1)
    teach(model, ("x + sin(y)", 1))
    found = [at(model)[ADD], at(model, 0)[X], at(model, 1)[SIN], at(model, 1, 0)[Y]]
    assert found == pytest.approx(papers_loop(INITIAL[[ADD, X, SIN, Y]], rate, 1))
    assert at(model).sum() == pytest.approx(1)
    assert at(model)[X] / at(model)[SIN] == pytest.approx(4)


def test_dividing_by_the_sum_takes_back_part_of_the_gain():
    model = quiet(learning_rate=0.2, divide_by_sum=True)
    teach(model, ("x", 1))
    raised = INITIAL.copy()
    raised[X] = papers_loop([INITIAL[X]], 0.2, 1)[0]
    assert at(model) == pytest.approx(raised / raised.sum())


@pytest.mark.parametrize(("elite", "later", "quality"), [(1, 7, 2 / 8), (-3, 1, 4 / 8)])
def test_a_worse_generation_teaches_less(elite, later, quality):
    model = quiet(learning_rate=0.2, epsilon=1)
    teach(model, ("x", elite))
    before = at(model)[Y]
    teach(model, ("y", later))
    assert at(model)[Y] == pytest.approx(papers_loop([before], 0.2, quality)[0])


def test_of_equally_fit_programs_the_shorter_is_learned():
    model = quiet()
    teach(model, ("x + y", 1), ("y", 1), ("x", 2))
    assert at(model).argmax() == Y


def test_a_generation_of_failures_teaches_nothing():
    model = quiet()
    teach(model, ("x", math.inf))
    assert at(model).tolist() == pytest.approx(INITIAL.tolist())


@pytest.mark.parametrize(("threshold", "reused"), [(0.3, True), (0.99, False)])
def test_a_stored_constant_is_reused_above_the_threshold(threshold, reused):
    model = quiet(learning_rate=0.5, constant_threshold=threshold, population_size=50)
    teach(model, ("0.125", 1))
    drawn = [f.root for f in SPACE.formulas(model.sample()) if isinstance(f.root, float)]
    assert len(drawn) > 10
    assert {value == 0.125 for value in drawn} == {reused}


def test_elitist_steps_pull_the_tree_back_to_the_best_program():
    shares = []
    for chance in (0, 0.9):
        model = quiet(elitist_probability=chance, learning_rate=0.1, epsilon=1e6)
        teach(model, ("x", 1))
        for _ in range(20):
            teach(model, ("y", 2))
        shares.append(at(model)[X])
    assert shares[0] < 0.1 < 0.5 < shares[1]


def test_mutation_follows_equations_4_and_5():
    changed = Counter()
    for seed in range(600):
        model = Pipe(learning_rate=0, mutation_probability=1, mutation_rate=0.4).model(SPACE, seed)
        teach(model, ("x + sin(y)", 1))
        ratios = at(model) / INITIAL
        raised = ratios > ratios.min() * 1.001
        changed[raised.sum()] += 1
        expected = INITIAL + raised * 0.4 * (1 - INITIAL)
        assert at(model) == pytest.approx(expected / expected.sum())
    mean = sum(count * times for count, times in changed.items()) / 600
    assert mean == pytest.approx(1 / math.sqrt(4), abs=0.08)


def test_pruning_keeps_only_the_arguments_of_a_near_certain_symbol():
    model = quiet(learning_rate=0.5, prune_threshold=0.9, population_size=200)
    model.sample()
    for _ in range(5):
        teach(model, ("sin(x)", 1))
    assert nodes_in_use(model) == 2


def test_the_elite_regrows_nodes_that_were_pruned():
    model = quiet(learning_rate=0.95, prune_threshold=0.9, epsilon=1e9)
    teach(model, ("x*y", 1))
    teach(model, ("x", 2))
    assert nodes_in_use(model) == 1
    model.state = model.state._replace(rules=model.state.rules._replace(elitist_probability=0.999))
    teach(model, ("x", 2))
    assert at(model, 1)[Y] > 0.9


def test_depth_and_size_are_limited_even_when_terminals_have_no_probability():
    sizes = [f.size for f in SPACE.formulas(quiet(terminal_probability=0).sample())]
    assert 58 <= min(sizes) <= max(sizes) <= 60
    deep = SPACE.formulas(quiet(terminal_probability=0, max_depth=3).sample())
    assert {formula.depth for formula in deep} == {4}


@pytest.mark.parametrize("cells", [pipe_model.MOST_CELLS, 1])
def test_the_compiled_loop_equals_sampling_and_updating_in_any_pool(monkeypatch, cells):
    monkeypatch.setattr(pipe_model, "MOST_CELLS", cells)
    task = regression()
    space = Space(task.space.operators, ("x",), 40)
    results = []
    for advance in (pipe_model.PipeModel.advance, Model.advance):
        model, scorer = Pipe(terminal_probability=0.3).model(space, 1), Scorer(space, task.train)
        advance(model, scorer, 3000)
        results.append((scorer.best(), scorer.evaluations, model.distribution()))
        tree = model.state.tree
        linked = [0, *tree.children[tree.children >= 0], *tree.free[: tree.free_count[0]]]
        assert sorted(linked) == list(range(len(tree.free)))
    assert results[0] == results[1]
    assert (len(tree.free) == 120) == (cells == 1)


def test_a_distribution_survives_json_and_starts_a_run_on_other_columns():
    model = quiet(learning_rate=0.999)
    teach(model, ("0.125*sin(y)", 1))
    learned = restore_distribution(json.loads(json.dumps(model.distribution().to_dict())))
    assert learned == model.distribution()
    assert "root.1: sin 100%" in str(learned)

    other = Space(resolve_operators("sin - *"), ("y", "sin"), 20)
    fresh = Pipe(population_size=100).model(other, 0)
    fresh.start_from(learned)
    assert Counter(map(str, other.formulas(fresh.sample())))["0.125*sin(y)"] > 15


@pytest.mark.parametrize(
    "setting",
    [
        {"population_size": 0},
        {"population_size": 2.5},
        {"learning_rate": 1.5},
        {"learning_rate": math.nan},
        {"elitist_probability": 1},
        {"epsilon": -1},
        {"max_depth": -1},
        {"islands": 0},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=f"Pipe.{next(iter(setting))}="):
        Pipe(**setting)
