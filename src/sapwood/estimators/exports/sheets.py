"""What the main sheet of a workbook holds, for each kind of model: its columns, cell by cell."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from sapwood.estimators.classification import Classification
from sapwood.estimators.exports import classes, steps
from sapwood.estimators.exports.xlsx import FIRST_ROW, Column
from sapwood.estimators.fitted import Fitted
from sapwood.estimators.forecasting import Forecast
from sapwood.estimators.frames import Frame
from sapwood.estimators.groups import require_known
from sapwood.estimators.series.lags import STEP, earlier_name, lag_name
from sapwood.language.export.excel import MAX_EXCEL_ROWS, column_letters, over_cells
from sapwood.language.export.readings import excel_literal
from sapwood.language.formula import Formula, Reading

SEASON_SHEET = "Season"
_USUAL_STEPS = 24
_UNWRITABLE = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")  # in a cell's formula
# Stands for a row's number while a formula is written once for all rows. It is unwritable, so no
# label holds it.
_ROW = "\0"


def columns_of(fitted: Fitted, frame: Frame | None) -> list[Column]:
    """Return the inputs and then the results. Without a frame the inputs are typical values."""
    if isinstance(fitted, Forecast):
        return _series(fitted, frame)
    names = [name for name in fitted.encoding.columns if name in fitted.required]
    frame = frame or _typical(fitted, names, 1)
    require_known(fitted.formulas.values(), frame)
    cells = fitted.encoding.convert(frame)
    inputs = [Column(name, cells[name].tolist()) for name in names]
    letters = {name: column_letters(place) for place, name in enumerate(names)}
    if isinstance(fitted, Classification):
        return [*inputs, *_classes(fitted, frame, letters)]
    formulas = map(fitted.encoding.filled, fitted.formulas.values())
    results = zip(fitted.formulas, fitted.values(frame), formulas, strict=True)
    return [*inputs, *(Column(n, v.tolist(), _cell_formula(f, letters)) for n, v, f in results)]


def _cell_formula(
    formula: Formula, letters: Mapping[str, str], above: Mapping[str, int] | None = None
) -> Callable[[int], str]:
    """Each name is read from its column: in the cell's own row, or so many rows `above`."""
    # On the last row the addresses are longest, so there the formula must meet Excel's limits.
    _check(over_cells(formula, {n: f"{letter}{MAX_EXCEL_ROWS}" for n, letter in letters.items()}))
    marks = {name: f"{_ROW}{(above or {}).get(name, 0)}{_ROW}" for name in letters}
    text = over_cells(formula, {name: letter + marks[name] for name, letter in letters.items()})
    parts = text.split(_ROW)
    if not above:
        return lambda row: str(row).join(parts[::2])
    return lambda row: "".join(str(row - int(p)) if k % 2 else p for k, p in enumerate(parts))


def _check(text: str) -> str:
    if found := _UNWRITABLE.search(text):
        raise ValueError(
            f"A workbook cannot hold a label with {found[0]!r}. Export to Python or C."
        )
    return text


def _classes(fitted: Classification, frame: Frame, inputs: Mapping[str, str]) -> list[Column]:
    """The log-odds, the probabilities from those, and the class."""
    letters = {name: column_letters(len(inputs) + k) for k, name in enumerate(fitted.formulas)}
    odds = list(map(Formula.variable, letters))
    chances = classes.chances(odds)
    if len(odds) == 1:
        chances.insert(0, classes.chances([-odds[0]])[0])
    labels, values = classes.alike(fitted.classes), fitted.log_odds(frame)
    choices = _check(",".join(map(excel_literal, labels)))
    second = _cell_formula(classes.position(odds[:1], fitted.threshold), letters)
    first, last = (letters[result.target] for result in (fitted.results[0], fitted.results[-1]))

    def chosen(row: int) -> str:
        span = f"{first}{row}:{last}{row}"
        place = f"MATCH(MAX({span}),{span},0)" if len(odds) > 1 else f"1+{second(row)[1:]}"
        return f"=CHOOSE({place},{choices})"

    found = zip(letters, values.T.tolist(), classes.log_odds(fitted, True), strict=True)
    likely = zip(fitted.names, fitted.probabilities(values).T.tolist(), chances, strict=True)
    return [
        *(Column(f"log-odds({name})", v, _cell_formula(f, inputs)) for name, v, f in found),
        *(Column(f"p({name})", v, _cell_formula(f, letters)) for name, v, f in likely),
        Column("prediction", [labels[place] for place in fitted.decide(values)], chosen),
    ]


