"""Pieces of written formulas, shared by the printer and the exports."""

from __future__ import annotations

from enum import IntEnum


class Binding(IntEnum):
    """How tightly a piece of text holds together, from loosest to tightest."""

    COMPARISON = 1
    SUM = 2
    PRODUCT = 3
    SIGN = 4
    POWER = 5
    ATOM = 6


INFIX = {
    "lt": Binding.COMPARISON,
    "gt": Binding.COMPARISON,
    "add": Binding.SUM,
    "sub": Binding.SUM,
    "mul": Binding.PRODUCT,
    "div": Binding.PRODUCT,
    "pdiv": Binding.PRODUCT,
    "pow": Binding.POWER,
}


class Text:
    """Text kept as a tree of parts, so that building it takes linear time at any depth."""

    __slots__ = ("binding", "length", "parts")

    def __init__(self, parts: tuple[str | Text, ...], binding: int = Binding.ATOM) -> None:
        self.parts = parts
        self.binding = binding
        self.length: int = sum([len(p) if isinstance(p, str) else p.length for p in parts])

    def at(self, binding: int, opening: str = "(", closing: str = ")") -> Text:
        """Return the text, in brackets if it binds less tightly than `binding`."""
        return self if self.binding >= binding else Text((opening, self, closing))

    def __str__(self) -> str:
        pieces: list[str] = []
        pending: list[str | Text] = [self]
        while pending:
            part = pending.pop()
            if isinstance(part, str):
                pieces.append(part)
            else:
                pending.extend(reversed(part.parts))
        return "".join(pieces)


def infix(left: Text, symbol: str, right: Text, binding: int) -> Text:
    """Join two operands of an operator that groups to the left."""
    return Text((left.at(binding), symbol, right.at(binding + 1)), binding)


def call(name: str, *arguments: Text, opening: str = "(", closing: str = ")") -> Text:
    """Write `name(a, b, ...)`."""
    parts: list[str | Text] = [name, opening, arguments[0]]
    for argument in arguments[1:]:
        parts += [", ", argument]
    return Text((*parts, closing))


def signed(number: str) -> Text:
    """Wrap a written number, which binds like a negation if it has a sign."""
    return Text((number,), Binding.SIGN if number.startswith("-") else Binding.ATOM)


def shortest(value: float) -> str:
    """Return the shortest decimal that reads back as `value`: `3`, `0.1`, `6e-34`."""
    digits, _, exponent = repr(value).partition("e")
    return digits.removesuffix(".0") + (f"e{int(exponent)}" if exponent else "")
