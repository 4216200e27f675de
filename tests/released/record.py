"""Saves a model of each kind, and records what it shows. Every later release must show the same.

Run `python -m tests.released.record` at a release that saves something new, after adding a fit for
it to `FITS`. Files that exist are left as they are, and must never be edited.
"""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pandas as pd

import sapwood
from sapwood import (
    Boap,
    Constraints,
    Dynamics,
    Forecaster,
    Formula,
    Gp,
    Hints,
    Invariant,
    Operator,
    Pipe,
    SymbolicClassifier,
    SymbolicRegressor,
    SymbolicTransformer,
)
from sapwood.estimators.saved_format import VERSION

MODELS, RECORDS = (Path(__file__).with_name(name) for name in ("models", "records"))

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.uniform(1, 3, (90, 2)), columns=["a", "b"])
NOISE = RANDOM.normal(0, 0.02, 90)
Y = 1.37 * X.a * X.b + NOISE
LABELS = np.resize(["p", 'q "r"', "é"], 90)
DAYS = pd.date_range("2021-01-01", periods=90)
MIXED = X.assign(b=X.b.mask(X.index % 7 == 0), kind=LABELS, day=DAYS, flag=X.a > 2)


def bump(x):
    return x / (1 + x * x)


def lopsided(y, prediction):
    return (10 if y > prediction else 1) * (y - prediction) ** 2


def make(kind=SymbolicRegressor, **arguments):
    return kind(
        **{"random_state": 0, "n_jobs": 1, "max_evaluations": 2e4, "max_size": 7} | arguments
    )


def fit_columns():
    y = 3 * (LABELS == "é") + 5 * MIXED.b.isna() + 2 * (DAYS.day_of_week > 4) + MIXED.b.fillna(2)
    return make(max_size=14, operators="+ - *").fit(MIXED, y + NOISE)


def fit_units():
    table = X.set_axis(["t [s]", "T [degC]"], axis=1)
    return make().fit(table, (4.905 * X.a**2 + NOISE).rename("fall [m]"))


def fit_regressors():
    series = pd.Series(10 + 2 * X.a.to_numpy() + np.resize([0, 1, 3, 0, -2, -1, -1], 90), DAYS)
    return make(Forecaster, lags=(1, 2), season=7, max_size=5).fit(series + NOISE, X)


def fit_prior():
    first = make(max_size=5).fit(X, Y)
    hints = Hints(guesses=["k*a*b"], distribution=first.distribution_)
    return make(prior=hints, cv="ordered").fit(X, Y).select(size=1)


def fit_dynamics():
    t = np.linspace(0, 9, 90)
    table = pd.DataFrame({"t": t, "x": np.exp(-0.2 * t) * np.cos(1.7 * t) + np.sin(t) + NOISE})
    model = make(Dynamics, order=2, inputs=["u"], max_size=20, max_evaluations=None)
    return model.fit(table.assign(u=1.93 * np.sin(t) + 0.4 * np.cos(t)), t="t")


def fit_negative():
    t = np.arange(20.0)
    model = make(Dynamics, prior=Hints(template="-k*x - 5"), max_evaluations=None)
    return model.fit(pd.DataFrame({"x": 100 * np.exp(-t / 3)}), t)


def fit_invariant():
    radius, angle = np.resize([1, 2, 3], 90) + NOISE, 3 * X.a
    table = pd.DataFrame({"x": 1.7 * radius * np.cos(angle), "v": radius * np.sin(angle)})
    return make(Invariant, max_evaluations=None).fit(table, groups=LABELS)


