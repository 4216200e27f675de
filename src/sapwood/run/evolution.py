"""`Evolution`: a search for any fitness, which the caller drives by `ask` and `tell`, or `run`."""

from __future__ import annotations

import math
import sys
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from numbers import Integral, Real
from os import PathLike
from random import Random
from typing import Any

import numpy as np

from sapwood.language.checks import SettingError, whole_number
from sapwood.language.program_text import MAX_DEPTH
from sapwood.run.budget import check_max_time
from sapwood.run.clock import start_clock
from sapwood.run.fitness import FAILED, Fitness, Outcome, as_outcome, open_scorer
from sapwood.run.interrupt import stop_on_interrupt, stop_on_termination
from sapwood.run.ledger import Gain, Ledger, Tradeoff
from sapwood.run.seeds import derive, fresh_seed
from sapwood.run.setting_up import AlgorithmLike, Variables, first_programs, settings_of, space_of
from sapwood.run.watching import Progress, Saver
from sapwood.search.programs import record
from sapwood.search.programs.trees import Grammar
from sapwood.search.programs.typed import TypedSpace
from sapwood.search.programs.validation import check_batch

DEFAULT_EVALUATIONS = 20_000
DEFAULT_MAX_SIZE = 64


class Evolution:
    """A search in progress, for callers who own the loop. It can be pickled at any point.

    >>> search = Evolution(variables=["x"], operators="+ - *", random_state=0)
    >>> for _ in range(100):
    ...     search.tell([abs(f([[3.0]])[0] - 12) for f in search.ask()])

    It searches for a `Formula` if all operators are functions of floats and no types are given.
    Otherwise it searches for a `Program`.

    Parameters
    ----------
    variables : list of str, int or dict, default=()
        Their names, a count for x0, x1 and so on, or the type of each name. `formula(X)` reads an
        array in this order.
    operators : str or sequence, default=None
        As for the estimators, and also `and or not xor nand nor` and any annotated function.
    returns : type or list of types, default=None
        What a program returns, where the primitives leave that open. A list gives several outputs.
    algorithm : str, a settings object or a subclass of `Model`, default="parts"
        The search: "parts", "pipe", "boap", "gp", "hill" or "random".
    constants : bool, list, range, pair, function or dict, default=True
        True allows real numbers, first drawn from [0, 1). Or give the values, an interval
        `(low, high)`, a function that draws one from a NumPy generator, or one of those by type.
    max_size : int, default=64
        The most nodes in a formula, up to 2,047.
    inputs : array or list of rows, default=None
        All the rows on which the fitness runs a program. The default search then tries programs
        on them itself, and scores only one of those that give the same outputs.
    objectives : int, default=1
        How many numbers the fitness returns to be traded off, and not added up. See `pareto`.
    start : list of formulas, programs or texts, default=()
        These are scored first, and every algorithm but PIPE and BOAP goes on from them.
    prior : object, default=None
        The `distribution` of an earlier search by the same algorithm, to start from.
    random_state : int, default=None
        A seed. The one in use, given or drawn, is kept as `seed`.
    """

    def __init__(
        self,
        *,
        variables: Variables = (),
        operators: Any = None,
        returns: Any = None,
        algorithm: AlgorithmLike = "parts",
        constants: Any = True,
        max_size: int = DEFAULT_MAX_SIZE,
        inputs: Any = None,
        objectives: int = 1,
        start: Any = (),
        prior: object | None = None,
        random_state: int | None = None,
    ) -> None:
        objectives = whole_number("objectives", objectives, 1)
        settings = settings_of(algorithm, objectives)
        self.space = space_of(variables, operators, returns, constants, max_size, inputs)
        self.seed = (
            fresh_seed() if random_state is None else whole_number("random_state", random_state, 0)
        )
        with start_clock():
            self.model = settings.model(self.space, derive(self.seed, "model"))
        if prior is not None:
            self.model.start_from(prior)
        self._ledger = Ledger(record.empty_record(self.space.max_size, -math.inf), objectives)
        first = first_programs(start, self.space)
        if len(first.symbols) and not self.model.start_with(first):
            self._ledger.open(first)
            self._ledger.is_sampled = False
        self._given = {"algorithm": settings, "objectives": objectives, "start": first}
        self._given |= {"prior": prior, "random_state": random_state}

    @property
    def front(self) -> list[record.Entry]:
        """Each formula that is better than all smaller ones, smallest first."""
        return record.entries(self._ledger.record, self.space)

    @property
    def best(self) -> Any:
        """The formula or program of lowest fitness, and the smallest of those."""
        if self.best_fitness == math.inf:
            raise ValueError(
                f"None of the {self.evaluations:,} evaluations so far gave a finite fitness. "
                "Check that the fitness function returns a number for simple formulas."
            )
        return self.front[-1].formula

    @property
    def best_fitness(self) -> float:
        """The fitness of `best`, or infinity while there is none."""
        return float(self._ledger.record.to_beat[-1])

    @property
    def evaluations(self) -> int:
        """How many scores were given, repeats included."""
        return int(self._ledger.record.counts[record.EVALUATIONS])

    @property
    def seconds(self) -> float:
        """The time spent in `run`, not counting compiling."""
        return self._ledger.seconds

    @property
    def history(self) -> list[Gain]:
        """Each new best, in order, with its `formula`, `fitness`, `evaluations` and `seconds`."""
        return self._decoded(self._ledger.history)

    @property
    def pareto(self) -> list[Tradeoff]:
        """With several objectives: each `formula` that none beats in all its `objectives`.

        They are in the order of the first objective, which `best`, `front` and `target` go by.
        """
        return self._decoded(sorted(self._ledger.pareto, key=lambda each: each.objectives))

    @property
    def distribution(self) -> object | None:
        """What the model has learned, in the form that `prior` takes. The baselines have none."""
        return self.model.distribution()

    def parse(self, text: str) -> Any:
        """Read a formula or program as this search prints it."""
        return self.space.parse(text)

    def ask(self) -> list[Any]:
        """Return the formulas that wait for a fitness. They stay the same until `tell`."""
        ledger = self._ledger
        if ledger.batch is None:
            self._start_batch()
        return self.space.formulas(ledger.batch, ledger.waiting[::-1])  # type: ignore[arg-type]

    def tell(self, fitness: Iterable[Any]) -> None:
        """Take a fitness for each formula of `ask`, in order. NaN marks one that failed."""
        ledger = self._ledger
        if ledger.batch is None:
            raise ValueError("No formulas are waiting for a fitness. Call ask() before tell().")
        outcomes = self._outcomes(fitness)
        if len(outcomes) != len(ledger.waiting):
            raise ValueError(
                f"tell() got {len(outcomes)} values for the {len(ledger.waiting)} formulas of "
                "ask(). Give one for each, in order, and NaN for one that failed."
            )
        ledger.check(outcomes)
        for outcome in outcomes:
            ledger.take(outcome)
        self._learn()

    def run(
        self,
        fitness: Fitness,
        *,
        max_evaluations: int | None = None,
        max_time: float | None = None,
        target: float = -math.inf,
        repeats: int = 1,
        n_jobs: int = 1,
        client: Any = None,
        progress: bool = False,
        callback: Callable[[Evolution], object] | None = None,
        checkpoint: str | PathLike[str] | None = None,
    ) -> Evolution:
        """Ask and tell until a limit is reached or Ctrl-C is pressed, and return this search.

        Parameters
        ----------
        fitness : function
            Takes a `Formula` or a `Program` and returns a number, or one error for each case,
            which are added up. Lower is better.
        max_evaluations : int, default=None
            The most calls of `fitness`. With neither limit, it is 20,000.
        max_time : float, default=None
            The most seconds, not counting compiling. It is checked between calls.
        target : float, default=-inf
            A fitness that is good enough to stop at.
        repeats : int, default=1
            For a noisy fitness. A formula that would join the front is scored this many times. It
            counts with the mean of all scores but the first, which was selected for being low.
        n_jobs : int, default=1
            The processes that score each batch, or -1 for one on each core. For a slow fitness.
        client : dask.distributed.Client or str, default=None
            A cluster, or its scheduler's address, whose workers score each batch.
        progress : bool, default=False
            Write the best so far to standard error, once a second.
        callback : function, default=None
            Is given this search after each batch, and stops it by returning True.
        checkpoint : path, default=None
            A file that keeps the search. If it exists the search goes on from there, and what
            was done before counts towards the limits.
        """
        if not callable(fitness):
            raise TypeError(f"fitness must be a function of a formula, not {fitness!r}.")
        check_max_time(max_time)
        if not isinstance(target, Real) or math.isnan(target):
            raise SettingError("target", target, "a number")
        if not isinstance(n_jobs, Integral) or not n_jobs:
            raise SettingError("n_jobs", n_jobs, "a number of processes, or -1 for all cores")
        if not (callback is None or callable(callback)):
            raise SettingError("callback", callback, "a function of the search")
        repeats = whole_number("repeats", repeats, 1)
        calls = DEFAULT_EVALUATIONS if max_time is None else math.inf
        if max_evaluations is not None:
            calls = whole_number("max_evaluations", max_evaluations, repeats)
        last, deadline = self.evaluations + calls - repeats, self.seconds + (max_time or math.inf)
        watchers: list[Any] = [Progress()] if progress else []
        watchers += [] if checkpoint is None else [Saver(checkpoint, self, fitness)]
        ledger, before = self._ledger, self.seconds

        with (
            stop_on_interrupt() as stop,
            nullcontext() if checkpoint is None else stop_on_termination(stop),
            open_scorer(fitness, self.space, n_jobs, client, stop) as scorer,
            start_clock() as clock,
        ):

            def overdue() -> bool:
                return before + clock() >= deadline

            def outcomes(which: list[int]) -> list[Outcome]:
                assert ledger.batch is not None
                ledger.check(found := self._outcomes(scorer.scores(ledger.batch, which, overdue)))
                ledger.seconds = before + clock()
                return found

            def is_over() -> bool:
                reached = self.best_fitness <= target
                return (
                    reached
                    or self.evaluations > last
                    or (not ahead and (overdue() or stop.is_set()))
                )

            ahead: deque[Outcome] = deque()  # the scores of the first formulas that wait
            try:
                while not is_over():
                    if ledger.batch is None:
                        self._start_batch()
                    if self.model.exhausted:
                        break
                    if ledger.waiting and not ahead:
                        count = int(max(1, min(scorer.width(), last - self.evaluations + 1)))
                        ahead.extend(outcomes(ledger.waiting[: -count - 1 : -1]))
                    if ahead:
                        self._measure(ahead.popleft(), outcomes, repeats)
                    if not ledger.waiting:
                        self._learn()
                        if callback and callback(self):
                            break
                    for watcher in watchers:
                        watcher(self)
            finally:
                # A second Ctrl-C may have cut the model off in the middle of a step.
                for watcher in () if isinstance(sys.exception(), KeyboardInterrupt) else watchers:
                    watcher(self, last=True)
        return self

    def __repr__(self) -> str:
        best = f"{self.best}, fitness {self.best_fitness:.6g}" if self.front else "nothing yet"
        return f"<Evolution after {self.evaluations:,} evaluations: {best}>"

    def _decoded(self, entries: list[Any]) -> list[Any]:
        return [each._replace(formula=self.space.formulas(each.formula)[0]) for each in entries]

    def _outcomes(self, values: Iterable[Any]) -> list[Outcome]:
        return [as_outcome(value, self._ledger.objectives) for value in values]

    def _start_batch(self) -> None:
        batch, space = self.model.sample(), self.space
        if not self.model.knows_types:
            batch = check_batch(batch, space)
            is_typed = isinstance(space, TypedSpace)
            if is_typed and (len(space.pools) > 1 or np.diff(batch.starts).max() > MAX_DEPTH):
                grammar, random = Grammar(space), Random(derive(self.seed, self.evaluations))
                batch = grammar.batch(grammar.trees(batch, random))
        self._ledger.open(batch)

    def _measure(
        self, outcome: Outcome, outcomes: Callable[[list[int]], list[Outcome]], repeats: int
    ) -> None:
        """Take the first score of the next formula, or its repeats if it would join the front."""
        ledger = self._ledger
        if repeats > 1 and ledger.is_news(outcome):
            again = outcomes(ledger.waiting[-1:] * (repeats - 1))
            ledger.record.counts[record.EVALUATIONS] += len(again)
            if not again or any(each.fitness == math.inf for each in again):
                outcome = FAILED  # If the workers were stopped, the first score proves nothing.
            else:
                values: Any = [fitness if errors is None else errors for fitness, errors in again]
                outcome = as_outcome(np.mean(values, axis=0), ledger.objectives)
        ledger.take(outcome)

    def _learn(self) -> None:
        ledger = self._ledger
        if ledger.batch is not None and ledger.is_sampled:
            fitness, errors = zip(*ledger.outcomes, strict=True)
            self.model.observe(list(errors), ledger.objectives > 1)
            self.model.update(ledger.batch, np.array(fitness))
        ledger.batch, ledger.outcomes, ledger.is_sampled = None, [], True
