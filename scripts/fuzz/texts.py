"""Cases for the parsers of text. Each function tries one, and returns whether it was accepted."""

import math
import pickle
from random import Random

import numpy as np

from sapwood import Constraints, Formula
from sapwood.cli.constraints import ConstraintOptions
from sapwood.language.export.symbolic import to_sympy_text
from sapwood.language.formula import Node, Reading, Variable
from sapwood.language.intervals import bounds, is_regular
from sapwood.language.operators import DEFAULT_OPERATORS, OPERATORS
from sapwood.language.proofs import is_monotone, stays_within
from sapwood.language.units.inference import with_units
from sapwood.language.units.unit import read_unit, split_header
from sapwood.search.informed.templates import columns_of, read_guess, read_template
from scripts.fuzz.refusals import REFUSED, attempt

NUMBERS = (0.0, -0.0, 1.0, 2.0, -1.0, 0.5, 3.0, -1.7, math.pi, 9.0, 1e-300, 1e300, 5e-324, 1e16)
LEAVES = (
    *map(Variable, ["x", "x", "y", "yield %", "a`b", "pi", "Température"]),
    Reading("y", fill=2.0),
    Reading("y", "missing"),
    Reading("kind", "equals", 'a"b'),
    Reading("kind", "by", constants=(("a", 1.5), ("b", -2.0))),
    Reading("day", "days", "2020-02-29"),
    Reading("day", "month", fill=6.0),
)
TABLE = {leaf.name: np.array([0.5, 1.0, 2.0]) for leaf in LEAVES} | {
    "kind": np.array(["a", 'a"b', ""], dtype=object),
    "day": np.array(["2020-01-01", "2024-02-29", "NaT"], dtype="datetime64[D]"),
}
PIECES = (
    *"+-*/^%()<>,:.`\"\\'=#[]{}_ \n\0\1e9²⁹×·é温\ud800",  # noqa: RUF001
    *("**", "==", "1e999", "9^9^9", "nan", "inf", "-1", "0", "999999999", "x999999"),
    *("sin(", "if(", "fill(", "by(", "days(", "missing(", "f(", "g(x)", "pi"),
)
TEMPLATES = ("f(x)*exp(-g(t))", "k*x + f(x/t, kind)", "f(x) - f(t)", 'A*exp(-t/tau)*(kind == "a")')
INPUTS = {
    **{Variable(name): [name] for name in ("x", "t", "speed")},
    Variable("kind"): ["is a", "is b"],
    Reading("kind", "equals", "a"): ["is a"],
}
UNITS = ("kg*m/s^2", "(km/hour)^2", "degC", "1/s", "m² s⁻¹", "µm**0.5", "%", "sq ft per min", "dB")
SHORTHAND = ("kNm", "W/m2K", "J/kg K", "ms^-1")


def damaged(text: str, random: Random) -> str:
    """Return the text after a few insertions, deletions and repeats."""
    for _ in range(random.choice([0, 1, 1, 1, 2, 3, 6])):
        start = random.randint(0, len(text))
        end = start + random.choice([0, 0, 1, 1, 3, 10])
        new = random.choice(["", random.choice(PIECES), text[start:end] * random.choice([2, 9])])
        text = text[:start] + new + text[end:]
    return text


def random_formula(random: Random, size: int) -> Formula:
    """Return a formula of at least `size` nodes, of any operators and any shape."""
    operators = [*OPERATORS.values(), *[OPERATORS[n] for n in ("add", "sub", "mul", "div")] * 4]
    nodes: list[Node] = []
    values = 0
    while len(nodes) < size or values > 1:
        operator = random.choice(operators)
        if operator.arity <= values and (len(nodes) >= size or random.random() < 0.7):
            nodes.append(operator)
            values -= operator.arity - 1
        elif len(nodes) < size:
            nodes.append(random.choice(NUMBERS if random.random() < 0.4 else LEAVES))
            values += 1
    return Formula(nodes)


def formulas(random: Random) -> bool:
    """Whatever is parsed can be printed back, evaluated, simplified, bounded and exported."""
    original = random_formula(random, random.choice([1, 4, 8, 15, 40]))
    assert Formula.parse(str(original)) == original
    formula = attempt(Formula.parse, damaged(str(original), random))
    if formula is REFUSED:
        return False
    formula = formula.with_columns(formula.variables)
    assert Formula.parse(str(formula)) == formula == pickle.loads(pickle.dumps(formula))
    values = attempt(formula, TABLE)
    box = dict.fromkeys(formula.variables, (0.5, 2.0))
    if is_regular(formula, box) and values is not REFUSED and not formula.readings:
        low, high = bounds(formula, box)
        assert not any(value < low or value > high for value in values), formula
    stays_within(formula, box, 0, 10)
    is_monotone(formula, box, "x", True)
    assert formula.simplify(random.choice([None, box])).size <= formula.size
    with_units(formula, {"x": read_unit("km"), "y": read_unit("s")}, read_unit("m/s"))
    compile(formula.to_python(), "export", "exec")
    for export in (Formula.to_c, Formula.to_sql, Formula.to_excel, Formula.to_latex, to_sympy_text):
        attempt(export, formula)
    return True


def templates(random: Random) -> bool:
    """A template that is accepted can be filled in, and then gives its parts back."""
    text = damaged(random.choice(TEMPLATES), random)
    template = attempt(read_template, text, INPUTS, DEFAULT_OPERATORS)
    if template is REFUSED:
        return False
    whole = template.filled([Formula.variable(names[0]) for names in template.inputs])
    assert set(columns_of(whole)) <= {name for names in INPUTS.values() for name in names}
    assert columns_of(whole), text
    template.parts_of(whole)
    return True


def guesses(random: Random) -> bool:
    """A guess that is accepted has only the allowed operators."""
    text = damaged(random.choice(["a*x/(b + x)", "2.5*speed^2 - sin(t)", "max(x, t)"]), random)
    guess = attempt(read_guess, text, INPUTS, DEFAULT_OPERATORS)
    if guess is not REFUSED:
        assert set(guess.nodes) & set(OPERATORS.values()) <= set(DEFAULT_OPERATORS)
    return guess is not REFUSED


def constraints(random: Random) -> bool:
    """The command's flags give constraints that can be saved and read back."""

    def typed(text: str) -> list[str]:
        return [damaged(text, random) for _ in range(random.choice([0, 0, 1, 2]))]

    flags = ConstraintOptions(
        max_depth=random.choice([None, None, None, 5, 0, 10**400]),
        cost=typed("sin=3,^=2.5"),
        max_cost=random.choice([None, None, None, 20.0, math.nan]),
        nest=typed("exp:log=1,sin"),
        require=typed("a, b"),
        no_constants=random.random() < 0.5,
        bounds=next(iter(typed("-1.5:1e3")), None),
        rising=typed("a,b"),
        falling=typed("c,d"),
    )
    stated = attempt(flags.constraints, ["a", "b", "c,d"])
    if isinstance(stated, Constraints):
        assert Constraints(**stated.stated()) == stated
    return stated is not REFUSED


def units(random: Random) -> bool:
    """A unit that is accepted has a scale and powers that can be worked with."""
    header = f"speed [{damaged(random.choice(UNITS + SHORTHAND), random)}]"
    unit = attempt(read_unit, split_header(header)[1] or "?")
    if unit is not REFUSED:
        assert all(math.isfinite(power) for _, power in unit.dimension)
        assert str(unit) and not (unit / unit).dimension
    return unit is not REFUSED