FITS = {
    "binary": lambda: make(SymbolicClassifier, threshold=0.3, class_weight={0: 2, 1: 1}).fit(
        X, (X.a + 10 * NOISE > X.b).astype(int)
    ),
    "multiclass": lambda: make(SymbolicClassifier, max_size=5, class_weight="balanced").fit(
        X.to_numpy(), np.array(["low", "mid", "top"])[np.digitize(Y + 20 * NOISE, [4, 6])]
    ),
    "joint": lambda: make(SymbolicClassifier, max_size=20).fit(
        X, np.digitize(Y + 60 * NOISE, [4, 6])
    ),
    "approximation": lambda: make(max_size=9).fit(X, np.exp(X.a / 3) * np.log(X.a + X.b**2)),
    "columns": fit_columns,
    "units": fit_units,
    "groups": lambda: make().fit(
        X, np.resize([1.5, 2.7, 4.1], 90) * X.a + NOISE, groups=pd.Series(LABELS, name="run")
    ),
    "template": lambda: make(
        prior=Hints(template="k*a + f(b)"), max_size=12, max_evaluations=1e5
    ).fit(X, 1.7 * X.a + X.b**2 + NOISE),
    "prior": fit_prior,
    "rivals": lambda: make(max_size=14, max_evaluations=None).fit(
        X[["a"]][:9], 3 * np.tanh(X.a[:9] / 2) + 3 * NOISE[:9]
    ),
    "known_model": lambda: make(
        prior=Hints(template="k*a*b + s", start={"k": 1}, limits={"s": (0.1, None)})
    ).fit(X, Y, sigma=0.02, sigma_x={"a": 0.01}),
    "log_link": lambda: make(loss="tweedie", link="log", exposure="b", max_size=12).fit(X, Y),
    "rule": lambda: make(SymbolicClassifier, max_size=14).fit(X, (X.a > 1.8) & (X.b < 2.4)),
    "constraints": lambda: make(
        constraints=Constraints(
            rising="a", bounds=(0, None), costs={"sin": 3}, nesting={"exp": ["exp"]}, max_depth=4
        )
    ).fit(X, Y),
    "loss": lambda: make(loss="huber").fit(X, Y + 9 * (X.index == 5)),
    "own_loss": lambda: make(loss=lopsided).fit(X, Y),
    "operator": lambda: make(operators=["+", "*", bump]).fit(X, 2.3 * bump(X.a) + NOISE / 9),
    "error_bars": lambda: make().fit(X, Y, sigma=0.01 * X.a),
    "regressors": fit_regressors,
    "pipe": lambda: make(algorithm=Pipe(islands=1), operators="+ * pdiv rlog").fit(X, Y),
    "boap": lambda: make(
        algorithm=Boap(islands=1, population_size=60, max_genes=7, initial_genes=5),
        operators="+ *",
        max_evaluations=600,
    ).fit(X, Y),
    "gp": lambda: make(algorithm=Gp(islands=1, population_size=200), max_evaluations=2e3).fit(X, Y),
    "dynamics": fit_dynamics,
    "negative": fit_negative,
    "invariant": fit_invariant,
    "transformer": lambda: make(SymbolicTransformer, max_size=12).fit(X, Y + 3 / X.b),
}


def load(name):
    return sapwood.load(MODELS / f"{name}.json", operators=[bump])


def new_rows(name):
    """Rows to predict, with an empty cell and a label that no fit has met."""
    encoding = json.loads((MODELS / f"{name}.json").read_bytes())["encoding"]
    cells = {
        "number": [1.25, 2.5, None, 2.0],
        "text": ["b", "é", "unseen", None],
        "date": pd.to_datetime(["2021-01-02", "2021-03-09", "2022-07-01", None]),
    }
    names = encoding["columns"][: -1 if encoding.get("groups_apart") else None]
    rows = pd.DataFrame({n: cells[encoding["kinds"].get(n, "number")] for n in names})
    for shift, column in enumerate(rows.select_dtypes("number")):
        rows[column] = np.roll(rows[column], shift)
    return rows if encoding["named"] else rows.to_numpy()


def shown(model, name):
    """Return as JSON data all that a user can see of a model, apart from wording."""
    seen = {key: value for key, value in vars(model).items() if key.endswith("_") and key[0] != "_"}
    seen["settings"] = model.get_params(deep=False)
    if isinstance(model, Dynamics):  # Rounded, as SciPy's steps may change between its releases.
        start, inputs = ([1, 0], {"u": [0, 1, 0]}) if name.startswith("dynamics") else ([1], {})
        seen["simulate"] = model.simulate(start, [0, 1, 2], inputs).round(4)
        seen["scores"], seen["negative"] = model._fitted.scores, model._fitted.negative
    if isinstance(model, Dynamics | Invariant):
        seen["constants"], seen["covariance"] = model.constants(), model.covariance()
        return json.loads(json.dumps(_plain(seen)))
    if isinstance(model, Forecaster):
        future = X[:3] if name.startswith("regressors") else None
        seen["forecast"], seen["interval"] = model.forecast(3, future), model.interval(3, future)
        seen["dates"] = model.forecast_dates(3).astype(str)
    else:
        given = {"groups": LABELS[:4]} if name.startswith("groups") else {}
        for method in ("predict", "predict_proba", "transform", "predict_interval"):
            if hasattr(model, method):
                seen[method] = _unless_refused(getattr(model, method), new_rows(name), **given)
    results = json.loads((MODELS / f"{name}.json").read_bytes())["results"]
    seen["constants"] = [_unless_refused(model.constants, target=r["target"]) for r in results]
    return json.loads(json.dumps(_plain(seen)))


def _unless_refused(method, *arguments, **options):
    """The oldest files have no error bars."""
    try:
        return method(*arguments, **options)
    except ValueError as error:
        if "no error bars" not in str(error):
            raise
        return None


def _plain(value):
    if isinstance(value, Formula):
        return str(value)
    if isinstance(value, Operator) or callable(value):
        return getattr(value, "name", None) or value.__name__
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if hasattr(value, "_asdict"):
        return _plain(value._asdict())
    if dataclasses.is_dataclass(value):
        return {f.name: _plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def main():
    for kind, fit in FITS.items():
        if not (path := MODELS / f"{kind}_v{VERSION}.json").exists():
            fit().save(path)
    for name in sorted(path.stem for path in MODELS.iterdir()):
        if not (path := RECORDS / f"{name}.json").exists():
            seen = shown(load(name), name)
            lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in seen.items()]
            path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
