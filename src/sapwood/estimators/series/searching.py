"""One search on a series: for the departure from its trend, in features that have no trend."""

from __future__ import annotations

import math
import sys
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.fitting.split import Holdout
from sapwood.estimators.frames import Frame
from sapwood.estimators.result import Result
from sapwood.estimators.series.design import Design
from sapwood.estimators.series.lags import earlier_name
from sapwood.estimators.series.observations import carried_forward
from sapwood.estimators.table import Examples, Target, make_table
from sapwood.fitting.front import Entry, build_front
from sapwood.fitting.sample import MOST_ROWS, Sample
from sapwood.language.formula import Formula, Node, Variable
from sapwood.run.seeds import derive

if TYPE_CHECKING:
    from sapwood.estimators.fitting.fit import Fit

# A forecast gains from weak terms that a law would do without, so the choice is by this many nats
# for each node, which is close to Akaike's criterion, rather than by description length.
_NATS_PER_NODE = 1.0
_EXACT = 1e-24  # of the mean square: a loss below this is rounding
# A formula is unstable if, run on for so many steps from so many places in the series, it has to
# be held within its bounds on more than this share of the runs.
_TRIAL_STEPS, _TRIALS, _MOST_HELD = 24, 100, 0.02
# So is one that has to be held within the first steps of the forecast itself.
_FIRST_STEPS = 6


def search_series(fit: Fit, design: Design) -> Result:
    """Search on all usable steps. The formulas are for the adjusted values, trend included."""
    recurrence, encoding, name = design.recurrence, design.encoding, design.series.name
    values, columns = design.adjusted[design.rows], design.at(design.rows)
    features = {str(feature): feature for feature in _features(design)}
    frame = Frame({text: feature(columns) for text, feature in features.items()}, len(values))
    departure = values - recurrence.anchor(columns)
    table = make_table(Examples(frame, (Target(name, departure),)), keep=features)
    rows = np.random.default_rng(derive(fit.seed, "split")).permutation(len(values))
    found = fit.search(
        table, departure, name, holdout=Holdout(rows, rows, rows[:0], rows[:0], "ordered")
    )

    def written(formula: Formula) -> Formula:
        nodes: list[Node] = []
        for node in formula.nodes:
            nodes += features[node.name].nodes if isinstance(node, Variable) else [node]
        whole = Formula(nodes)
        return whole if recurrence.trend == "level" else (recurrence.anchor + whole).simplify()

    def measured(formula: Formula) -> Entry:
        loss = float(np.mean(np.square(formula(columns) - values)))
        return Entry(encoding.decoded(formula), formula.size, loss)

    # Where the search finds no relation, only the trend is left to choose from.
    related = bool(found.selected.formula.variables)
    plain = recurrence.anchor if recurrence.trend == "walk" else Formula.constant(values.mean())
    fallback = measured(plain)
    entries = [(measured(written(entry.formula)), entry) for entry in found.front]
    entries = [pair for pair in entries if pair[0].size <= fit.settings.max_size]
    floor = _EXACT * float(np.mean(values**2)) + sys.float_info.min

    def nats(pair: tuple[Entry, Entry]) -> float:
        return len(values) / 2 * math.log(pair[0].loss + floor) + _NATS_PER_NODE * pair[1].size

    eligible = [pair for pair in entries if related or not pair[1].formula.variables]
    ranked = (entry for entry, _ in sorted([*eligible, (fallback, fallback)], key=nats))
    chosen = next(
        e for e in ranked if e is fallback or e.loss <= floor or _is_stable(e.formula, design)
    )
    return replace(
        found,
        front=build_front([fallback, *(entry for entry, _ in entries)], chosen, floor),
        chosen_size=chosen.size,
        selected_size=chosen.size,
        variance=float(values.var()),
        outliers=design.rows[found.outliers].tolist(),
        tested={},
        rivals=(),
        sample=_sample(design),
    )


def _sample(design: Design) -> Sample:
    """The last steps, in order."""
    rows, variables = design.rows[-MOST_ROWS:], design.encoding.variables
    columns = {leaf: design.columns[variable.name][rows] for leaf, variable in variables.items()}
    return Sample(columns, design.adjusted[rows], np.ones(len(rows)), len(design.rows))


def _features(design: Design) -> list[Formula]:
    """The past, the regressors and, for a series that wanders, the changes in those."""
    recurrence = design.recurrence
    features = recurrence.features() + list(map(Formula.variable, recurrence.ranges))
    amounts = {
        leaf.name: Formula([variable])
        for leaf, variable in design.encoding.variables.items()
        if isinstance(leaf, Variable) or leaf.kind == "number"
    }
    changing = [n for n in design.delayed if {n, earlier_name(n)} <= amounts.keys()]
    changes = [amounts[name] - amounts[earlier_name(name)] for name in changing]
    return features + changes if recurrence.trend == "walk" else features


def _is_stable(formula: Formula, design: Design) -> bool:
    formula, recurrence = design.encoding.encoded(formula), design.recurrence
    places = np.linspace(0, len(design.rows) - 1, min(_TRIALS, len(design.rows)), dtype=np.intp)
    last = len(design.adjusted) - 1
    origins = np.append(design.rows[places], last + 1)
    past = recurrence.past(carried_forward(design.adjusted), origins)
    future = (design.at(np.minimum(origins + step, last)) for step in range(_TRIAL_STEPS))
    held: NDArray[np.bool_] = np.array([held for _, held in recurrence.run(formula, past, future)])
    within = origins + np.arange(_TRIAL_STEPS)[:, None] <= last
    share = (held & within)[:, :-1].any(axis=0).mean()
    return bool(share <= _MOST_HELD and not held[:_FIRST_STEPS, -1].any())
