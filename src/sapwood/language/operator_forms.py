"""The patterns that the built-in operators' forms for the exports follow."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any


def later(module: str, name: str, *leading: int) -> Callable[[Any], Any]:
    """Return a library's function, without the time that importing the library takes."""
    return lambda a: getattr(import_module(module), name)(*leading, a)


def calls(python: str, c: str, capitals: str) -> dict[str, str]:
    """Return the forms for code. SQL and spreadsheets share theirs."""
    return {"python": python, "c": c, "sql": capitals, "excel": capitals.replace(" ", "")}


def named(name: str, long_name: str = "", **others: Any) -> dict[str, Any]:
    """Return the forms of a function of one argument that most targets call by its name."""
    long_name = long_name or name
    forms = calls(f"np.{long_name}({{0}})", name + "({0})", name.upper() + "({0})")
    return forms | {"latex": rf"\{long_name}\left({{0}}\right)"} | others


def in_scipy(name: str, c: str, excel: str, latex: str, **others: Any) -> dict[str, Any]:
    """Return the forms of a function that NumPy and SQLite lack."""
    forms = {"python": f"scipy.special.{name}({{0}})", "c": c + "({0})", "excel": excel}
    return forms | {"latex": latex + r"\left({0}\right)"} | others


def sql_choice(test: str, yes: str, no: str) -> str:
    """NULL gives NULL. To SQLite, TRUE and FALSE would mean any columns of those names."""
    return f"CASE {test} WHEN (1 = 1) THEN {yes} WHEN (1 = 0) THEN {no} END"


def extreme(name: str, sign: str) -> dict[str, str]:
    """Return the forms of min or max, which hand on NaN."""
    return {
        "python": f"np.{name}imum({{0}}, {{1}})",
        "c": f"({{0}} {sign} {{1}} || isnan({{0}}) ? {{0}} : {{1}})",
        "sql": sql_choice(f"{{0}} {sign} {{1}}", "{0}", "{1}"),
        "excel": name.upper() + "({0},{1})",
        "latex": rf"\{name}\left({{0}}, {{1}}\right)",
    }


def comparison(sign: str) -> dict[str, str]:
    """Return the forms of a comparison that gives 1 or 0."""
    return {
        "python": f"np.where({{0}} {sign} {{1}}, 1.0, 0.0)",
        "c": f"({{0}} {sign} {{1}} ? 1.0 : 0.0)",
        "sql": sql_choice(f"{{0}} {sign} {{1}}", "1e0", "0e0"),
        "excel": f"IF({{0}}{sign}{{1}},1,0)",
        "latex": rf"\left[{{0}} {sign} {{1}}\right]",
    }
