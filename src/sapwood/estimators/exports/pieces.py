"""What `predict` does around a formula, as operators that exist only to be exported."""

from __future__ import annotations

from collections.abc import Sequence

from sapwood.language.export.readings import sql_number
from sapwood.language.export.templates import stand_in
from sapwood.language.formula import Formula
from sapwood.language.operators import Operator
from sapwood.language.writing import shortest

# The operators that are undefined on some finite arguments.
_PARTIAL = ("div", "sqrt", "pow", "log", "asin", "acos", "gamma")

_OTHERWISE = Operator(
    "otherwise",
    2,
    forms={
        "python": "np.where(np.isnan({0}), {1}, {0})",
        "c": "isnan({0}) ? {1} : {0}",
        "sql": "COALESCE(NULLIF({0}, 'NaN'), {1})",
        "excel": "IFERROR({0},{1})",
    },
)

# DuckDB ends the whole query at the root of a negative number, where a row's NULL is wanted.
_SQL_FORMS = {
    "sqrt": "CASE WHEN {0} >= 0 THEN SQRT({0}) END",
    "log": "CASE WHEN {0} > 0 THEN LN({0}) END",
    "asin": "CASE WHEN ABS({0}) <= 1 THEN ASIN({0}) END",
    "acos": "CASE WHEN ABS({0}) <= 1 THEN ACOS({0}) END",
    "pow": "CASE WHEN {0} >= 0 OR {1} = FLOOR({1}) THEN POWER({0}, {1}) END",
}
# A fallback must replace only what is undefined for `predict`. There a division by 0 and the log
# of 0 are infinite, and a comparison with an undefined value is false.
_EXACT_SQL_FORMS = {
    "div": "COALESCE(({0}) / ({1}), ({0}) * POWER({1}, -1))",
    "log": "CASE WHEN {0} > 0 THEN LN({0}) WHEN {0} = 0 THEN -EXP(1e3) END",
    "lt": "CASE WHEN NULLIF({1}, 'NaN') > {0} THEN 1e0 ELSE 0e0 END",
    "gt": "CASE WHEN NULLIF({0}, 'NaN') > {1} THEN 1e0 ELSE 0e0 END",
    "if": "CASE WHEN NULLIF({0}, 'NaN') > 0 THEN {1} ELSE {2} END",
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
        "torch": f"X.new_tensor([{plain}])[({{0}}).long() % {count}]",
        "jax": f"jnp.asarray([{plain}], X.dtype)[({{0}}).astype(int) % {count}]",
        "c": f"(const double[]){{ {plain} }}[{place}]",
        "sql": f"CASE (CAST({{0}} AS BIGINT) % {count} + {count}) % {count} {cases} END",
        "excel": f"INDEX({{{cells}}},1,MOD({{0}},{count})+1)",
    }
    return Formula.apply(Operator("cycle", 1, forms=forms), position)


def null_where_undefined(formula: Formula) -> Formula:
    """Return the formula for SQL alone. A whole power or divisor needs no guard."""
    nodes = list(formula.nodes)
    forms = _SQL_FORMS | (_EXACT_SQL_FORMS if _OTHERWISE in nodes else {})
    for place, node in enumerate(formula.nodes):
        if isinstance(node, Operator) and node.name in forms:
            last = nodes[place - 1]
            is_whole = isinstance(last, float) and last.is_integer() and last != 0
            if not (node.name in ("pow", "div") and is_whole):
                nodes[place] = stand_in(node.name, sql=forms[node.name])
    return Formula(nodes, formula.columns)
