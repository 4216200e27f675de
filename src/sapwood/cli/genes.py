"""How `sapwood reproduce genes` runs, and shows its result."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from rich import box
from rich.table import Table

from sapwood.cli import reproduction
from sapwood.cli.arguments import naming_flags
from sapwood.experiments import genes
from sapwood.experiments.genes import CATEGORIES, Outcome

SECONDS, RUNS = 5.0, 3


def reproduce_genes(
    data: Path, methods: Sequence[str], seeds: range, as_json: bool, **limits: Any
) -> tuple[int, int]:
    """Run and print the experiment. Returns how many runs finished, and how many were planned."""
    if limits["max_time"] is None and limits["max_evaluations"] is None:
        limits["max_time"] = SECONDS
    runs, done = genes.plan(methods or genes.METHODS, seeds), []
    organisms = genes.read_organisms(data)
    with (
        naming_flags(),
        reproduction.progress(len(runs)) as watch,
        suppress(KeyboardInterrupt),
    ):
        for outcome in genes.outcomes(organisms, runs, **limits):
            done.append(outcome)
            watch(len(done), None)
    if done:
        (_print_json if as_json else _print_table)(done)
    return len(done), len(runs)


def _print_table(outcomes: Sequence[Outcome]) -> None:
    grouped: dict[tuple[str, str], dict[str, list[Outcome]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for outcome in outcomes:
        grouped[outcome.organism, outcome.category][outcome.method].append(outcome)
    measures = [
        f"{split}\n{m}" for split in ("training", "test") for m in ("precision", "recall", "AP")
    ]
    table = Table("genes", "method", *measures, box=box.SIMPLE_HEAD, collapse_padding=True)
    for (organism, category), methods in grouped.items():
        for index, (method, runs) in enumerate(methods.items()):
            means = np.mean([(*run.train[:3], *run.test[:3]) for run in runs], axis=0)
            table.add_row(
                "" if index else f"{organism}, {category}", method, *(f"{v:.3f}" for v in means)
            )
        train, test = (f"{score.base_rate:.3f}" for score in (runs[0].train, runs[0].test))
        table.add_row("", "every gene", train, "1.000", train, test, "1.000", test)
        _, train, test = map(str, CATEGORIES[category])
        table.add_row("", "paper's BOAP", train, "", "", test, "", "", end_section=True)

    console = reproduction.plain_console()
    console.print("Gene function (Looks, Goertzel and Pennachin 2005, section 5.2)", style="bold")
    first, last = outcomes[0].seed, outcomes[-1].seed
    console.print(f"Means over seeds {first} to {last}" if last > first else f"Seed {first}")
    console.print(table)
    console.print(
        "Each threshold gives the highest precision on the validation genes at a recall of at "
        f"least {genes.LEAST_RECALL}. AP is average precision. The paper had other data."
    )


def _print_json(outcomes: Sequence[Outcome]) -> None:
    runs = [
        outcome._asdict() | {"train": outcome.train._asdict(), "test": outcome.test._asdict()}
        for outcome in outcomes
    ]
    published = {name: category._asdict() for name, category in CATEGORIES.items()}
    print(json.dumps({"experiment": "genes", "published": published, "runs": runs}))
