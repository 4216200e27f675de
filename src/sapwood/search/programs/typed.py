"""The space of typed programs, and the choice between it and the space of formulas."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import NoneType
from typing import Any, get_args, get_origin

import numpy as np

from sapwood.language import primitives, program_text
from sapwood.language.nodes import Variable
from sapwood.language.operators import DEFAULT_OPERATORS, Operator, resolve_operators
from sapwood.language.primitives import Primitive, as_type, check_name, type_name, type_variables
from sapwood.language.program import END, Program, bit_symbol
from sapwood.language.program_text import Constant
from sapwood.search.programs.pools import Pool, as_floats
from sapwood.search.programs.space import Batch, Space
from sapwood.search.programs.trees import least_sizes

_PACKED_END = np.int32(END).tobytes()


@dataclass(frozen=True, kw_only=True)
class TypedSpace(Space):
    """Its `variables` name all the leaves but constants, also the primitives of no arguments."""

    leaves: tuple[Variable | Primitive, ...]
    columns: Mapping[str, Any]
    """The type of each of a program's arguments."""
    types: tuple[Any, ...]

    def __hash__(self) -> int:
        return hash(self.variables)

    @cached_property
    def _nodes(self) -> tuple[Any, ...]:
        return (*self.operators, *self.leaves)

    @cached_property
    def signatures(self) -> tuple[tuple[tuple[int, ...], int], ...]:
        number = self.types.index
        return tuple(
            ((), number(self.columns[node.name]))
            if isinstance(node, Variable)
            else (tuple(map(number, node.arguments)), number(node.returns))
            for node in self._nodes
        )

    def formula(self, symbols: Any, constants: Any) -> Any:
        numbers, nodes = symbols.tolist(), (*self._nodes, None)
        program = [nodes[number] for number in numbers]
        if self.constants:
            for place, pool in self._constants(numbers):
                value = pool.value(float(constants[place]))
                is_real = float in self.types and pool is self.pools[self.types.index(float)]
                program[place] = Constant(float(value) if is_real else value)
        made = self._program(program)
        if self._bit_symbols is not None:  # Far quicker from here than from the nodes.
            packed = self._bit_symbols[symbols].tobytes() + _PACKED_END
            vars(made).update(bit_code=packed, logic_shape=(len(self.columns), 1))
        return made

    @cached_property
    def _bit_symbols(self) -> Any:
        symbols = np.array(
            [bit_symbol(node, tuple(self.columns)) for node in self._nodes], np.int32
        )
        return None if self.constants or symbols.min() < 0 else symbols

    def parse(self, text: str) -> Any:
        callable_nodes = [node for node in self._nodes if isinstance(node, Primitive)]
        nodes = program_text.read(text, callable_nodes, self.columns, self.types[0])
        return self._program(nodes)

    def holds(self, program: Any) -> bool:
        """Whether a program is made of these very symbols, so that it need not be read as text."""
        return (
            isinstance(program, Program)
            and program.types == tuple(map(self.columns.get, program.columns))
            and getattr(program.nodes[-1], "returns", None) == self.types[0]
            and all(isinstance(node, Constant) or node in self._numbers for node in program.nodes)
        )

    def _program(self, nodes: list[Any]) -> Program:
        return Program(tuple(nodes), tuple(self.columns), tuple(self.columns.values()))

    def encode(self, formulas: Iterable[Any]) -> Batch:
        programs = []
        for nodes in (program.nodes for program in formulas):
            numbers: list[Any] = [
                self.constant if isinstance(n, Constant) else self._numbers[n] for n in nodes
            ]
            for place, pool in list(self._constants(numbers)):
                numbers[place] = pool.code(nodes[place].value)
            programs.append(numbers)
        return self.batch(programs)

    def _constants(self, numbers: list[int]) -> Iterable[tuple[int, Pool]]:
        """The place of each constant, and the pool of the type that is wanted there."""
        wanted = [0]
        for place in reversed(range(len(numbers))):
            kind = wanted.pop()
            if numbers[place] != self.constant:
                wanted += self.signatures[numbers[place]][0]
            elif (pool := self.pools[kind]) is None:
                raise ValueError(f"`constants` allows none of type {type_name(self.types[kind])}.")
            else:
                yield place, pool


def make_space(
    variables: tuple[str, ...] | Mapping[str, Any],
    operators: Any,
    returns: Any,
    pools: dict[Any, Pool],
    max_size: int,
    inputs: Any,
) -> Space:
    """Return a space of formulas if everything is a function of floats, and else of programs."""
    listed = DEFAULT_OPERATORS if operators is None else primitives.listed(operators)
    items = [primitives.declared(item) for item in listed]
    if returns is not None or isinstance(variables, Mapping) or not all(map(_on_floats, items)):
        return _typed_space(variables, items, returns, pools, max_size, inputs)
    pools = as_floats(pools)
    if pools.keys() - {float}:
        raise ValueError("A formula's constants are numbers. For others, give `variables` types.")
    pool = pools.get(float)
    return Space(resolve_operators(listed), variables, max_size, bool(pool), (pool,), inputs)


