"""A log link and an exposure, as the template `exposure*exp(f(...))`."""

from __future__ import annotations

import numpy as np

from sapwood.estimators.encoding import Encoding
from sapwood.estimators.frames import listed
from sapwood.estimators.settings import Settings
from sapwood.estimators.table import Table
from sapwood.estimators.units import short_names
from sapwood.fitting.rows import Array
from sapwood.language.formula import Formula, Variable
from sapwood.language.parameters import Parameter
from sapwood.search.informed.templates import MOST_CONSTANTS, Slot, Template, slot_name


def linked(settings: Settings, encoding: Encoding) -> Template:
    """Return the template whose one part reads all columns but the exposure."""
    if getattr(settings.prior, "template", None) is not None:
        raise ValueError(
            "A template is the whole formula. Drop link and exposure, and write them into it, as "
            "in years*exp(f(a, b))."
        )
    exposure, outer = _exposure(settings, encoding), Formula.variable(slot_name(0))
    if settings.link != "identity":
        outer = Formula.apply("exp", outer)
    if exposure:
        outer = Formula([encoding.variables[exposure]]) * outer
    others = (v for leaf, v in encoding.variables.items() if leaf not in (exposure, encoding.group))
    if not (arguments := tuple(Formula([variable]) for variable in others)):
        raise ValueError("The exposure is the only usable column. Give another.")
    return Template(outer, (Slot(0, arguments, "f(...)"),))


def linear_model(template: Template) -> list[Formula]:
    """Return the generalised linear model as a guess, unless it has too many constants."""
    columns = template.slots[0].arguments
    line = sum((Parameter(0.0) * column for column in columns), Formula.constant(Parameter(1.0)))
    return [template.filled([line])] if len(columns) < MOST_CONSTANTS else []


def check_mean(y: Array, weight: Array, target: str, settings: Settings) -> None:
    """Refuse a log link for a target whose best constant it cannot give."""
    is_log = settings.link == "log" or (settings.exposure and settings.link != "identity")
    if is_log and np.nansum(weight * y) < 0:
        raise ValueError(
            f"A log link gives values above 0, and the mean of {target!r} is below 0. Use the "
            "identity link."
        )


def check_exposure(table: Table, settings: Settings) -> None:
    """Refuse an exposure that is not above 0."""
    if exposure := _exposure(settings, table.encoding):
        values = table.X[table.weight > 0, list(table.encoding.inputs).index(exposure)]
        if count := np.count_nonzero(values <= 0):
            raise ValueError(
                f"The exposure {exposure.name!r} is 0 or less in {count:,} rows. Drop them."
            )


def _exposure(settings: Settings, encoding: Encoding) -> Variable | None:
    if settings.exposure is None:
        return None
    full = {
        name: leaf
        for leaf in encoding.variables
        if isinstance(leaf, Variable)
        for name in (leaf.name, short_names(encoding.columns)[leaf.name])
    }
    if settings.exposure not in full:
        raise ValueError(
            f"The exposure {settings.exposure!r} is not a column of numbers with no empty cell. "
            f"Use {listed(list(full))}."
        )
    return full[settings.exposure]
