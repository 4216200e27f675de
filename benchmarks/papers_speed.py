"""Evaluations a second of Sapwood's PIPE and GP, against DEAP and gplearn, on one core.

    python -m benchmarks.papers_speed [--runs 3] [--evaluations 100000]

All fit the PIPE paper's regression with its operators, from seeds 0, 1, ... The GPs have its
population, crossover rate and initial depths. The peers select by tournament, as their manuals do,
and evaluate whole columns with NumPy, which is their fastest way. DEAP has the paper's depth limit;
gplearn has none, and keeps its default penalty on size. Times are processor times of whole runs.

--runs is for the peers. Sapwood makes the paper's 21, as the size of PIPE's programs, and with it
the speed, varies tenfold between seeds.
"""

import operator
import random
import time
from dataclasses import replace
from functools import partial

import numpy as np
from deap import algorithms, base, creator, gp, tools
from gplearn.functions import make_function
from gplearn.genetic import SymbolicRegressor

from benchmarks.common import count, options, print_table
from sapwood.experiments.pipe_paper import GP, regression
from sapwood.experiments.runs import run

TASK = regression()
X, Y = TASK.train.X, TASK.train.y
DEAP_TOURNAMENT = 7  # Koza's usual size.

creator.create("Error", base.Fitness, weights=(-1.0,))
creator.create("Program", gp.PrimitiveTree, fitness=creator.Error)


def run_sapwood(algorithm, seed, evaluations):
    """Like the peers below, return the evaluations made and the best training error."""
    result = run(replace(TASK, evaluations=evaluations), TASK.algorithms[algorithm], seed)
    return result.evaluations, result.error


def pdiv(a, b):
    return np.where(b == 0, 1.0, np.divide(a, b))


def rlog(a):
    return np.where(a == 0, 0.0, np.log(np.abs(a)))


PRIMITIVES = gp.PrimitiveSet("main", 1)
for function in (operator.add, operator.sub, operator.mul, pdiv):
    PRIMITIVES.addPrimitive(function, 2)
for function in (np.sin, np.cos, np.exp, rlog):
    PRIMITIVES.addPrimitive(function, 1)
PRIMITIVES.addEphemeralConstant("R", partial(random.random))


def run_deap(seed, evaluations):
    def error(program):
        total = np.abs(Y - gp.compile(program, PRIMITIVES)(X[:, 0])).sum()
        return (total if np.isfinite(total) else np.inf,)

    random.seed(seed)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", error)
    toolbox.register("select", tools.selTournament, tournsize=DEAP_TOURNAMENT)
    toolbox.register("mate", gp.cxOnePointLeafBiased, termpb=0.1)
    toolbox.decorate("mate", gp.staticLimit(operator.attrgetter("height"), GP.max_depth))
    population = [
        creator.Program(gp.genHalfAndHalf(PRIMITIVES, GP.min_initial_depth, GP.max_initial_depth))
        for _ in range(GP.population_size)
    ]
    generations, best = evaluations // GP.population_size, tools.HallOfFame(1)
    algorithms.eaSimple(
        population, toolbox, GP.crossover_rate, 0, generations - 1, halloffame=best, verbose=False
    )
    # DEAP does not score its copies again. They count in its favour.
    return generations * GP.population_size, best[0].fitness.values[0]


def run_gplearn(seed, evaluations):
    # gplearn has no exp, and needs every operator to stay finite.
    exp = make_function(
        function=lambda a: np.exp(np.minimum(a, 100)), name="exp", arity=1, wrap=False
    )
    model = SymbolicRegressor(
        population_size=GP.population_size,
        generations=evaluations // GP.population_size,
        function_set=("add", "sub", "mul", "div", "sin", "cos", exp, "log"),
        const_range=(0, 1),
        init_depth=(GP.min_initial_depth, GP.max_initial_depth),
        p_crossover=GP.crossover_rate,
        p_subtree_mutation=0,
        p_hoist_mutation=0,
        p_point_mutation=0,
        low_memory=True,
        random_state=seed,
    ).fit(X, Y)
    errors = model.run_details_["best_fitness"]
    return len(errors) * GP.population_size, np.nanmin(errors) * len(Y)


def measure(search, runs, evaluations):
    """Return the evaluations a second over all runs, and each run's training error."""
    with np.errstate(all="ignore"):
        search(0, 2 * GP.population_size)  # Compiles and imports.
        started = time.process_time()
        made, errors = zip(*(search(seed, evaluations) for seed in range(runs)), strict=True)
    return sum(made) / (time.process_time() - started), errors


def main():
    parser = options(__doc__)
    parser.add_argument("--runs", type=count, default=3)
    parser.add_argument("--evaluations", type=count, default=TASK.evaluations)
    arguments = parser.parse_args()
    if arguments.evaluations < GP.population_size:
        parser.error(f"--evaluations must be at least one generation, {GP.population_size}")

    searches = {
        "DEAP": (run_deap, arguments.runs),
        "gplearn": (run_gplearn, arguments.runs),
        "Sapwood's GP": (partial(run_sapwood, "gp"), TASK.runs),
        "Sapwood's PIPE": (partial(run_sapwood, "pipe"), TASK.runs),
    }
    found = {name: measure(*plan, arguments.evaluations) for name, plan in searches.items()}
    peer = max(found["DEAP"][0], found["gplearn"][0])
    print_table(
        ["", "Runs", "Evaluations a second", "Times the faster peer", "Median training error"],
        [
            [name, len(errors), f"{rate:,.0f}", f"{rate / peer:.3g}", f"{np.median(errors):.2f}"]
            for name, (rate, errors) in found.items()
        ],
    )


if __name__ == "__main__":
    main()
