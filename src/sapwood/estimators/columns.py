"""What a formula may read off a column: its numbers, its categories, parts of its dates, gaps."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from heapq import nsmallest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.encoding import Input
from sapwood.language.cells import read_converted
from sapwood.language.formula import Reading, Variable

# A formula of the default size has room for a dozen tests, so rarer labels would never be used.
MOST_LABELS = 32
# A test that holds on one row can only memorise it.
LEAST_ROWS_OF_A_LABEL = 2
# Text names its rows, rather than sorting them, if its commonest labels cover less than this share.
LEAST_COVERED_SHARE = 0.2
# The days that dates must span for a part to come round twice. Before that it is only a trend.
DAYS_FOR_PART = {"month": 700, "weekday": 13, "weekend": 13, "hour": 1.9}
# This many rows, evenly spaced, give a median as well as all do.
ROWS_FOR_MEDIAN = 20_000

# Whole numbers that never repeat may be years or counts, so it takes a name to make them a key.
# "index", "key" and "row" are not enough, as each also names amounts.
_KEY_NAME = re.compile(
    r"(?i:(.*[\W_])?u?id|id[\W_].*|row[\W_]?(n|no|nr|num|number|names?|id))"
    r"|.*[a-z](Id|ID)|Unnamed: \d+"
)
_NUMBER_AND_MORE = re.compile(r"[-+~<>]?\d[\d.,]*(:\d\d|\s*[^\d\s.,-]\D{0,9}[\d.,]*)")
_ONE_CATEGORY = "a single category"


class Offer(NamedTuple):
    """What one column gives to a search."""

    inputs: dict[Input, float | None]
    """As in `Encoding`. Without any, the column is left out."""
    remark: str = ""
    """Why it is left out, or what else the user should know."""


def offer_of(
    name: str, column: NDArray[Any], kind: str, categorical: bool, keep: bool, finite: bool = False
) -> Offer:
    """Return the inputs for a converted column, which may be known to be `finite`.

    `keep` bars taking it for identifiers.
    """
    gaps = column == "" if kind == "text" else np.isnan(column[:0] if finite else column)
    filled = column[~gaps] if gaps.any() else column
    if not len(filled):
        return Offer({}, "nothing but empty cells")
    if kind == "date":
        offer = Offer(_numbers(_date_parts(name, filled), bool(gaps.any())))
    elif kind == "text" or categorical:
        offer = _categories(name, filled, keep)
    elif not keep and _is_key(name, filled):
        offer = Offer({}, "identifiers")
    else:
        offer = Offer(_numbers({Variable(name): filled}, bool(gaps.any())))
    # Where the filled cells are all alike, whether a cell is filled may still tell something.
    if gaps.any() and (offer.inputs or offer.remark == _ONE_CATEGORY):
        remark = offer.remark if offer.inputs else ""
        return Offer(offer.inputs | {Reading(name, "missing"): None}, remark)
    return offer


def _numbers(values: dict[Input, NDArray[Any]], has_gaps: bool) -> dict[Input, float | None]:
    """An empty cell stands for the median. The formula shows that where the fit met one."""
    inputs: dict[Input, float | None] = {}
    for leaf, numbers in values.items():
        sample = numbers[:: 1 + len(numbers) // ROWS_FOR_MEDIAN]
        middle = (len(sample) - 1) // 2
        median = float(np.partition(sample, middle)[middle])
        if not has_gaps:
            inputs[leaf] = median
        elif isinstance(leaf, Reading):
            inputs[replace(leaf, fill=median)] = None
        else:
            inputs[Reading(leaf.name, fill=median)] = None
    return inputs


def _date_parts(name: str, moments: NDArray[np.datetime64]) -> dict[Input, NDArray[Any]]:
    span = (moments.max() - moments.min()) / np.timedelta64(1, "D")
    days = Reading(name, "days", str(moments.min().astype("datetime64[D]")))
    cycles = [Reading(name, part) for part, least in DAYS_FOR_PART.items() if span >= least]
    parts = {part: read_converted(part, moments) for part in (days, *cycles)}
    return {part: values for part, values in parts.items() if part == days or np.ptp(values)}


def _categories(name: str, labels: NDArray[Any], keep: bool) -> Offer:
    counts = Counter(labels.tolist())
    if len(counts) == 1:
        return Offer({}, _ONE_CATEGORY)
    ranked = nsmallest(MOST_LABELS, counts, key=lambda label: (-counts[label], label))
    common = [label for label in ranked if counts[label] >= LEAST_ROWS_OF_A_LABEL]
    covered = sum(map(counts.__getitem__, common)) / len(labels)
    if not common or (covered < LEAST_COVERED_SHARE and not keep):
        # The remark is saved with the model, so it quotes no cell.
        if all(_NUMBER_AND_MORE.fullmatch(str(label)) for label in ranked):
            return Offer({}, "numbers with a unit or other signs. Write the numbers alone")
        return Offer({}, "identifiers, or other cells that seldom repeat")
    inputs: dict[Input, float | None] = {Reading(name, "equals", label): None for label in common}
    if len(common) == MOST_LABELS < len(counts):
        return Offer(
            inputs, f"{len(counts):,} categories, and only the commonest {MOST_LABELS} count"
        )
    return Offer(inputs)


def _is_key(name: str, numbers: NDArray[np.float64]) -> bool:
    if not _KEY_NAME.fullmatch(name) or (numbers % 1).any():
        return False
    return len(np.unique(numbers)) == len(numbers) > 1
