"""Sapwood finds short, readable formulas and programs in data.

Public names are imported on first use, so that `import sapwood` loads neither Numba nor
scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sapwood.estimators.base import load as load
    from sapwood.estimators.classifier import SymbolicClassifier as SymbolicClassifier
    from sapwood.estimators.dynamics.estimators import Dynamics as Dynamics
    from sapwood.estimators.dynamics.estimators import Invariant as Invariant
    from sapwood.estimators.forecaster import Forecaster as Forecaster
    from sapwood.estimators.regressor import SymbolicRegressor as SymbolicRegressor
    from sapwood.estimators.transformer import SymbolicTransformer as SymbolicTransformer
    from sapwood.experiments.trials import Trials as Trials
    from sapwood.experiments.trials import trials as trials
    from sapwood.kernels.evaluate import evaluate as evaluate
    from sapwood.language.formula import Formula as Formula
    from sapwood.language.operators import Operator as Operator
    from sapwood.language.program import Program as Program
    from sapwood.run.evolution import Evolution as Evolution
    from sapwood.run.evolve import evolve as evolve
    from sapwood.run.truth_table import TruthTable as TruthTable
    from sapwood.search.baselines import HillClimber as HillClimber
    from sapwood.search.baselines import RandomSearch as RandomSearch
    from sapwood.search.boap.settings import Boap as Boap
    from sapwood.search.constraints import Constraints as Constraints
    from sapwood.search.gp.settings import Gp as Gp
    from sapwood.search.informed.settings import Hints as Hints
    from sapwood.search.parts.settings import Parts as Parts
    from sapwood.search.pipe.settings import Pipe as Pipe
    from sapwood.search.programs.model import Model as Model
    from sapwood.search.programs.settings import Custom as Custom
    from sapwood.search.programs.space import Batch as Batch
    from sapwood.search.programs.space import Space as Space
    from sapwood.search.terms.settings import Terms as Terms

__version__ = "0.3.2"

_HOMES = {
    "Batch": "search.programs.space",
    "Boap": "search.boap.settings",
    "Constraints": "search.constraints",
    "Custom": "search.programs.settings",
    "Dynamics": "estimators.dynamics.estimators",
    "Evolution": "run.evolution",
    "Forecaster": "estimators.forecaster",
    "Formula": "language.formula",
    "Gp": "search.gp.settings",
    "HillClimber": "search.baselines",
    "Hints": "search.informed.settings",
    "Invariant": "estimators.dynamics.estimators",
    "Model": "search.programs.model",
    "Operator": "language.operators",
    "Parts": "search.parts.settings",
    "Pipe": "search.pipe.settings",
    "Program": "language.program",
    "RandomSearch": "search.baselines",
    "Space": "search.programs.space",
    "SymbolicClassifier": "estimators.classifier",
    "SymbolicRegressor": "estimators.regressor",
    "SymbolicTransformer": "estimators.transformer",
    "Terms": "search.terms.settings",
    "Trials": "experiments.trials",
    "TruthTable": "run.truth_table",
    "evaluate": "kernels.evaluate",
    "evolve": "run.evolve",
    "load": "estimators.base",
    "trials": "experiments.trials",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sapwood' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"sapwood.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
