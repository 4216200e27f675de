"""`SymbolicRegressor`: the scikit-learn front of a fit."""

from __future__ import annotations

import sys
from dataclasses import fields
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import cloudpickle
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from sapwood.estimators import inputs, saved
from sapwood.estimators.settings import DEFAULT_MAX_SIZE, Settings
from sapwood.estimators.summary import display, summarise

if TYPE_CHECKING:
    from sapwood.estimators.result import Result
    from sapwood.run.rounds import Progress, Watcher
    from sapwood.search.protocol import Algorithm


class SymbolicRegressor(RegressorMixin, BaseEstimator):
    """Finds a short formula that predicts `y` from the columns of `X`.

    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(1, 3, (200, 2))
    >>> model = SymbolicRegressor(random_state=0).fit(X, X[:, 0] / X[:, 1])
    >>> print(model.formula_)
    x0/x1

    Parameters
    ----------
    algorithm : {"terms", "pipe", "boap", "gp"} or a settings object, default="terms"
        The search. `Terms(...)`, `Pipe(...)`, `Boap(...)` and `Gp(...)` hold its settings.
    operators : str or sequence, default=None
        What formulas may be made of: names or symbols, as in "+ - * / sqrt", Python functions and
        `Operator` objects. The default suits scientific data.
    max_size : int, default=64
        The most nodes in a formula. Each operator, variable and constant counts 1.
    max_time : float, default=None
        Seconds for the whole fit, not counting compiling.
    max_evaluations : int, default=None
        Candidates to score, rounded up to a whole round. With neither limit, the algorithm's own
        count applies, and the search ends early once it stops improving.
    prior : object, default=None
        The `distribution_` of a related fit, to start from.
    n_jobs : int, default=None
        Threads; all cores by default. It never changes the result of a given count of evaluations.
    device : {"cpu", "cuda"}, default="cpu"
        "cuda" screens many more candidates on an NVIDIA GPU. It needs the extra `sapwood[cuda]`.
    random_state : int or RandomState, default=None
        Fixes the result, unless `max_time` or Ctrl-C ends the search.
    verbose : int, default=0
        If not 0, print progress and the summary to standard error.

    Attributes
    ----------
    formula_ : Formula
        The formula that `predict` uses.
    front_ : list of Entry
        The best formula at each size, smallest first, with `formula`, `size`, `loss` (the weighted
        mean squared error over all rows) and `test_loss`.
    test_loss_ : float or None
        The loss of `formula_` on the held-out rows, before its constants were refitted to include
        them. None if the rows were too few to hold any out.
    outliers_ : list of int
        The rows that the chosen formula misses grossly, worst first.
    distribution_ : object or None
        What the search learned.
    history_ : list of Moment
        The best `loss` on the search rows, against `evaluations` and `seconds`.
    n_evaluations_ : int
        As `max_evaluations`, with `seed_` as `random_state`, it replays the fit exactly.
    seed_ : int
        `random_state`, or the seed that was drawn in its place.
    stop_reason_ : {"solved", "stalled", "evaluations", "time", "interrupted"}
        Why the search ended.
    """

    def __init__(
        self,
        *,
        algorithm: str | Algorithm = "terms",
        operators: Any = None,
        max_size: int = DEFAULT_MAX_SIZE,
        max_time: float | None = None,
        max_evaluations: int | None = None,
        prior: Any = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.algorithm = algorithm
        self.operators = operators
        self.max_size = max_size
        self.max_time = max_time
        self.max_evaluations = max_evaluations
        self.prior = prior
        self.n_jobs = n_jobs
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        progress: Watcher | None = None,
    ) -> Self:
        """Search for formulas, and choose one. Ctrl-C ends the search and keeps the best so far.

        `X` is an array, whose columns are called x0, x1 and so on, or a pandas or polars frame.
        `progress` is called a few times a second with the `evaluations`, `seconds`, `loss`,
        `share` of the budget and `best` formula so far.
        """
        from sapwood.estimators.fitting import fit_table  # Loads Numba.

        parameters = self.get_params(deep=False)
        if isinstance(self.random_state, np.random.RandomState):
            parameters["random_state"] = int(self.random_state.randint(2**31))
        settings = Settings(**parameters)

        # A stand-in reads the columns, so that a fit which fails leaves an earlier one whole.
        reader = SymbolicRegressor()
        target = name if isinstance(name := getattr(y, "name", None), str) and name else "y"
        inputs.check_numeric(X)
        X, y = validate_data(reader, X, y, dtype=np.float64, ensure_all_finite=False)
        named = hasattr(reader, "feature_names_in_")
        columns = tuple(reader.feature_names_in_) if named else inputs.default_names(X.shape[1])
        inputs.check_finite(X, columns)
        y = inputs.check_target(y, target)
        weight = inputs.check_weights(sample_weight, len(y))
        table = inputs.Table(X, y, weight, columns, named, target)

        watcher = progress or (_print_progress if self.verbose else None)
        self._adopt(settings, fit_table(table, settings, watcher))
        if self.verbose:
            print(self.summary(), file=sys.stderr)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Return `formula_` on each row, in float64. It is NaN where the formula is undefined."""
        check_is_fitted(self)
        inputs.check_numeric(X)
        X = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite=False)
        inputs.check_finite(X, self._result.columns)
        return self.formula_(X)

    def select(self, *, size: int | None = None) -> Self:
        """Use the front's formula of this size from now on. None returns to the fit's choice."""
        check_is_fitted(self)
        return self._adopt(self._settings, self._result.select(size))

    def summary(self) -> str:
        """Return the front, the formula in use, its errors and any warnings, as text."""
        check_is_fitted(self)
        return summarise(self._result)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, for `sapwood.load`. A failure leaves an earlier file whole."""
        check_is_fitted(self)
        saved.write_model(path, self._settings, self._result)

    def _adopt(self, settings: Settings, result: Result) -> Self:
        """Take on a result, and the settings that gave it, as the fitted state."""
        self._settings = settings
        self._result = result
        self.n_features_in_ = len(result.columns)
        if result.named:
            self.feature_names_in_ = np.array(result.columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.formula_ = result.selected.formula
        self.test_loss_ = result.selected.test_loss
        self.front_ = list(result.front)
        self.outliers_ = result.outliers
        self.distribution_ = result.distribution
        self.history_ = result.history
        self.n_evaluations_ = result.evaluations
        self.seed_ = result.seed
        self.stop_reason_ = result.stop_reason
        return self

    # Plain pickle refers to a function by name, which finds nothing in another process if a script
    # or a notebook defined it. Cloudpickle carries such operators along.
    def __getstate__(self) -> dict[str, bytes]:
        return {"cloudpickle": cloudpickle.dumps(super().__getstate__())}

    def __setstate__(self, state: dict[str, bytes]) -> None:
        super().__setstate__(cloudpickle.loads(state["cloudpickle"]))


def load(path: str | PathLike[str], operators: Any = None) -> SymbolicRegressor:
    """Read a model that `save` or `sapwood fit --out` wrote. No code in the file is ever run.

    A model that was fitted with your own operators needs them again, as `operators=[function]`.
    """
    settings, result = saved.read_model(path, operators)
    parameters = {field.name: getattr(settings, field.name) for field in fields(settings)}
    return SymbolicRegressor(**parameters)._adopt(settings, result)


def _print_progress(progress: Progress) -> None:
    print(
        f"{progress.seconds:6.1f} s {progress.evaluations:>13,} evaluations  "
        f"loss {progress.loss:<10.4g} {display(progress.best)}",
        file=sys.stderr,
    )
