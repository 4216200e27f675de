"""Telling the rows of data from what else stands below a header, in text or on a sheet."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.cli.reading.header import COMMENT_MARK, NUMBER_LIKE, Row, holds_number
from sapwood.cli.reading.rows import TableFile

_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum):?")
_RULE = re.compile(r"[-=:+]{3,}")  # Such as -----, drawn below a header.
# A whole row whose first cell does not start like this is data, and needs no closer look.
_UNUSUAL = re.compile(r"\s*(?:$|[#%!/]|[-=:+]{3})")


def data_rows(file: TableFile, rows: Iterable[Row]) -> Iterator[Row]:
    """Leave out empty rows, comments, ruled lines and a repeated header. Refuse a ragged row."""
    width, first_name = len(file.names), file.header.typed[0]
    for line, cells in rows:
        if len(cells) == width and cells[0] != first_name and not _UNUSUAL.match(cells[0]):
            yield line, cells
        elif _is_data(file, [cell.strip() for cell in cells]):
            yield line, _whole(file, line, cells)


def unusual(file: TableFile, first_cells: NDArray[Any]) -> list[int]:
    """Return the indices of those whole rows that `data_rows` might leave out."""
    if first_cells.dtype.kind == "f":
        return np.flatnonzero(np.isnan(first_cells)).tolist()
    first_name = file.header.typed[0]
    return [i for i, cell in enumerate(first_cells) if cell == first_name or _UNUSUAL.match(cell)]


def count_below(file: TableFile, upwards: Iterable[Row], repeats: Callable[[str], bool]) -> int:
    """Count the last rows that are totals, notes or empty. They come from the last one up.

    `repeats` says whether other rows have a label too, which makes "Total" a category.
    """
    tail: list[tuple[int, list[str], list[str]]] = []
    for line, cells in upwards:
        filled = [cell.strip() for cell in cells if cell.strip()]
        is_sum = filled and _TOTAL.fullmatch(filled[0]) and not repeats(filled[0])
        if filled and not (is_sum or _could_be_note(file, cells, filled)):
            break
        tail.append((line, cells, filled))
    below, is_apart, in_footer = 0, False, False
    for line, cells, filled in reversed(tail):
        if not filled:
            is_apart, below = True, below + 1
            continue
        is_total, is_bare = _TOTAL.fullmatch(filled[0]), len(cells) == 1 and not file.options.pad
        # Where every row counts, one word may be a label beside empty cells.
        is_note = is_apart and (" " in filled[0] or not file.keeps_empty_rows)
        in_footer = bool(in_footer or is_total or is_bare or is_note)
        below = below + 1 if in_footer else 0
        if in_footer and not (file.header.separator and COMMENT_MARK.match(filled[0])):
            reason = "labelled as a total" if is_total else "a note below the table"
            file.note(f"Skipped {file.ROW} {line} of {file.name}, which is {reason}.")
    # Below a title or above a footer, empty rows are layout. A program writes neither.
    return below if in_footer or file.header.is_below_title or not file.keeps_empty_rows else 0


def _could_be_note(file: TableFile, cells: list[str], filled: list[str]) -> bool:
    if NUMBER_LIKE.fullmatch(filled[0]) or len(file.names) == 1:
        return False
    return len(cells) != len(file.names) if file.header.separator == " " else len(filled) == 1


def _is_data(file: TableFile, cells: list[str]) -> bool:
    header, filled = file.header, list(filter(None, cells))
    if not filled:  # In a lone column, a blank line is an empty cell.
        if len(file.names) == 1 or (file.keeps_empty_rows and len(cells) > 1):
            return True
        if len(cells) > 1:
            file.note(f"Skipped the empty rows between the data of {file.name}.")
        return False
    if cells == header.typed or all(map(_RULE.fullmatch, filled)):
        return False
    if not (header.separator and COMMENT_MARK.match(cells[0])):
        return True
    if header.separator == " " or len(cells) != len(file.names):
        return False
    # A whole row may start with a label such as # 3, or with the ### of too narrow a column.
    if not cells[0].strip("#") or not (len(cells) == 1 or cells[0].startswith(("# ", "##"))):
        return True
    is_sentence = header.numeric and any(cells[1:]) and not holds_number(cells)
    return not (is_sentence or 0 in header.numeric)


def _whole(file: TableFile, line: int, cells: list[str]) -> list[str]:
    width = len(file.names)
    if any(map(str.strip, cells[width:])):
        fix = "Name every column, put quotes around a cell that holds the separator"
    elif cells and any(file.names[len(cells) :]) and not file.options.pad:
        fix = "Add the cells that it lacks, or pass --pad if they are the last ones"
    else:
        return (cells + [""] * width)[:width]
    raise ValueError(
        f"{file.name}: line {line} has {len(cells):,} cells, but the table has {width:,} "
        f"columns. {fix}, or pass --skip-lines {line}."
    )
