"""Draw the manual's pictures into docs/images, from seeded fits. It needs Matplotlib and pandas.

The benchmarks' plots are drawn by `python -m benchmarks.plots`.
"""

from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

import sapwood

ROOT = Path(__file__).parents[1]
ORANGE, BLUE, GREY = "#c8571b", "#2a6fb0", "#8a8f98"
# Text stays text, and the same fits give the same file.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "sapwood", "font.size": 10}


def loop() -> Figure:
    """The steps that the default search repeats."""
    steps = {
        "Distribution": "odds of each column,\noperator and part",
        "Sample": "thousands of\ncandidate terms",
        "Screen": "which would cut\nthe error most?",
        "Fit": "constants of the best,\nby least squares",
    }
    figure = Figure(figsize=(8, 2))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.5, 3.5), ylim=(-1.1, 0.6))
    axes.set_axis_off()
    arrow = {"arrowstyle": "-|>", "color": GREY, "linewidth": 1.5}
    for x, (name, detail) in enumerate(steps.items()):
        colour = BLUE if x else ORANGE
        axes.bar(x, 0.9, 0.8, bottom=-0.45, color="white", edgecolor=colour, linewidth=1.5)
        axes.text(x, 0.2, name, ha="center", weight="bold", color=colour)
        axes.text(x, 0.08, detail, ha="center", va="top", size=9)
        if x:
            axes.annotate("", (x - 0.4, 0), (x - 0.6, 0), arrowprops=arrow)
    back = arrow | {"connectionstyle": "bar,fraction=-0.06", "color": ORANGE}
    axes.annotate("", (0, -0.45), (3, -0.45), arrowprops=back)
    axes.text(1.5, -1, "Learn: raise the odds of what improved the formula", ha="center")
    return figure


def front() -> Figure:
    """The front of the braking table, and the chosen formula on its rows."""
    table = pd.read_csv(ROOT / "examples" / "braking.csv")
    X, y = table[["speed", "surface", "mass"]], table["distance"]
    model = sapwood.SymbolicRegressor(max_evaluations=3_000_000, random_state=0).fit(X, y)
    figure = Figure(figsize=(8, 3.3), layout="constrained")
    left, right = figure.subplots(1, 2)
    model.plot("front", ax=left)
    for surface, colour in (("wet", BLUE), ("dry", ORANGE)):
        rows = X[X["surface"] == surface].sort_values("speed")
        right.scatter(rows["speed"], y[rows.index], s=9, color=colour, alpha=0.35)
        right.plot(rows["speed"], model.predict(rows), color=colour, linewidth=1, label=surface)
    right.set(xlabel="speed", ylabel="distance")
    right.set_title("The chosen formula, and the rows", loc="left", size=10)
    right.legend(frameon=False)
    return figure


def learning() -> Figure:
    """The odds of 40 columns, of which three matter, before and after a search."""
    random = np.random.default_rng(0)
    X, used = random.uniform(1, 3, (300, 40)), [6, 17, 31]
    a, b, c = X[:, used].T
    y = a * np.sin(b) / c + random.normal(0, 0.05, len(X))
    model = sapwood.SymbolicRegressor(max_evaluations=2_000_000, random_state=0).fit(X, y)
    odds = [model.distribution_.columns[f"x{k}"] for k in range(X.shape[1])]
    figure = Figure(figsize=(8, 2.4), layout="constrained")
    axes = figure.subplots()
    axes.bar(range(len(odds)), odds, color=[ORANGE if k in used else GREY for k in range(40)])
    axes.axhline(1 / len(odds), color=BLUE, linestyle="--", label="even odds")
    axes.set_xticks(used, [f"x{k}" for k in used])
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_title(
        "Odds of drawing each column, for y = x6*sin(x17)/x31 + noise", loc="left", size=10
    )
    axes.legend(frameon=False)
    return figure


def prototype_tree() -> Figure:
    """What PIPE has learned in a search for a*a + b, with a seed whose tree is easy to read."""
    X = np.random.default_rng(0).uniform(-2, 2, (30, 2))
    search = sapwood.evolve(
        lambda formula: np.abs(formula(X) - X[:, 0] ** 2 - X[:, 1]).mean() + 0.05 * formula.size,
        variables=["a", "b"],
        operators="+ - * /",
        constants=False,
        max_evaluations=2000,
        random_state=2,
    )
    figure = Figure(figsize=(4.6, 4.2), layout="constrained")
    search.distribution.plot(ax=figure.subplots())
    return figure


if __name__ == "__main__":
    with matplotlib.rc_context(STYLE):
        for picture in (loop, front, learning, prototype_tree):
            path = ROOT / "docs" / "images" / f"{picture.__name__.replace('_', '-')}.svg"
            picture().savefig(path, metadata={"Date": None})
            print(path)
