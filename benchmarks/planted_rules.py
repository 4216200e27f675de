"""Planted rules and risks among 8 idle columns, in 500 rows. 3% of a rule's labels are wrong.

One counts as found if the formula reads just the right columns, has at most twice the nodes of the
truth, and gives the likelier class for 95% of new rows, or for a risk 90%.
"""

import numpy as np
import pandas as pd

import sapwood
from benchmarks import common

ROWS, IDLE, WRONG = 500, 8, 0.03
RULES = (
    "age > 60",
    "dose < 2.5",
    "(age > 55)*(bmi > 27)",
    "max(age > 70, dose > 6)",
    "(dose > 2)*(dose < 5)",
    "smoker*(age > 45)",
    "(age > 40)*(bmi > 24)*(dose < 6)",
    "max((age > 55)*(bmi > 27), dose > 8)",
    "smoker*max(age > 60, bmi > 30)",
)
RISKS = ("0.08*age - 4", "0.06*age + 1.5*smoker - 4", "0.05*age + 0.2*bmi - 0.3*dose - 7")


def table(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    columns = {
        "age": rng.integers(18, 90, rows),
        "bmi": rng.normal(27, 5, rows).round(1),
        "dose": rng.lognormal(1.1, 0.7, rows).round(2),
        "smoker": rng.integers(0, 2, rows),
    }
    return pd.DataFrame(columns | {f"idle{k}": rng.normal(10, 3, rows) for k in range(IDLE)})


def planted(text: str, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng([seed, (RULES + RISKS).index(text)])
    X = table(rng, ROWS)
    values = sapwood.Formula.parse(text)(X)
    chances = abs(values - WRONG) if text in RULES else 1 / (1 + np.exp(-values))
    return X, rng.random(ROWS) < chances


def is_found(text: str, formula: sapwood.Formula) -> bool:
    truth, X = sapwood.Formula.parse(text), table(np.random.default_rng(0), 2000)
    agrees = np.mean((formula(X) > 0) == (truth(X) > 0)) > (0.95 if text in RULES else 0.9)
    size = truth.size + 4 * (text in RULES)  # A rule needs a coefficient and a constant.
    return set(formula.variables) == set(truth.variables) and formula.size <= 2 * size and agrees


def measure(task: tuple[str, int]) -> tuple[bool, str]:
    model = sapwood.SymbolicClassifier(random_state=task[1], n_jobs=1).fit(*planted(*task))
    return is_found(task[0], model.formula_), str(model.formula_.rounded(3))


def main() -> None:
    parser = common.options(__doc__)
    common.add_batch_options(parser)
    args = parser.parse_args()
    tasks = [(text, seed) for text in RULES + RISKS for seed in args.seed]
    found = list(common.run_all(measure, tasks, args.jobs))
    rows = ([text, str(hit), got] for (text, _), (hit, got) in zip(tasks, found, strict=True))
    common.print_table(["truth", "found", "formula"], rows)
    print(f"\nFound {sum(hit for hit, _ in found)} of {len(found)}.")


if __name__ == "__main__":
    main()
