"""`sapwood predict`."""

from __future__ import annotations

import csv
import io
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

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
    interval: Annotated[
        float | None,
        typer.Option(metavar="P", help="Add a regression's prediction intervals, such as 0.95."),
    ] = None,
    sigma: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The rows' error bars, for --interval.")
    ] = None,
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
    from sapwood.cli.doubts import Doubts
    from sapwood.cli.spelling import Spelling
    from sapwood.cli.tables import check_labels, read_inputs, stream_inputs
    from sapwood.estimators.files import check_writable
    from sapwood.estimators.regression import Regression
    from sapwood.estimators.saved import read_to_use
    from sapwood.search.checks import SettingError

    fitted = read_to_use(model, size)
    if interval is not None and not isinstance(fitted, Regression):
        raise ValueError(f"--interval is for regression, and {model} is a {fitted.kind}. Drop it.")
    if interval is not None and not 0 < interval < 1:
        raise SettingError("--interval", interval, "a probability between 0 and 1, such as 0.95")
    if sigma and interval is None:
        raise ValueError("Error bars change only the intervals. Add --interval, or drop --sigma.")
    if out:
        check_writable(out, inputs=[model, file])
    spelling = Spelling(decimal and decimal.mark, dates)
    wanted = fitted.required | ({sigma: "number"} if sigma else {})
    reading = (file, wanted, fitted.encoding.columns, spelling)
    frames = stream_inputs(*reading) if fitted.row_by_row else [read_inputs(*reading)]
    doubts = Doubts(fitted.encoding)

    with _writing(out) as write:
        for number, frame in enumerate(frames):
            if not number:
                check_labels(frame, fitted.encoding)
            predictions = fitted.predictions(frame)
            doubts.add(frame, predictions)
            if interval and isinstance(fitted, Regression):
                bars = frame.columns[sigma] if sigma else None
                predictions |= fitted.interval_columns(frame, interval, bars)
            write(_as_csv(predictions, header=not number))
    for note in doubts.lines():
        tell(note)
    if interval:
        tell(f"The {100 * interval:g}% intervals hold if the formula's form is right.")


@contextmanager
def _writing(out: Path | None) -> Iterator[Callable[[str], object]]:
    from sapwood.estimators.files import replacing

    if out is None:
        yield sys.stdout.write
        return
    with replacing(out) as file:
        yield lambda text: file.write(text.encode())


def _as_csv(columns: Mapping[str, Any], header: bool) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if header:
        writer.writerow(columns)
    writer.writerows(zip(*(column.tolist() for column in columns.values()), strict=True))
    return text.getvalue()
