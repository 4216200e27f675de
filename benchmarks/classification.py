"""Cross-validated balanced accuracy, beside logistic regression and gradient boosting.

The suite `given` is the tables in DIR/classification. `others` ship with scikit-learn and
statsmodels. `--seed` draws the folds and seeds the search.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets, ensemble
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import sapwood
from benchmarks import common

FOLDS = 5
PEERS: dict[str, Callable[[], Any]] = {
    "logistic": lambda: LogisticRegression(max_iter=1000),
    "boosting": lambda: ensemble.GradientBoostingClassifier(random_state=0),
    "histogram boosting": lambda: ensemble.HistGradientBoostingClassifier(random_state=0),
}
Tables = dict[str, tuple[pd.DataFrame, pd.Series]]


def given_tables(data: Path | None) -> Tables:
    paths = sorted(common.data_folder(data, "classification").glob("*.csv"))
    frames = {path.stem: pd.read_csv(path) for path in paths}
    return {name: (frame.iloc[:, :-1], frame.iloc[:, -1]) for name, frame in frames.items()}


def other_tables() -> Tables:
    from statsmodels.datasets import anes96, fair, modechoice

    votes, affairs, trips = (source.load_pandas().data for source in (anes96, fair, modechoice))
    return {
        "breast_cancer": datasets.load_breast_cancer(return_X_y=True, as_frame=True),
        "digits": datasets.load_digits(return_X_y=True, as_frame=True),
        "anes96": (votes.drop(columns="vote"), votes["vote"]),
        "fair": (affairs.drop(columns="affairs"), affairs["affairs"] > 0),
        "modechoice": (trips.drop(columns=["individual", "choice"]), trips["choice"]),
    }


def prepared(peer: Any) -> Any:
    """A peer, behind the usual treatment of numbers, categories and empty cells."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(columns, peer)


def cross_validate(model: Any, X: pd.DataFrame, y: pd.Series, seed: int) -> list[float]:
    """Return the mean balanced accuracy and log loss, and the size of the largest formula."""
    scores, largest = [], 0
    for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(X, y):
        chances = model.fit(X.iloc[train], y.iloc[train]).predict_proba(X.iloc[test])
        accuracy = balanced_accuracy_score(y.iloc[test], model.classes_[chances.argmax(axis=1)])
        scores.append((accuracy, log_loss(y.iloc[test], chances, labels=model.classes_)))
        largest = max([largest, *(formula.size for formula in getattr(model, "formulas_", ()))])
    return [*np.mean(scores, axis=0), largest]


def measure(task: tuple[pd.DataFrame, pd.Series, int, dict[str, Any], bool]) -> list[list[float]]:
    X, y, seed, limit, with_peers = task
    peers = [prepared(peer()) for peer in PEERS.values()] if with_peers else []
    ours = sapwood.SymbolicClassifier(random_state=seed, n_jobs=1, **limit)
    return [cross_validate(model, X, y, seed) for model in (ours, *peers)]


def main() -> None:
    parser = common.options(__doc__)
    common.add_batch_options(parser)
    common.add_limit_options(parser)
    parser.add_argument("--suite", choices=["given", "others"], default="given")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    tables = given_tables(args.data) if args.suite == "given" else other_tables()
    names, limit = common.selected(tables, args), common.limit(args)
    tasks = [(*tables[n], seed, limit, not args.no_peers) for n in names for seed in args.seed]
    scores = np.array(list(common.run_all(measure, tasks, args.jobs)))
    scores = scores.reshape(len(names), len(args.seed), -1, 3)

    accuracy, loss = scores[..., 0].mean(axis=1), scores[..., 1].mean(axis=1)
    rows = zip(
        [*names, "mean", "mean log loss"],
        [*accuracy, accuracy.mean(axis=0), loss.mean(axis=0)],
        strict=True,
    )
    common.print_table(
        ["table", "Sapwood", *PEERS][: 1 + accuracy.shape[1]],
        ([name, *(f"{value:.3f}" for value in values)] for name, values in rows),
    )
    print(f"\nThe largest formula has {scores[..., 2].max():.0f} nodes.")


if __name__ == "__main__":
    main()
