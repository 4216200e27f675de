import json
import math
import pickle

import numpy as np
import pytest

from sapwood.models.network.arrays import CONTINUOUS, NONE, VARIABLE
from sapwood.models.network.description import BayesianNetwork, Split
from sapwood.models.network.learning import learn


def fit(columns, levels, first_parents=None, conditions=None, min_width=0.01):
    variables = [
        (count, (first_parents or {}).get(index, 0), *(conditions or {}).get(index, (NONE, 0, 0)))
        for index, count in enumerate(levels)
    ]
    network = learn(np.array(variables, VARIABLE), np.array(columns, float), 0.5, min_width)
    values = [tuple(map(str, range(count))) or None for count in levels]
    return BayesianNetwork.from_arrays(network, "abcdefgh", values)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def mixed(rng):
    """c exists where b is 1 and lies near 10 a; d tells whether c is above its median."""
    a, b = rng.integers(2, size=(2, 2000))
    c = np.where(b == 1, 10 * a + rng.random(2000), np.nan)
    d = c > np.nanmedian(c)
    return fit([a, b, c, d], [2, 2, CONTINUOUS, 2], conditions={2: (1, 1, 1)})


def test_independent_variables_get_no_edges_and_keep_their_frequencies(rng):
    columns = rng.choice(3, size=(6, 1000), p=[0.6, 0.3, 0.1])
    network = fit(columns, [3] * 6)
    assert network.edges == []
    assert np.allclose(network.sample(20_000).mean(axis=1), columns.mean(axis=1), atol=0.02)


def test_a_parent_may_be_any_earlier_variable_within_reach(rng):
    columns = rng.integers(4, size=(6, 500))
    columns[5] = (columns[0] + 1) % 4
    network = fit(columns, [4] * 6)
    assert network.edges == [("a", "f")]
    table = network.sample(300)
    assert (table[5] == (table[0] + 1) % 4).all()
    assert fit(columns, [4] * 6, first_parents={5: 1}).edges == []


def test_a_tree_tests_a_second_parent_only_where_it_matters(rng):
    a, b = rng.integers(2, size=(2, 400))
    network = fit([a, b, a & b], [2, 2, 2])
    assert network.parents("c") == ["a", "b"]
    assert len(network["c"].tree) == 5


@pytest.mark.parametrize("seed", range(20))
def test_every_split_is_the_best_by_the_bayesian_dirichlet_score(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(30, 400))
    columns = rng.integers(4, size=(5, count))
    columns[4] = np.where(rng.random(count) < 0.7, np.maximum(*columns[:2]), columns[4])
    tree, classes = fit(columns, [4] * 5)["e"].tree, len(set(columns[4]))

    def score(rows):
        fits = sum(math.lgamma(m + 1) for m in np.bincount(columns[4, rows]))
        return math.lgamma(classes) - math.lgamma(rows.sum() + classes) + fits

    def gain(rows, yes):
        return score(rows & yes) + score(rows & ~yes) - score(rows) - 0.5 * math.log(count)

    stack = [(0, np.ones(count, bool))]
    while stack:
        index, rows = stack.pop()
        best = max(gain(rows, column == value) for column in columns[:4] for value in range(4))
        if isinstance(node := tree[index], Split):
            yes = columns[node.condition.subject] == node.condition.low
            assert 0 < gain(rows, yes) == pytest.approx(best)
            stack += [(node.yes, rows & yes), (node.yes + 1, rows & ~yes)]
        else:
            assert best <= 0
            assert sum(node.counts) == rows.sum()


def test_a_continuous_variable_can_be_child_and_parent_and_absent(mixed):
    a, b, c, d = mixed.sample(3000)
    assert (np.isnan(c) == (b == 0)).all()
    assert np.mean(np.abs(c - 10 * a - 0.5)[b == 1] < 0.6) > 0.95
    assert mixed.parents("d") == ["c"]
    assert np.mean((d == 1) == (c > 5)) > 0.95


def test_a_continuous_variable_is_split_at_its_median(rng):
    for count in (50, 51, 200):
        values = rng.integers(20, size=count) / 2
        median = np.sort(values)[(count - 1) // 2]
        condition = fit([values, values > median], [CONTINUOUS, 2])["b"].tree[0].condition
        assert condition[1:] in ((None, median), (np.nextafter(median, np.inf), None))


def test_kernels_are_as_wide_as_the_mean_gap_but_no_narrower_than_the_floor():
    assert fit([[0, 1, 6]], [CONTINUOUS])["a"].tree[0].width == 3
    drawn = fit([[2.0] * 9], [CONTINUOUS], min_width=0.25).sample(5000)
    assert (drawn.mean(), drawn.std()) == pytest.approx((2, 0.25), abs=0.02)


def test_a_variable_that_never_exists_is_never_drawn():
    network = fit([[0, 0, 0], [np.nan] * 3], [2, CONTINUOUS], conditions={1: (0, 1, 1)})
    assert np.isnan(network.sample(10)[1]).all()


def test_a_network_survives_json_and_pickle(mixed):
    text = json.dumps(mixed.to_dict(), allow_nan=False)
    for copy in BayesianNetwork.from_dict(json.loads(text)), pickle.loads(pickle.dumps(mixed)):
        assert copy == mixed
        assert np.array_equal(copy.sample(50, seed=1), mixed.sample(50, seed=1), equal_nan=True)


@pytest.mark.parametrize("damage", [{"yes": 99}, {"yes": 0}, {"if": [3, 0, 0]}])
def test_a_damaged_tree_is_refused_by_name(mixed, damage):
    data = json.loads(json.dumps(mixed.to_dict()))
    data["variables"][3]["tree"][0] |= damage
    with pytest.raises(ValueError, match="'d' is damaged"):
        BayesianNetwork.from_dict(data)


def test_a_network_explains_itself():
    network = fit([[0] * 30 + [1] * 10] * 2, [2, 2])
    assert str(network).splitlines()[1:] == ["a: 0 75%, 1 25%", "b: 0 75%, 1 25% | a"]
    assert network.explain("b") == "a is 0?\n  yes: 0 100% (of 30)\n  no: 1 100% (of 10)"
    with pytest.raises(KeyError, match="no variable 'z'"):
        network.parents("z")
