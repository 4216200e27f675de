"""Saving and loading models. A file holds only data, and nothing in it is ever run or imported."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import msgspec

from sapwood.estimators.files import write_atomically
from sapwood.estimators.result import Result
from sapwood.estimators.saved_format import (
    FORMAT,
    VERSION,
    SavedAlgorithm,
    SavedEntry,
    SavedModel,
    SavedSettings,
)
from sapwood.estimators.settings import Settings
from sapwood.language.formula import Formula
from sapwood.language.operators import OPERATORS, Operator, OperatorSpec, resolve_operators
from sapwood.run.rounds import Moment
from sapwood.search.algorithms import ALGORITHMS, restore_distribution, settings_class
from sapwood.search.front import Entry, entry_of_size

FilePath = str | PathLike[str]

# What a value of the wrong shape raises, in the JSON reader or in a distribution's `from_dict`.
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def write_model(path: FilePath, settings: Settings, result: Result) -> None:
    """Write a fit to a file, atomically."""
    operators = resolve_operators(settings.operators)
    stored = _fields(result)
    stored.update(
        front=[SavedEntry(e.size, e.loss, e.test_loss, str(e.formula)) for e in result.front],
        history=[
            (m.evaluations, m.seconds, m.loss if math.isfinite(m.loss) else None)
            for m in result.history
        ],
        distribution=_store_distribution(result.distribution),
        user_operators={o.name: o.arity for o in operators if o.name not in OPERATORS},
        settings=_store_settings(settings, operators),
    )
    model = SavedModel(format=FORMAT, version=VERSION, kind="regressor", **stored)
    data = msgspec.to_builtins(model, enc_hook=lambda numpy_value: numpy_value.tolist())
    write_atomically(path, json.dumps(data, indent=1, ensure_ascii=False) + "\n")


def read_model(path: FilePath, operators: OperatorSpec | None = None) -> tuple[Settings, Result]:
    """Read a whole fit. `operators` must supply the user's own operators that it was given."""
    model = _read(path)
    own = _supplied(path, model, resolve_operators(() if operators is None else operators))
    with _blaming(path):
        restored = {field.name: getattr(model, field.name) for field in fields(Result)}
        restored.update(
            front=_restore_front(model, own),
            history=[
                Moment(count, seconds, math.inf if loss is None else loss)
                for count, seconds, loss in model.history
            ],
            distribution=restore_distribution(model.distribution),
        )
        return _restore_settings(model.settings, own), Result(**restored)


def read_formula(path: FilePath, size: int | None = None) -> Formula:
    """Read just one formula, by default the selected one. This loads no Numba."""
    model = _read(path)
    with _blaming(path):
        stand_ins = {name: Operator(name, n) for name, n in model.user_operators.items()}
        front = _restore_front(model, stand_ins)
    formula = entry_of_size(front, model.selected_size if size is None else size).formula
    for operator in stand_ins.values():
        if operator in formula.nodes:
            raise _needs(path, operator.name, operator.arity)
    return formula


def _fields(instance: Any) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def _store_settings(settings: Settings, operators: tuple[Operator, ...]) -> SavedSettings:
    algorithm: Any = settings.algorithm
    if not isinstance(algorithm, str):
        name = type(algorithm).__name__
        built_in = name.lower() in ALGORITHMS and type(algorithm) is settings_class(name.lower())
        # A user's own algorithm is code, so only its name is kept.
        algorithm = SavedAlgorithm(name.lower(), _fields(algorithm)) if built_in else name
    given = settings.operators
    if isinstance(given, list | tuple) and all(isinstance(item, str) for item in given):
        given = list(given)
    elif not isinstance(given, str | None):
        given = [operator.name for operator in operators]
    stored = _fields(settings)
    stored.update(algorithm=algorithm, operators=given, prior=_store_distribution(settings.prior))
    for name in ("max_size", "max_evaluations", "random_state", "verbose"):
        if stored[name] is not None:
            stored[name] = int(stored[name])  # Users may write 1e6, or True.
    return SavedSettings(**stored)


def _store_distribution(distribution: Any) -> dict[str, Any] | None:
    return distribution if isinstance(distribution, dict | None) else distribution.to_dict()


def _read(path: FilePath) -> SavedModel:
    content = Path(path).read_bytes()
    with _blaming(path):
        data = json.loads(content)
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise ValueError(f'"format" is not "{FORMAT}"')
        version = msgspec.convert(data.get("version"), int)
    if version > VERSION:
        raise ValueError(
            f"{fspath(path)} is a model of format version {version}, and this release reads up to "
            f"{VERSION}. Upgrade Sapwood."
        )
    with _blaming(path):
        return msgspec.convert(data, SavedModel)


@contextmanager
def _blaming(path: FilePath) -> Iterator[None]:
    """Turn whatever the file's content makes go wrong into one kind of error."""
    try:
        yield
    except _DAMAGE as error:
        raise ValueError(
            f"{fspath(path)} is damaged, or is not a Sapwood model ({str(error).rstrip('.')}). "
            "Restore the file, or fit and save the model again."
        ) from error


def _supplied(
    path: FilePath, model: SavedModel, given: tuple[Operator, ...]
) -> dict[str, Operator]:
    by_name = {operator.name: operator for operator in given}
    for name, arity in model.user_operators.items():
        if name not in by_name or by_name[name].arity != arity:
            raise _needs(path, name, arity)
    return {name: by_name[name] for name in model.user_operators}


def _needs(path: FilePath, name: str, arity: int) -> ValueError:
    return ValueError(
        f"{fspath(path)} needs your operator {name!r}, of {arity} argument{'s' * (arity != 1)}, "
        f"and a model holds no code. In Python, call sapwood.load(path, operators=[{name}])."
    )


def _restore_front(model: SavedModel, own: dict[str, Operator]) -> list[Entry]:
    front = []
    for entry in model.front:
        formula = Formula.parse(entry.formula, own.values(), model.columns)
        if formula.size != entry.size:
            raise ValueError(f"the formula listed with size {entry.size} has size {formula.size}")
        front.append(Entry(formula, entry.size, entry.loss, entry.test_loss))
    if not {model.chosen_size, model.selected_size} <= {entry.size for entry in front}:
        raise ValueError("the chosen formula is missing from the front")
    return front


def _restore_settings(stored: SavedSettings, own: dict[str, Operator]) -> Settings:
    restored = msgspec.structs.asdict(stored)
    if isinstance(stored.algorithm, SavedAlgorithm):
        # Settings are frozen, so what JSON holds as a list was a tuple.
        values = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in stored.algorithm.settings.items()
        }
        restored["algorithm"] = settings_class(stored.algorithm.name)(**values)
    if isinstance(stored.operators, list):
        restored["operators"] = [own.get(name, name) for name in stored.operators]
    resolve_operators(restored["operators"])
    restored["prior"] = restore_distribution(stored.prior)
    return Settings(**restored)
