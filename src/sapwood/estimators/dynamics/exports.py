"""A system or an invariant as code or as mathematics."""

from __future__ import annotations

from sapwood.estimators.dynamics.models import Law
from sapwood.estimators.summary import DISPLAY_DIGITS
from sapwood.language.export import source
from sapwood.language.formula import Formula

_FORMATS = ("text", "python", "c", "latex", "sympy")

_RATES = '''

def rates(t, y, *inputs):
    """The right-hand side for scipy.integrate.solve_ivp. Each input is a function of time."""
    return np.ravel(formula([[*y, *(each(t) for each in inputs), t]]))
'''


def outputs_of(fitted: Law, to: str) -> dict[str, Formula]:
    """Return what to write. Code takes a system of the first order, and mathematics any."""
    if not fitted.rivals:
        raise ValueError("No invariant was found, so there is nothing to export.")
    if to not in _FORMATS:
        raise ValueError(f"This model is not exported to {to}. Use one of: {', '.join(_FORMATS)}.")
    if to == "latex":
        return {name: each.rounded(DISPLAY_DIGITS) for name, each in fitted.formulas.items()}
    return fitted.outputs() if to in ("python", "c") else fitted.formulas


def system_code(outputs: dict[str, Formula], to: str) -> str:
    """Return a module with a function for `solve_ivp`, or C."""
    return source.to_python(outputs) + _RATES if to == "python" else source.to_c(outputs)
