"""Putting what the user knows in a search's terms: units, hints and groups."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from sapwood.estimators.encoding import Encoding, Input
from sapwood.estimators.settings import Settings
from sapwood.estimators.units import short_names
from sapwood.language.formula import Variable
from sapwood.language.operators import resolve_operators
from sapwood.language.units.inference import unit_of
from sapwood.language.units.unit import PURE
from sapwood.search.informed.settings import Hints
from sapwood.search.informed.templates import Inputs, Template, read_guess, read_template
from sapwood.search.terms.settings import Terms

if TYPE_CHECKING:
    from sapwood.search.protocol import Algorithm


def learned(settings: Settings) -> Any:
    """Return the distribution to start from, if any."""
    return settings.prior.distribution if isinstance(settings.prior, Hints) else settings.prior


def template_of(settings: Settings, encoding: Encoding) -> Template | None:
    """Return the user's template, over the names that a search gives the columns."""
    hints = settings.prior
    if not isinstance(hints, Hints) or hints.template is None:
        return None
    return read_template(hints.template, _inputs(encoding), resolve_operators(settings.operators))


def takes_all_rows(settings: Settings, encoding: Encoding) -> bool:
    """Whether the search samples a large table itself.

    The usual refit on all rows would move a template's numbers, and knows no groups.
    """
    return bool(encoding.group or getattr(settings.prior, "template", None))


def informed(
    algorithm: Algorithm, settings: Settings, encoding: Encoding, target: str
) -> Algorithm:
    """Return the algorithm that uses all that is known of one target."""
    hints = settings.prior if isinstance(settings.prior, Hints) else Hints()
    leaf = encoding.group
    if not (hints.guesses or hints.template is not None or leaf or encoding.target_units):
        return algorithm
    from sapwood.search.informed.algorithm import Informed  # Loads Numba.
    from sapwood.search.informed.drafts.fitter import Groups
    from sapwood.search.informed.views.dimensionless import Units

    template, operators = template_of(settings, encoding), resolve_operators(settings.operators)
    if template and template.outer.size > settings.max_size:
        raise ValueError(
            f"The template alone has {template.outer.size} nodes, and at most {settings.max_size} "
            "are allowed. Allow a larger size."
        )
    if leaf and settings.constraints and not settings.constraints.constants:
        raise ValueError("Groups differ by their constants, which are barred. Allow constants.")
    if settings.checkpoint and (template or leaf) and not isinstance(algorithm, Terms):
        raise ValueError(
            "With a template or groups, only the algorithm terms can keep a checkpoint. Use it, or "
            "drop the checkpoint."
        )
    units = {v.name: unit_of(each, encoding.units) for each, v in encoding.variables.items()}
    return Informed(
        algorithm,
        tuple(read_guess(str(guess), _inputs(encoding), operators) for guess in hints.guesses),
        Groups(encoding.variables[leaf].name, len(leaf.constants)) if leaf else None,
        Units(units, encoding.target_units.get(target, PURE)) if encoding.target_units else None,
    )


def _inputs(encoding: Encoding) -> Inputs:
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
