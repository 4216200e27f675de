"""Simulated tables. All are noisy, so that no search ends early on an exact formula."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.workload import friedman

SHAPES = {100: 5, 10_000: 20, 100_000: 20}
"""The columns of the small table, of the large one, and of that ten times as long."""


def numbers(rows: int, columns: int, seed: int) -> pd.DataFrame:
    """Columns x0, x1 and so on, and Friedman's first problem as y."""
    X, y = friedman(rows, columns, seed)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


@cache
def table(rows: int, seed: int) -> pd.DataFrame:
    """`numbers`, with further inputs and targets for each kind of fit to choose from."""
    frame, rng = numbers(rows, SHAPES.get(rows, 5), seed), np.random.default_rng([seed, 1])
    a, b, c, y = (frame[name].to_numpy() for name in ("x0", "x1", "x2", "y"))
    kind, noise = rng.integers(4, size=rows), rng.normal(size=(3, rows))
    shocks = np.convolve(noise[2], 0.8 ** np.arange(30))[:rows]
    t, shake = np.linspace(0, 20, rows), np.random.default_rng([seed, 2]).normal(0, 0.01, (4, rows))
    frame = frame.assign(
        kind=np.array(["north", "south", "east", "west"])[kind],
        day=np.datetime64("2020-01-01") + rng.integers(1000, size=rows),
        patchy=np.where(rng.uniform(size=rows) < 0.1, np.nan, c),
        law=3.7 * a * b**2 / (0.4 + c) * (1 + 0.05 * noise[0]),
        decay=(1.3 + kind) * np.exp(-1.7 * a) + 0.8 * c + 0.05 * noise[1],
        two=np.where(y > 14, "high", "low"),
        three=np.array(["low", "middle", "high"])[np.digitize(y, [12, 17])],
        series=50 + 5 * np.sin(np.arange(rows) * np.pi / 6) + shocks,
        t=t,
        u=np.exp(-0.1 * t) * np.cos(t) + shake[0],  # a damped oscillator
        v=np.exp(-0.1 * t) * np.sin(t) + shake[1],
        p=2 * np.cos(t) + shake[2],  # an ellipse
        q=np.sin(t) + shake[3],
    )
    # So that its file is of a usual size, and the command searches the very same numbers.
    return frame.round(dict.fromkeys(frame.select_dtypes(float), 7))


def inputs_of(frame: pd.DataFrame) -> list[str]:
    """The names of the columns that `numbers` made."""
    return [name for name in frame if name.startswith("x")]


@cache
def table_file(rows: int, seed: int, folder: Path, columns: tuple[str, ...]) -> Path:
    """Write `table` as CSV, or only some of its columns."""
    path = folder / f"{rows} {' '.join(columns)}.csv"
    table(rows, seed).to_csv(path, columns=columns or None, index=False)
    return path
