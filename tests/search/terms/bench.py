"""An island on a small table, and entries into its compiled steps, for tests of one step."""

import math

import numpy as np

from sapwood import Formula
from sapwood.fitting.rows import Rows
from sapwood.kernels.forms.nodes import COLUMN, MAX_NODES, NODE, PRODUCT, SUM
from sapwood.kernels.forms.workspace import MAGNITUDE, PLAIN
from sapwood.kernels.jit import kernel
from sapwood.language.operators import resolve_operators
from sapwood.models.terms.grammar import ITS_MAGNITUDE, ITSELF
from sapwood.search.problem import Problem
from sapwood.search.terms.climbing.windows import set_window
from sapwood.search.terms.knowledge import Learner, raw
from sapwood.search.terms.pricing.cost import subtree_cost
from sapwood.search.terms.pricing.sizes import written_size
from sapwood.search.terms.rewriting.brackets import normalise
from sapwood.search.terms.rewriting.refining import refine
from sapwood.search.terms.rewriting.relaxing import choose_columns, loosen, relax
from sapwood.search.terms.rewriting.tidy import tidy
from sapwood.search.terms.setting_up import Setup
from sapwood.search.terms.sweeps.drawing import PLAINEST
from sapwood.search.terms.sweeps.uses import sweep_for_form
from sapwood.search.terms.translation import to_form

COLUMNS = ("x0", "x1", "x2")
X = np.random.default_rng(0).uniform(1, 3, (200, 3))
_TIDY, _NORMALISE, _REFINE, _RELAX, _COST, _SIZE, _SWEEP_TERMS, _SWEEP_FACTORS = range(8)


@kernel(allocates=False)
def _run(islands, form, step):
    """One kernel for all steps, so that what they share is compiled once."""
    island = islands[0]
    work, rules, dice = island.work, island.rules, island.dice
    work.window, work.effort = island.archive.windows[PLAIN], 0
    if step == _TIDY:
        tidy(form, work)
    elif step == _NORMALISE:
        normalise(form, work, rules)
    elif step == _RELAX:
        loosen(form, 0, rules, dice)
        choose_columns(island.active, form, work.table, island.request.model, dice)
        relax(form, 1, form[0].span, False, island.active, work.table, dice)
    elif step == _REFINE:
        return refine(form, work, rules)
    elif step == _COST:
        return subtree_cost(form, 0, rules)
    elif step == _SIZE:
        return written_size(form, rules)
    else:
        link, scale = (ITSELF, PLAIN) if step == _SWEEP_TERMS else (ITS_MAGNITUDE, MAGNITUDE)
        set_window(island, link, scale, work.window.effective_rows)
        found = sweep_for_form(form, island, PLAINEST, False)
        return refine(form, work, rules) if found else math.inf
    return math.nan


class Bench:
    def __init__(self, y=X[:, 0], operators=None, seed=0):
        rows = Rows(X, y, np.ones(len(y)))
        problem = Problem(rows, COLUMNS, resolve_operators(operators), 64)
        self.setup = Setup(problem, snap=True)
        self.islands = self.setup.island()
        raw(self.islands["request"]["model"])[:] = raw(
            Learner(problem, self.setup, 0).start().model
        )
        self.islands["dice"]["random"], self.islands["schedule"]["overcounting"] = seed + 1, 1

    def form(self, text):
        nodes = to_form(Formula.parse(text), COLUMNS, self.setup.vocabulary.calls)
        form = np.zeros(MAX_NODES, NODE)
        form[: len(nodes)] = nodes
        return form

    def formula(self, form):
        assert_well_formed(form)
        return self.setup.formula(form).with_columns(COLUMNS)

    def tidy(self, form):
        _run(self.islands, form, _TIDY)

    def normalise(self, form):
        _run(self.islands, form, _NORMALISE)

    def relax(self, form):
        _run(self.islands, form, _RELAX)

    def refine(self, form):
        return _run(self.islands, form, _REFINE)

    def cost(self, form):
        return _run(self.islands, form, _COST)

    def size(self, form):
        return _run(self.islands, form, _SIZE)

    def sweep(self, factors, effort=2e7):
        """The form that a sweep finds for y, pruned as a climb would, or None."""
        form, self.islands["sweep"]["deadline"] = np.zeros(MAX_NODES, NODE), effort
        loss = _run(self.islands, form, _SWEEP_FACTORS if factors else _SWEEP_TERMS)
        return form if loss < math.inf else None


def assert_well_formed(form, index=0):
    """Children fill their parent's span. Products lie in sums, and only there."""
    node, child = form[index], index + 1
    assert (
        (node["span"] == 1) if node["kind"] == COLUMN else node["span"] > (node["kind"] != PRODUCT)
    )
    while child < index + node["span"]:
        assert (form[child]["kind"] == PRODUCT) == (node["kind"] == SUM)
        assert_well_formed(form, child)
        child += form[child]["span"]
    assert child == index + node["span"]


def random_text(random, depth):
    """A formula that is defined on X."""
    if depth == 0:
        return random.choice([*COLUMNS, "0.7", "2"])
    a, b = random_text(random, depth - 1), random_text(random, random.integers(depth))
    shapes = ["({} + {})", "({}*{})", "({}/{})", "sqrt({})", "({})^2", "({})^1.3", "log(2 + {})"]
    return random.choice([*shapes, "exp(0.3 - 0.01*{})", "(2 + sin({} + 5.1))"]).format(a, b)
