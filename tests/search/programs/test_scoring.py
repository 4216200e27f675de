import math

import numpy as np
import pytest

from sapwood import Batch, Formula, Gp, Space
from sapwood.language.operators import resolve_operators
from sapwood.search.programs.objective import Metric, Objective
from sapwood.search.programs.record import entries
from sapwood.search.programs.scoring import Scorer

SPACE = Space(resolve_operators("+ * % sin exp rlog"), ("a", "b"), 30)
RANDOM = np.random.default_rng(0)
X, WEIGHT = RANDOM.normal(size=(301, 2)), RANDOM.uniform(0.5, 2, 301)
Y = (X[:, 0] > 0).astype(float)


def line_error(values):
    design = np.column_stack([values - values.mean(), np.ones(301)]) * np.sqrt(WEIGHT)[:, None]
    fitted = design @ np.linalg.lstsq(design, Y * np.sqrt(WEIGHT), rcond=None)[0]
    return (Y - fitted / np.sqrt(WEIGHT)) ** 2


ROW_LOSSES = {
    Metric.SQUARED: lambda values: (Y - values) ** 2,
    Metric.ABSOLUTE: lambda values: np.abs(Y - values),
    Metric.WRONG_SIGN: lambda values: (values >= 0) != Y,
    Metric.RESCALED: line_error,
}


def scorer(loss=Metric.ABSOLUTE, **arguments):
    return Scorer(SPACE, Objective(X, Y, WEIGHT, loss), **arguments)


def encode(*texts):
    return SPACE.encode(map(Formula.parse, texts))


@pytest.mark.parametrize("loss", Metric)
def test_fitness_equals_the_loss_of_the_delivered_formula(loss):
    batch = Gp(population_size=200, max_initial_depth=3).model(SPACE, 0).sample()
    checked = 0
    for formula, fitness in zip(SPACE.formulas(batch), scorer(loss).score(batch), strict=True):
        values = formula(X)
        if np.abs(values).max() < 1e6:
            assert fitness == pytest.approx(WEIGHT @ ROW_LOSSES[loss](values), rel=1e-9)
            checked += 1
    assert checked > 150


@pytest.mark.parametrize("loss", Metric)
def test_overflow_and_excess_size_score_infinity(loss):
    batch = encode("exp(1000*a)", "exp(1000*a)*0", "+".join("a" * 16))
    assert scorer(loss).score(batch).tolist() == [math.inf] * 3


def test_the_record_keeps_what_beats_all_smaller_programs_and_when_it_came():
    judge = scorer(Metric.WRONG_SIGN, target=0)
    judge.score(encode("b", "sin(b)*b*b"))
    assert not judge.solved
    judge.score(encode("a + a + a", "a + a", "a*1"))
    assert (judge.solved, judge.evaluations, judge.found_at) == (True, 5, 3)
    assert [str(entry.formula) for entry in entries(judge.record, SPACE)] == ["b", "a + a"]


@pytest.mark.parametrize("program", [[6, 0], [6, 7], [9], [-1], [0, 6, 7], [math.nan], []])
def test_a_malformed_program_is_refused(program):
    with pytest.raises(ValueError, match=r"sample\(\)"):
        scorer().score(SPACE.batch([[6], program]))


@pytest.mark.parametrize("starts", [[0], [0, 5], [1, 2], [0, 2, 1]])
def test_a_batch_that_points_outside_its_arrays_is_refused(starts):
    with pytest.raises(ValueError, match="at least one program"):
        scorer().score(Batch([6, 7], [0, 0], starts))
