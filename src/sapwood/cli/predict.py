"""`sapwood predict`."""

from __future__ import annotations

import csv
import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from sapwood.cli.console import (
    DatesOption,
    DecimalOption,
    FileArgument,
    ModelArgument,
    SizeOption,
    tell,
)


def predict(
    model: ModelArgument,
    file: FileArgument,
    size: SizeOption = None,
    decimal: DecimalOption = None,
    dates: DatesOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Write to this file instead of printing.")
    ] = None,
) -> None:
    """Print a model's prediction for each row of a table, as CSV.

    Columns are matched by name. An empty cell stands for its column's median in the fit, and an
    unseen category equals none of the known ones.
    """
    from sapwood.cli.doubts import doubts
    from sapwood.cli.spelling import Spelling
    from sapwood.cli.tables import check_labels, read_inputs
    from sapwood.estimators.files import check_writable, write_atomically
    from sapwood.estimators.saved import read_to_use

    fitted = read_to_use(model, size)
    if out:
        check_writable(out, inputs=[model, file])
    spelling = Spelling(decimal and decimal.mark, dates)
    frame = read_inputs(file, fitted.required, fitted.encoding.columns, spelling)
    check_labels(frame, fitted.encoding)
    predictions = fitted.predictions(frame)
    notes = doubts(fitted.encoding, frame, predictions)

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(predictions)
    writer.writerows(zip(*(column.tolist() for column in predictions.values()), strict=True))
    if out:
        write_atomically(out, text.getvalue())
    else:
        sys.stdout.write(text.getvalue())
    for note in notes:
        tell(note)
