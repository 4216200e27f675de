"""Putting what the user knows in a search's terms: units, hints and groups."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sapwood.estimators.encoding import Encoding, Input
from sapwood.estimators.fitting.link import linear_model, linked
from sapwood.estimators.settings import DEFAULT_MAX_SIZE, Settings
from sapwood.estimators.units import short_names
from sapwood.language.formula import Variable
from sapwood.language.operators import resolve_operators
from sapwood.language.units.inference import unit_of
from sapwood.language.units.unit import PURE
from sapwood.search.algorithms import resolve_algorithm
from sapwood.search.informed.settings import Hints
from sapwood.search.informed.templates import Inputs, Template, read_guess, read_template
from sapwood.search.problem import Problem, Units
from sapwood.search.terms.settings import Terms

if TYPE_CHECKING:
    from sapwood.search.informed.views.features import Features
    from sapwood.search.protocol import Algorithm


def learned(settings: Settings) -> Any:
    """Return the distribution to start from, if any."""
    return settings.prior.distribution if isinstance(settings.prior, Hints) else settings.prior


def template_of(settings: Settings, encoding: Encoding) -> Template | None:
    """Return the user's template, over the names that a search gives the columns."""
    hints = settings.prior
    if settings.link == "log" or settings.exposure is not None:
        return linked(settings, encoding)
    if not isinstance(hints, Hints) or hints.template is None:
        return None
    operators = resolve_operators(settings.operators)
    return read_template(hints.template, inputs_of(encoding), operators, hints.start)


def informed(
    problem: Problem,
    settings: Settings,
    encoding: Encoding,
    target: str,
    features: Features | None = None,
) -> tuple[Algorithm, Problem]:
    """Return the algorithm and the problem that use all that is known of one target."""
    algorithm = resolve_algorithm(settings.algorithm)
    if not isinstance(algorithm, Terms):  # The others are as published, and snap nothing.
        problem = replace(problem, simple_numbers=(1.0,))
    elif not algorithm.snap:
        problem = replace(problem, simple_numbers=())
    hints = settings.prior if isinstance(settings.prior, Hints) else Hints()
    template, groups = template_of(settings, encoding), encoding.codes
    if not (hints.guesses or template or groups or encoding.target_units or features):
        return algorithm, problem
    from sapwood.search.informed.algorithm import Informed  # Loads Numba.

    if groups and settings.constraints and not settings.constraints.constants:
        raise ValueError("Groups differ by their constants, which are barred. Allow constants.")
    has_stages = (groups and not template) or (template and template.slots)
    if settings.checkpoint and has_stages and not isinstance(algorithm, Terms):
        raise ValueError(
            "With a template or groups, only the algorithm terms can keep a checkpoint. Use it, or "
            "drop the checkpoint."
        )
    if encoding.target_units:
        units = {v.name: unit_of(each, encoding.units) for each, v in encoding.variables.items()}
        problem = replace(problem, units=Units(units, encoding.target_units.get(target, PURE)))
    if template:
        problem = replace(
            problem,
            max_size=_size_for(template, problem.max_size),
            limits=limits_of(hints, template.constants),
        )
    guesses = [read_guess(str(g), inputs_of(encoding), problem.operators) for g in hints.guesses]
    guesses += linear_model(template) if template and hints.template is None else []
    return Informed(algorithm, tuple(guesses), features), replace(
        problem, template=template, groups=groups
    )


def _size_for(template: Template, max_size: int) -> int:
    """The default limit leaves room for a template, and for half as many nodes in its parts."""
    if max_size == DEFAULT_MAX_SIZE:
        return max(max_size, template.outer.size + max_size // 2)
    if template.outer.size > max_size:
        raise ValueError(
            f"The template alone has {template.outer.size} nodes, and at most {max_size} "
            "are allowed. Allow a larger size."
        )
    return max_size


def limits_of(hints: Hints, constants: list[str]) -> dict[str, tuple[float, float]]:
    """Return the user's limits, which like the starts must be for a template's `constants`."""
    for name in (*hints.start, *hints.limits):
        if name not in constants:
            raise ValueError(
                f"A start or a limit is given for {name!r}, which is no constant of the template. "
                f"Its constants are: {', '.join(constants) or 'none'}."
            )
    return {
        name: (-math.inf if low is None else low, math.inf if high is None else high)
        for name, (low, high) in hints.limits.items()
    }


def inputs_of(encoding: Encoding) -> Inputs:
    """A column may be named without its unit. One with empty cells stands for its filled values."""
    inputs: dict[Input, list[str]] = defaultdict(list)
    short = short_names(encoding.columns)
    for name in encoding.columns:
        inputs[Variable(name)] = inputs[Variable(short[name])]
    for leaf, variable in encoding.variables.items():
        if leaf == encoding.group:
            continue
        is_gap = getattr(leaf, "kind", "") == "missing" and encoding.kinds[leaf.name] == "number"
        if not is_gap:
            inputs[Variable(leaf.name)].append(variable.name)
        if not isinstance(leaf, Variable):
            inputs[leaf].append(variable.name)
    return dict(inputs)
