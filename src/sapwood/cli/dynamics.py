"""`sapwood dynamics` and `sapwood invariant`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from sapwood.cli import knowledge
from sapwood.cli.arguments import FileArgument, naming_flags
from sapwood.cli.console import tell
from sapwood.cli.constraints import ConstraintOptions
from sapwood.cli.reading.options import FileOptions
from sapwood.cli.searching import SearchOptions

if TYPE_CHECKING:
    from sapwood.estimators.fitted import Fitted
    from sapwood.estimators.frames import Frame

Columns = Annotated[list[str] | None, Option(metavar="A,B", help="Use only these columns.")]
Ignore = Annotated[list[str] | None, Option(metavar="A,B", help="Leave these columns out.")]
Groups = Annotated[str | None, Option(metavar="COLUMN", help="The run of each row.")]


def dynamics(
    file: FileArgument,
    *,
    along: Annotated[str, Option(metavar="COLUMN", help="The time.")],
    columns: Columns = None,
    ignore: Ignore = None,
    groups: Groups = None,
    order: Annotated[int, Option(metavar="N", help="2 if the columns are only positions.")] = 1,
    inputs: Annotated[
        list[str] | None, Option(metavar="A,B", help="Columns that drive the system.")
    ] = None,
    time_dependent: Annotated[
        bool, Option("--time-dependent", help="Rates may depend on the time itself.")
    ] = False,
    template: Annotated[
        str | None, Option(metavar="FORM", help="What is known: \"x' = a*x + f(y); y' = -b*y\".")
    ] = None,
    start: knowledge.Start = None,
    limit: knowledge.Limit = None,
    units: knowledge.Units = None,
    no_units: knowledge.NoUnits = False,
    search: SearchOptions,
    constraints: ConstraintOptions,
    reading: FileOptions,
) -> None:
    """Find differential equations from trajectories.

    Ctrl-C ends the search and gives the best so far.
    """
    from sapwood.estimators.dynamics.fitting import fit_dynamics
    from sapwood.estimators.dynamics.observations import observe
    from sapwood.estimators.units import short_names

    search.check_files({}, file)
    frame, roles, driving, notes = _read(
        file, reading, columns, ignore, inputs, along=along, groups=groups
    )
    prior, time = knowledge.hints(None, template, start, limit), roles["along"][0]
    settings = search.settings(
        prior=prior, constraints=constraints.constraints(list(frame.columns))
    )
    stated = knowledge.pairs("--units", units, "a column and its unit: x=m")
    time_unit = stated.pop(time, stated.pop(short_names([time])[time], None))
    with naming_flags():
        observed = observe(
            frame, roles["along"], roles["groups"][1], order, driving, time_dependent
        )
        observed = observed._replace(notes=(*notes, *observed.notes))
        fitted = fit_dynamics(observed, settings, False if no_units else stated, time_unit)
    _hand_over(fitted, search, observed.data)


def invariant(
    file: FileArgument,
    *,
    columns: Columns = None,
    ignore: Ignore = None,
    groups: Groups = None,
    search: SearchOptions,
    constraints: ConstraintOptions,
    reading: FileOptions,
) -> None:
    """Find a formula that stays constant over the rows, or within each run."""
    from sapwood.estimators.dynamics.conserving import fit_invariant

    search.check_files({}, file)
    frame, roles, _, notes = _read(file, reading, columns, ignore, None, groups=groups)
    settings = search.settings(constraints=constraints.constraints(list(frame.columns)))
    with naming_flags():
        fitted, rows = fit_invariant(frame, roles["groups"][1], settings, notes)
    _hand_over(fitted, search, rows)


def _read(
    path: Path,
    options: FileOptions,
    columns: Sequence[str] | None,
    ignore: Sequence[str] | None,
    inputs: Sequence[str] | None,
    **roles: str | None,
) -> tuple[Frame, dict[str, tuple[Any, Any]], list[str], list[str]]:
    """Return the columns, the name and cells of the one in each role, the inputs, and notes."""
    from sapwood.cli.reading.cells import Cells
    from sapwood.cli.tables import all_rows, open_table, truth_as_numbers, without_sums
    from sapwood.estimators.frames import Frame

    with open_table(path, [name for name in roles.values() if name], options) as file:
        names, driving = file.names, file.locate_listed(inputs or ())
        places = {role: file.locate(name) for role, name in roles.items() if name is not None}
        left_out = {*places.values(), *file.locate_listed(ignore or ())}
        listed = [*(file.locate_listed(columns or ()) or range(len(names))), *driving]
        wanted = [i for i in dict.fromkeys(listed) if i not in left_out and names[i]]
        file.refuse_repeats(wanted)
        kinds: dict[int, str | None] = dict.fromkeys(wanted)
        kinds |= {i: "labels" if role == "groups" else None for role, i in places.items()}
        rows = all_rows(file, kinds)
    read = without_sums(file, rows, Cells(file).read(rows, kinds))
    frame = Frame(
        {names[i]: truth_as_numbers(read[i]) for i in wanted},
        min(map(len, read.values()), default=0),
    )
    found = dict.fromkeys(roles, (None, None)) | {
        role: (names[i], read[i]) for role, i in places.items()
    }
    return frame, found, [names[i] for i in driving], list(file.notes)


def _hand_over(fitted: Fitted, search: SearchOptions, rows: Any) -> None:
    from sapwood.cli import display

    tell(*fitted.notes)
    search.hand_over(fitted, display.print_json if search.json else display.print_result, rows=rows)