def _series(fitted: Forecast, future: Frame | None) -> list[Column]:
    """The last values, then forecasts that feed on each other until a value is typed in."""
    regressors, known, pattern = list(fitted.regressors), len(fitted.past), fitted.pattern
    future = future or _typical(fitted, regressors, _USUAL_STEPS)
    ahead, adjusted_ahead = fitted.ahead(future.rows, future), fitted.adjusted(future.rows, future)
    positions = fitted.end + np.arange(-known, future.rows)
    cells, gap = fitted.encoding.convert(future), [None] * (known - 1)
    _, step, *outside, observed, season, adjusted = map(column_letters, range(5 + len(regressors)))
    value, effect, own = Formula.variable("value"), Formula.variable("effect"), {"effect": season}
    bare = _cell_formula(steps.removed(fitted, value, effect), own | {"value": observed})
    whole = _cell_formula(steps.restored(fitted, value, effect), own | {"value": adjusted})
    above = {lag_name(lag): lag for lag in fitted.recurrence.lags}
    letters = dict.fromkeys(above, adjusted) | {STEP: step}
    for name, letter in zip(regressors, outside, strict=True):
        letters |= {earlier_name(name): letter, name: letter}
        above |= {earlier_name(name): 1, name: 0}
    onward = _cell_formula(steps.adjusted_step(fitted, True), letters, above)

    def stepped(row: int) -> str:
        if row < FIRST_ROW + known:
            return bare(row)
        return f'=IF({observed}{row}="",{onward(row)[1:]},{bare(row)[1:]})'

    def seasonal(row: int) -> str:
        effects = f"{SEASON_SHEET}!$A${FIRST_ROW}:$A${FIRST_ROW + pattern.period - 1}"
        return f"=INDEX({effects},MOD({step}{row},{pattern.period})+1)"

    past = pattern.restored(np.array(fitted.past), positions[:known]).tolist()
    when = fitted.labels(positions) if fitted.calendar else range(1 - known, future.rows + 1)
    return [
        Column("date" if fitted.calendar else "ahead", when),
        Column(STEP, positions.tolist()),
        *(Column(n, [*gap, fitted.last_regressors.get(n), *cells[n].tolist()]) for n in regressors),
        Column("observed", past),
        Column("season", np.take(pattern.effects, positions, mode="wrap").tolist(), seasonal),
        Column("adjusted", [*fitted.past, *adjusted_ahead.tolist()], stepped),
        Column(fitted.results[0].target, [*past, *ahead.tolist()], whole),
    ]


def _typical(fitted: Fitted, names: Iterable[str], rows: int) -> Frame:
    """Rows of each column's median or first date, or of a label that a formula tests."""
    cells: dict[str, Any] = {}
    tested = {label for f in fitted.formulas.values() for r in f.readings for label in r.labels}
    for leaf, fill in fitted.encoding.inputs.items():
        if isinstance(leaf, Reading) and leaf.labels and leaf.labels[0] not in tested:
            continue
        if isinstance(leaf, Reading) and leaf.kind == "days":
            cells[leaf.name] = np.datetime64(str(leaf.argument))
        elif isinstance(leaf, Reading):
            cells.setdefault(leaf.name, leaf.labels[0] if leaf.labels else leaf.fill)
        else:
            cells[leaf.name] = fill
    return Frame({name: np.full(rows, cells.get(name)) for name in names}, rows)
