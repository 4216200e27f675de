"""A formula as MathML, which browsers set without a script or a download."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple
from xml.etree.ElementTree import Element

from sapwood.estimators.summary import DISPLAY_DIGITS, letters_of
from sapwood.estimators.text import printable
from sapwood.language.formula import Formula, Reading, Variable
from sapwood.language.nodes import Leaf, fold
from sapwood.language.operators import Operator
from sapwood.language.writing import Binding, shortest
from sapwood.report.markup import tag

_MINUS = "\N{MINUS SIGN}"
_SIGNS = {"add": "+", "sub": _MINUS, "mul": "\N{DOT OPERATOR}", "lt": "<", "gt": ">"}

# Each level can nest three elements. Browsers take 512, and Python's writer of HTML recurses.
_MOST_DEPTH = 100

Row = list[Element]


class _Piece(NamedTuple):
    """The elements of a subformula, and how tightly its outermost operator binds."""

    row: Row
    binding: int = Binding.ATOM

    def at(self, binding: int) -> Row:
        """In brackets if it binds less tightly than `binding`."""
        return self.row if self.binding >= binding else _bracketed(self.row)

    def after_sign(self) -> Row:
        """In brackets if it is a sum, or has a sign of its own."""
        return self.at(Binding.ATOM if self.binding == Binding.SIGN else Binding.PRODUCT)


def equation(name: str, formula: Formula) -> Element:
    """Return `name = formula`, cut before each + and - since browsers wrap no MathML."""
    if formula.depth > _MOST_DEPTH:
        return tag("div.code", tag("pre", printable(f"{name} = {formula.rounded(DISPLAY_DIGITS)}")))
    parts: list[Row] = [[_name(name), tag("mo", "=", form="infix")], []]
    for element in fold(formula.rounded(DISPLAY_DIGITS).nodes, _leaf, _apply).row:
        if element.get("form") == "infix" and element.text != _SIGNS["mul"]:
            parts.append([])
        parts[-1].append(element)
    return tag("div.equation", (tag("math", part, displaystyle="true") for part in parts))


def uncluttered(formula: Formula) -> tuple[Formula, list[str]]:
    """Return the formula without its fills and groups' tables, and a sentence on the fills."""
    plain = {
        leaf: Variable(leaf.name) if leaf.kind == "number" else replace(leaf, fill=None)
        for leaf in formula.readings
        if leaf.fill is not None
    }
    told = [f"{leaf.fill:.6g} for {Formula([bare])}" for leaf, bare in plain.items()]
    plain |= {leaf: Variable(name) for leaf, name in letters_of(formula).items()}
    return formula.replaced(plain), [f"An empty cell counts as {', '.join(told)}."] if told else []


def _name(name: str) -> Element:
    return tag("mi", printable(name))


def _infix(left: Row, name: str, right: Row) -> Row:
    return [*left, tag("mo", _SIGNS[name], form="infix"), *right]


def _bracketed(row: Row, brackets: str = "()") -> Row:
    """Brackets grow only around a fraction, and that holds the row together."""
    if any(part.tag == "mfrac" for element in row for part in element.iter()):
        return [tag("mrow", tag("mo", brackets[0]), row, tag("mo", brackets[1]))]
    opening, closing = (tag("mo", each, stretchy="false", lspace=0, rspace=0) for each in brackets)
    return [opening, *row, closing]


def _call(name: str, arguments: Iterable[Row]) -> Row:
    listed = [part for argument in arguments for part in (tag("mo", ","), *argument)][1:]
    return [tag("mi", name, mathvariant="normal"), *_bracketed(listed)]


def _number(value: float) -> _Piece:
    digits, _, exponent = shortest(abs(value)).partition("e")
    piece = _Piece([tag("mi", "π") if abs(value) == math.pi else tag("mn", digits)])
    if exponent:
        power = tag("msup", tag("mn", "10"), tag("mn", exponent.replace("-", _MINUS)))
        piece = _Piece([*piece.row, tag("mo", "\N{MULTIPLICATION SIGN}"), power], Binding.POWER)
    return _negative(piece.row) if value < 0 else piece


def _negative(row: Row) -> _Piece:
    return _Piece([tag("mo", _MINUS, form="prefix"), *row], Binding.SIGN)


def _literal(value: str | float) -> Row:
    return [tag("mtext", f"“{printable(value)}”")] if isinstance(value, str) else _number(value).row


def _leaf(node: Leaf) -> _Piece:
    if not isinstance(node, Variable | Reading):
        return _number(node)
    row = [_name(node.name)]
    if isinstance(node, Variable):
        return _Piece(row)
    if node.kind == "equals":
        return _Piece(_bracketed([*row, tag("mo", "="), *_literal(*node.labels)], "[]"))
    given = [] if node.argument is None else [_literal(node.argument)]
    given += [[*_literal(k), tag("mo", ":", form="infix"), *_literal(v)] for k, v in node.constants]
    row = row if node.kind == "number" else _call(node.kind, [row, *given])
    return _Piece(row if node.fill is None else _call("fill", [row, _literal(node.fill)]))


def _apply(operator: Operator, *arguments: _Piece) -> _Piece:
    first, last, name = arguments[0], arguments[-1], operator.name
    match name:
        case "add" | "sub":
            return _Piece(_infix(first.row, name, last.after_sign()), Binding.SUM)
        case "mul":
            row = _infix(first.at(Binding.PRODUCT), name, last.at(Binding.POWER))
            return _Piece(row, Binding.SIGN if first.binding == Binding.SIGN else Binding.PRODUCT)
        case "lt" | "gt":
            return _Piece(_bracketed(_infix(first.row, name, last.row), "[]"))
        case "div":
            fraction = tag("mfrac", tag("mrow", first.row), tag("mrow", last.row))
            return _Piece([fraction], Binding.POWER)
        case "neg":
            return _negative(first.after_sign())
        case "square" | "pow":
            *base, end = first.at(Binding.ATOM)
            exponent = tag("mrow", last.row if name == "pow" else tag("mn", "2"))
            return _Piece([*base, tag("msup", end, exponent)], Binding.POWER)
        case "sqrt":
            return _Piece([tag("msqrt", first.row)], Binding.POWER)
        case "abs":
            return _Piece(_bracketed(first.row, "||"))
    return _Piece(_call("ln" if name == "log" else name, (each.row for each in arguments)))
