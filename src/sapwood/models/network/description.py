"""A learned network as plain objects, to inspect, print and save. Loads no Numba until sampled."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct, convert, to_builtins
from numpy.typing import NDArray

from sapwood.language.plottable import Plottable
from sapwood.models.network.arrays import CONTINUOUS, NODE, NONE, VARIABLE, Network

_MOST_OUTCOMES = 50_000_000  # Sampling lists each. BOAP's largest population has fewer.
_SHOWN_VALUES = 3  # of each variable or leaf, when printing


class Condition(NamedTuple):
    """`low <= variables[subject] <= high`. A discrete value counts as its place in `values`."""

    subject: int
    low: float | None
    high: float | None
    """None is an open end, as JSON has no infinity."""


class Split(Struct, frozen=True, rename={"condition": "if"}):
    """Leads to the tree's node `yes` where the condition holds, and to node `yes + 1` elsewhere."""

    condition: Condition
    yes: int


class Leaf(Struct, frozen=True):
    """Draws an outcome in proportion to its count, and adds normal noise of deviation `width`."""

    outcomes: tuple[float, ...]
    counts: tuple[int, ...]
    width: float


class NetworkVariable(Struct, frozen=True):
    name: str
    values: tuple[str, ...] | None
    """The names of a discrete variable's values. None for a continuous variable."""
    exists_if: Condition | None
    tree: tuple[Any, ...]
    """Each `Split` and `Leaf`. The root comes first."""


@dataclass(frozen=True, repr=False)
class BayesianNetwork(Plottable):
    """Variables in the order in which they are drawn, each with a decision tree on earlier ones."""

    variables: tuple[NetworkVariable, ...]

    @property
    def edges(self) -> list[tuple[str, str]]:
        """Each (parent, child) such that the child's tree tests the parent."""
        return [(parent, v.name) for v in self.variables for parent in self._parents(v)]

    def __getitem__(self, name: str) -> NetworkVariable:
        for variable in self.variables:
            if variable.name == name:
                return variable
        first, last = self.variables[0].name, self.variables[-1].name
        raise KeyError(f"The network has no variable {name!r}. It has {first!r} to {last!r}.")

    def parents(self, name: str) -> list[str]:
        """The variables that this one's tree tests."""
        return self._parents(self[name])

    def explain(self, name: str) -> str:
        """One variable's decision tree, as indented text."""
        variable, lines = self[name], []
        stack = [(0, 0, "")]
        while stack:
            index, depth, answer = stack.pop()
            node = variable.tree[index]
            if isinstance(node, Split):
                text = f"{self._phrase(node.condition)}?"
                stack += [(node.yes + 1, depth + 1, "no: "), (node.yes, depth + 1, "yes: ")]
            else:
                text = f"{_summary(variable, [node])} (of {sum(node.counts)})"
            lines.append("  " * depth + answer + text)
        return "\n".join(lines)

    def sample(self, instances: int, seed: int = 0) -> NDArray[np.float64]:
        """Draw a table with a row for each variable. NaN marks one that does not exist."""
        from sapwood.models.network.sampling import sample

        random = np.random.SeedSequence(seed).generate_state(1, np.uint64)
        return sample(self._to_arrays(), instances, random)

    def __repr__(self) -> str:
        return f"<BayesianNetwork of {len(self.variables)} variables and {len(self.edges)} edges>"

    def __str__(self) -> str:
        lines = [repr(self).strip("<>")]
        for variable in self.variables:
            leaves = [node for node in variable.tree if isinstance(node, Leaf) and node.counts]
            if leaves:
                parents = ", ".join(self._parents(variable))
                given = f" | {parents}" if parents else ""
                lines.append(f"{variable.name}: {_summary(variable, leaves)}{given}")
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """A JSON-ready form."""
        return {"kind": "network", **to_builtins(self)}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> BayesianNetwork:
        """Undo `to_dict`. Raises ValueError for a network that could not be sampled."""
        network = cls(tuple(map(_variable_from_dict, data["variables"])))
        for index, variable in enumerate(network.variables):
            if not _is_sound(variable, index):
                raise ValueError(f"The tree of the network's {variable.name!r} is damaged.")
        leaves = (node for v in network.variables for node in v.tree if isinstance(node, Leaf))
        if sum(sum(leaf.counts) for leaf in leaves) > _MOST_OUTCOMES:
            raise ValueError(f"The network counts over {_MOST_OUTCOMES:,} outcomes.")
        return network

    @classmethod
    def from_arrays(
        cls, network: Network, names: Sequence[str], values: Sequence[tuple[str, ...] | None]
    ) -> BayesianNetwork:
        """Describe what `learn` returned, given the names of the variables and of their values."""
        variables = []
        for index, (_, _, *condition) in enumerate(network.variables.tolist()):
            root, stop = network.roots[index : index + 2].tolist()
            tree = tuple(_node(network, node, root) for node in network.nodes[root:stop].tolist())
            exists_if = None if condition[0] == NONE else _condition(*condition)
            variables.append(NetworkVariable(names[index], values[index], exists_if, tree))
        return cls(tuple(variables))

    def _to_arrays(self) -> Network:
        variables, roots = [], [0]
        nodes: list[tuple[float, ...]] = []
        outcomes: list[float] = []
        for variable in self.variables:
            levels = len(variable.values) if variable.values else CONTINUOUS
            variables.append((levels, 0, *_fields(variable.exists_if or Condition(NONE, 0, 0))))
            for node in variable.tree:
                if isinstance(node, Split):
                    nodes.append((*_fields(node.condition), roots[-1] + node.yes, 0, 0, 0))
                else:
                    start = len(outcomes)
                    outcomes += np.repeat(node.outcomes, np.array(node.counts, int)).tolist()
                    nodes.append((NONE, 0, 0, 0, start, len(outcomes), node.width))
            roots.append(len(nodes))
        return Network(
            np.array(variables, VARIABLE),
            np.array(roots, np.int64),
            np.array(nodes, NODE),
            np.array(outcomes, np.float64),
        )

    def _parents(self, variable: NetworkVariable) -> list[str]:
        subjects = {node.condition.subject for node in variable.tree if isinstance(node, Split)}
        return [self.variables[subject].name for subject in sorted(subjects)]

    def _phrase(self, condition: Condition) -> str:
        subject = self.variables[condition.subject]
        if subject.values:
            return f"{subject.name} is {subject.values[int(condition.low or 0)]}"
        if condition.low is None:
            return f"{subject.name} <= {condition.high:.4g}"
        return f"{subject.name} > {condition.low:.4g}"


