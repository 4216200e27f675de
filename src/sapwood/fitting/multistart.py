"""The best values of a formula's constants, where they are not known even roughly.

Many starts are drawn and screened with their linear constants solved for, and the best are fitted.
Then each term in turn is drawn again, around the rows that the others miss, while the rest stay.
"""

from __future__ import annotations

import math
from collections.abc import Collection

import numpy as np

from sapwood.fitting.losses import SQUARED, Loss
from sapwood.fitting.model import Batch, Model
from sapwood.fitting.roles import WAVES
from sapwood.fitting.rows import Array
from sapwood.fitting.solver import ROUGH, Solution, linearised, solve, with_linear_solved
from sapwood.fitting.starts import Starts

_ROWS, _GROUP_ROWS = 256, 48  # on which starts are tried: of a table, and of each of its groups
_SCREENED_ROWS, _MOST_SCREENED = 50_000, 600  # over all starts, and the most starts
_FITTED_ROWS, _LEAST_FITTED, _MOST_FITTED = 3_000, 3, 24
_WAVE_EFFORT = 3  # times the starts, as a frequency has a minimum for each row
_SAME = 1e-4  # of the loss: fits that end so close have found the same minimum
_AGREEING = 3  # starts that end at the best minimum, after which a formula of one part is done
MOST_SWEEPS, _IDLE_SWEEPS = 8, 2


class _Hunt:
    """The best values so far for each group, which has all constants to itself."""

    def __init__(self, model: Model, batch: Batch, loss: Loss, seed: int) -> None:
        self.model, self.loss, self.groups = model, loss, len(model.values)
        self.batch = batch.thinned(_ROWS if self.groups == 1 else _GROUP_ROWS)
        self.starts = Starts(model, self.batch, np.random.default_rng(seed))
        self.best = solve(model, [self.batch], loss, model.values, ROUGH, apart=True)
        self.hits = np.zeros(self.groups, np.intp)
        self.floor = 1e-24 * float(self.batch.weight @ self.batch.y**2)

    def try_again(self, unknown: Collection[int], focused: bool) -> bool:
        """Draw some constants anew. Returns whether that was an improvement."""
        rows, linear = len(self.batch.y), set(self.model.linear.tolist())
        count = int(np.clip(_SCREENED_ROWS // rows, _LEAST_FITTED, _MOST_SCREENED))
        count *= _WAVE_EFFORT if WAVES.intersection(self.starts.tree.names) else 1
        values = np.tile(self.best.values, (count, 1))
        values = self.starts.draw(values, {*unknown} - linear, self._focus() if focused else None)
        if self.groups > 1:  # Groups are alike, so the best of one is a good start for the others.
            donors = self.starts.random.integers(self.groups, size=len(values) // 4)
            values[: len(donors)] = self.best.values[donors]
        values[:, self.model.linear] = 0.0
        screened = linearised(self.model, [self.batch.repeated(count)], SQUARED, values)
        if linear:
            screened = with_linear_solved(self.model, screened)
        kept = min(int(np.clip(_FITTED_ROWS // rows, _LEAST_FITTED, _MOST_FITTED)), count)
        leaders = np.argsort(screened.losses.reshape(count, -1), axis=0, kind="stable")[:kept]
        values = screened.values[(leaders * self.groups + np.arange(self.groups)).ravel()]
        return self._take(
            solve(self.model, [self.batch.repeated(kept)], self.loss, values, ROUGH, True)
        )

    def _focus(self) -> Array | None:
        squares = (self.batch.y - self.model(self.batch, self.best.values)) ** 2 * self.batch.weight
        squares = squares + squares.mean() / 4
        return squares / squares.sum() if 0 < squares.sum() < math.inf else None

    def _take(self, ends: Solution) -> bool:
        """Keep each group's best. Of equals take the plainest: sin(x), and not -sin(-x)."""
        values, losses, grams = (
            np.concatenate([old, new]).reshape(-1, *old.shape)
            for old, new in zip(self.best, ends, strict=True)
        )
        tied = losses <= (1 + _SAME) * losses.min(axis=0) + self.floor
        oddness = ((values < 0) + 1e-3 * np.log1p(abs(values))).sum(axis=2)
        best = np.where(tied, np.nan_to_num(oddness), np.inf).argmin(axis=0), np.arange(self.groups)
        self.hits = self.hits * tied[0] + tied[1:].sum(axis=0)
        self.best = Solution(values[best], losses[best], grams[best])
        return not tied[0].all()

    def plainest(self) -> Array:
        """The best values without needless minus signs, and without whole turns in a phase."""
        for number in range(self.best.values.shape[1]):
            for change in (abs, lambda v: np.remainder(v + math.pi, 2 * math.pi) - math.pi):
                values = self.best.values.copy()
                values[:, number] = change(values[:, number])
                trial = linearised(self.model, [self.batch], self.loss, values)
                if len(self.model.linear) and self.loss.is_quadratic:
                    trial = with_linear_solved(self.model, trial)
                self._take(trial)
        return self.best.values


@np.errstate(all="ignore")
def best_values(
    model: Model, batch: Batch, loss: Loss, unknown: Collection[int], seed: int, sweeps: int
) -> Array:
    """Return values that are no worse than the model's. Those not `unknown` start as they are."""
    hunt = _Hunt(model, batch, loss, seed)
    terms: dict[int, list[int]] = {}
    for number in sorted(set(unknown) - set(model.linear.tolist())):
        terms.setdefault(hunt.starts.tree.outermost_term(model.places[number][0]), []).append(
            number
        )
    idle = 0
    for _ in range(sweeps if terms or len(model.values) > 1 else 0):
        improved = hunt.try_again(unknown, focused=False)
        for numbers in terms.values() if len(terms) > 1 else ():
            improved |= hunt.try_again(numbers, focused=True)
        idle = 0 if improved else idle + 1
        settled = idle > 0 and len(terms) <= 1 and hunt.hits.min() >= _AGREEING
        if settled or idle == _IDLE_SWEEPS or hunt.best.losses.sum() <= hunt.floor:
            break
    return hunt.plainest()
