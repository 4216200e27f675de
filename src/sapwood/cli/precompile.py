"""`sapwood precompile`: small fits that leave their compiled code in the disk cache."""

import warnings
from typing import Annotated, Any

from typer import Option

from sapwood.cli.console import tell

_ROWS, _EVALUATIONS = 80, 20_000


def precompile(
    everything: Annotated[
        bool, Option("--all", help="Also the other losses and algorithms, and float32.")
    ] = False,
) -> None:
    """Compile for this machine now, so that no later fit has to wait."""
    import numpy as np

    from sapwood import Formula, SymbolicClassifier, SymbolicRegressor, evaluate
    from sapwood.fitting.scaled import NAMED
    from sapwood.kernels.cache import KernelFiles
    from sapwood.kernels.routines import routines
    from sapwood.language.operators import OPERATORS
    from sapwood.search.algorithms import WHOLE_PROGRAM_ALGORITHMS

    if not KernelFiles(routines).can_save():
        raise ValueError("No folder can keep the code. Set NUMBA_CACHE_DIR to a writable one.")
    random = np.random.default_rng(0)
    X = random.uniform(1, 3, (_ROWS, 2))
    y = X[:, 0] * np.exp(np.sin(X[:, 1])) + random.normal(0, 0.05, _ROWS)

    def fit(name: str, kind: Any = SymbolicRegressor, target: Any = y, **settings: Any) -> None:
        tell(f"Compiling the {name}.")
        with warnings.catch_warnings(action="ignore"):  # They would be about made-up rows.
            model = kind(max_evaluations=_EVALUATIONS, random_state=0, **settings)
            model.fit(X, target).predict(X)

    fit("regressor")
    fit("classifier", SymbolicClassifier, y > np.median(y))
    for dtype in ("float64", "float32") if everything else ("float64",):
        tell(f"Compiling the operators in {dtype}.")
        routines(OPERATORS.values(), dtype)
        evaluate([Formula.parse("x0*x1")], X.astype(dtype))
    if everything:
        for loss in NAMED:
            fit(f"loss {loss}", loss=loss)
        for name in WHOLE_PROGRAM_ALGORITHMS:
            fit(f"algorithm {name}", algorithm=name)
