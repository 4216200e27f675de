"""Peak resident memory of a whole process that fits a noisy table with the defaults."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import count, options, print_table
from benchmarks.process import COMMAND, python
from benchmarks.workload import friedman

LIBRARY = """
import sys, numpy, sapwood
table = numpy.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
sapwood.SymbolicRegressor(random_state=0).fit(table[:, :-1], table[:, -1])
"""


def main(argv: list[str] | None = None) -> None:
    parser = options(__doc__)
    parser.add_argument("--rows", type=count, default=10_000, help="default: 10000")
    parser.add_argument("--columns", type=count, default=20, help="at least 5 (default: 20)")
    args = parser.parse_args(argv)
    if args.columns < 5:
        parser.error("--columns must be at least 5")

    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "table.csv")
        header = ",".join([*(f"x{k}" for k in range(args.columns)), "y"])
        table = np.column_stack(friedman(args.rows, args.columns))
        np.savetxt(path, table, delimiter=",", header=header, comments="")
        library = ("-c", LIBRARY, path)
        command = (*COMMAND, "fit", path, "--target", "y", "--seed", "0")
        python(library)  # So that the measured runs compile nothing.
        usages = {"SymbolicRegressor.fit": python(library), "sapwood fit": python(command)}
    print_table(
        [f"{args.rows:,} rows x {args.columns} columns", "Peak memory, MB", "Wall, s"],
        ([label, f"{u.megabytes:.0f}", f"{u.wall:.1f}"] for label, u in usages.items()),
    )


if __name__ == "__main__":
    main()
