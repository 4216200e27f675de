"""Time every feature through the API and as a command, each beside its target.

python -m benchmarks.features
python -m benchmarks.features fits --only units groups --rows 100
"""

import tempfile
from pathlib import Path

from benchmarks.common import count, options
from benchmarks.features import fits, outputs, predictions
from benchmarks.features.timing import Bench

PARTS = {"predictions": predictions.measure, "outputs": outputs.measure, "fits": fits.measure}


def main(argv: list[str] | None = None) -> None:
    parser = options(__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all)")
    add("--only", nargs="+", default=[], metavar="WORD", help="only lines with one of these words")
    add("--rows", nargs="+", type=count, default=[], help="only the tables of these lengths")
    add("--cpu", action="store_true", help="CPU time of all threads, for a busy machine")
    add("--seed", type=int, default=0, help="of the data and the searches (default: 0)")
    args = parser.parse_args(argv)
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"no part {unknown.pop()}. Choose from {', '.join(PARTS)}")

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), args.only, args.rows, args.cpu, args.seed)
        for part in args.parts or PARTS:
            PARTS[part](bench)
    print(f"\n{sum(bench.verdicts)} of {len(bench.verdicts)} targets are met. A miss is in bold.")


if __name__ == "__main__":
    main()
