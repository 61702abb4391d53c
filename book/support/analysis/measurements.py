"""Measurements for claims 18 and 19, which the recorded picks and curves cannot test."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pandas as pd

import ldarepro
from book.support.analysis import results
from book.support.analysis.study_results import StudyResults
from ldarepro.metrics.confusion import Confusion
from ldarepro.metrics.registry import ScoreInputs
from ldarepro.reproduce.experiment import CELL_COLUMNS, Cell, ExperimentConfig


def fit_confusion_matrices(config: ExperimentConfig, true_k: int = 20) -> list[Confusion]:
    """Fit one corpus at each prior, at `true_k`. Claim 18 needs whole matrices, which are not recorded."""

    def fit_confusion_matrix(prior: float) -> Confusion:
        cell = Cell(prior, true_k, 0)
        counts = config.generate_corpus(cell).counts
        fit = ldarepro.fit(counts, true_k, seed=cell.seed, **asdict(config.settings))
        return ScoreInputs(fit, counts).confusion

    with ThreadPoolExecutor() as pool:
        return list(pool.map(fit_confusion_matrix, config.priors))


def measure_confusion_matrices(
    confusions: list[Confusion], size: int, *, tempered: bool = False
) -> dict[str, np.ndarray]:
    """Return the diagonal weight and the asymmetry of each matrix, for claim 18."""
    weights, asymmetries = [], []
    for confusion in confusions:
        matrix = confusion.compute_submatrix(size, tempered=tempered)
        off_diagonal = matrix[~np.eye(len(matrix), dtype=bool)]
        weights.append(matrix.diagonal().mean() / off_diagonal.mean())
        asymmetries.append(np.linalg.norm(matrix - matrix.T) / np.linalg.norm(matrix))
    return {"diagonal_weight": np.array(weights), "asymmetry": np.array(asymmetries)}


def compare_fitting_priors(fits: pd.DataFrame, studies: StudyResults) -> pd.DataFrame:
    """Return a row for each refitted corpus, under the paper's priors and the true ones, at the same candidates.

    `pick` is Griffiths' with a burn-in, and `matched` counts the true topics that the fit at the true k separates.
    """
    refitted = studies.load_rows("true-priors")
    slices = studies.design.experiments["true-priors"].values()
    default = pd.concat([results.filter_fits(config, fits) for config in slices])
    combined = pd.concat(
        [default.assign(fitted_with="the paper's priors"), refitted.assign(fitted_with="the true priors")]
    )
    keys = ["fitted_with", *CELL_COLUMNS]
    picks = combined.sort_values("griffiths2004_burnin").groupby(keys)["k"].last()
    matched = combined.query("k == true_k").set_index(keys)["topics_matched"]
    return pd.DataFrame({"pick": picks, "matched": matched}).sort_index().reset_index()


def measure_topic_ceiling(fits: pd.DataFrame, studies: StudyResults) -> dict[str, np.ndarray]:
    """Return the measurements for claim 19. They are empty if no corpus has over 60 topics."""
    picks = compare_fitting_priors(fits, studies).query(
        "fitted_with == 'the true priors' and prior == 0.1 and true_k >= 70"
    )
    estimates = studies.load_rows("estimator").query("prior == 0.1 and true_k >= 70")
    merged = fits.query("prior == 0.1 and true_k > 60 and k == 60")
    return {
        "pick_with_true_priors": picks["pick"].to_numpy(),
        "topics_agreed_on": estimates["seen"].dropna().to_numpy(),
        "largest_over_average": (merged["largest_topic_share"] * merged["k"]).to_numpy(),
    }
