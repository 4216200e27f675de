"""`sapwood forecast`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sapwood.cli import knowledge
from sapwood.cli.arguments import FileArgument, naming_flags
from sapwood.cli.console import tell
from sapwood.cli.constraints import ConstraintOptions
from sapwood.cli.reading.options import FileOptions
from sapwood.cli.searching import SearchOptions

USUAL_STEPS = 12


def forecast(
    file: FileArgument,
    *,
    target: Annotated[str, Option(metavar="COLUMN", help="The series to continue.")],
    steps: Annotated[
        int | None,
        Option(metavar="N", help="By default 12, or the last rows that have no target."),
    ] = None,
    date: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Its dates or years. By default, found by its name."),
    ] = None,
    columns: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Regressors, whose future is in the last rows."),
    ] = None,
    lags: Annotated[
        str | None, Option(metavar="N", help="How many earlier values, or which: 1,2,12.")
    ] = None,
    season: Annotated[
        str, Option(metavar="N", help="The steps in a period, auto or none.")
    ] = "auto",
    trend: Annotated[
        str, Option(metavar="NAME", help="auto, level, line, walk or growth.")
    ] = "auto",
    level: Annotated[float, Option(metavar="P", help="Of the intervals.")] = 0.95,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the forecast to this file.")
    ] = None,
    loss: Annotated[str, Option(metavar="NAME", help="As for fit, but no quantile.")] = "auto",
    guess: knowledge.Guess = None,
    template: knowledge.Template = None,
    start: knowledge.Start = None,
    limit: knowledge.Limit = None,
    demands: ConstraintOptions,
    search: SearchOptions,
    reading: FileOptions,
) -> None:
    """Find a formula for a series, and continue it.

    Ctrl-C ends the search and gives the best so far.
    """
    from sapwood.cli import display, series
    from sapwood.estimators.forecasting import Forecast, check_level, check_steps
    from sapwood.estimators.series.design import SeriesArguments
    from sapwood.estimators.series.fitting import fit_forecast
    from sapwood.report.series import Outlook

    hints = knowledge.hints(guess, template, start, limit)
    settings = search.settings(
        loss=loss, prior=hints, constraints=demands.constraints(columns or ())
    )
    search.check_files({"--csv": csv}, file)
    read = series.read_series(file, target, date, columns or (), reading)
    steps = (read.future.rows or USUAL_STEPS) if steps is None else steps
    if columns and steps > read.future.rows:
        raise ValueError(
            f"The regressors are known for {read.future.rows:,} of the {steps:,} steps. End the "
            "file with a row for each, with the target empty, or pass fewer --steps."
        )
    arguments = SeriesArguments(
        lags and _numbers(lags), None if season == "none" else _numbers(season), trend
    )
    with naming_flags(), display.live_progress() as watcher:
        check_steps(steps)
        check_level(level)
        fitted = fit_forecast(
            read.known, arguments, settings, watcher, read.notes, read.date_column
        )
    tell(*fitted.notes)
    future = read.future if columns else None

    def show(fitted: Forecast) -> None:
        rows = series.forecast_rows(fitted, steps, level, future)
        try:
            (series.print_json if search.json else series.print_table)(fitted, rows, level)
        finally:
            if csv:
                series.write_csv(csv, rows)

    search.hand_over(fitted, show, outlook=Outlook(steps, level, future))


def _numbers(text: str) -> Any:
    """Read 12 or 1,2,12. Anything else stays text, for the forecaster to take or to refuse."""
    parts = [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() for part in parts):
        return text
    return list(map(int, parts)) if len(parts) > 1 else int(text)
