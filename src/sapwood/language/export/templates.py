"""Filling in an operator's printed forms: the part that the exports share."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sapwood.language.operators import OPERATORS, Operator
from sapwood.language.writing import INFIX, Binding, Text, infix

_PLACEHOLDER = re.compile(r"\{([0-9])\}")


class Slot(NamedTuple):
    """The place of an argument in a template."""

    argument: int
    enclosed: bool
    """It stands between brackets or commas, and so never needs brackets of its own."""


def lacking(operator: Operator, target: str) -> ValueError:
    """Return the error for a built-in operator that an export's language does not have."""
    return ValueError(
        f"The {target} export has no {operator.name} function. Export to "
        f"{', '.join(sorted(operator.forms))}, or fit without {operator.name}."
    )


def form_of(operator: Operator, target: str) -> Any:
    """Return the operator's form for an export, or say how to supply it."""
    if target not in operator.forms and operator.is_builtin:
        raise lacking(operator, target)
    if target not in operator.forms:
        example = "function" if target == "sympy" else repr(operator.name + "({0})")
        raise ValueError(
            f"The operator {operator.name!r} has no form for the {target} export. Give it one: "
            f"Operator({operator.name!r}, {operator.arity}, ..., forms={{{target!r}: {example}}})."
        )
    return operator.forms[target]


class _StandIn(Operator):
    """Its forms are calls or carry their own brackets, as those of a built-in operator do."""

    @property
    def is_builtin(self) -> bool:
        return True


def stand_in(name: str, **forms: str) -> Operator:
    """Return an operator that takes the place of a built-in one in an export."""
    return _StandIn(f"exported_{name}", OPERATORS[name].arity, forms=forms)


@lru_cache(maxsize=256)
def _split(template: str) -> tuple[str | Slot, ...]:
    """Cut a template into its literal text and its slots."""
    pieces = _PLACEHOLDER.split(template)
    parts: list[str | Slot] = [pieces[0]]
    for before, number, after in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
        opens = before.rstrip().endswith(("(", ",", "{", "|"))
        closes = after.startswith((")", ",", "}", r"\right"))
        parts += [Slot(int(number), opens and closes), after]
    return tuple(parts)


def repeats(operator: Operator, target: str, argument: int) -> bool:
    """Return whether the operator's template writes an argument more than once."""
    return operator.forms.get(target, "").count(f"{{{argument}}}") > 1


def fill(
    operator: Operator, target: str, arguments: Sequence[Text], binding: int, *brackets: str
) -> Text:
    """Put arguments in the operator's template, bracketing those looser than `binding`."""
    parts: list[str | Text] = []
    for part in _split(form_of(operator, target)):
        if isinstance(part, str):
            parts.append(part)
        elif part.argument >= operator.arity:
            raise ValueError(
                f"The {target} form of {operator.name!r} uses {{{part.argument}}}, "
                f"but its last argument is {{{operator.arity - 1}}}."
            )
        else:
            argument = arguments[part.argument]
            parts.append(argument if part.enclosed else argument.at(binding, *brackets))
    # Built-in forms are calls or carry their own brackets. A user's might be `{0} + 1`.
    return Text(tuple(parts), Binding.ATOM if operator.is_builtin else Binding.COMPARISON)


def code(operator: Operator, target: str, arguments: Sequence[Text]) -> Text:
    """Write an operator for a programming language, keeping the order of evaluation."""
    if operator.name == "neg":  # `--` would be a decrement in C and a comment in SQL
        return Text(("-", arguments[0].at(Binding.ATOM)), Binding.SIGN)
    if operator.name in ("add", "sub", "mul", "div"):
        return infix(arguments[0], f" {operator.symbol} ", arguments[1], INFIX[operator.name])
    return fill(operator, target, arguments, Binding.SIGN if operator.is_builtin else Binding.ATOM)
