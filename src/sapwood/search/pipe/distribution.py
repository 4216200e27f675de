"""A learned prototype tree, as plain data that can be read, saved and given to another run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from sapwood.language.plottable import Plottable

SHOWN_NODES = 30
SHOWN_SYMBOLS = 3


class PrototypeNode(NamedTuple):
    """One node. Its probabilities are for the operators, the variables and then a constant."""

    parent: int
    """The parent's place in `PipeDistribution.nodes`; -1 for the root."""
    slot: int
    """Which of the parent's arguments this node supplies."""
    constant: float
    probabilities: tuple[float, ...]


@dataclass(frozen=True)
class PipeDistribution(Plottable):
    """The nodes of PIPE's tree that have learned something, root first and level by level."""

    operators: tuple[str, ...]
    variables: tuple[str, ...]
    nodes: tuple[PrototypeNode, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return a form that JSON can hold."""
        return {
            "kind": "pipe",
            "operators": list(self.operators),
            "variables": list(self.variables),
            "nodes": [n._asdict() | {"probabilities": list(n.probabilities)} for n in self.nodes],
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> PipeDistribution:
        """Undo `to_dict`."""
        operators, variables = (
            msgspec.convert(data[key], tuple[str, ...]) for key in ("operators", "variables")
        )
        rows = [[node[field] for field in PrototypeNode._fields] for node in data["nodes"]]
        nodes = msgspec.convert(rows, tuple[PrototypeNode, ...])
        for place, node in enumerate(nodes):
            has_parent = not place or 0 <= node.parent < place
            if not has_parent or len(node.probabilities) != len(operators) + len(variables) + 1:
                raise ValueError(f"Node {place} of the prototype tree is damaged.")
        if len(set(operators)) < len(operators) or len(set(variables)) < len(variables):
            raise ValueError("The prototype tree names a symbol twice.")
        return cls(operators, variables, nodes)

    def __str__(self) -> str:
        lines = [f"Prototype tree of {len(self.nodes)} nodes; the likeliest symbols at each place:"]
        places: list[str] = []
        for node in self.nodes[:SHOWN_NODES]:
            places.append(f"{places[node.parent]}.{node.slot}" if places else "root")
            names = (*self.operators, *self.variables, f"{node.constant:.4g}")
            likeliest = sorted(zip(node.probabilities, names, strict=True), reverse=True)
            shown = ", ".join(f"{name} {p:.0%}" for p, name in likeliest[:SHOWN_SYMBOLS])
            lines.append(f"  {places[-1]}: {shown}")
        if len(self.nodes) > SHOWN_NODES:
            lines.append(f"  ... and {len(self.nodes) - SHOWN_NODES} deeper nodes")
        return "\n".join(lines)
