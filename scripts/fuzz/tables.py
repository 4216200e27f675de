"""Cases for the reader of text tables."""

import tempfile
from pathlib import Path
from random import Random
from unittest.mock import patch

from sapwood.cli.reading.options import FileOptions
from sapwood.cli.reading.text import TextFile
from sapwood.cli.series import read_series
from sapwood.cli.tables import Roles, read_training
from sapwood.estimators.assembly import assemble
from scripts.fuzz.refusals import REFUSED, attempt
from scripts.fuzz.texts import damaged

COLUMNS = (
    ("1.5", "-2", "3e-2", "4.25"),
    ("1,5", "2,25", "", "NA"),
    ("1.800", "900", "007", "7"),
    ("5%", "12.5%", "0", "-"),
    ("0:01:07", "1 day, 2:00:00", "12:00:00.5", "0:00:00"),
    ("Na", "# 3", '"a, b"', '"'),
    ("true", "FALSE", "", "true"),
    ("2021-03-27", "2021-03-28 00:00+01:00", "2021-03-29T00:00Z", "2021-03-30"),
    ("13/01/21", "14 Jan 2021 6:30 PM", "Q1 2021", "Feb-21"),
    ("20210130", "20210131", "20210201", "20210202"),
)
ABOVE = ("", "", "", "Trial 4\n\n", "# a comment\n", "\ufeff")
BELOW = ("", "", "", "\n", "Source: a logger\n", "Total,1,2\n", ",,\n")


def tables(random: Random) -> bool:
    """A table is read or refused alike, whether NumPy splits it or the `csv` module."""
    columns = [*random.sample(COLUMNS, 2), random.choice(COLUMNS[:2])]
    units = [("s", "m/s", "-")] if random.random() < 0.1 else []
    rows = [("a", "b", "y"), *units, *zip(*columns, strict=True)]
    separator = random.choice(",;\t| ")
    text = random.choice(ABOVE) + "".join(separator.join(row) + "\n" for row in rows)
    text = damaged(text + random.choice(BELOW), random)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        path.write_bytes(text.encode(errors="surrogatepass"))
        attempt(read_series, path, "y", None, (), FileOptions())
        read = _contents(path)
        with patch.object(TextFile, "_by_numpy", return_value=None):
            assert _contents(path) == read, text
    return read is not REFUSED


def _contents(path: Path) -> object:
    table = attempt(lambda: assemble(read_training(path, Roles(["y"]), FileOptions())))
    if table is REFUSED:
        return table
    return table.encoding.names, table.X.tolist(), str(table.targets[0].values.tolist())
