from datetime import date, datetime

import numpy as np
import pytest
import xlsxwriter

from sapwood.cli.reading.options import FileOptions
from sapwood.cli.tables import Roles, read_training
from sapwood.estimators.assembly import assemble

CLEAN = [["a", "y"], [1.234, 3], [2.5, 4], [3, 0.001]]
NOTES = [["Measured on Monday"], ["y", None]]


@pytest.fixture
def read(tmp_path):
    def read(*sheets, corner=(0, 0), change=None, **options):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
            for rows in sheets:
                sheet = book.add_worksheet()
                for index, row in enumerate(rows):
                    sheet.write_row(corner[0] + index, corner[1], row)
            if change:
                change(sheet)
        return assemble(read_training(path, Roles(["y"]), FileOptions(**options)))

    return read


def rows(table):
    return np.column_stack([table.X, table.targets[0].values])[table.training].tolist()


@pytest.mark.parametrize(
    "cells",
    [
        CLEAN,
        [["Trial 4"], [], *CLEAN],
        [*CLEAN[:2], [], *CLEAN[2:]],
        [[a, None, y] for a, y in CLEAN],
        [[f" {cell} " for cell in row] for row in CLEAN],
        [*CLEAN[:2], ["2,5", 4], CLEAN[3]],
        [*CLEAN, ["Total", 7.001], [], ["Source: a logger"]],
        [*CLEAN, [1, "N/A"]],
    ],
)
def test_a_sheet_as_people_fill_it_gives_the_clean_result(read, cells):
    assert rows(read(cells, corner=(2, 1))) == CLEAN[1:]


def test_the_one_sheet_that_has_the_target_is_read(read):
    table = read(NOTES, [], CLEAN, [["b", "c"], [1, 2]])
    assert rows(table) == CLEAN[1:]
    assert table.notes[0].startswith("Read the sheet 'Sheet3'")
    assert rows(read(CLEAN, CLEAN[:2], change=lambda sheet: sheet.hide())) == CLEAN[1:]


def test_of_two_sheets_with_the_target_the_user_chooses(read):
    with pytest.raises(ValueError, match=r"'Sheet1', 'Sheet2'. Say which with --sheet"):
        read(CLEAN[:3], CLEAN)
    for sheet in ("sheet2", "2"):
        assert rows(read(CLEAN[:3], CLEAN, sheet=sheet)) == CLEAN[1:]
    with pytest.raises(ValueError, match=r"no sheet 'x'. Its sheets are 'Sheet1'"):
        read(CLEAN, sheet="x")


def test_dates_and_truth_values_are_read_whether_typed_or_text(read):
    days = [date(2021, 3, 4), datetime(2021, 3, 4, 18), "14.03.2021"]
    table = read([["t", "ok", "y"], *zip(days, [True, False, "TRUE"], [1, 2, 3], strict=True)])
    columns = dict(zip(table.encoding.names, table.X.T.tolist(), strict=True))
    assert (columns['days(t, "2021-03-04")'], columns["ok"]) == ([0, 0.75, 10], [1, 0, 1])


def test_a_bad_cell_is_named_as_the_sheet_names_it(read):
    def fail(sheet):
        sheet.write_formula("C5", "=1/0", None, "#DIV/0!")

    with pytest.raises(ValueError, match=r"cell C5, column 'y': '#DIV/0!'.*--skip-lines 5"):
        read(CLEAN, corner=(2, 1), change=fail)
    assert rows(read(CLEAN, corner=(2, 1), change=fail, skip_lines="5")) == CLEAN[1::2]
    with pytest.raises(ValueError, match=r"cell A3, .*'2,500' could be 2500 or 2.5"):
        read([*CLEAN[:2], ["2,500", 4]])


def test_a_merged_cell_holds_for_each_of_its_rows(read):
    cells = [["a", "y"], [None, 1], [None, 2], [8, 3]]
    table = read(cells, corner=(1, 1), change=lambda sheet: sheet.merge_range("B3:B4", 7))
    assert rows(table) == [[7, 1], [7, 2], [8, 3]]
