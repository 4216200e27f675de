"""All that is done with a fitted model: judging, saving, exports, plots and the report."""

import io
import pickle
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib import pyplot

import sapwood
from benchmarks.features.fits import FITS
from benchmarks.features.inputs import SHAPES, table
from benchmarks.features.timing import Bench, print_header
from sapwood.estimators.exports.formats import FORMATS
from sapwood.report.plots import KINDS

TARGET = 2
"""Seconds. The searches here are shorter than that, so none of them raises the target."""
EVALUATIONS = 500_000
_WITH_ROWS = ("Regression", "Three classes", "Known model")  # whose `report` takes --data


class Subject(NamedTuple):
    """A model, the rows that it was fitted to, and the files of both."""

    model: Any
    X: Any
    """Its inputs, or for a model without any the whole table."""
    saved: Path
    data: Path
    out: Path


class Output(NamedTuple):
    """A call, and the command that does the same. In that, MODEL, DATA and OUT stand for files."""

    call: Callable[[Subject], object]
    command: str = ""
    fit: str = "Regression"
    target: float | None = TARGET
    reads_rows: bool = True
    """If not, a longer table changes nothing, and the command is timed only on the first."""


def _export(to: str, fit: str = "Regression") -> Output:
    return Output(lambda s: s.model.export(to), f"export MODEL --to {to}", fit, reads_rows=False)


def _plot(kind: str) -> Output:
    def draw(subject: Subject) -> None:
        subject.model.plot(kind).figure.savefig(io.BytesIO(), format="png")
        pyplot.close()

    return Output(draw, fit="Forecasting" if kind == "forecast" else "Regression")


def _report(fit: str) -> Output:
    command = "report MODEL --out OUT" + " --data DATA" * (fit in _WITH_ROWS)
    return Output(lambda s: s.model.save_report(s.out), command, fit, reads_rows=fit in _WITH_ROWS)


OUTPUTS = {
    "Predict": Output(lambda s: s.model.predict(s.X), "predict MODEL DATA --out OUT", target=None),
    "Intervals": Output(
        lambda s: s.model.predict_interval(s.X),
        "predict MODEL DATA --interval 0.95 --out OUT",
        target=None,
    ),
    "Forecast 1,000 steps, with intervals": Output(
        lambda s: (s.model.forecast(1000), s.model.interval(1000)), fit="Forecasting", target=None
    ),
    "Simulate": Output(
        lambda s: s.model.simulate([1, 0], np.asarray(s.X["t"])), fit="Dynamics", target=None
    ),
    "Explain": Output(lambda s: s.model.explain(s.X)),
    "Explain, three classes": Output(lambda s: s.model.explain(s.X), fit="Three classes"),
    "Suggest 10 rows": Output(lambda s: s.model.suggest(s.X, 10)),
    "Rivals": Output(lambda s: [str(rival.formula) for rival in s.model.select().rivals_]),
    **{
        f"Constants, covariance, {fit.lower()}": Output(
            lambda s: (s.model.constants(), s.model.covariance()), fit=fit
        )
        for fit in ("Regression", "Known model", "Dynamics")
    },
    "Save and load": Output(lambda s: (s.model.save(s.out), sapwood.load(s.out))),
    "Pickle and unpickle": Output(lambda s: pickle.loads(pickle.dumps(s.model))),
    "Select and summarise": Output(lambda s: s.model.select().summary()),
    "Simplify the front": Output(lambda s: [e.formula.simplify() for e in s.model.front_]),
    **{f"Export to {to}": _export(to) for to in FORMATS},
    "Scorecard, three classes": _export("scorecard", "Three classes"),
    "Export to python, dynamics": _export("python", "Dynamics"),
    "Workbook of all rows": Output(
        lambda s: s.model.save_workbook(s.out, s.X), "export MODEL --to xlsx --data DATA --out OUT"
    ),
    **{f"Plot {kind}": _plot(kind) for kind in KINDS},
    "Report": _report("Regression"),
    **{
        f"Report, {fit.lower()}": _report(fit)
        for fit in (*_WITH_ROWS[1:], "Forecasting", "Dynamics", "Invariant")
    },
}


def measure(bench: Bench) -> None:
    """Print a line for each output."""
    matplotlib.use("agg")
    lengths = bench.lengths(SHAPES)

    @cache
    def subject(fit: str, rows: int) -> Subject:
        frame, saved = table(rows, bench.seed), bench.folder / f"{fit} {rows}.json"
        model: Any = FITS[fit].call(frame, max_evaluations=EVALUATIONS, random_state=bench.seed)
        model.save(saved)
        X = frame[list(model.feature_names_in_)] if fit in _WITH_ROWS else frame
        return Subject(model, X, saved, FITS[fit].file(bench, rows), bench.folder / "out")

    header = (text for rows in lengths for text in (f"{rows:,} rows: API", "command"))
    print_line = print_header(["Output, s", *header, "Target"])
    for name in filter(bench.wants, OUTPUTS):
        output, cells = OUTPUTS[name], [name]
        for rows in lengths:
            with_command = output.reads_rows or rows == lengths[0]
            cells += _cells(bench, output, subject(output.fit, rows), with_command)
        print_line([*cells, output.target or ""])


def _cells(bench: Bench, output: Output, subject: Subject, with_command: bool) -> Sequence[str]:
    call = bench.judged(bench.call(lambda: output.call(subject)), output.target)
    if not (output.command and with_command):
        return call, ""
    files = {"MODEL": subject.saved, "DATA": subject.data, "OUT": subject.out}
    seconds = bench.command(*(files.get(word, word) for word in output.command.split()))
    return call, bench.judged(seconds, output.target)
