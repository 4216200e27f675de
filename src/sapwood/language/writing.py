"""Pieces of written formulas, shared by the printer and the exports."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple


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


class Text(NamedTuple):
    """Text kept as a tree of parts, so that building it takes linear time at any depth."""

    parts: tuple[str | Text, ...]
    binding: int = Binding.ATOM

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
    gap = " " if binding <= Binding.SUM else ""
    return Text((left.at(binding), gap + symbol + gap, right.at(binding + 1)), binding)


def call(name: str, *arguments: Text, closing: str = ")") -> Text:
    """Write `name(a, b, ...)`."""
    listed = [part for argument in arguments for part in (", ", argument)][1:]
    return Text((name, "(", *listed, closing))  # type: ignore[arg-type]


def signed(number: str) -> Text:
    """Wrap a written number, which binds like a negation if it has a sign."""
    return Text((number,), Binding.SIGN if number.startswith("-") else Binding.ATOM)


def shortest(value: float) -> str:
    """Return the shortest decimal that reads back as `value`: `3`, `0.1`, `6e-34`."""
    digits, _, exponent = repr(value).partition("e")
    return digits.removesuffix(".0") + (f"e{int(exponent)}" if exponent else "")
