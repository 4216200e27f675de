"""Cross-validated log loss, beside tuned logistic regression, boosting and an EBM.

The suite `tuning` is DIR/classification and every second table of DIR/more_classes, and `check` is
the others. `--seed` seeds the search. With several, the share of predictions that flip is given.
"""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import sapwood
from benchmarks import common

LEAST_CLASS = 6  # rows


def prepared(peer: Any) -> Any:
    """A peer, behind the usual treatment of numbers, categories and empty cells."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(columns, peer)


def ebm() -> Any:
    from interpret.glassbox import ExplainableBoostingClassifier

    return ExplainableBoostingClassifier(random_state=0, n_jobs=1)


PEERS: dict[str, Callable[[], Any]] = {
    "logistic": lambda: prepared(
        LogisticRegressionCV(Cs=np.logspace(-2, 2, 5), cv=3, scoring="neg_log_loss", max_iter=200)
    ),
    "boosting": lambda: prepared(HistGradientBoostingClassifier(random_state=0)),
    "ebm": ebm,
}


def paths_of(suite: str, data: Path | None) -> list[Path]:
    first, more = (
        sorted(common.data_folder(data, name).glob("*.csv"))
        for name in ("classification", "more_classes")
    )
    return first + more[::2] if suite == "tuning" else more[1::2]


def read(path: Path, rows: int) -> tuple[pd.DataFrame, pd.Series]:
    frame = pd.read_csv(path)
    frame = frame.sample(rows, random_state=0) if len(frame) > rows else frame
    y = frame.iloc[:, -1]
    frame = frame[y.map(y.value_counts()) >= LEAST_CLASS]
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def cross_validate(model: Any, X: pd.DataFrame, y: pd.Series, folds: int) -> tuple[Any, ...]:
    """Return the mean log loss, the formulas' sizes, and the held-out predictions."""
    losses, sizes, predicted = [], [], np.empty(len(y))
    for train, test in StratifiedKFold(folds, shuffle=True, random_state=0).split(X, y):
        chances = model.fit(X.iloc[train], y.iloc[train]).predict_proba(X.iloc[test])
        losses.append(log_loss(y.iloc[test], chances, labels=model.classes_))
        sizes += [formula.size for formula in getattr(model, "formulas_", ())]
        predicted[test] = chances.argmax(axis=1)
    return np.mean(losses), sizes, predicted


def measure(task: tuple[Path, Any]) -> list[float]:
    path, args = task
    X, y = read(path, args.rows)
    ours = (sapwood.SymbolicClassifier(random_state=s, n_jobs=1) for s in args.seed)
    losses, sizes, predicted = zip(
        *(cross_validate(m, X, y, args.folds) for m in ours), strict=True
    )
    flips = [np.mean(a != b) for a, b in itertools.combinations(predicted, 2)] or [np.nan]
    peers = [cross_validate(PEERS[name](), X, y, args.folds)[0] for name in args.peers]
    return [np.median(sizes), np.mean(flips), np.mean(losses), *peers]


def main() -> None:
    parser = common.options(__doc__)
    common.add_batch_options(parser)
    parser.add_argument("--suite", choices=["tuning", "check"], default="check")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=["logistic", "boosting"])
    parser.add_argument("--folds", type=int, default=3)
    parser.add_argument("--rows", type=int, default=1500, help="the most of a table that are used")
    args = parser.parse_args()
    paths = {path.stem: path for path in paths_of(args.suite, args.data)}
    names = common.selected(paths, args)
    scores = np.array(list(common.run_all(measure, [(paths[n], args) for n in names], args.jobs)))
    rows = zip([*names, "mean"], [*scores, scores.mean(axis=0)], strict=True)
    common.print_table(
        ["table", "median nodes", "flips", "Sapwood", *args.peers],
        ([name, f"{row[0]:.0f}", *(f"{value:.3f}" for value in row[1:])] for name, row in rows),
    )


if __name__ == "__main__":
    main()
