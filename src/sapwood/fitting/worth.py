"""What a table's rows are worth, judged by what its best formula leaves."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sapwood.fitting import dependence
from sapwood.fitting.dependence import Dependence
from sapwood.fitting.fitter import Fit, Fitter
from sapwood.fitting.rows import first_of_each_site
from sapwood.language.formula import Formula
from sapwood.language.nodes import SUM, operands

LAW_LEAVES = 0.01  # of the variance, at most
READABLE_SIZE = 25
_CONTRIVED_FORM = 30.0  # nats. A sum of five peaks costs about half of that.
_OVERLAP = 0.8  # a correlation between two terms


def effective_rows(fits: Sequence[Fit], fitter: Fitter) -> Dependence:
    """Return what the rows are worth, given some formulas that were fitted to them."""
    # A formula with a constant for most sites would hide that their replicates agree.
    most = fitter.most_constants
    # One that is bent to the heaviest rows would make their weights look like precisions.
    even = dependence.weights(fitter.rows.weight, None).share if fitter.precision is None else 1.0
    ranked = sorted(fits, key=lambda fit: (fit.constants > most, fitter.price(fit, even)))
    best = ranked[0]
    if best.loss <= fitter.floor:
        return fitter.copies
    judges = [best]
    # A long, contrived curve can follow any smooth error, and would hide that there is one.
    is_long = len(fitter.columns) == 1 and best.formula.size > READABLE_SIZE
    if is_long and _is_contrived(best.formula, fitter):
        close = (fit for fit in ranked if fit.loss < LAW_LEAVES * fitter.baseline)
        judges.append(next((fit for fit in close if not _is_contrived(fit.formula, fitter)), best))
    return _least(*(_judged_by(fit, fitter) for fit in judges))


def _is_contrived(formula: Formula, fitter: Fitter) -> bool:
    """Whether a form is very unusual, or two of its terms largely cancel or repeat each other."""
    terms = [fitter.values(formula.like(nodes)) for nodes, _ in operands(formula.nodes, SUM)]
    varying = [values for values in terms if np.ptp(values)]
    overlap = len(varying) > 1 and abs(np.triu(np.corrcoef(varying), 1)).max() > _OVERLAP
    return bool(overlap or fitter.form_cost(formula) > _CONTRIVED_FORM)


def _judged_by(fit: Fit, fitter: Fitter) -> Dependence:
    (X, y, weight), has_scale = fitter.rows, fitter.loss.has_scale
    fitted, residuals, deviations = fitter.scatter(fit.formula)
    used = [place for place, name in enumerate(fitter.columns) if name in fit.formula.variables]
    scores, unexplained = np.nan_to_num(residuals / deviations), fit.loss / fitter.baseline
    left = dependence.Residuals(scores, fitted, X[:, used], fit.constants, unexplained)
    worst = _least(fitter.copies, dependence.replicates(X, left, 0.0 if has_scale else 1.0))
    if has_scale:
        # Rows that are known to agree would also look like a pattern, so one stands for each site.
        rows = first_of_each_site(X) if worst.share < 1 else np.arange(len(y))
        pattern = dependence.smoothness(left.take(rows))
        if (position := fitter.provenance.position) is not None:
            pattern = _least(pattern, dependence.drift(position[rows], left.take(rows)))
        worst = _least(worst, pattern._replace(share=pattern.share * worst.share))
    if fitter.precision is not None:
        return worst
    uneven = dependence.weights(weight, residuals if has_scale else None)
    return _least(worst, uneven)._replace(share=worst.share * uneven.share)


def _least(*found: Dependence) -> Dependence:
    return min(Dependence(), *found, key=lambda each: each.share)