def _node(network: Network, fields: tuple[Any, ...], root: int) -> Split | Leaf:
    subject, low, high, yes, start, stop, width = fields
    if subject != NONE:
        return Split(_condition(subject, low, high), yes - root)
    tally = Counter(network.outcomes[start:stop].tolist())
    return Leaf(tuple(tally), tuple(tally.values()), width)


def _summary(variable: NetworkVariable, leaves: Sequence[Leaf]) -> str:
    tally: Counter[float] = Counter()
    for leaf in leaves:
        tally.update(dict(zip(leaf.outcomes, leaf.counts, strict=True)))
    if not tally:
        return "never present"
    if variable.values is None:
        return f"{min(tally):.4g} to {max(tally):.4g}"
    likeliest = tally.most_common(_SHOWN_VALUES)
    shares = [f"{variable.values[int(v)]} {count / tally.total():.0%}" for v, count in likeliest]
    return ", ".join(shares + ["..."] * (len(tally) > _SHOWN_VALUES))


def _variable_from_dict(entry: dict[str, Any]) -> NetworkVariable:
    tree = [convert(node, Split if "if" in node else Leaf) for node in entry["tree"]]
    return convert(entry | {"tree": tree}, NetworkVariable)


def _condition(subject: int, *ends: float) -> Condition:
    return Condition(subject, *(None if math.isinf(end) else end for end in ends))


def _fields(condition: Condition) -> tuple[float, ...]:
    """Undo `_condition`."""
    subject, low, high = condition
    return subject, -math.inf if low is None else low, math.inf if high is None else high


def _is_sound(variable: NetworkVariable, index: int) -> bool:
    """Whether every number that compiled code would use as an index is in range."""
    if not variable.tree or (variable.exists_if and not 0 <= variable.exists_if.subject < index):
        return False
    for place, node in enumerate(variable.tree):
        if isinstance(node, Split):
            sound = (
                0 <= node.condition.subject < index and place < node.yes < len(variable.tree) - 1
            )
        else:
            sound = len(node.outcomes) == len(node.counts) and all(n > 0 for n in node.counts)
            if variable.values is not None:
                levels = range(len(variable.values))
                sound &= node.width == 0 and all(int(v) in levels for v in node.outcomes)
        if not sound:
            return False
    return True
