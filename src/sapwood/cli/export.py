"""`sapwood export`."""

from __future__ import annotations

from typing import Annotated

import typer

from sapwood.cli.console import ModelArgument, SizeOption
from sapwood.estimators import exports


def export(
    model: ModelArgument,
    to: Annotated[
        str, typer.Option(metavar="FORMAT", help=f"One of: {', '.join(exports.FORMATS)}.")
    ],
    size: SizeOption = None,
    only: Annotated[
        str | None, typer.Option(metavar="NAME", help="Just this one of several outputs.")
    ] = None,
    fill: Annotated[
        bool, typer.Option("--fill", help="Treat an empty cell in any column as predict does.")
    ] = False,
) -> None:
    """Print a model's formulas as code or mathematics."""
    from sapwood.estimators.saved import read_to_use

    print(exports.export(read_to_use(model, size), to, only, fill).rstrip("\n"))
