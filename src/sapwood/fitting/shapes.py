"""The shapes of which measured curves are usually made, in their usual parameters.

The prior over forms counts each as one part, however many nodes it has. A search may put one in any
column or part, and add and multiply them.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from sapwood.language import products
from sapwood.language.formula import Formula
from sapwood.language.nodes import Variable
from sapwood.language.operators import OPERATORS
from sapwood.language.parameters import Parameter, is_fitted
from sapwood.language.products import Factor, Sum, Term

INPUT = Variable("x")
FAMILIES, TREND = ("peaks", "waves", "corners"), "trend"


class Shape(NamedTuple):
    """A function of `x`. Every other name in its text is a constant to fit."""

    name: str
    text: str
    cost: float
    """Minus the logarithm of its prior odds."""
    family: str = ""
    """Signals are often a trend plus several of one family, as a spectrum is of peaks."""

    def is_of(self, family: str) -> bool:
        """Return whether it may be a term in a sum of a family. No family is any shape."""
        return not family or self.family in (family, TREND)

    def of(self, argument: Formula) -> Formula:
        """Return the shape of a column or a part, with constants that have yet to be placed."""
        formula = _parsed(self.text)
        constants = {Variable(n): Parameter(1.0, f"#{n}") for n in formula.variables}
        return formula.replaced({**constants, INPUT: argument})


SHAPES = (
    Shape("line", "x", 0.5, TREND),
    Shape("square", "x^2", 1.7),
    Shape("cube", "x^3", 2.5),
    Shape("root", "sqrt(x)", 2.4),
    Shape("reciprocal", "1/x", 1.5),
    Shape("inverse square", "1/x^2", 2.5),
    Shape("logarithm", "log(x)", 2.5),
    Shape("power", "x^p", 1.5),
    Shape("parabola", "(x - c)^2", 4.0),
    Shape("shifted power", "(x + c)^p", 4.0),
    Shape("critical power", "(1 - x/c)^p", 4.0),
    Shape("shifted logarithm", "log(x + c)", 4.5),
    Shape("exponential", "exp(k*x)", 1.0, TREND),
    Shape("Arrhenius", "exp(k/x)", 2.5),
    Shape("Vogel", "exp(k/(x + c))", 4.0),
    Shape("stretched exponential", "exp(-(x/t)^p)", 3.5),
    Shape("rise", "1 - exp(-x/t)", 1.5),
    Shape("stretched rise", "1 - exp(-(x/t)^p)", 3.5),
    Shape("rise and fall", "exp(-x/s) - exp(-x/t)", 3.0),
    Shape("hyperbola", "1/(x + c)", 2.0),
    Shape("saturation", "x/(c + x)", 1.5),
    Shape("cooperative saturation", "1/(1 + (c/x)^p)", 2.5),
    Shape("saturation and decline", "x/(c + x + x^2/k)", 3.5),
    Shape("logistic", "1/(1 + exp(-(x - c)/w))", 1.5),
    Shape("Richards", "1/(1 + exp(-(x - c)/w))^p", 3.5),
    Shape("Gompertz", "exp(-exp(-(x - c)/w))", 3.0),
    Shape("Gaussian", "exp(-((x - c)/w)^2)", 1.5, "peaks"),
    Shape("Lorentzian", "1/(1 + ((x - c)/w)^2)", 2.0, "peaks"),
    Shape("log-normal", "exp(-(log(x/c)/w)^2)", 3.5),
    Shape("roll-off", "1/sqrt(1 + (x/c)^2)", 3.5),
    Shape("resonance", "1/sqrt((1 - (x/c)^2)^2 + (x/k)^2)", 4.0),
    Shape("rational", "(a + b*x)/(1 + c*x + d*x^2)", 4.5),
    Shape("rational", "(a*x + b*x^2)/(1 + c*x + d*x^2)", 4.5),
    Shape("rational", "(a + b*x + c*x^2)/(1 + d*x + e*x^2)", 4.5),
    Shape("rational", "(a + b*x + c*x^2 + d*x^3)/(1 + e*x + f*x^2 + g*x^3)", 5.0),
    Shape("wave", "sin(k*x + c)", 2.0, "waves"),
    Shape("damped wave", "exp(d*x)*sin(k*x + c)", 3.0, "waves"),
    Shape("hinge", "max(0, x - c)", 3.5, "corners"),
    Shape("hinge", "max(0, c - x)", 3.5, "corners"),
    Shape("onset", "max(0, x - c)^p", 4.0),
    Shape("onset", "max(0, 1 - x/c)^p", 4.0),
    Shape("step", "x > c", 3.5, "corners"),
)


def skeleton(powers: dict[str, float], factors: tuple[Factor, ...]) -> str:
    """Return a product in one column as text, without its coefficients or the column's name."""
    texts = [f"x^{_exponent(power)}" for power in powers.values()]
    for operator, arguments, exponent in factors:
        if operator is OPERATORS["exp"]:  # A constant term and a power only rescale the others.
            terms = tuple(term for term in opened(arguments[0]) if not term.is_constant)
            texts.append(f"exp({_of_sum(terms)})")
        else:
            inside = ",".join(sorted(map(_of_sum, arguments)))
            name = {"cos": "sin", "lt": "gt"}.get(name := operator.name if operator else "", name)
            texts.append(f"{name}({inside})^{_exponent(exponent)}")
    return "*".join(sorted(texts))


def _of_sum(terms: Sum) -> str:
    return "+".join(sorted(skeleton(term.powers, term.factors) for term in opened(terms)))


def opened(terms: Sum) -> Sum:
    """Return a sum without the brackets that only a coefficient multiplies."""
    flat: list[Term] = []
    for term in terms:
        lone = term.factors[0] if len(term.factors) == 1 and not term.powers else None
        if lone and lone.operator is None and _exponent(lone.exponent) == "1":
            inner = opened(lone.arguments[0])
            flat += (t._replace(coefficient=term.coefficient * t.coefficient) for t in inner)
        else:
            flat.append(term)
    return tuple(flat)


def _exponent(power: float) -> str:
    return "p" if is_fitted(power) else f"{power:g}"


@cache
def by_skeleton() -> dict[str, Shape]:
    """Return the shapes by their skeletons."""
    found: dict[str, Shape] = {}
    for shape in SHAPES:
        terms = products.read(shape.of(Formula([INPUT])))
        term = terms[0] if len(terms) == 1 else Term(1.0, {}, (Factor(None, (terms,), 1.0),))
        found.setdefault(skeleton(term.powers, term.factors), shape)
    return found


def has_shape(formula: Formula) -> bool:
    """Return whether a formula holds a shape with a constant inside, such as a centre or a rate."""
    for term in products.read(formula):
        fitted = (
            f for f in term.factors if any(is_fitted(t.coefficient) for a in f.arguments for t in a)
        )
        if any(skeleton({}, (factor,)) in by_skeleton() for factor in fitted):
            return True
        if term.factors and skeleton(term.powers, term.factors) in by_skeleton():
            return True
    return False


def families_of(formula: Formula) -> list[str]:
    """Return the families that have a shape for each term but the constant."""
    terms = (term for term in products.read(formula) if not term.is_constant)
    shapes = [by_skeleton().get(skeleton(term.powers, term.factors)) for term in terms]
    return [name for name in FAMILIES if shapes and all(s and s.is_of(name) for s in shapes)]


@cache
def _parsed(text: str) -> Formula:
    return Formula.parse(text)
