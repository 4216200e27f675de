"""The BOAP paper's inference of gene function from expression (section 5.2), on stand-in data.

The paper names neither its data nor its settings. Each search therefore runs as
`SymbolicClassifier` does by default, and every method gets its threshold by one rule.
"""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.impute import SimpleImputer
from sklearn.metrics import average_precision_score, precision_recall_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sapwood.estimators.classifier import SymbolicClassifier
from sapwood.search.boap.settings import Boap

FILES = {"human": "human_all_go.csv", "yeast": "yeast_eisen_go.csv"}
BOAP = Boap(tournament=2)  # hBOA's usual selection
METHODS = ("boap", "gp", "terms", "svm")
SPLITS = ("train", "valid", "test")


class Category(NamedTuple):
    """A row of the paper's Table 2, and the column that stands in for it."""

    column: str
    train_precision: float
    test_precision: float


CATEGORIES = {
    "catalytic activity": Category("go_catalytic_activity", 0.729, 0.464),
    "intracellular": Category("go_intracellular", 0.766, 0.526),
    "ribosome": Category("go_ribosome", 0.907, 0.814),
    "cell growth/maintenance": Category("go_cellular_process", 0.751, 0.5084),
    "metabolism": Category("go_metabolism", 0.773, 0.549),
}

# Precision alone would reward naming one gene. This leaves a margin over a recall of one half,
# which a few dozen positive genes measure only to about 0.08.
LEAST_RECALL = 0.6
_SHARES = (0.44, 0.22, 0.34)  # of a file without a split, as in the yeast file


class Genes(NamedTuple):
    """The genes of one organism."""

    expression: NDArray[np.float64]
    """NaN for an empty cell."""
    labels: dict[str, NDArray[np.bool_]]
    split: NDArray[np.str_]


class Score(NamedTuple):
    """A method's result on one split."""

    precision: float
    """0 if no gene was named."""
    recall: float
    average_precision: float
    base_rate: float
    """The precision of naming every gene."""


class Outcome(NamedTuple):
    """One run of one method on one category."""

    organism: str
    category: str
    method: str
    seed: int
    train: Score
    test: Score
    formula: str | None
    evaluations: int | None


def read_genes(path: Path) -> Genes:
    """Read a file with a column for each category, and perhaps `gene` and `split`."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = [row for row in csv.reader(file) if row] or [[]]
    if lacking := [c.column for c in CATEGORIES.values() if c.column not in header]:
        raise ValueError(f"{path} has no column {lacking[0]!r}. See docs/papers.md for its layout.")
    try:
        columns = dict(zip(header, zip(*rows, strict=True), strict=True))
        measured = [n for n in header if n not in ("gene", "split") and not n.startswith("go_")]
        expression = np.array([[float(cell or "nan") for cell in columns[n]] for n in measured]).T
        labels = {n: np.array(columns[c.column], dtype=float) > 0 for n, c in CATEGORIES.items()}
    except ValueError as error:
        raise ValueError(f"{path} is not a full table of numbers ({error}). Restore it.") from None
    drawn = np.random.default_rng(0).choice(SPLITS, len(rows), p=_SHARES)
    genes = Genes(expression, labels, np.array(columns.get("split", drawn)))
    for name, label in labels.items():
        if poor := [split for split in SPLITS if len(set(label[genes.split == split])) < 2]:
            raise ValueError(
                f"{path} needs {poor[0]} genes both in and out of the category {name}."
            )
    return genes


def read_organisms(data: Path) -> dict[str, Genes]:
    """Read both files, from a folder or from `genes` in it."""
    folder = data / "genes" if (data / "genes").is_dir() else data
    return {organism: read_genes(folder / name) for organism, name in FILES.items()}


def choose_threshold(labels: NDArray[np.bool_], scores: NDArray[np.float64]) -> float:
    """Return the score from which precision is highest, at a recall of `LEAST_RECALL` or more."""
    precision, recall, thresholds = precision_recall_curve(labels, scores)
    return float(thresholds[np.argmax(precision[:-1] * (recall[:-1] >= LEAST_RECALL))])


def score(labels: NDArray[np.bool_], scores: NDArray[np.float64], threshold: float) -> Score:
    """Measure the genes that reach the threshold against those that are in the category."""
    named = scores >= threshold
    right = int((named & labels).sum())
    return Score(
        right / max(int(named.sum()), 1),
        right / int(labels.sum()),
        float(average_precision_score(labels, scores)),
        float(labels.mean()),
    )


def plan(methods: Sequence[str], seeds: range) -> list[tuple[str, str, str, int]]:
    """Return the runs, one seed after another. The SVM draws nothing, so it runs once."""
    if unknown := set(methods) - {*METHODS, "pipe"}:
        raise ValueError(f"--algorithm {min(unknown)} is unknown. Use pipe, {', '.join(METHODS)}.")
    return [
        (organism, category, method, seed)
        for seed in seeds
        for organism in FILES
        for category in CATEGORIES
        for method in dict.fromkeys(methods)
        if method != "svm" or seed == seeds[0]
    ]


def outcomes(
    organisms: dict[str, Genes], runs: Sequence[tuple[str, str, str, int]], **limits: Any
) -> Iterator[Outcome]:
    """Fit on `train`, choose the threshold on `valid`, and score. `limits` go to the classifier."""
    for organism, category, method, seed in runs:
        genes = organisms[organism]
        train, valid, test = (genes.split == split for split in SPLITS)
        labels, searched = genes.labels[category], method != "svm"
        model = (
            SymbolicClassifier(
                algorithm=BOAP if method == "boap" else method, random_state=seed, **limits
            )
            if searched
            else make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), SVC())
        )
        model.fit(genes.expression[train], labels[train])
        if searched and model.stop_reason_ == "interrupted":
            raise KeyboardInterrupt
        scores = model.decision_function(genes.expression)
        threshold = choose_threshold(labels[valid], scores[valid])
        yield Outcome(
            organism,
            category,
            method,
            seed,
            score(labels[train], scores[train], threshold),
            score(labels[test], scores[test], threshold),
            str(model.formula_) if searched else None,
            model.n_evaluations_ if searched else None,
        )