def _on_floats(item: Primitive | Operator) -> bool:
    """To a formula, a function of floats that returns a bool or an int returns a number."""
    return isinstance(item, Operator) or (
        item.arguments in ((float,), (float,) * 2, (float,) * 3)
        and item.returns in (bool, int)
        and not item.lazy
    )


def _typed_space(
    variables: Any, items: list[Any], returns: Any, pools: dict[Any, Pool], max_size: int, X: Any
) -> TypedSpace:
    own = [item for item in items if isinstance(item, Primitive)]
    if not isinstance(variables, Mapping):
        variables = dict.fromkeys(variables, _variable_type(items) if variables else None)
    columns = {name: as_type(kind) for name, kind in variables.items()}
    if get_origin(returns) is tuple and all(p.returns != returns for p in own):
        returns = get_args(returns)
    several = isinstance(returns, list | tuple)
    wanted = [as_type(kind) for kind in (returns if several else [returns] * (returns is not None))]
    mentioned = [*wanted, *columns.values(), *(t for p in own for t in (*p.arguments, p.returns))]
    if any(get_origin(kind) and type_variables(kind) for kind in mentioned):
        mentioned += [item for kind in mentioned for item in get_args(kind) if item is not ...]
    types = list(dict.fromkeys(kind for kind in mentioned if not type_variables(kind)))
    symbols = list(dict.fromkeys(p for item in items for p in primitives.instances(item, types)))
    _check_names(columns, symbols)
    if several:
        symbols.append(primitives.outputs(tuple(wanted)))
    root = tuple(wanted) if several else wanted[0] if wanted else _result_type(symbols, columns)
    types = [root, *types, *(kind for p in symbols for kind in (*p.arguments, p.returns))]
    types = list(dict.fromkeys(types))

    pools = pools if int in types else as_floats(pools)
    for kind, pool in pools.items():
        if kind not in types and pool.values:
            raise ValueError(f"No primitive takes a constant of type {type_name(kind)}.")
    leaves: Any = (*map(Variable, columns), *(p for p in symbols if not p.arity))
    space = TypedSpace(
        tuple(p for p in symbols if p.arity),  # type: ignore[misc]
        tuple(leaf.name for leaf in leaves),
        max_size,
        any(kind in pools for kind in types),
        tuple(map(pools.get, types)),
        X,
        leaves=leaves,
        columns=columns,
        types=tuple(types),
    )
    _check_finishes(space)
    return space


def _variable_type(items: list[Any]) -> Any:
    """The type of variables that were given none."""
    taken = {kind for item in items if isinstance(item, Primitive) for kind in item.arguments}
    if any(isinstance(item, Operator) and item.name != "if" for item in items):
        taken.add(int if int in taken else float)
    taken = {kind for kind in taken if not type_variables(kind)} or {float}
    if len(taken - {bool}) > 1:
        names = ", ".join(sorted(map(type_name, taken)))
        raise ValueError(f"The primitives take {names}. Give each variable a type: {{'n': int}}.")
    return next(iter(taken - {bool}), bool)


def _result_type(symbols: list[Primitive], columns: dict[str, Any]) -> Any:
    """What a program returns, if that was not given. One that has actions returns nothing."""
    if any(p.returns is NoneType for p in symbols):
        return NoneType
    for types in ({p.returns for p in symbols if p.name != "if"}, set(columns.values())):
        if len(types) == 1:
            return types.pop()
    raise ValueError("A program could return several types. Say which, as in returns=int.")


def _check_names(columns: Iterable[str], symbols: list[Primitive]) -> None:
    meanings: dict[str, Any] = {"float": float}
    for name in columns:
        check_name(name, "variable")
    called = [(p.name, p.function) for p in symbols if p.function]
    if "program" in dict(called):
        raise ValueError("'program' names the whole program's function. Rename that primitive.")
    for name, meaning in [*((name, "variable") for name in columns), *called]:
        if meanings.setdefault(name, meaning) != meaning or name == "_":
            raise ValueError(f"The name {name!r} has two meanings in a program. Rename one.")


def _check_finishes(space: TypedSpace) -> None:
    least, root = least_sizes(space), type_name(space.types[0])
    missing = [type_name(kind) for k, kind in enumerate(space.types) if k not in least]
    if 0 not in least:
        raise ValueError(
            f"No program that returns {root} can be finished, as nothing makes a value of type "
            f"{' or '.join(missing)} from what is given. Add a variable, constant or primitive."
        )
    if least[0] > space.max_size:
        raise ValueError(f"max_size={space.max_size} is too small: a program needs {least[0]}.")
    reached, used = [0], set()
    for wanted in reached:
        for name, (arguments, kind) in zip(space.names, space.signatures, strict=False):
            if kind == wanted and all(each in least for each in arguments):
                used.add(name)
                reached += set(arguments).difference(reached)
    if space.columns and used.isdisjoint(space.columns):
        given = ", ".join(f"{name}: {kind!r}" for name, kind in space.columns.items())
        raise ValueError(
            f"No program that returns {root} can use any of the variables ({given}). Check their "
            "types, and the primitives' annotations, where a missing one means float."
        )
    for primitive in space.operators:
        if primitive.name not in used:
            raise ValueError(
                f"No program that returns {root} can use {primitive!r}. Check its annotations, "
                "the types of the variables and `returns`, or leave it out."
            )
