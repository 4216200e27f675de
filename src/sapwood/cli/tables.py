"""From a file to the table that `fit` or `predict` needs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from sapwood.cli.header import Header, locate
from sapwood.cli.pieces import pieces
from sapwood.cli.reader import TableFile
from sapwood.cli.spelling import AS_FOUND, Cells, Spelling, truth_values
from sapwood.estimators.encoding import Encoding
from sapwood.estimators.frames import NUMBER, Frame
from sapwood.estimators.groups import with_own_test
from sapwood.estimators.table import Examples, Table, Target, make_table, with_sigma
from sapwood.estimators.units import short_names
from sapwood.language.cells import empty

KINDS = {"f": "number", "O": "text", "M": "date"}


class Roles(NamedTuple):
    """The columns that the user has named, as they were typed."""

    targets: Sequence[str]
    columns: Sequence[str] = ()
    """The inputs. By default, all that have no other role."""
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    groups: str | None = None
    sigma: str | None = None


def read_training(
    path: Path, roles: Roles, spelling: Spelling = AS_FOUND, labels: bool = False
) -> Table:
    """Read a file to fit. With `labels`, a target may mix words and numbers."""
    file = TableFile(path, [part for text in roles.targets for part in (text, *text.split(","))])
    header = file.header
    outputs, categorical = (
        positions_of(header, n, path) for n in (roles.targets, roles.categorical)
    )
    grouping = [locate(header, roles.groups, path)] if roles.groups else []
    bars = [locate(header, roles.sigma, path)] if roles.sigma else []
    named = positions_of(header, roles.columns, path)
    left_out = {*outputs, *grouping, *bars, *positions_of(header, roles.ignore, path)}
    wanted = named or range(len(header.names))
    inputs = [i for i in wanted if i not in left_out and header.names[i]]
    if not inputs:
        raise ValueError(
            f"{path} has no column to predict {header.names[outputs[0]]!r} from. "
            "Give it at least one."
        )
    [(commonest, count)] = Counter(header.names[i] for i in (*inputs, *outputs)).most_common(1)
    if count > 1:
        raise ValueError(f"{path} has {count} columns named {commonest!r}. Rename all but one.")
    file.rows -= file.ends_in_total
    if not file.rows:
        raise ValueError(f"{path} has no usable rows: there is nothing below the header. Add some.")

    as_labels = {*categorical, *grouping, *(outputs if labels else ())}
    kinds = {i: "labels" if i in as_labels else None for i in (*inputs, *grouping, *outputs)}
    read = Cells(file, spelling, optional=inputs).read(kinds | dict.fromkeys(bars, "number"))
    columns = {header.names[i]: truth_as_numbers(read[i]) for i in inputs}
    texts = [name for name, column in columns.items() if column.dtype.kind == "O"]
    declared = [header.names[i] for i in categorical]
    frame = Frame(columns, file.rows, categorical=frozenset(texts + declared))
    targets = tuple(Target(header.names[i], read[i]) for i in outputs)
    table = make_table(
        Examples(frame, targets), keep=[header.names[i] for i in (*named, *categorical)]
    )
    if bars:
        table = with_sigma(table, read[bars[0]], first_row=1)

    notes = [
        f"Left out column {i + 1}, which has no name."
        for i in wanted
        if not header.names[i] and not file.is_empty(i)
    ]
    if header.rows_above:
        notes.append(f"Skipped what stands above the header, which starts {header.names[0]!r}.")
    if file.ends_in_total:
        notes.append("Skipped the last row, which is labelled as a total.")
    groups = read[grouping[0]] if grouping else None
    if groups is not None and (gaps := empty(groups) & (table.weight > 0)).any():
        raise ValueError(f"{file.cell(grouping, gaps)} names no group. Give every row its group.")
    return table._replace(notes=(*notes, *table.notes), groups=groups)


def add_test(table: Table, path: Path, spelling: Spelling = AS_FOUND) -> Table:
    """Return the table with a file's rows as its test set."""
    kinds = {target.name: KINDS[target.values.dtype.kind] for target in table.targets}
    frame = read_inputs(path, table.encoding.kinds | kinds, table.encoding.columns, spelling)
    check_labels(frame, table.encoding)
    targets = tuple(Target(name, frame.columns[name]) for name in kinds)
    return with_own_test(table, Examples(frame, targets))


def read_inputs(
    path: Path,
    kinds: Mapping[str, str],
    others: Collection[str] = (),
    spelling: Spelling = AS_FOUND,
) -> Frame:
    """Read columns by name, each of a known kind. `others` are the model's further columns."""
    expected = {*kinds, *others}
    return _inputs(Cells(TableFile(path, expected), spelling), kinds, expected)


def stream_inputs(
    path: Path, kinds: Mapping[str, str], others: Collection[str], spelling: Spelling
) -> Iterator[Frame]:
    """Do as `read_inputs`, a piece at a time. A spelling that one settles holds for the rest."""
    expected = {*kinds, *others}
    for file in pieces(path, expected):
        cells = Cells(file, spelling)
        yield _inputs(cells, kinds, expected)
        spelling = cells.settled


def _inputs(cells: Cells, kinds: Mapping[str, str], expected: Collection[str]) -> Frame:
    file = cells.file
    positions = {name: locate(file.header, name, file.path, expected) for name in kinds}
    read = cells.read({positions[name]: kind for name, kind in kinds.items()})
    return Frame({name: read[position] for name, position in positions.items()}, file.rows)


def check_labels(frame: Frame, encoding: Encoding) -> None:
    """Refuse a column of numbers in place of one of words. A file has no types to show that."""
    for name, labels in encoding.labels.items():
        if encoding.kinds[name] == "text" and not any(map(NUMBER.fullmatch, labels)):
            found = set(frame.columns.get(name, ())) - {""}
            if found and all(map(NUMBER.fullmatch, found)):
                raise ValueError(
                    f"Column {name!r} held text in the fit, and now holds numbers. "
                    f"Give it labels such as {min(labels)!r}, or fit again."
                )


def truth_as_numbers(column: NDArray[Any]) -> NDArray[Any]:
    """Return a column of "true" and "false" as numbers, and any other as it is."""
    return column if (numbers := truth_values(column)) is None else numbers


def positions_of(header: Header, given: Sequence[str], path: Path) -> list[int]:
    """Locate an option's names. Commas separate them, unless the whole text names a column.

    A unit in a header, as in `speed [m/s]`, may be left out.
    """
    names = [
        name for text in given for name in ([text] if text in header.names else text.split(","))
    ]
    headers = {short: name for name, short in short_names(header.names).items()}
    return list(dict.fromkeys(locate(header, headers.get(n, n), path) for n in names))
