import copy
import subprocess
import sys

import numpy as np
import pytest

from sapwood.language.operators import resolve_operators
from sapwood.models.zigzag.genomes import Genomes
from sapwood.search.boap.population import Population, merge, select
from sapwood.search.boap.settings import Boap
from sapwood.search.programs.objective import Metric, Objective
from sapwood.search.programs.scoring import Scorer
from sapwood.search.programs.space import Space

OPERATORS = resolve_operators("add sub mul")
SPACE = Space(OPERATORS, ("a", "b", "c"), max_size=30)
X = np.random.default_rng(0).uniform(-1, 1, (40, 3))
LAW = X[:, 0] * X[:, 1] + X[:, 2] * X[:, 2]


def scorer(y=LAW, space=SPACE):
    return Scorer(space, Objective(X, y, np.full(len(y), 1 / len(y)), Metric.SQUARED))


def trained(evaluations, y=LAW, space=SPACE, seed=0, **settings):
    model, judge = Boap(**settings).model(space, seed), scorer(y, space)
    model.advance(judge, evaluations)
    return model, judge


def population(rows, fitness, keys):
    genes = np.array(rows, np.int32)
    genomes = Genomes(genes, np.zeros(genes.shape), (genes > 0).sum(axis=1))
    return Population(genomes, np.array(fitness, float), np.array(keys, np.uint64))


def test_it_finds_a_law():
    _, judge = trained(100_000, duplicates="fitness")
    assert judge.best()[1] < 1e-20


def test_it_tunes_a_constant_beyond_the_range_that_it_starts_from():
    _, judge = trained(60_000, y=2.7 * X[:, 0], duplicates="fitness", population_size=300)
    assert judge.best()[1] < 1e-4


def test_a_fifth_is_crossed_after_each_generation_but_never_the_best():
    model, judge = Boap(population_size=100, initial_genes=6).model(SPACE, 0), scorer()
    sizes, best = [], []
    for _ in range(41):
        if model.parents is not None:
            assert model.members.best() not in model.parents
        fitness = judge.score(batch := model.sample())
        model.update(batch, fitness)
        sizes.append(len(fitness))
        best.append(model.members.fitness.min())
    assert sizes[:3] == [100, 100, 20]
    assert set(sizes[1::2]) == {100}
    assert max(sizes[2::2]) == 20
    assert best == sorted(best, reverse=True)


@pytest.mark.parametrize("crossover", [0, 0.2])
def test_only_crossover_makes_genomes_longer(crossover):
    model, _ = trained(5000, population_size=200, initial_genes=8, crossover=crossover)
    assert (model.members.genomes.lengths.max() > 8) == (crossover > 0)


def test_reach_bounds_the_edges_and_they_can_be_turned_off():
    def spans(**settings):
        network = trained(15_000, **settings)[0].distribution()
        position = {variable.name: index // 3 for index, variable in enumerate(network.variables)}
        return {position[child] - position[parent] for parent, child in network.edges}

    assert spans(edges=False) == set()
    assert spans(reach=2) == {0, 1, 2}
    assert max(spans(reach=None)) > 4


def test_a_copy_goes_on_as_the_original_does_even_if_it_is_inspected():
    model, _ = trained(1500, population_size=100)
    twin = copy.deepcopy(model)
    assert twin.distribution().variables[0].name == "symbol0"
    for each in model, twin:
        each.advance(scorer(), 1000)
    assert np.array_equal(model.members.fitness, twin.members.fitness)
    assert not np.array_equal(*(trained(200, seed=s)[0].members.fitness for s in (1, 2)))


def test_a_prior_starts_from_good_programs_and_matches_columns_by_name():
    prior = trained(30_000, population_size=300, tournament=6)[0].distribution()
    shuffled = Space(resolve_operators("sin mul add sub"), ("c", "a", "b"), 30)
    objective = Objective(X[:, [2, 0, 1]], LAW, np.full(40, 1 / 40), Metric.SQUARED)
    fresh, primed = Boap().model(shuffled, 1), Boap().model(shuffled, 1)
    primed.start_from(prior)
    fresh, primed = (Scorer(shuffled, objective).score(m.sample()) for m in (fresh, primed))
    assert np.quantile(primed, 0.1) < np.quantile(fresh, 0.005)


def test_another_kind_of_prior_is_refused():
    with pytest.raises(ValueError, match="prior is a dict that BOAP did not learn"):
        Boap().model(SPACE, 0).start_from({})


@pytest.mark.parametrize("seed", range(30))
def test_any_settings_give_valid_programs_under_any_fitness(seed):
    rng = np.random.default_rng(seed)
    operators = resolve_operators("add sin if")[: rng.integers(1, 4)]
    space = Space(operators, ("B", "end"), int(rng.integers(1, 12)), constants=bool(seed % 2))
    model = Boap(
        population_size=int(rng.integers(2, 70)),
        max_genes=int(rng.integers(1, 20)),
        reach=[0, 1, None][seed % 3],
        crossover=rng.choice([0, 0.2, 1]),
        split_penalty=rng.choice([0, 0.5]),
        duplicates=rng.choice(["fitness", "program"]),
    ).model(space, 2**64 - 1 - seed)
    for _ in range(12):
        batch = model.sample()
        sizes = np.diff(batch.starts)
        depths = np.cumsum(1 - space.arities[batch.symbols])
        assert 1 <= sizes.min() <= sizes.max() <= space.max_size
        assert (depths[batch.starts[1:] - 1] == 1 + np.arange(len(sizes))).all()
        assert np.isfinite(batch.constants).all()
        model.update(batch, rng.choice([-1.0, 0.0, np.inf, rng.normal()], len(sizes)))
    names = model.distribution()["symbol0"].values
    assert len(set(names)) == len(names)


@pytest.mark.parametrize(
    ("genes", "fitness", "key", "expected"),
    [
        ([8, 8, 6], 4, 9, [4, 7]),  # better than both, and replaces the nearer, not the worse
        ([8, 8, 6], 6, 9, [5, 7]),  # better than the farther one only
        ([8, 8, 6], 4, 2, [5, 7]),  # a duplicate
        ([6, 6, 9], 6, 9, [5, 6]),
    ],
)
def test_an_offspring_competes_with_its_nearest_member(genes, fitness, key, expected):
    members = population([[8, 8, 8], [6, 6, 6]], [5, 7], [1, 2])
    merge(members, population([genes], [fitness], [key]), 50, np.ones(1, np.uint64))
    assert members.fitness.tolist() == expected


def test_of_two_equally_fit_genomes_the_shorter_is_better():
    members = population([[8, 8, 8], [8, 0, 0]] * 500, [5] * 1000, range(1000))
    assert members.best() == 1
    assert np.mean(select(members, 2, np.ones(1, np.uint64)) % 2) == pytest.approx(0.75, abs=0.05)


@pytest.mark.parametrize(
    "setting",
    [
        {"population_size": 1},
        {"population_size": 10**9},
        {"max_genes": 0},
        {"initial_genes": 2.5},
        {"tournament": 0},
        {"edges": "no"},
        {"reach": -1},
        {"split_penalty": float("nan")},
        {"constant_noise": -1},
        {"window": 0},
        {"duplicates": "all"},
        {"crossover": 20},
    ],
)
def test_a_bad_setting_is_named(setting):
    ((name, value),) = setting.items()
    with pytest.raises(ValueError, match=rf"Boap\({name}={value!r}\): give"):
        Boap(**setting)


def test_settings_and_saved_networks_load_no_numba():
    code = (
        "import sys, sapwood.models.network.description, sapwood.search.boap.settings as s;"
        "s.Boap(); print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
