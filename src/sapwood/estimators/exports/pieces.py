"""What `predict` does around a formula, as operators that exist only to be exported."""

from __future__ import annotations

from collections.abc import Sequence

from sapwood.language.export.readings import sql_number
from sapwood.language.formula import Formula
from sapwood.language.operators import Operator
from sapwood.language.writing import shortest

# The operators that are undefined on some finite arguments.
_PARTIAL = ("div", "sqrt", "pow", "log", "asin", "acos")

_OTHERWISE = Operator(
    "otherwise",
    2,
    forms={
        "python": "np.where(np.isnan({0}), {1}, {0})",
        "c": "isnan({0}) ? {1} : {0}",
        "sql": "COALESCE({0}, {1})",
        "excel": "IFERROR({0},{1})",
    },
)
LOGISTIC = Operator(
    "logistic",
    1,
    forms={
        "python": "1 / (1 + np.exp(-{0}))",
        "c": "1 / (1 + exp(-{0}))",
        "sql": "1 / (1 + EXP(-{0}))",
        "excel": "1/(1+EXP(MIN(-{0},700)))",  # A spreadsheet has no infinity.
    },
)

# DuckDB ends the whole query at the root of a negative number, where a row's NULL is wanted.
_SQL_GUARDS = {
    name: Operator(f"guarded_{name}", arity, forms={"sql": f"CASE WHEN {test} THEN {call} END"})
    for name, arity, test, call in [
        ("sqrt", 1, "{0} >= 0", "SQRT({0})"),
        ("log", 1, "{0} > 0", "LN({0})"),
        ("asin", 1, "ABS({0}) <= 1", "ASIN({0})"),
        ("acos", 1, "ABS({0}) <= 1", "ACOS({0})"),
        ("pow", 2, "{0} >= 0 OR {1} = FLOOR({1})", "POWER({0}, {1})"),
    ]
}


def otherwise(formula: Formula, fallback: Formula | float) -> Formula:
    """Return the formula, with another value where it is undefined, if it ever can be."""
    operators = (node for node in formula.nodes if isinstance(node, Operator))
    if any(operator.name in _PARTIAL or not operator.is_builtin for operator in operators):
        return Formula.apply(_OTHERWISE, formula, fallback)
    return formula


def cycle(values: Sequence[float], position: Formula) -> Formula:
    """Return the value at a whole position, in a list that repeats without end."""
    count, plain = len(values), ", ".join(map(repr, values))
    place = f"((long long){{0}} % {count} + {count}) % {count}"
    cases = " ".join(f"WHEN {k} THEN {sql_number(value)}" for k, value in enumerate(values))
    cells = ",".join(shortest(value).upper() for value in values)
    forms = {
        "python": f"np.take([{plain}], np.int64({{0}}), mode='wrap')",
        "c": f"(const double[]){{ {plain} }}[{place}]",
        "sql": f"CASE (CAST({{0}} AS BIGINT) % {count} + {count}) % {count} {cases} END",
        "excel": f"INDEX({{{cells}}},1,MOD({{0}},{count})+1)",
    }
    return Formula.apply(Operator("cycle", 1, forms=forms), position)


def null_where_undefined(formula: Formula) -> Formula:
    """Return the formula for SQL alone. A whole power needs no guard."""
    nodes = list(formula.nodes)
    for place, node in enumerate(formula.nodes):
        if isinstance(node, Operator) and node.name in _SQL_GUARDS:
            last = nodes[place - 1]
            if not (node.name == "pow" and isinstance(last, float) and last.is_integer()):
                nodes[place] = _SQL_GUARDS[node.name]
    return Formula(nodes, formula.columns)
