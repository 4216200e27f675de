"""Replacing all that a formula does with one column by a single shape.

Climbs soon find which columns multiply each other. But they often imitate a logarithm, a peak or a
rise to a level by several pieces, and no one move takes all of those away.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from sapwood.fitting.fitter import Fit, Fitter
from sapwood.fitting.snapping import loosened, simplest
from sapwood.fitting.solver import ROUGH
from sapwood.language import products
from sapwood.language.formula import Formula
from sapwood.language.nodes import Variable
from sapwood.language.parameters import Parameter, is_fitted
from sapwood.search.shapes.sites import Placer, Site, summed, terms_of

_MOST_COLUMNS = 4
_FITS = 8  # for each column
_PROMISING, _PROGRESS = 8.0, 1.0  # nats


@np.errstate(all="ignore")
def reshaped(formula: Formula, placer: Placer, fitter: Fitter) -> Formula | None:
    """Return a formula of a lower price, if replacing some columns in turn gives one."""
    first = best = fitter.fit(formula)
    with suppress(ArithmeticError):
        for name in _tangled(formula)[:_MOST_COLUMNS]:
            best = min(best, _with_a_shape(best, name, placer, fitter), key=fitter.price)
    return best.formula if fitter.price(best) < fitter.price(first) - _PROGRESS else None


def _tangled(formula: Formula) -> list[str]:
    """The columns that are more than plain powers, the most involved first."""
    knots = dict.fromkeys(formula.variables, -1)

    def count(terms: products.Sum, depth: int) -> None:
        for _, powers, factors in terms:
            for name, power in powers.items():
                knots[name] += 1 + depth + (is_fitted(power) or power % 1 != 0)
            for factor in factors:
                is_alone = len(products.variables_of(factor)) == 1
                for argument in factor.arguments:
                    is_scaled = len(argument) == 1 and is_fitted(argument[0].coefficient)
                    count(argument, depth + (is_alone or is_scaled))

    count(products.read(formula), 0)
    return sorted((name for name in knots if knots[name] > 0), key=lambda name: -knots[name])


def _with_a_shape(fit: Fit, name: str, placer: Placer, fitter: Fitter) -> Fit:
    sites = list(_sites(fit.formula, name, placer))
    proposals = placer.proposals(sites, [Formula.variable(name)], _FITS)
    fits = (fitter.fit(each, ROUGH) for each in proposals if fitter.rules.admits(each))
    best = min(fits, key=fitter.price, default=fit)
    return simplest(best, fitter) if fitter.price(best) < fitter.price(fit) + _PROMISING else fit


def _sites(formula: Formula, name: str, placer: Placer) -> Iterator[Site]:
    """A shape replaces all terms that read a column, or one, and keeps their other factors."""
    terms = [term for term in terms_of(formula) if term.variables]
    rest = tuple(term for term in terms if name not in term.variables)
    reading = [term for term in terms if name in term.variables]
    places = [(rest, _without(reading, name, placer))] if reading else []
    for term in reading if len(reading) > 1 else ():
        host = _without([term], name, placer)
        places += [(rest, host), (tuple(other for other in terms if other is not term), host)]
    for kept, host in dict.fromkeys(places):
        if host.variables:
            yield from (Site(kept, host), Site((*kept, host), host))
        else:
            yield Site(kept)


def _without(terms: Sequence[Formula], name: str, placer: Placer) -> Formula:
    """The sum of some terms, with a column held at its value on the row where that is largest."""
    problem, X, total = placer.problem, placer.rows.X, summed(terms)
    row = np.nan_to_num(abs(total.with_columns(problem.columns)(X))).argmax()
    held = total.replaced({Variable(name): Parameter(X[row, problem.columns.index(name)])})
    return loosened(problem.shortest(held))
