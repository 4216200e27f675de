"""What the commands share: their two output streams, and the options that several take."""

from __future__ import annotations

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sapwood.estimators.text import printable


class Decimal(StrEnum):
    """The mark between a number's whole part and its fraction."""

    POINT = "point"
    COMMA = "comma"

    @property
    def mark(self) -> str:
        """The character itself."""
        return "." if self is Decimal.POINT else ","


class DateOrder(StrEnum):
    """The order of the day, the month and the year."""

    DMY = "dmy"
    MDY = "mdy"


class Task(StrEnum):
    """What `sapwood fit` makes of the target."""

    REGRESSION = "regression"
    CLASSIFICATION = "classification"
    FEATURES = "features"


ModelArgument = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model that `fit --out` or `save` wrote.")
]
FileArgument = Annotated[
    Path, typer.Argument(metavar="FILE", help="A CSV, TSV or Parquet file with named columns.")
]
SizeOption = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="Take the front's formula of this size instead."),
]
DecimalOption = Annotated[
    Decimal | None, typer.Option(help="The file's decimal mark, where 1,234 leaves it open.")
]
DatesOption = Annotated[
    DateOrder | None, typer.Option(help="The order in dates, where 03/04/2020 leaves it open.")
]


def tell(message: str) -> None:
    """Write one line to standard error."""
    print(printable(message), file=sys.stderr)
