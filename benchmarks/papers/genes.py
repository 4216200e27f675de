"""The BOAP paper's gene function, as `sapwood reproduce genes --runs 1 --time 2 --jobs 1`."""

import numpy as np

from benchmarks.common import data_folder, print_table
from benchmarks.papers.running import Runner
from sapwood.experiments import genes

METHODS = {"boap": "BOAP", "gp": "GP", "terms": "Default search", "svm": "SVM"}
SECONDS, RIBOSOME_SECONDS, RIBOSOME_SEEDS = 2, 5, range(5)


def gene_tables(runner: Runner) -> None:
    organisms = genes.read_organisms(data_folder(runner.data, "genes"))

    def outcomes(plan: list[tuple[str, str, str, int]], seconds: float) -> list[genes.Outcome]:
        seconds_limit = None if runner.evaluations else seconds
        limits = {"max_time": seconds_limit, "max_evaluations": runner.evaluations, "n_jobs": 1}
        return list(genes.outcomes(organisms, plan, **limits))

    found = {each[:3]: each for each in outcomes(genes.plan(list(METHODS), range(1)), SECONDS)}
    for split in ("train", "test"):
        rows = []
        for organism in organisms:
            for name, category in genes.CATEGORIES.items():
                scores = [getattr(found[organism, name, method], split) for method in METHODS]
                cells = [f"{score.precision:.2f} ({score.recall:.2f})" for score in scores]
                base, paper = scores[0].base_rate, getattr(category, f"{split}_precision")
                rows.append([f"{organism}, {name}", f"{base:.2f}", *cells, f"{paper:.2f}"])
        heading = "Training genes" if split == "train" else "Test genes"
        print_table([heading, "Every gene", *METHODS.values(), "The paper's BOAP"], rows)

    plan = [("yeast", "ribosome", "terms", seed) for seed in RIBOSOME_SEEDS[: runner.most_runs]]
    precision, recall, average, _ = np.transpose([o.test for o in outcomes(plan, RIBOSOME_SECONDS)])
    print(
        f"\nYeast ribosome, medians on the test genes: precision {np.median(precision):.3f} (from "
        f"{precision.min():.2f} to {precision.max():.2f}) at a recall of {np.median(recall):.2f}, "
        f"and average precision {np.median(average):.3f}. The SVM's average precision is "
        f"{found['yeast', 'ribosome', 'svm'].test.average_precision:.3f}."
    )
