"""Load the results of the studies in `book.support.studies.recordings` for a chapter."""

import pandas as pd

from book.support.analysis import results
from book.support.studies import recordings
from book.support.studies.execution import lock_refit_directory
from book.support.studies.real_text.peers import find_installed_peers
from ldarepro.estimator.search import ESTIMATOR_VERSION
from ldarepro.reproduce import locations
from ldarepro.reproduce.experiment import load_results
from ldarepro.runs.store import Store


class StudyResults:
    """The recorded studies or, with `refit`, new ones at the size of `profile`."""

    def __init__(self, profile: str, refit: bool) -> None:
        self.profile = profile if refit else "paper"
        self.refit = refit
        self.design = recordings.STUDY_DESIGNS[self.profile]

    @property
    def has_hdp(self) -> bool:
        return not self.refit or "tomotopy" in find_installed_peers(self.profile)

    def load_experiment(self) -> results.ExperimentResults:
        """Load the fits of the paper's experiment that these studies are compared with."""
        return results.load_experiment(self.profile, refit=self.refit)

    def load_rows(self, name: str) -> pd.DataFrame:
        results_directory = locations.RESULTS_DIRECTORY
        if self.refit:
            with lock_refit_directory((name, self.design, ESTIMATOR_VERSION)) as results_directory:
                recordings.record_study(name, self.design, results_directory)
        if name in self.design.experiments:
            runs = [
                load_results(results_directory / f"{name}-{setting}").assign(doc_length=config.doc_length)
                for setting, config in self.design.experiments[name].items()
            ]
            return pd.concat(runs, ignore_index=True)
        return Store(results_directory / name).read_all_rows()

    def describe_source(self) -> str:
        if self.refit:
            return results.describe_refit(f"on the grid of the `{self.profile}` profile")
        return "*This page uses the recorded studies.*"
