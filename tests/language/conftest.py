import numpy as np
import pytest
from scipy import special

from sapwood.language.formula import Formula, Variable
from sapwood.language.operators import OPERATORS, Operator

NUMPY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "square": np.square,
    "sqrt": np.sqrt,
    "pow": np.power,
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
    "lt": lambda a, b: 1.0 * (a < b),
    "gt": lambda a, b: 1.0 * (a > b),
    "if": lambda c, a, b: np.where(c > 0, a, b),
    "pdiv": lambda a, b: np.where(b == 0, 1, a / b),
    "rlog": lambda a: np.where(a == 0, 0, np.log(abs(a))),
    "tan": np.tan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "logistic": special.expit,
    "erf": special.erf,
    "gamma": special.gamma,
    "j0": special.j0,
    "j1": special.j1,
}


def _reference(formula, X, jitter=None):
    """Evaluate with NumPy alone. A row is NaN if any step that it needs is not finite.

    With a generator as `jitter`, each inexact step is disturbed by some hundred roundings.
    """
    X = np.asarray(X, dtype=float)
    stack = []
    with np.errstate(all="ignore"):
        for node in formula.nodes:
            if isinstance(node, Operator):
                arguments = [stack.pop() for _ in range(node.arity)][::-1]
                value = NUMPY[node.name](*arguments)
                needed = arguments[:1] if node.name == "if" else arguments
                value = np.where(np.isfinite([value, *needed]).all(axis=0), value, np.nan)
                if jitter and node.name not in ("lt", "gt", "if", "min", "max", "neg", "abs"):
                    value = value * (1 + 1e-13 * jitter.normal(size=len(X)))
            elif isinstance(node, Variable):
                value = X[:, formula.columns.index(node.name)]
            else:
                value = np.full(len(X), node)
            stack.append(value)
    return stack[0]


def _random_formula(
    rng,
    size,
    operators=tuple(OPERATORS),
    names="xyz",
    constants=(1, 2, -1, 0.5, 3, -2, 0.3, -1.7, 0),
):
    def grow(size):
        if size <= 1:
            if constants and rng.random() < 0.3:
                return [rng.choice(constants)]
            return [Variable(rng.choice(names))]
        operator = OPERATORS[rng.choice(operators)]
        if operator.name == "pow" and constants and rng.random() < 0.8:
            return [*grow(size - 2), rng.choice([-2, -1, -0.5, 0.5, 1.5, 2, 3, 4, 1 / 3]), operator]
        cuts = [0, *sorted(rng.randint(1, size - 1) for _ in range(operator.arity - 1)), size - 1]
        return [*(n for k in range(operator.arity) for n in grow(cuts[k + 1] - cuts[k])), operator]

    return Formula(grow(size), list(names))


def _stable_reference(formula, X):
    """The reference, with NaN also on the rows where rounding errors are amplified."""
    value = _reference(formula, X)
    jitter = np.random.default_rng(0)
    with np.errstate(all="ignore"):
        for _ in range(6):
            moved = abs(_reference(formula, X, jitter) - value)
            value = np.where(moved <= 1e-10 * abs(value), value, np.nan)
    return value


@pytest.fixture(scope="session")
def reference():
    return _reference


@pytest.fixture(scope="session")
def stable_reference():
    return _stable_reference


@pytest.fixture(scope="session")
def random_formula():
    return _random_formula


@pytest.fixture(scope="session")
def awkward_names():
    return [
        "N",
        "E",
        "I",
        "gamma",
        "yield %",
        "yield_%",
        "m/s",
        "Température",
        "=1+1",
        "<b>",
        'a"b',
        "sin",
        "pi",
        "if",
        "a`b",
        "`",
        "np",
        "t0",
        "x1",
        "lambda",
        "2",
        "1e5",
        " a ",
        "x²",
        "a\nb",
        "*/ oops /*",
        "??/",
        "back\\",
        "{0}",
        "$x^2$",
        "'; --",
        "#&~",
        "温度",
    ]
