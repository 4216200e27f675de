"""From the arguments of `Evolution` to an algorithm's settings and a space."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

from sapwood.language.checks import whole_number
from sapwood.language.primitives import listed
from sapwood.language.program import is_row, rows_of
from sapwood.language.program_text import MAX_DEPTH
from sapwood.run.user_functions import live
from sapwood.search.algorithms import EVOLVE_ALGORITHMS, settings_class
from sapwood.search.programs.model import Model
from sapwood.search.programs.pools import pools_of
from sapwood.search.programs.settings import Custom, ModelSettings
from sapwood.search.programs.space import Batch, Space
from sapwood.search.programs.typed import TypedSpace, make_space

AlgorithmLike = str | ModelSettings | type[Model]
Variables = int | Iterable[str] | Mapping[str, Any]


def settings_of(algorithm: AlgorithmLike, objectives: int) -> ModelSettings:
    """Return the settings, if `evolve` can obey them."""
    if isinstance(algorithm, type) and issubclass(algorithm, Model):
        return Custom(algorithm)
    if isinstance(algorithm, str) and algorithm in EVOLVE_ALGORITHMS:
        algorithm = settings_class(algorithm, EVOLVE_ALGORITHMS)()
    if not isinstance(algorithm, ModelSettings):
        raise ValueError(
            f"algorithm={algorithm!r} cannot minimise an arbitrary fitness. Use one of "
            f"{', '.join(EVOLVE_ALGORITHMS)}, settings such as Pipe(), or a subclass of Model."
        )
    name = type(algorithm).__name__
    if algorithm.islands not in (None, 1):
        raise ValueError(
            f"{name}(islands={algorithm.islands}) is for the estimators, and evolve makes one run. "
            "For several runs use sapwood.trials, and for several cores n_jobs."
        )
    if objectives > 1 and not algorithm.takes_objectives:
        raise ValueError(f"{name} follows one objective only. For {objectives}, use 'parts'.")
    return algorithm


def space_of(
    variables: Variables, operators: Any, returns: Any, constants: Any, max_size: int, inputs: Any
) -> Space:
    """Return the space of formulas or of programs that the arguments describe."""
    names, max_size = _names(variables), whole_number("max_size", max_size, 1)
    if inputs is not None:
        inputs = rows_of(inputs, names)
        if not inputs or any(not is_row(row, len(names)) for row in inputs):
            raise ValueError(f"inputs must be rows of {len(names)} values, one for each variable.")
    space = make_space(names, operators, returns, pools_of(constants), max_size, inputs)
    if isinstance(space, TypedSpace):
        return space
    return replace(space, operators=tuple(map(live, space.operators)))


def first_programs(start: Any, space: Space) -> Batch:
    """Return the programs to start from. They may be given as text."""
    programs: list[Any] = [
        each if isinstance(space, TypedSpace) and space.holds(each) else space.parse(str(each))
        for each in ([start] if isinstance(start, str) else listed(start))
    ]
    for program in programs:
        if program.size > space.max_size:
            raise ValueError(f"start has {program}, which is larger than max_size.")
        if getattr(program, "depth", 0) > MAX_DEPTH:
            raise ValueError(f"start has a formula of more than {MAX_DEPTH} levels.")
        if not space.constants and any(isinstance(node, float) for node in program.nodes):
            raise ValueError(f"start has {program}, but constants are not allowed.")
    try:
        return space.encode(programs)
    except KeyError as error:
        raise ValueError(f"start uses {error}, which is not among the operators.") from None


def _names(variables: Variables) -> Any:
    if isinstance(variables, Integral):
        return tuple(f"x{k}" for k in range(whole_number("variables", variables, 0)))
    if isinstance(variables, str) or not isinstance(variables, Iterable):
        raise TypeError(
            f"variables={variables!r} is not valid. Use a list of names, a count, or a dict of "
            "names and types."
        )
    if isinstance(variables, Mapping):
        return variables
    return tuple(sorted(variables) if isinstance(variables, set | frozenset) else variables)
