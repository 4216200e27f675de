"""Running an experiment from many seeds."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sapwood.experiments.experiment import Experiment
from sapwood.experiments.runs import Run
from sapwood.experiments.study import Study
from sapwood.search.programs.settings import ModelSettings


class Runner(NamedTuple):
    """The command's options."""

    jobs: int | None
    most_runs: int | None
    evaluations: int | None
    data: Path | None

    def runs(self, experiment: Experiment, settings: ModelSettings, seeds: range) -> list[Run]:
        """Return a run from each seed, as `sapwood reproduce` makes them."""
        experiment = replace(experiment, evaluations=self.evaluations or experiment.evaluations)
        study = Study(experiment, {"": settings}, seeds[: self.most_runs])
        runs = study.run(self.jobs, lambda *_: None).get("", [])
        if len(runs) < study.run_count:
            raise KeyboardInterrupt
        return runs
