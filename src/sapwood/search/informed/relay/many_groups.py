"""Many groups: a few dozen are enough to find the form, and the rest get their constants last."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sapwood.search.informed.drafts import Draft
from sapwood.search.informed.drafts.fitter import Fitter
from sapwood.search.informed.drafts.multistart import fit_from_many_starts
from sapwood.search.protocol import Rows

_SEARCHED = 48  # groups
_MOST_FORMS = 5  # that are fitted to all groups


def few_of(whole: Fitter) -> Fitter:
    """Return the fitter of the largest groups, or of all if they are few."""
    if not whole.groups or whole.count <= _SEARCHED:
        return whole
    problem, groups = whole.problem, whole.groups_of(whole.problem.rows)
    shuffled = np.random.default_rng(0).permutation(whole.count)
    sizes = np.bincount(groups, minlength=whole.count)[shuffled]
    numbers = np.zeros(whole.count)
    numbers[shuffled[np.argsort(-sizes, kind="stable")[:_SEARCHED]]] = 1 + np.arange(_SEARCHED)
    kept = numbers[groups] > 0
    X, y, weight = (array[kept] for array in problem.rows)
    X[:, problem.columns.index(whole.groups.column)] = numbers[groups[kept]]
    problem = replace(problem, rows=Rows(X, y, weight / weight.mean()))
    return Fitter(problem, whole.template, replace(whole.groups, count=_SEARCHED))


def spread(draft: Draft, whole: Fitter) -> Draft:
    """Return a draft of the few groups with a value for each of all, taken from the few in turn."""
    return draft._replace(values={n: np.resize(v, whole.count) for n, v in draft.values.items()})


def widened(drafts: list[Draft], whole: Fitter) -> list[Draft]:
    """Return the best draft and some that are smaller, fitted to all groups. The best is first."""
    sizes = [whole.template.filled(draft.parts).size for draft in drafts]
    smaller = [d for k, d in enumerate(drafts) if all(sizes[k] < size for size in sizes[:k])]
    best, *others = (whole.fitted(spread(draft, whole)) for draft in smaller[:_MOST_FORMS])
    if best.own and best.loss > whole.floor:
        found = fit_from_many_starts(best, whole, 0).values
        own = {name: found[name] for name in found if name in best.own}
        again = whole.fitted(best._replace(values=best.values | own))
        best = again if again.loss < best.loss else best
    return [best, *others]
