"""Replacing all that a formula does with a column, or a product of some, by a single shape.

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
from sapwood.search.shapes.sites import Placer, Site, inner_product, summed, terms_of

_MOST_COLUMNS = 4
_FITS = 16  # for each column. The scan is too coarse to tell one peak from another.
_PROMISING, _PROGRESS = 8.0, 1.0  # nats


@np.errstate(all="ignore")
def reshaped(formula: Formula, placer: Placer, fitter: Fitter) -> Formula | None:
    """Return a formula of a lower price, if replacing some columns in turn gives one."""
    first = best = fitter.fit(formula)
    with suppress(ArithmeticError, ValueError):  # A constant may overflow once a column is held.
        columns = [[Formula.variable(name)] for name in _tangled(formula)[:_MOST_COLUMNS]]
        for inputs in filter(None, [inner_product(formula), *columns]):
            best = min(best, _with_a_shape(best, inputs, placer, fitter), key=fitter.price)
    return best.formula if fitter.price(best) < fitter.price(first) - _PROGRESS else None


def _tangled(formula: Formula) -> list[str]:
    """The columns that appear as more than one whole power, the most involved first."""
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


def _with_a_shape(fit: Fit, inputs: Sequence[Formula], placer: Placer, fitter: Fitter) -> Fit:
    sites = list(_sites(fit.formula, set(inputs[0].variables), placer))
    proposals = placer.proposals(sites, inputs, _FITS)
    fits = (fitter.fit(each, ROUGH) for each in proposals if fitter.rules.admits(each))
    admitted = (each for each in fits if fitter.rules.admits(each.formula))
    best = min(admitted, key=fitter.price, default=fit)
    return simplest(best, fitter) if fitter.price(best) < fitter.price(fit) + _PROMISING else fit


def _sites(formula: Formula, names: set[str], placer: Placer) -> Iterator[Site]:
    """A shape replaces all terms that read some columns, or one, and keeps their other factors."""
    terms = [term for term in terms_of(formula) if term.variables]
    rest = tuple(term for term in terms if names.isdisjoint(term.variables))
    reading = [term for term in terms if term not in rest]
    places = [(rest, _without(reading, names, placer))] if reading else []
    for term in reading if len(reading) > 1 else ():
        host = _without([term], names, placer)
        places += [(rest, host), (tuple(other for other in terms if other is not term), host)]
    if len(names) > 1 and len(reading) == 1:
        places.append((rest, _without_factors(reading[0], names)))
    for kept, host in dict.fromkeys(places):
        if host.variables:
            yield from (Site(kept, host), Site((*kept, host), host))
        else:
            yield Site(kept)


def _without(terms: Sequence[Formula], names: set[str], placer: Placer) -> Formula:
    """A sum of terms, with some columns held at their values on the row where it is largest."""
    problem, X, total = placer.problem, placer.rows.X, summed(terms)
    row = np.nan_to_num(abs(total.with_columns(problem.columns)(X))).argmax()
    cells = {Variable(name): Parameter(X[row, problem.columns.index(name)]) for name in names}
    return loosened(problem.shortest(total.replaced(cells)))


def _without_factors(term: Formula, names: set[str]) -> Formula:
    """A term without its brackets and calls that read only some columns. Their powers stay."""
    first = products.read(term)[0]
    kept = tuple(factor for factor in first.factors if not products.variables_of(factor) <= names)
    return loosened(products.write((first._replace(factors=kept),)))
