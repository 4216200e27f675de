"""What each algorithm learned, as a diagram."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sapwood.models.distribution import Distribution
from sapwood.models.network.description import BayesianNetwork, Leaf, NetworkVariable, Split
from sapwood.report.figures import LETTER_WIDTH, Box, Caption, Diagram, Tone, clipped
from sapwood.report.trees import prototype_tree
from sapwood.search.pipe.distribution import PipeDistribution

_BAR_WIDTH, _BAR_HEIGHT, _ROW_HEIGHT, _ARC_ROOM, _GAP = 520, 19, 23, 110, 8  # in pixels
_LETTERS = 44  # of a row's name
_LEAST_LETTERS = 8  # A box with room for fewer shows a longer name only under the pointer.
_MOST_ROWS, _MOST_PARTS, _MOST_OUTCOMES = 18, 3, 12  # that fit on one screen

Row = tuple[str, Mapping[str, float], Tone]
"""A bar's name, the odds of its outcomes, and its colour."""


def diagram_of(distribution: Any) -> Diagram | None:
    """Return None where there is no distribution, or it is of a user's own model."""
    if isinstance(distribution, Distribution):
        return _terms(distribution)
    if isinstance(distribution, PipeDistribution):
        return prototype_tree(distribution)
    return _network(distribution) if isinstance(distribution, BayesianNetwork) else None


def _terms(learned: Distribution) -> Diagram:
    kept = _main_decisions([name for name, odds in learned.decisions.items() if len(odds) > 1])
    rows: list[Row] = [("columns", learned.columns, "data")]
    rows += [
        ("a part to reuse", {_shortened(part): 1}, "faint") for part in learned.parts[:_MOST_PARTS]
    ]
    rows += [(name, learned.decisions[name], "model") for name in kept]
    return _bars("What the search learned: the odds of each choice", rows)


def _main_decisions(names: Sequence[str]) -> list[str]:
    """Those that there is room for. A name reads "kind (place)" or "kind (place), context".

    Decisions that have split by context have learned most, and go first. Of the others, the first
    of each kind goes before any second.
    """
    roots = {name: name.partition(", ")[0] for name in names}
    split = {root for name, root in roots.items() if name != root}
    seen, ranks = Counter[str](), {}
    for root in dict.fromkeys(roots.values()):
        kind = root.partition(" (")[0]
        seen[kind] += 1
        ranks[root] = 0 if root in split else seen[kind]
    kept = sorted(names, key=lambda name: ranks[roots[name]])[:_MOST_ROWS]
    return [name for root in ranks for name in kept if roots[name] == root]


def _network(network: BayesianNetwork) -> Diagram:
    """The first variables, which are nearest a program's root. All their arcs would be a tangle."""
    tallies = {variable.name: _tally(variable) for variable in network.variables}
    names = [name for name, tally in tallies.items() if tally][:_MOST_ROWS]
    rows: list[Row] = [(n, tallies[n], "model" if network[n].values else "data") for n in names]
    arcs = []
    for place, name in enumerate(names):
        if isinstance(first := network[name].tree[0], Split):
            arcs.append((names.index(network.variables[first.condition.subject].name), place))
    present = sum(map(bool, tallies.values()))
    part = f", {len(names)} of {present} variables" if present > len(names) else ""
    title = f"BOAP's network{part}: an arc joins each variable to its strongest parent"
    return _bars(title, rows, arcs)


def _tally(variable: NetworkVariable) -> Mapping[str, float]:
    """How often each value occurred, over all leaves. A continuous variable gives its range."""
    counts = Counter[float]()
    for node in variable.tree:
        if isinstance(node, Leaf):
            counts.update(dict(zip(node.outcomes, node.counts, strict=True)))
    if variable.values is None and counts:
        return {f"{min(counts):.4g} to {max(counts):.4g}": 1}
    return {(variable.values or ())[int(value)]: count for value, count in counts.items()}


def _bars(title: str, rows: Sequence[Row], arcs: Sequence[tuple[int, int]] = ()) -> Diagram:
    """A bar for each row, cut in proportion to its odds, the likeliest first."""
    names = [clipped(name, _LETTERS) for name, _, _ in rows]
    left = LETTER_WIDTH * max(map(len, names), default=0) + _GAP
    middles = _GAP + _BAR_HEIGHT / 2 + _ROW_HEIGHT * np.arange(len(rows))
    boxes = []
    for (_, odds, tone), middle in zip(rows, middles.tolist(), strict=True):
        ranked, x = sorted(odds.items(), key=lambda item: -item[1]), left
        if rest := ranked[_MOST_OUTCOMES:]:
            ranked[_MOST_OUTCOMES:] = [(f"{len(rest)} others", sum(p for _, p in rest))]
        for outcome, weight in ranked:
            share = weight / (sum(odds.values()) or 1)
            width, full = share * _BAR_WIDTH, f"{outcome} ({share:.0%})" if ranked[1:] else outcome
            room = int((width - _GAP / 2) / LETTER_WIDTH)
            text = [clipped(full if len(full) <= room else outcome, room)]
            text = text if room >= min(len(outcome), _LEAST_LETTERS) else []
            boxes.append(
                Box(x, middle - _BAR_HEIGHT / 2, width, _BAR_HEIGHT, text, tone, share, full)
            )
            x += width
    right, turn = left + _BAR_WIDTH, np.linspace(0, np.pi, 24)
    links = []
    for upper, lower in arcs:
        bulge = _ARC_ROOM * ((lower - upper) / len(rows)) ** 0.6
        centre, radius = middles[[upper, lower]].mean(), (middles[lower] - middles[upper]) / 2
        links.append(
            list(zip(right + bulge * np.sin(turn), centre - radius * np.cos(turn), strict=True))
        )
    captions = [
        Caption(left - _GAP, y, name) for y, name in zip(middles.tolist(), names, strict=True)
    ]
    width, height = right + _GAP + _ARC_ROOM * bool(arcs), _ROW_HEIGHT * len(rows) + 2 * _GAP
    return Diagram(title, width, height, boxes, links, captions)


def _shortened(part: str) -> str:
    """Round the long numbers in a formula's text, which may call operators that are not at hand."""
    return re.sub(r"\d+\.\d{7,}", lambda number: f"{float(number[0]):.4g}", part)
