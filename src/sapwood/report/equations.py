"""A formula set as mathematics, in plain HTML. Unlike MathML, that wraps to any width."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple
from xml.etree.ElementTree import Element

from sapwood.estimators.summary import letters_of
from sapwood.estimators.text import printable
from sapwood.language.constants import legible
from sapwood.language.formula import Formula, Reading, Variable
from sapwood.language.nodes import Leaf, fold
from sapwood.language.operators import Operator
from sapwood.language.writing import Binding, shortest
from sapwood.report.markup import tag

_MINUS = "\N{MINUS SIGN}"
# A line may break before a sign, and not after it.
_SIGNS = {
    "add": " +\N{NO-BREAK SPACE}",
    "sub": f" {_MINUS}\N{NO-BREAK SPACE}",
    "mul": "\N{THIN SPACE}\N{MIDDLE DOT}\N{NARROW NO-BREAK SPACE}",
    "lt": " <\N{NO-BREAK SPACE}",
    "gt": " >\N{NO-BREAK SPACE}",
}
_MOST_NESTING = 20  # of elements. More would leave the innermost no width on a phone.
_MOST_RAISED = 24  # letters of an exponent. One that wraps would no longer look raised.

Row = list[Element | str]


class _Piece(NamedTuple):
    """The parts of a subformula, and how tightly its outermost operator binds."""

    row: Row
    binding: int = Binding.ATOM

    def at(self, binding: int) -> Row:
        """In brackets if it binds less tightly than `binding`."""
        return self.row if self.binding >= binding else _bracketed(self.row)

    def after_sign(self) -> Row:
        """In brackets if it is a sum, or has a sign of its own."""
        return self.at(Binding.ATOM if self.binding == Binding.SIGN else Binding.PRODUCT)


def equation(name: str, formula: Formula) -> Element:
    """Return `name = formula`."""
    formula = legible(formula)
    text, row = printable(f"{name} = {formula}"), fold(formula.nodes, _leaf, _apply).row
    if _nesting(row) > _MOST_NESTING:
        return tag("div.equation", tag("code", text))
    terms: list[Row] = [[tag("var", printable(name)), " ="], []]
    for part in row:
        if part in (_SIGNS["add"], _SIGNS["sub"]):
            terms.append([])
        terms[-1].append(part)
    parts = ((_whole(term), " ") for term in terms)
    return tag("div.equation", parts, role="math", aria_label=text.replace("<", " less than "))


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


def _nesting(row: Row) -> int:
    level, count = [part for part in row if isinstance(part, Element)], 0
    while level:
        count += 1
        level = [child for element in level for child in element]
    return count


def _name(name: str) -> Element:
    """A name such as `A-B` gets a box, so that it is not read as arithmetic."""
    return tag("var" if name.isidentifier() else "var.boxed", printable(name))


def _whole(row: Row) -> Element:
    """It stays on one line if it fits on one."""
    return tag("div.whole", row)


def _letters(part: Element | str) -> int:
    return len(part if isinstance(part, str) else "".join(part.itertext()))


def _is_tall(row: Row) -> bool:
    return any(isinstance(part, Element) and part.tag == "span" for part in row)


def _bracketed(row: Row, brackets: str = "()") -> Row:
    """Around a fraction the brackets are the borders of a box, and so are as tall as it."""
    if _is_tall(row):
        shape = {"()": "round", "[]": "square", "||": "bars"}[brackets]
        return [tag(f"span.fenced.{shape}", row)]
    return [_whole([brackets[0], *row, brackets[1]])]


def _call(name: str, arguments: Iterable[Row]) -> Row:
    listed = [part for argument in arguments for part in (", ", *argument)][1:]
    return [name, *_bracketed(listed)]


def _number(value: float) -> _Piece:
    digits, _, exponent = shortest(abs(value)).partition("e")
    piece = _Piece([tag("var", "π") if abs(value) == math.pi else digits])
    if exponent:
        power = tag("sup", exponent.replace("-", _MINUS))
        piece = _Piece([*piece.row, "\N{MULTIPLICATION SIGN}10", power], Binding.PRODUCT)
    return _Piece([_MINUS, *piece.row], Binding.SIGN) if value < 0 else piece


def _literal(value: str | float) -> Row:
    return [f"“{printable(value)}”"] if isinstance(value, str) else _number(value).row


def _leaf(node: Leaf) -> _Piece:
    if not isinstance(node, Variable | Reading):
        return _number(node)
    row: Row = [_name(node.name)]
    if isinstance(node, Variable):
        return _Piece(row)
    if node.kind == "equals":
        return _Piece(_bracketed([*row, " = ", *_literal(*node.labels)], "[]"))
    given = [] if node.argument is None else [_literal(node.argument)]
    given += [[*_literal(k), ": ", *_literal(v)] for k, v in node.constants]
    row = row if node.kind == "number" else _call(node.kind, [row, *given])
    return _Piece(row if node.fill is None else _call("fill", [row, _literal(node.fill)]))


def _apply(operator: Operator, *arguments: _Piece) -> _Piece:
    first, last, name = arguments[0], arguments[-1], operator.name
    match name:
        case "add" | "sub":
            return _Piece([*first.row, _SIGNS[name], *last.after_sign()], Binding.SUM)
        case "mul":
            left = first.row if first.binding == Binding.SIGN else first.at(Binding.PRODUCT)
            row = [*left, _SIGNS[name], *last.at(Binding.POWER)]
            return _Piece(row, Binding.SIGN if first.binding == Binding.SIGN else Binding.PRODUCT)
        case "lt" | "gt":
            return _Piece(_bracketed([*first.row, _SIGNS[name], *last.row], "[]"))
        case "div":
            fraction = tag("span.fraction", tag("div", first.row), tag("div", last.row))
            return _Piece([fraction], Binding.POWER)
        case "neg":
            return _Piece([_MINUS, *first.after_sign()], Binding.SIGN)
        case "square" | "pow":
            base, exponent = first.at(Binding.ATOM), last.row if name == "pow" else _number(2.0).row
            if sum(map(_letters, exponent)) > _MOST_RAISED:
                return _Piece([*base, "^", *_bracketed(exponent)], Binding.POWER)
            raised = tag("sup.high" if _is_tall(base) else "sup", exponent)
            return _Piece([*base, raised], Binding.POWER)
        case "sqrt":
            return _Piece([tag("span.root", first.row)], Binding.POWER)
        case "abs":
            return _Piece(_bracketed(first.row, "||"))
    return _Piece(_call("ln" if name == "log" else name, (each.row for each in arguments)))
