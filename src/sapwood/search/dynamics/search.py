"""The search for a system.

1. The weak form, along a smoothed curve, proposes each equation by itself.
2. Shooting fits and prices whole systems. The leader sets the noise, the steps and the segments.
3. The weak form, along a leading system's own solution, proposes other terms for each equation.
4. Where that leaves a pattern or a long equation, the search for formulas proposes others.
5. The leaders lose, share and snap constants while that lowers their price.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from sapwood.fitting import dependence
from sapwood.fitting.prices import usual_digits
from sapwood.fitting.rows import Array
from sapwood.language.formula import Formula
from sapwood.search.dynamics.rules import SHARED_COST, Laws
from sapwood.search.dynamics.shooting import Course, Flow, Shooter, Shot, finest_step
from sapwood.search.dynamics.simplest import REACH, rivals
from sapwood.search.dynamics.system import System
from sapwood.search.dynamics.terms import (
    Library,
    Terms,
    form_of,
    inner_constants,
    is_monomial,
    usual_terms,
)
from sapwood.search.dynamics.trajectories import LEAST_POINTS, Smoothed, Trajectories
from sapwood.search.dynamics.weak_form import Screen, Sum, best_sums

_FIRST_LENGTH = 2.0  # of a segment, in the states' time scales
_LENGTHENING, _MOST_LENGTH = 3.0, 20.0  # Over longer ones, chaos leaves no smooth minimum to find.
_STEP_ERROR = 0.1  # of the noise: what integration may add
# What a cell counts for in the plain weak form, whose errors neighbouring rows share. The higher
# ones give longer sums: a term too many is soon dropped, but along a poor solution none is found.
_WORTHS = (0.3, 1.0, 3.0)
_TRIED, _KEPT = 6, 8  # sums of an equation that are fitted; systems that outlast a new noise
_ROUNDS = 12
# Only the leader gets a turn once the fits have taken so many steps of one state. Setting a fit up
# takes as long as some hundred of those.
_MOST_WORK, _SETUP_WORK = 300_000, 500


class SystemSearch:
    """Holds the systems that were fitted under the present noise, steps and segments."""

    def __init__(
        self, laws: Laws, data: Trajectories, smooth: Smoothed, stop: Callable[[], bool]
    ) -> None:
        self.laws, self.smooth, self.stop = laws, smooth, stop
        self.shots: dict[Hashable, Shot] = {}
        self._work = 0
        self._expanded: set[Hashable] = set()
        path, scale = smooth.on(data), smooth.time_scale(data)
        gap = float(np.median(np.concatenate([np.diff(data.t[run]) for run in data.spans])))
        length = max(_FIRST_LENGTH * scale, LEAST_POINTS * gap)
        self._shortest, self._longest = length, max(_MOST_LENGTH * scale, length)
        step = max(min(1.01 * min(gap, data.input_gap), scale / 4), finest_step(data))
        self.shooter = Shooter(laws, Course(data, length, step), path)
        values = dict(zip(laws.columns, (*path.T, *data.inputs()), strict=True))
        self._libraries: dict[tuple[str, ...], list[Library]] = {}  # the monomials, and the others
        for problem in laws.problems.values():
            if problem.columns not in self._libraries:
                usual = usual_terms({name: values[name] for name in problem.columns}, laws.time)
                terms = list(filter(problem.can_write, usual))
                parts = filter(is_monomial, terms), itertools.filterfalse(is_monomial, terms)
                self._libraries[problem.columns] = list(map(laws.library, parts))
        self._open = [state for state, problem in laws.problems.items() if problem.columns]
        self._proposed: dict[int, list[Formula]] = {state: [] for state in laws.problems}

    @property
    def ranked(self) -> list[Shot]:
        """The systems that could be fitted, best first."""
        return sorted((s for s in self.shots.values() if s.price < math.inf), key=lambda s: s.price)

    def run(self) -> None:
        """Search among polynomials, whose few terms are the easiest to tell apart, and then all."""
        *polynomials, other = self._first_systems()
        self.attempt([*polynomials, self.laws.known])
        self.adapt()
        self.improve(_ROUNDS // 2, plain=True)
        self._expanded.clear()
        self._work = 0
        self.attempt([other])
        self.improve()

    def _first_systems(self) -> list[System]:
        """Propose each equation by itself along the smoothed curve: polynomials, and any sum."""
        shooter, known = self.shooter, self.laws.known
        flow = Flow(known, self.laws, shooter.course)
        curve = np.hstack([self.smooth.at(k, at) for k, at in enumerate(shooter.course.times)])
        stages = np.vstack([curve, shooter.course.inputs])
        jacobians = flow.rates(stages, flow.values)[2]
        jacobians[:, -self.smooth.measured :] = 0.0  # Only a velocity acts, on its own position.
        systems = [known] * (len(_WORTHS) + 1)
        for state in self._open:
            cells = np.flatnonzero(shooter.state_of == state % self.smooth.measured)
            screen, costs = self._screen(
                known, state, (flow.course, stages, jacobians), cells=cells
            )
            plain = np.where(list(map(is_monomial, screen.terms)), costs, np.inf)
            choices = *((plain, worth) for worth in _WORTHS), (costs, _WORTHS[0])
            for k, (allowed, worth) in enumerate(choices):
                best = min(best_sums(screen.gram, allowed, len(cells) * worth))
                systems[k] = systems[k].with_terms(state, screen.system(best.columns).found[state])
        return systems

    def attempt(self, systems: Iterable[System]) -> None:
        """Fit those of some systems whose form is new. Once time is up, one that fits is enough."""
        for system in systems:
            if self.stop() and self.ranked:
                return
            if (form := system.form) not in self.shots:
                self.shots[form] = self._fit(system)

    def improve(self, rounds: int = _ROUNDS, plain: bool = False) -> None:
        """Try other terms in each equation of the best system that has not had its turn."""
        for _ in range(rounds):
            ranked = self.ranked
            due = ranked if self._work < _MOST_WORK else ranked[:1]
            waiting = (s for s in due if s.system.form not in self._expanded)
            shot = next(waiting, None)
            if shot is None or shot.price > ranked[0].price + REACH:
                return
            self._expanded.add(shot.system.form)
            for state in self._open:
                if self.stop():
                    return
                before = len(self.shots)
                self.attempt(self._neighbours(shot, state, plain))
                shot = min([shot, *list(self.shots.values())[before:]], key=lambda s: s.price)
            if self.ranked[0].price < ranked[0].price - REACH:
                self.adapt()

    def propose(self, state: int, proposals: Sequence[Terms]) -> None:
        """Try some right-hand sides in the leading system, and keep their terms for the screens."""
        leader = self.ranked[0].system if self.ranked else self.laws.known
        self._proposed[state] += [term for terms in proposals for term in terms]
        self._expanded.discard(leader.form)
        self.attempt(leader.with_terms(state, terms) for terms in proposals)

    def extend(self, data: Trajectories, path: Array) -> None:
        """Go on with more rows. `path` is near the states on each."""
        kept, course = self.ranked[: 2 * _KEPT], self.shooter.course
        # The solutions may stray far over the new rows, so the segments start short again.
        course = Course(data, self._shortest, max(course.step, finest_step(data)))
        self.shooter, self.shots = Shooter(self.laws, course, path, self.shooter.error), {}
        self.attempt(shot.system for shot in kept)
        self._expanded.clear()
        self.adapt()
        self.improve(_ROUNDS // 4)

    def adapt(self) -> None:
        """Suit the steps, the segments and the noise to the leader."""
        kept = self.ranked[:_KEPT]
        if not kept or self.stop():
            return
        leader, course = kept[0], self.shooter.course
        shooter = self._with_fine_steps(leader, course)
        leader = self._fit(leader.system, shooter)
        # A solution is to hold throughout, so shorter segments must be clearly likelier.
        for factor, margin in ((_LENGTHENING, REACH), (1 / _LENGTHENING, -REACH)):
            while leader.fit and not self.stop():
                course = shooter.course
                other = Course(course.data, min(course.length * factor, self._longest), course.step)
                if len(other.edges) == len(course.edges):
                    break
                trial = Shooter(self.laws, other, leader.path, shooter.error)
                if not (shot := self._fit(leader.system, trial)).price < leader.price + margin:
                    break
                leader, shooter = shot, trial
        if leader.fit:
            shooter = self._with_fine_steps(leader, shooter.course)
        earlier, self.shooter, self.shots = (self.shooter, self.shots), shooter, {}
        self.attempt([leader.system, *(shot.system for shot in kept)])
        if not self.ranked:
            self.shooter, self.shots = earlier

    def worth(self) -> float:
        """Return the share of the cells that are independent, by what the leader leaves."""
        shooter, leader, shares = self.shooter, self.ranked[0], []
        for state in range(self.smooth.measured):
            rows = shooter.measured[:, state]
            fitted, deviations = leader.path[rows, state], np.sqrt(shooter.variances[rows, state])
            errors = shooter.course.data.states[rows, state] - fitted
            if np.mean(errors**2) > shooter.least[state]:
                left = dependence.Residuals(errors / deviations, fitted, fitted[:, None], 1, 0.0)
                shares.append(dependence.drift(np.arange(len(errors)), left).share)
        return float(np.mean(shares)) if shares else 1.0

    def finish(self, simple: Sequence[float]) -> list[tuple[Shot, float]]:
        """Return the leading systems at their simplest, best first, and their weights."""
        kept, most = self.ranked[: 2 * _KEPT], len(self.shooter.batch.y)
        if (share := self.worth()) < 1:
            unknowns = max(shot.fit.constants for shot in kept if shot.fit)
            self.shooter.count = min(max(share * most, 2.0 * unknowns), most)
            self.shots = {}
            self.attempt(shot.system for shot in kept)
        return rivals(self.ranked, self._fit, simple, self.stop)

    def _fit(self, system: System, shooter: Shooter | None = None) -> Shot:
        self._work += _SETUP_WORK + len(self.shooter.course.grid.sizes) * len(system.found)
        return (shooter or self.shooter).fit(system)

    def _with_fine_steps(self, leader: Shot, course: Course) -> Shooter:
        """Halve the steps until that changes the solution by much less than the noise."""
        shooter = Shooter(self.laws, course, leader.path)
        noise = np.sqrt(shooter.variances.mean(axis=0))
        flow = Flow(leader.system, self.laws, course).started(leader.path)
        path = flow.integrate(flow.values)[0]
        while True:
            used = flow.course
            flow.course = used.finer or Course(used.data, used.length, used.step / 2)
            path, before = flow.integrate(flow.values)[0], path
            error = np.nan_to_num(np.sqrt(np.mean((path - before) ** 2, axis=0)))
            if (error < _STEP_ERROR * noise).all() or used.finer is None:
                return Shooter(self.laws, course, leader.path, error)
            course = flow.course

    def _screen(
        self,
        system: System,
        state: int,
        along: tuple[Course, Array, Array],
        plain: bool = False,
        cells: Any = slice(None),
    ) -> tuple[Screen, Array]:
        """The usual terms, those proposed and those in the system; and what each would cost."""
        problem = self.laws.problems[state]
        usual = self._libraries[problem.columns][: 1 if plain else None]
        own = (
            t for t in itertools.chain(*system.found) if set(t.variables) <= set(problem.columns)
        )
        terms, forms = (*own, *self._proposed[state]), set().union(*(part.forms for part in usual))
        extra = (t for t in terms if inner_constants(t) or form_of(t) not in forms)
        libraries = *usual, self.laws.library(extra)
        screen = Screen(self.shooter, system, state, along, libraries, cells)
        costs = np.concatenate([part.costs(self.shooter.count) for part in libraries])
        shared = SHARED_COST + 1 + usual_digits(self.shooter.count)
        others = {t.nodes[1:] for k, terms in enumerate(system.found) if k != state for t in terms}
        costs[[t.size > 1 and t.nodes[1:] in others for t in screen.terms]] = shared
        return screen, costs

    def _neighbours(self, shot: Shot, state: int, plain: bool) -> list[System]:
        """The likeliest systems with other terms in one equation."""
        system, shooter, terms = shot.system, self.shooter, shot.system.found[state]
        flow = Flow(system, self.laws, shooter.course).started(shot.path)
        stages = flow.integrate(flow.values)[1]
        along = flow.course, stages, flow.rates(stages, flow.values)[2]
        screen, costs = self._screen(system, state, along, plain)
        places = {term.nodes[1:]: k for k, term in enumerate(screen.terms)}
        floor = float(shooter.batch.weight @ shooter.least[shooter.state_of])
        own = [places[t.nodes[1:]] for t in terms if t.nodes[1:] in places]
        seeds = [s for k in range(3) for s in itertools.combinations(own, max(len(own) - k, 0))]
        forms: dict[Hashable, Sum] = {}
        for each in sorted(best_sums(screen.gram, costs, shooter.count, floor, seeds)):
            forms.setdefault(frozenset(form_of(screen.terms[k]) for k in each.columns), each)
        sums = list(forms.values())[:_TRIED]
        return [screen.system(each.columns) for each in sums if each.price <= sums[0].price + REACH]
