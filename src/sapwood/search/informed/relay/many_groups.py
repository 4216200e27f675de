"""Many groups: a few dozen are enough to find the form, and the rest get their constants last."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sapwood.search.informed.drafts import Draft
from sapwood.search.informed.drafts.fitter import Fitter
from sapwood.search.informed.drafts.multistart import fit_from_many_starts
from sapwood.search.protocol import Rows

_SEARCHED = 48  # groups, the largest
_MOST_FORMS = 5  # that are fitted to all groups


def largest_groups(fitter: Fitter) -> Fitter:
    """Return the fitter of the largest groups, or of all if they are few."""
    if not fitter.groups or fitter.count <= _SEARCHED:
        return fitter
    problem, groups = fitter.problem, fitter.groups_of(fitter.problem.rows)
    shuffled = np.random.default_rng(0).permutation(fitter.count)
    sizes = np.bincount(groups, minlength=fitter.count)[shuffled]
    numbers = np.zeros(fitter.count)
    numbers[shuffled[np.argsort(-sizes, kind="stable")[:_SEARCHED]]] = 1 + np.arange(_SEARCHED)
    kept = numbers[groups] > 0
    X, y, weight = (array[kept] for array in problem.rows)
    X[:, problem.columns.index(fitter.groups.column)] = numbers[groups[kept]]
    problem = replace(problem, rows=Rows(X, y, weight / weight.mean()))
    return Fitter(problem, fitter.template, replace(fitter.groups, count=_SEARCHED))


def resized(draft: Draft, fitter: Fitter) -> Draft:
    """Return a draft of the few groups with a value for each of all, taken from the few in turn."""
    return draft._replace(values={n: np.resize(v, fitter.count) for n, v in draft.values.items()})


def fitted_to_all(drafts: list[Draft], fitter: Fitter) -> list[Draft]:
    """Return the best draft and some that are smaller, fitted to all groups. The best is first."""
    sizes = [fitter.template.filled(draft.parts).size for draft in drafts]
    smaller = [d for k, d in enumerate(drafts) if all(sizes[k] < size for size in sizes[:k])]
    best, *others = (fitter.fitted(resized(draft, fitter)) for draft in smaller[:_MOST_FORMS])
    if best.own and best.loss > fitter.floor:
        found = fit_from_many_starts(best, fitter, 0).values
        own = {name: found[name] for name in found if name in best.own}
        again = fitter.fitted(best._replace(values=best.values | own))
        best = again if again.loss < best.loss else best
    return [best, *others]
