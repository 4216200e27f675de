"""`Evolution`: a search for any fitness, which the caller drives by `ask` and `tell`, or `run`."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from numbers import Integral, Real
from typing import Any

import numpy as np

from sapwood.language.checks import SettingError, whole_number
from sapwood.language.formula import Formula
from sapwood.language.operators import OperatorSpec, resolve_operators
from sapwood.run.budget import check_max_time
from sapwood.run.clock import start_clock
from sapwood.run.fitness import Fitness, as_fitness, open_scorer
from sapwood.run.interrupt import stop_on_interrupt
from sapwood.run.seeds import derive, fresh_seed
from sapwood.run.user_functions import up_to_date
from sapwood.search.algorithms import WHOLE_PROGRAM_ALGORITHMS, settings_class
from sapwood.search.programs import record
from sapwood.search.programs.model import Model
from sapwood.search.programs.settings import Custom, ModelSettings
from sapwood.search.programs.space import Batch, Space
from sapwood.search.programs.validation import check_batch

AlgorithmLike = str | ModelSettings | type[Model]

DEFAULT_EVALUATIONS = 20_000
DEFAULT_MAX_SIZE = 64
# What a model is told in place of a lower fitness, so that its differences stay finite.
LOWEST_FITNESS = -1e300


class Evolution:
    """A search in progress, for callers who own the loop. It can be pickled at any point.

    >>> search = Evolution(variables=["x"], operators="+ - *", random_state=0)
    >>> for _ in range(100):
    ...     search.tell([abs(f([[3.0]])[0] - 12) for f in search.ask()])

    Parameters
    ----------
    variables : list of str, or int
        Their names, or a count for x0, x1 and so on. `formula(X)` reads an array in this order.
    operators : str or sequence, default=None
        As for the estimators.
    algorithm : {"pipe", "boap", "gp"}, a settings object or a subclass of `Model`, default="pipe"
        The search.
    constants : bool, default=True
        Whether formulas may contain numbers. PIPE and GP draw them from [0, 1).
    max_size : int, default=64
        The most nodes in a formula, up to 2,047.
    prior : object, default=None
        The `distribution` of an earlier search by the same algorithm, to start from.
    random_state : int, default=None
        A seed. The one in use, given or drawn, is kept as `seed`.
    """

    def __init__(
        self,
        *,
        variables: int | Iterable[str],
        operators: OperatorSpec | None = None,
        algorithm: AlgorithmLike = "pipe",
        constants: bool = True,
        max_size: int = DEFAULT_MAX_SIZE,
        prior: object | None = None,
        random_state: int | None = None,
    ) -> None:
        settings = _settings(algorithm)
        self.space = Space(
            resolve_operators(up_to_date(operators)),
            _names(variables),
            whole_number("max_size", max_size, 1),
            bool(constants),
        )
        self.seed = (
            fresh_seed() if random_state is None else whole_number("random_state", random_state, 0)
        )
        with start_clock():
            self.model = settings.model(self.space, derive(self.seed, "model"))
        if prior is not None:
            self.model.start_from(prior)
        self._record = record.empty_record(self.space.max_size, -math.inf)
        self._batch: Batch | None = None
        self._fitness = np.empty(0)
        self._waiting: deque[tuple[int, Formula]] = deque()

    @property
    def front(self) -> list[record.Entry]:
        """Each formula that is better than all smaller ones, smallest first."""
        return record.entries(self._record, self.space)

    @property
    def best(self) -> Formula:
        """The formula of lowest fitness, and the smallest of those."""
        if self.best_fitness == math.inf:
            raise ValueError(
                f"None of the {self.evaluations:,} evaluations so far gave a finite fitness. "
                "Check that the fitness function returns a number for simple formulas."
            )
        return self.front[-1].formula

    @property
    def best_fitness(self) -> float:
        """The fitness of `best`, or infinity while there is none."""
        return float(self._record.to_beat[-1])

    @property
    def evaluations(self) -> int:
        """How many scores were given, repeats included."""
        return int(self._record.counts[record.EVALUATIONS])

    @property
    def distribution(self) -> object | None:
        """What the model has learned, in the form that `prior` takes. GP has none."""
        return self.model.distribution()

    def ask(self) -> list[Formula]:
        """Return the formulas that wait for a fitness. They stay the same until `tell`."""
        if self._batch is None:
            self._start_batch()
        return [formula for _, formula in self._waiting]

    def tell(self, fitness: Iterable[float]) -> None:
        """Take a fitness for each formula of `ask`, in order. NaN marks one that failed."""
        if self._batch is None:
            raise ValueError("No formulas are waiting for a fitness. Call ask() before tell().")
        values = [as_fitness(value) for value in fitness]
        if len(values) != len(self._waiting):
            raise ValueError(
                f"tell() got {len(values)} values for the {len(self._waiting)} formulas of ask(). "
                "Give one for each, in order, and NaN for one that failed."
            )
        for value in values:
            self._take(value)
        self._learn_if_complete()

    def run(
        self,
        fitness: Fitness,
        *,
        max_evaluations: int | None = None,
        max_time: float | None = None,
        target: float = -math.inf,
        repeats: int = 1,
        client: Any = None,
    ) -> Evolution:
        """Ask and tell until a limit is reached or Ctrl-C is pressed, and return this search.

        Parameters
        ----------
        fitness : function
            Takes a `Formula` and returns a number. Lower is better.
        max_evaluations : int, default=None
            The most calls of `fitness`. With neither limit, it is 20,000.
        max_time : float, default=None
            The most seconds, not counting compiling. It is checked between calls.
        target : float, default=-inf
            A fitness that is good enough to stop at.
        repeats : int, default=1
            For a noisy fitness. A formula that would join the front is scored this many times. It
            counts with the mean of all scores but the first, which was selected for being low.
        client : dask.distributed.Client or str, default=None
            A cluster, or its scheduler's address, whose workers score each batch.
        """
        if not callable(fitness):
            raise TypeError(f"fitness must be a function of a formula, not {fitness!r}.")
        check_max_time(max_time)
        if not isinstance(target, Real) or math.isnan(target):
            raise SettingError("target", target, "a number")
        repeats = whole_number("repeats", repeats, 1)
        calls = DEFAULT_EVALUATIONS if max_time is None else math.inf
        if max_evaluations is not None:
            calls = whole_number("max_evaluations", max_evaluations, repeats)
        last, seconds = self.evaluations + calls - repeats, max_time or math.inf

        with (
            stop_on_interrupt() as stop,
            open_scorer(fitness, self.space, client, stop) as scorer,
            start_clock() as clock,
        ):

            def overdue() -> bool:
                return clock() >= seconds

            ahead: deque[float] = deque()  # the scores of the first formulas that wait
            while self.evaluations <= last and (ahead or not (overdue() or stop.is_set())):
                if self._batch is None:
                    self._start_batch()
                if self._waiting and not ahead:
                    count = max(1, min(scorer.width(), last - self.evaluations + 1))
                    formulas = [formula for _, formula in islice(self._waiting, int(count))]
                    ahead.extend(scorer.scores(formulas, overdue))
                if ahead:
                    self._measure(ahead.popleft(), partial(scorer.scores, overdue=overdue), repeats)
                self._learn_if_complete()
                if self.best_fitness <= target:
                    break
        return self

    def __repr__(self) -> str:
        best = f"{self.best}, fitness {self.best_fitness:.6g}" if self.front else "nothing yet"
        return f"<Evolution after {self.evaluations:,} evaluations: {best}>"

    def _start_batch(self) -> None:
        batch = check_batch(self.model.sample(), self.space)
        fits = np.diff(batch.starts) <= self.space.max_size
        self._waiting.extend(
            zip(np.flatnonzero(fits).tolist(), self.space.formulas(batch, fits), strict=True)
        )
        self._record.counts[record.EVALUATIONS] += len(fits) - len(self._waiting)
        self._batch, self._fitness = batch, np.full(len(fits), math.inf)

    def _measure(
        self, value: float, scores: Callable[[list[Formula]], list[float]], repeats: int
    ) -> None:
        """Take the first score of the next formula, or its repeats if it would join the front."""
        _, formula = self._waiting[0]
        if repeats > 1 and value < self._record.to_beat[formula.size]:
            if not (again := scores([formula] * (repeats - 1))):
                value = math.inf  # The cluster was stopped, and the first score proves nothing.
            else:
                value = as_fitness(sum(again) / len(again))
            self._record.counts[record.EVALUATIONS] += len(again)
        self._take(value)

    def _take(self, value: float) -> None:
        index, _ = self._waiting[0]
        record.note(self._record, self._batch, index, value)
        self._fitness[index] = max(value, LOWEST_FITNESS)
        self._waiting.popleft()

    def _learn_if_complete(self) -> None:
        if self._batch is not None and not self._waiting:
            self.model.update(self._batch, self._fitness)
            self._batch = None


def _settings(algorithm: AlgorithmLike) -> ModelSettings:
    if isinstance(algorithm, type) and issubclass(algorithm, Model):
        return Custom(algorithm)
    if isinstance(algorithm, str) and algorithm in WHOLE_PROGRAM_ALGORITHMS:
        return settings_class(algorithm)()
    if not isinstance(algorithm, ModelSettings):
        raise ValueError(
            f"algorithm={algorithm!r} cannot minimise an arbitrary fitness. Use 'pipe', 'boap', "
            "'gp', settings such as Pipe(), or a subclass of Model."
        )
    return algorithm


def _names(variables: int | Iterable[str]) -> tuple[str, ...]:
    if isinstance(variables, Integral):
        return tuple(f"x{k}" for k in range(whole_number("variables", variables, 0)))
    if isinstance(variables, str) or not isinstance(variables, Iterable):
        raise TypeError(f"variables={variables!r} is not valid. Use a list of names, or a count.")
    return tuple(sorted(variables) if isinstance(variables, set | frozenset) else variables)
