"""hBOA on concatenated traps, where only a model that links each trap's bits can succeed."""

import numpy as np

from benchmarks.common import print_table
from benchmarks.papers.running import Runner
from sapwood.models.network.arrays import NONE, VARIABLE
from sapwood.models.network.description import BayesianNetwork
from sapwood.models.network.learning import learn
from sapwood.models.network.sampling import sample
from sapwood.models.zigzag.genomes import Genomes
from sapwood.search.boap.population import Population, default_window, merge, select

TRAPS, BITS, POPULATION, GENERATIONS = 10, 50, 4000, 40


def solve_traps(seed: int, edges: bool) -> tuple[int, list[bool]]:
    """Return the most traps that one string solved, and whether each edge lies within a trap."""
    rng, random = np.random.default_rng(seed), np.array([seed], np.uint64)
    traps = rng.permutation(BITS).reshape(TRAPS, 5)
    layout = np.array([(2, 0 if edges else bit, NONE, 0, 0) for bit in range(BITS)], VARIABLE)

    def scored(bits: np.ndarray) -> Population:
        ones = bits[:, traps].sum(axis=2)
        shortfall = np.where(ones == 5, 0.0, 1.0 + ones).sum(axis=1)
        genes = np.ascontiguousarray(bits, np.int32)
        genomes = Genomes(genes, np.zeros(bits.shape), np.full(POPULATION, BITS))
        return Population(genomes, shortfall, (genes @ 2 ** np.arange(BITS)).astype(np.uint64))

    members = scored(rng.integers(2, size=(POPULATION, BITS)))
    for _ in range(GENERATIONS):
        selected = members.genomes.genes[select(members, 2, random)]
        network = learn(layout, np.ascontiguousarray(selected.T, float), 0.5, 0.0)
        offspring = scored(sample(network, POPULATION, random).T)
        merge(members, offspring, default_window(POPULATION, BITS), random)
        if members.fitness.min() == 0:
            break

    learned = BayesianNetwork.from_arrays(network, range(BITS), [("0", "1")] * BITS)
    trap_of = np.argsort(traps.ravel()) // 5
    solved = members.genomes.genes[members.best()][traps].all(axis=1).sum()
    return solved, [trap_of[parent] == trap_of[child] for parent, child in learned.edges]


def trap_table(runner: Runner) -> None:
    rows = []
    for name, edges in (("Any earlier bit may be a parent", True), ("No edges", False)):
        runs = [solve_traps(seed, edges) for seed in range(20)[: runner.most_runs]]
        solved, shares = [count for count, _ in runs], [np.mean(each) for _, each in runs if each]
        within = f"{min(shares):.0%} to {max(shares):.0%}" if shares else ""
        counts = " to ".join(map(str, sorted({min(solved), max(solved)})))
        rows.append([name, f"{solved.count(TRAPS)} of {len(runs)}", counts, within])
    headings = [
        "Runs that solve all",
        "Traps solved in a run",
        "Edges within a trap (8% by chance)",
    ]
    print_table(["Model", *headings], rows)
