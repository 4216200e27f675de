"""`sapwood export`."""

from __future__ import annotations

from typing import Annotated

import typer

from sapwood.cli.console import ModelArgument, SizeOption

# Besides text, each is the `to_...` method of a Formula.
FORMATS = ("text", "python", "c", "sql", "excel", "latex", "sympy")


def export(
    model: ModelArgument,
    to: Annotated[str, typer.Option(metavar="FORMAT", help=f"One of: {', '.join(FORMATS)}.")],
    size: SizeOption = None,
) -> None:
    """Print a model's formula as code or mathematics."""
    from sapwood.estimators.saved import read_formula

    name = to.lower()
    if name not in FORMATS:
        raise ValueError(f"Cannot export to {to!r}. Give --to one of: {', '.join(FORMATS)}.")
    formula = read_formula(model, size)
    print(str(formula if name == "text" else getattr(formula, f"to_{name}")()).rstrip("\n"))
