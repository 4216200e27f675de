"""Long tables, wide tables, long runs and clusters. Name one or more measures."""

from benchmarks.common import count, options
from benchmarks.scale import runs, tables

MEASURES = {
    "rows": tables.rows,
    "columns": tables.columns,
    "regime": tables.regime,
    "overrun": tables.overrun,
    "operon": tables.operon,
    "predict": tables.predict,
    "kills": runs.kills,
    "workers": runs.workers,
    "rounds": runs.rounds,
}


def main(argv: list[str] | None = None) -> None:
    listed = "\n".join(f"  {name:8} {measure.__doc__}" for name, measure in MEASURES.items())
    parser = options(f"{__doc__}\n\n{listed}")
    add = parser.add_argument
    add("measures", nargs="+", choices=MEASURES, metavar="MEASURE")
    add("--rows", type=count, nargs="+", default=[10**6], help="of a long table (default: 1000000)")
    add("--time", type=float, nargs="+", metavar="S", help="limits, in place of the measure's own")
    add("--evaluations", type=count, help="a budget, in place of the measure's own")
    add("--islands", type=count, nargs="+", default=[4, 8], help="for workers (default: 4 8)")
    add("--seed", type=int, nargs="+", default=[0], help="one run for each (default: 0)")
    args = parser.parse_args(argv)
    for name in args.measures:
        MEASURES[name](args)


if __name__ == "__main__":
    main()
