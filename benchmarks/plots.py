"""Draw recovery against time and accuracy against size from the saved runs. It fits nothing."""

from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from benchmarks import store, suites
from benchmarks.common import ROOT, options
from benchmarks.store import Record, Run
from benchmarks.tables import clipped, pooled

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = {"sapwood": "#009e73", "operon": "#0072b2", "gplearn": "#d55e00", "boosting": "#666666"}
# Text stays text, and the same runs give the same file.
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "sapwood",
    "axes.grid": True,
    "grid.alpha": 0.3,
}
SIZES = range(3, 101)


def main(argv: list[str] | None = None) -> None:
    parser = options(__doc__)
    suites.add_suite_option(parser, "feynman")
    store.add_results_option(parser)
    parser.add_argument(
        "--out", type=Path, default=ROOT / "docs" / "images", help="default: docs/images"
    )
    args = parser.parse_args(argv)

    recovery = store.load(args.results / "recovery", suite=args.suite, noise=0)
    tables = store.load(args.results / "tables", part="test")
    if not recovery or not tables:
        raise SystemExit(f"{args.results} lacks runs: run the recovery and tables benchmarks.")
    args.out.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context(STYLE):
        for name, figure in (
            (f"recovery-{args.suite}.svg", recovery_against_time(recovery, args.suite)),
            ("accuracy-size.svg", accuracy_against_size(tables)),
        ):
            figure.savefig(args.out / name, metadata={"Date": None})
            print(args.out / name)


def recovery_against_time(runs: list[Run], suite: str) -> Figure:
    """One line for each method, over the problems that it was given at every limit."""
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for name, colour in COLOURS.items():
        if not (own := [run for run in runs if run.conditions["method"] == name]):
            continue
        common = set.intersection(*({record["name"] for record in run.records} for run in own))
        hits: dict[float, list[bool]] = defaultdict(list)
        for run in own:
            hits[run.conditions["time"]] += [
                record["recovered"] for record in run.records if record["name"] in common
            ]
        limits = sorted(hits)
        shares = [mean(hits[limit]) for limit in limits]
        label = f"{name}, {len(common)} formulas"
        axes.plot(limits, shares, "o-", color=colour, label=label, clip_on=False)
    axes.set(title=f"Formulas recovered exactly: {suite}", ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _log_axis(axes, "Time limit on one core, s", sorted({run.conditions["time"] for run in runs}))
    axes.legend()
    return figure


def accuracy_against_size(runs: list[Run]) -> Figure:
    """Lines follow the fronts, and dots are the chosen formulas at their mean size."""
    figure = Figure(figsize=(9, 4), layout="constrained")
    for axes, kind in zip(figure.subplots(1, 2, sharey=True), ("real", "friedman"), strict=True):
        for name, colour in COLOURS.items():
            own = [run for run in runs if run.conditions["method"] == name]
            for label, group in pooled(own).items():
                if records := [record for record in group if record["kind"] == kind]:
                    _draw_method(axes, records, label, colour)
        axes.set(title=f"{kind.capitalize()} tables", ylim=(0, 1))
        _log_axis(axes, "Formula size, nodes", [3, 10, 30, 100])
    figure.axes[0].set_ylabel("Mean test R², clipped at 0")
    figure.axes[0].legend(
        title="Dot: chosen. Line: best within a size", title_fontsize="small", loc="lower right"
    )
    return figure


def _draw_method(axes: Axes, records: list[Record], label: str, colour: str) -> None:
    score = mean(clipped(record["r2"]) for record in records)
    if records[0]["size"] is None:
        axes.axhline(score, color=colour, linestyle="--", label=label)
        return
    axes.plot(mean(record["size"] for record in records), score, "o", color=colour, label=label)
    if records[0]["front"]:
        scores = [mean(_within(record, size) for record in records) for size in SIZES]
        axes.plot(SIZES, scores, color=colour)


def _within(record: Record, largest: int) -> float:
    """The test score of the entry that fitted best, among those no larger than this."""
    scores = [r2 for size, r2 in record["front"] if size <= largest]
    return clipped(scores[-1]) if scores else 0.0


def _log_axis(axes: Axes, label: str, ticks: list[float]) -> None:
    axes.set(xscale="log", xlabel=label)
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())


if __name__ == "__main__":
    main()
