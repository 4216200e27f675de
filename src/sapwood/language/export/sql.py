"""One SQL expression. Databases limit its depth, so deep parts are worked out first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sapwood.language.export.readings import (
    in_sql,
    sql_name,
    sql_number,
    sql_refusal,
)
from sapwood.language.export.templates import code, repeats
from sapwood.language.formula import Formula
from sapwood.language.nodes import Leaf, fold
from sapwood.language.operators import Operator
from sapwood.language.readings import Reading
from sapwood.language.writing import INFIX, Text, signed

MAX_STAGES = 400
"""Queries in one chain. DuckDB counts each toward its limit of 1,000 on depth."""
MAX_STAGE_WIDTH = 2_000
"""Values in one query: SQLite's limit on columns."""

# Up to version 3.45, SQLite's parser has room for 100 open symbols, and a level takes up to six.
_MAX_LEVELS = 10
_LEVELS_OF_A_DATE = 5
# An argument that is written twice counts more, so that no text is doubled over and over.
_LEVELS_IF_REPEATED = 3
# `a + b + c` opens nothing. Databases allow such a chain 1,000 links, and are quick with 200.
_LEVELS_OF_A_LINK = _MAX_LEVELS / 200
# DuckDB takes NaN for the greatest number. SQLite makes it NULL.
_COMPARING = ("lt", "gt", "min", "max", "if")


class _Part(NamedTuple):
    text: Text
    levels: float
    steps: tuple[_Step, ...] = ()
    """The named values that the text reads."""


class _Step(NamedTuple):
    name: str
    part: _Part


def to_sql(formula: Formula, names: Mapping[str, str] | None = None) -> str:
    """Return one SQL expression. `names` gives the table's name for any column that differs."""
    writer = _Writer(_table_names(formula, names or {}))
    value = _with_steps(fold(formula.nodes, writer.leaf, writer.apply))
    if not writer.refusals:
        return value
    # SQLite has no way to raise an error, but it quotes a JSON path that it cannot read.
    path = f"CASE {' '.join(writer.refusals)} ELSE '$' END"
    return f"CASE WHEN JSON_TYPE('0', {path}) IS NOT NULL THEN\n{value}\nEND"


def _table_names(formula: Formula, renamed: Mapping[str, str]) -> dict[str, str]:
    spellings = Counter(name.lower() for name in formula.columns if name not in renamed)
    names = {variable: renamed.get(variable, variable) for variable in formula.variables}
    for variable, name in names.items():
        if not name or "\0" in name or (variable not in renamed and spellings[name.lower()] > 1):
            raise ValueError(
                f"SQL cannot refer to the column {name!r}: a name must not be empty, hold a NUL, "
                "or differ from another only in case. "
                f"Give its name in your table: to_sql(names={{{variable!r}: ...}})."
            )
    return names


class _Writer:
    def __init__(self, names: Mapping[str, str]) -> None:
        self.names = names
        self.taken = {name.lower() for name in names.values()}
        self.count = 0
        self.refusals: dict[str, None] = {}

    def leaf(self, node: Leaf) -> _Part:
        if isinstance(node, float):
            return _Part(signed(sql_number(node)), 0)
        name = self.names[node.name]
        cell = sql_name(name)
        needs = node.needs if isinstance(node, Reading) else "number"
        self.refusals[sql_refusal(name, needs)] = None
        if isinstance(node, Reading):
            return _Part(Text((in_sql(node, cell),)), _LEVELS_OF_A_DATE * (node.needs == "date"))
        return _Part(Text((f"CAST({cell} AS DOUBLE PRECISION)",)), 0)

    def apply(self, operator: Operator, *arguments: _Part) -> _Part:
        parts, levels = [], 0.0
        for position, part in enumerate(arguments):
            if repeats(operator, "sql", position):
                added: float = _LEVELS_IF_REPEATED
            elif position == 0 and not operator.forms and operator.name in INFIX:
                added = _LEVELS_OF_A_LINK if part.text.binding >= INFIX[operator.name] else 1
            else:
                added = 1
            if operator.name in _COMPARING and part.levels:
                part = _Part(Text(("NULLIF(", part.text, ", 'NaN')")), part.levels + 1, part.steps)
            parts.append(self.named(part) if part.levels + added > _MAX_LEVELS else part)
            levels = max(levels, parts[-1].levels + added)
        text = code(operator, "sql", [part.text for part in parts])
        return _Part(text, levels, tuple(step for part in parts for step in part.steps))

    def named(self, part: _Part) -> _Part:
        self.count += 1
        name = f"t{self.count}"
        while name in self.taken:  # It would hide that column.
            name += "_"
        return _Part(Text((name,)), 0, (_Step(name, part),))


def _with_steps(whole: _Part) -> str:
    """Put the named values in a chain of queries, each of which reads only the one before it."""
    stages: list[Sequence[_Step]] = []
    steps: Sequence[_Step] = whole.steps
    while steps:
        stages.append(steps)
        steps = [earlier for step in steps for earlier in step.part.steps]
    if not stages:
        return str(whole.text)
    if len(stages) > MAX_STAGES or max(map(len, stages)) > MAX_STAGE_WIDTH:
        raise ValueError(
            f"The formula is too large for SQL: the limit is a chain of {MAX_STAGES} queries with "
            f"{MAX_STAGE_WIDTH:,} values in each. Choose a smaller one, or export to Python or C."
        )
    queries, source = [], ""
    for number, steps in enumerate(reversed(stages), 1):
        values = ", ".join(f"{step.part.text} AS {step.name}" for step in steps)
        # Without MATERIALIZED, a database may write each value back where it is read.
        queries.append(f"stage{number} AS MATERIALIZED (SELECT {values}{source})")
        source = f" FROM stage{number}"
    return f"(WITH {', '.join(queries)} SELECT {whole.text}{source})"
