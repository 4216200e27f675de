"""LaTeX for mathematics mode."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sapwood.language.export.templates import fill
from sapwood.language.formula import Formula
from sapwood.language.nodes import Leaf, Variable, fold
from sapwood.language.operators import Operator
from sapwood.language.parameters import Parameter
from sapwood.language.readings import Reading
from sapwood.language.writing import Binding, Text, call, shortest, signed

_BRACKETS = (r"\left(", r"\right)")
# No `pi`: a column of that name must not pass for the constant.
_GREEK = (
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|rho|sigma|tau|"
    "upsilon|phi|chi|psi|omega|Gamma|Delta|Theta|Lambda|Xi|Sigma|Phi|Psi|Omega"
)
_SYMBOL = re.compile(rf"(?:({_GREEK})|([A-Za-z]))(?:_?([0-9]+)|_([A-Za-z0-9]+))?")


def _letter(name: str) -> str:
    """Return the Greek letter that LaTeX has this command for."""
    case = "SMALL" if name.islower() else "CAPITAL"
    return unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")


_ESCAPES = {
    **{_letter(name): f"{{\\{name}}}" for name in (*_GREEK.split("|"), "pi", "Pi", "Upsilon")},
    **{character: "\\" + character for character in "#$%_{} "},
    "&": r"\text{\&}",  # Matplotlib knows no bare \&
    "\\": r"{\backslash}",
    "^": r"{\wedge}",
    "~": r"{\sim}",
}


class _Piece(NamedTuple):
    text: Text
    numeric: bool = False
    """It starts with a digit or a fraction, which would merge with a factor to its left."""


def to_latex(formula: Formula) -> str:
    """Return the formula as LaTeX, without dollar signs."""
    names = _names(formula.variables)

    def leaf(node: Leaf) -> _Piece:
        if isinstance(node, Reading):
            return _Piece(_reading(node, Text((names[node.name],))))
        return _Piece(Text((names[node.name],))) if isinstance(node, Variable) else _number(node)

    return str(fold(formula.nodes, leaf, _apply).text)


def _reading(reading: Reading, column: Text) -> Text:
    def literal(value: str | float) -> Text:
        return Text((_upright(value),)) if isinstance(value, str) else _number(value).text

    def applied(name: str, *arguments: Text) -> Text:
        return call(_upright(name), *arguments, opening=_BRACKETS[0], closing=_BRACKETS[1])

    given = [] if reading.argument is None else [literal(reading.argument)]
    given += [Text((literal(k), r"\colon ", literal(v))) for k, v in reading.constants]
    if reading.kind == "equals":
        return Text((r"\left[", column, " = ", *given, r"\right]"))
    text = column if reading.kind == "number" else applied(reading.kind, column, *given)
    return text if reading.fill is None else applied("fill", text, literal(reading.fill))


def _names(variables: Sequence[str]) -> dict[str, str]:
    """Write names such as `theta1` as symbols, unless two would then look alike."""
    symbols = {name: _symbol(name) for name in variables}
    counts = Counter(symbols.values())
    return {name: s if counts[s] == 1 else _upright(name) for name, s in symbols.items()}


def _symbol(name: str) -> str:
    if (stem := name.rstrip("'")) != name and stem.isidentifier() and len(name) - len(stem) <= 2:
        return "{" + _symbol(stem) + "}" + name[len(stem) :]  # primes, as of a velocity
    if not (match := _SYMBOL.fullmatch(name)):
        return _upright(name)
    greek, latin, digits, label = match.groups()
    subscript = digits or label
    return (latin or "\\" + greek) + (f"_{{{subscript}}}" if subscript else "")


def _upright(name: str) -> str:
    def escape(character: str) -> str:
        if character in _ESCAPES:
            return _ESCAPES[character]
        if not character.isprintable():
            return f"{{<}}{ord(character):x}{{>}}"
        if not character.isascii() or character in "-'`\"":
            return rf"\text{{{character}}}"
        return character if character.isalnum() else f"{{{character}}}"

    return r"\mathrm{" + "".join(map(escape, name or "''")) + "}"


def _number(value: float) -> _Piece:
    if abs(value) == math.pi:
        return _Piece(signed(r"\pi" if value > 0 else r"-\pi"))
    digits, _, exponent = shortest(value).partition("e")
    if (
        isinstance(value, Parameter)
        and value.digits
        and value == float(f"{value:.{value.digits}g}")
    ):
        zeros = value.digits - len(digits.replace(".", "").lstrip("-0"))  # that are significant
        digits += "." * (zeros > 0 and "." not in digits) + "0" * zeros
    if not exponent:
        return _Piece(signed(digits), True)
    binding = Binding.SIGN if value < 0 else Binding.POWER
    return _Piece(Text((rf"{digits} \times 10^{{{exponent}}}",), binding), True)


def _at(piece: _Piece, binding: int) -> _Piece:
    return piece if piece.text.binding >= binding else _Piece(piece.text.at(binding, *_BRACKETS))


def _apply(operator: Operator, *arguments: _Piece) -> _Piece:
    first, last = arguments[0], arguments[-1]
    texts = [argument.text for argument in arguments]
    match operator.name:
        case "add" | "sub":
            left, right = _at(first, Binding.SUM), _unsigned(last)
            return _Piece(Text((left.text, f" {operator.symbol} ", right.text), Binding.SUM))
        case "mul":
            left, right = _at(first, Binding.PRODUCT), _at(last, Binding.POWER)
            gap = r" \cdot " if right.numeric else r" \, "
            binding = Binding.SIGN if left.text.binding == Binding.SIGN else Binding.PRODUCT
            return _Piece(Text((left.text, gap, right.text), binding), left.numeric)
        case "div":
            return _Piece(Text((r"\frac{", first.text, "}{", last.text, "}"), Binding.POWER), True)
        case "neg":
            return _Piece(Text(("-", _unsigned(first).text), Binding.SIGN))
        case "square" | "pow":
            base = _at(first, Binding.ATOM)
            exponent = last.text if operator.name == "pow" else "2"
            return _Piece(Text((base.text, "^{", exponent, "}"), Binding.POWER), base.numeric)
    if "latex" in operator.forms:
        binding = Binding.SUM if operator.is_builtin else Binding.ATOM
        return _Piece(fill(operator, "latex", texts, binding, *_BRACKETS))
    opening, closing = _BRACKETS
    return _Piece(call(_upright(operator.name), *texts, opening=opening, closing=closing))


def _unsigned(piece: _Piece) -> _Piece:
    """Bracket a term that follows a sign, if it is a sum or has a sign of its own."""
    return _at(piece, Binding.ATOM if piece.text.binding == Binding.SIGN else Binding.PRODUCT)
