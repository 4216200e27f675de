"""Self-contained Python and C functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from sapwood.language.export.templates import Slot, code, split
from sapwood.language.formula import Formula
from sapwood.language.nodes import Leaf, Variable, fold
from sapwood.language.operators import Operator
from sapwood.language.writing import Text, call, signed

_MAX_NESTING = 25  # operators in one statement; C promises 63 levels of brackets, Python 200


class _Value(NamedTuple):
    text: Text
    nesting: int
    varies: bool


def to_python(formula: Formula) -> str:
    """Return a module that defines `formula(X)`, from a 2-D array to one value for each row."""
    inputs = _inputs(formula)
    steps, result = _statements(formula, "python", lambda name: f"x{inputs[name]}")
    if not formula.variables or formula.size == 1:  # a scalar, or a view of X
        result = f"np.full(len(X), {result})"
    lines = [
        "import numpy as np\n\n",
        "def formula(X):",
        "    X = np.asarray(X, dtype=np.float64)",
        *(f"    x{k} = X[:, {k}]  # {name!r}" for name, k in inputs.items()),
        '    with np.errstate(all="ignore"):',
        *(f"        {step}" for step in steps),
        f"        return {result}\n",
    ]
    return "\n".join(lines)


def to_c(formula: Formula) -> str:
    """Return C99 source that defines `double formula(const double *x)`, for one row."""
    inputs = _inputs(formula)
    steps, result = _statements(formula, "c", lambda name: f"x[{inputs[name]}]")
    lines = [
        "#include <math.h>\n",
        *(f"/* x[{k}]: {_c_comment(name)} */" for name, k in inputs.items()),
        "double formula(const double *x)\n{",
        *([] if inputs else ["    (void)x;"]),
        *(f"    const double {step};" for step in steps),
        f"    return {result};\n}}\n",
    ]
    return "\n".join(lines)


def _inputs(formula: Formula) -> dict[str, int]:
    used = set(formula.variables)
    return {name: k for k, name in enumerate(formula.columns) if name in used}


def _c_comment(name: str) -> str:
    """Quote a name so that it holds no comment mark, trigraph or line break."""
    return ascii(name).replace("*", r"\x2a").replace("?", r"\x3f")


def _statements(
    formula: Formula, target: str, variable: Callable[[str], str]
) -> tuple[list[str], str]:
    """Return assignments and a final expression. What is deep or used twice gets a name."""
    steps: list[str] = []

    def named(value: _Value) -> _Value:
        name = f"t{len(steps)}"
        steps.append(f"{name} = {value.text}")
        return _Value(Text((name,)), 0, value.varies)

    def leaf(node: Leaf) -> _Value:
        if isinstance(node, Variable):
            return _Value(Text((variable(node.name),)), 0, True)
        return _Value(signed(repr(node)), 0, False)

    def apply(operator: Operator, *arguments: _Value) -> _Value:
        slots = [p.argument for p in split(operator.forms.get(target, "")) if isinstance(p, Slot)]
        values = [
            named(value) if value.nesting >= (1 if slots.count(k) > 1 else _MAX_NESTING) else value
            for k, value in enumerate(arguments)
        ]
        texts = [value.text for value in values]
        varies = any(value.varies for value in values)
        if target == "python" and operator.name == "div" and not varies:
            text = call("np.divide", *texts)  # Python's own floats raise on division by zero
        else:
            text = code(operator, target, texts)
        return _Value(text, 1 + max(value.nesting for value in values), varies)

    return steps, str(fold(formula.nodes, leaf, apply).text)
