"""Formulas as text that the parser reads back exactly, with no bracket to spare."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable

from sapwood.language.nodes import Leaf, Node, Variable, fold
from sapwood.language.operators import RESERVED, Operator
from sapwood.language.readings import Reading
from sapwood.language.writing import Binding, Text, call, infix, shortest, signed

WORD = re.compile(r"[^\W\d]\w*")


class _Number(Text):
    """A constant, which the parser would merge with a minus sign or read as a square."""


def quote(name: str) -> str:
    """Return a column's name as formulas write it: in backticks unless it is a free identifier."""
    if WORD.fullmatch(name) and name.isidentifier() and name not in RESERVED and name != "pi":
        return name
    return "`" + name.replace("`", "``") + "`"


def write(nodes: Iterable[Node]) -> str:
    """Return the text of a formula."""
    return str(fold(nodes, _leaf, _apply))


def _leaf(node: Leaf) -> Text:
    if isinstance(node, Variable):
        return Text((quote(node.name),))
    if isinstance(node, Reading):
        return _reading(node)
    number = signed({math.pi: "pi", -math.pi: "-pi"}.get(node) or shortest(node))
    return _Number(number.parts, number.binding)


def _reading(node: Reading) -> Text:
    text = Text((quote(node.name),))
    if node.kind == "equals":
        return Text((text, " == ", _literal(node.argument)), Binding.COMPARISON)
    if node.kind == "by":
        return call(
            "by", text, *(Text((_literal(k), ": ", _literal(v))) for k, v in node.constants)
        )
    if node.kind != "number":
        text = call(node.kind, text, *([] if node.argument is None else [_literal(node.argument)]))
    return text if node.fill is None else call("fill", text, _literal(node.fill))


def _literal(value: str | float | None) -> Text:
    written = shortest(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
    return Text((written,))


def _apply(operator: Operator, *arguments: Text) -> Text:
    first, last = arguments[0], arguments[-1]
    match operator.name:
        case "neg" if isinstance(first, _Number) and first.binding == Binding.ATOM:
            return Text(("-(", first, ")"), Binding.SIGN)
        case "neg":
            return Text(("-", first.at(Binding.SIGN)), Binding.SIGN)
        case "square":
            return Text((first.at(Binding.ATOM), "^2"), Binding.POWER)
        case "pow" if not (isinstance(last, _Number) and last.parts == ("2",)):
            return Text((first.at(Binding.ATOM), "^", last.at(Binding.SIGN)), Binding.POWER)
        case "lt" | "gt":
            return infix(first.at(Binding.SUM), f" {operator.symbol} ", last, Binding.COMPARISON)
        case "add" | "sub":
            return infix(first, f" {operator.symbol} ", last, Binding.SUM)
        case "mul" | "div":
            return infix(first, f"{operator.symbol}", last, Binding.PRODUCT)
    return call(operator.name, *arguments)
