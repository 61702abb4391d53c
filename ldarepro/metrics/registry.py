"""Every score, declared once. The runner, the tables, the figures and the reference page all read this file.

A *score* is a number that is stored for each fit. A *metric* is a score with a rule that selects k from its curve.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from ldarepro import validation
from ldarepro.gibbs.state import Fit
from ldarepro.metrics import ldatuning, likelihood, topics
from ldarepro.metrics.confusion import Confusion
from ldarepro.metrics.elbow import MIN_ELBOW_POINTS, elbow
from ldarepro.metrics.likelihood import HeldOut

OptionalInput = Literal["held_out", "true_phi"]  # the optional fields of `ScoreInputs`


@dataclass
class ScoreInputs:
    """The inputs of a score, and the intermediate results that several scores share."""

    fit: Fit
    counts: sparse.csr_array
    held_out: HeldOut | None = None
    true_phi: np.ndarray | None = None

    @cached_property
    def document_log_likelihoods(self) -> np.ndarray:
        return likelihood.compute_document_log_likelihoods(self.counts, self.fit.theta, self.fit.phi)

    @cached_property
    def confusion(self) -> Confusion:
        return Confusion(self.counts, self.fit.theta, self.fit.phi, self.document_log_likelihoods)

    @cached_property
    def true_topic_match(self) -> dict[str, float]:
        assert self.true_phi is not None
        return topics.match_true_topics(self.true_phi, self.fit.phi, self.fit.doc_topic_counts.sum(axis=0))


class Score(NamedTuple):
    """A stored column. Increment `version` when its values change: a rerun then recomputes only this score."""

    name: str
    score_fit: Callable[[ScoreInputs], float]
    version: int = 1
    required_input: OptionalInput | None = None

    @property
    def column(self) -> str:
        """The column's name includes the version, so that a file cannot mix or mislabel versions."""
        return self.name if self.version == 1 else f"{self.name}_v{self.version}"


@dataclass(frozen=True)
class Metric:
    """A method for selecting k, from a score of each fit (`score_fit`) or of one curve's rows (`score_curve`)."""

    name: str
    label: str
    rule: Literal["max", "min", "elbow"]
    description: str
    score_fit: Callable[[ScoreInputs], float] | None = None
    score_curve: Callable[[pd.DataFrame], np.ndarray] | None = None
    version: int = 1
    required_input: OptionalInput | None = None

    def select_k(self, ks: ArrayLike, values: ArrayLike) -> int | None:
        """Return the k that `rule` selects, or None if `values` is not finite or has too few points."""
        ks, values = np.asarray(ks), np.asarray(values, float)
        if not np.isfinite(values).all():
            return None
        if self.rule == "elbow":
            return elbow(ks, values) if len(ks) >= MIN_ELBOW_POINTS else None
        best_index = values.argmax() if self.rule == "max" else values.argmin()
        return int(ks[best_index])


def _score_griffiths(inputs: ScoreInputs, *, burn_in: bool) -> float:
    trace = np.asarray(inputs.fit.log_likelihoods)
    start = len(trace) // 2 if burn_in else 0
    return float(ldatuning.compute_log_harmonic_mean(trace[start:]))


def _score_arun(inputs: ScoreInputs, *, published: bool) -> float:
    return ldatuning.compute_arun2010(inputs.fit.phi, inputs.fit.theta, inputs.counts.sum(axis=1), published=published)


def _score_perplexity(inputs: ScoreInputs) -> float:
    assert inputs.held_out is not None
    return likelihood.compute_perplexity(inputs.held_out, inputs.fit.phi, inputs.fit.alpha)


def _score_bic(inputs: ScoreInputs) -> float:
    n_docs, n_words = inputs.counts.shape
    log_likelihood = inputs.document_log_likelihoods.sum()
    return likelihood.compute_bic(log_likelihood, len(inputs.fit.phi), n_docs, n_words, inputs.counts.sum())


def _score_singular_bic(curve: pd.DataFrame) -> np.ndarray:
    sizes = (int(curve[column].iloc[0]) for column in ("documents", "words", "tokens"))
    return likelihood.compute_singular_bic(curve["k"].to_numpy(), curve["data_log_likelihood"].to_numpy(), *sizes)


def _create_match_score(name: str, version: int = 1) -> Score:
    return Score(name, lambda inputs: inputs.true_topic_match[name], version, required_input="true_phi")


METRICS = {
    metric.name: metric
    for metric in (
        Metric(
            "griffiths2004",
            "Griffiths",
            "max",
            "Log of the harmonic mean of the recorded likelihoods, with no burn-in.",
            partial(_score_griffiths, burn_in=False),
        ),
        Metric(
            "cao2009",
            "Cao",
            "min",
            "Mean cosine similarity between topics.",
            lambda inputs: ldatuning.compute_cao2009(inputs.fit.phi),
        ),
        Metric(
            "arun2010",
            "Arun",
            "min",
            "Divergence between the topics' singular values and their sizes, as ldatuning computes it.",
            partial(_score_arun, published=False),
        ),
        Metric(
            "deveaud2014",
            "Deveaud",
            "max",
            "Half the mean Kullback-Leibler divergence between topics, as ldatuning computes it.",
            lambda inputs: ldatuning.compute_deveaud2014(inputs.fit.phi),
        ),
        Metric(
            "confusion",
            "Confusion",
            "elbow",
            "The paper's metric: how close the document confusion matrix is to the identity.",
            lambda inputs: inputs.confusion.score(),
        ),
        Metric(
            "griffiths2004_burnin",
            "Griffiths, burn-in",
            "max",
            "Griffiths' metric on the second half of the recorded likelihoods.",
            partial(_score_griffiths, burn_in=True),
        ),
        Metric(
            "arun2010_published",
            "Arun, as published",
            "min",
            "Arun's metric with both vectors sorted and normalised.",
            partial(_score_arun, published=True),
        ),
        Metric(
            "deveaud2014_published",
            "Deveaud, Jensen-Shannon",
            "max",
            "Mean Jensen-Shannon distance between topics, which is how the paper describes Deveaud's metric. "
            "Despite the column's name, it may not be the formula that Deveaud et al. published.",
            lambda inputs: ldatuning.compute_mean_jensen_shannon(inputs.fit.phi),
        ),
        Metric(
            "confusion_tempered",
            "Confusion, tempered",
            "elbow",
            "The paper's metric with a geometric mean over each document's words in place of their product.",
            lambda inputs: inputs.confusion.score(tempered=True),
        ),
        Metric(
            "perplexity",
            "Held-out perplexity",
            "min",
            "Perplexity of half of each held-out document, given its other half. It needs held-out documents.",
            _score_perplexity,
            required_input="held_out",
        ),
        Metric(
            "npmi",
            "Coherence",
            "max",
            "Mean normalised pointwise mutual information of each topic's top ten words, by document.",
            lambda inputs: topics.compute_npmi(inputs.fit.phi, inputs.counts),
        ),
        Metric(
            "bic",
            "BIC",
            "max",
            "The log-likelihood of the words, less the usual penalty for parameters.",
            _score_bic,
        ),
        Metric(
            "sbic",
            "Singular BIC",
            "max",
            "BIC with the smaller penalty that suits mixture models. A value depends on the smaller candidates.",
            score_curve=_score_singular_bic,
            version=2,  # It is derived whenever rows are read, so no stored column changes.
        ),
    )
}
DIAGNOSTIC_SCORES = (
    Score("data_log_likelihood", lambda inputs: inputs.document_log_likelihoods.sum()),
    *(_create_match_score(f"hellinger_{quantile}") for quantile in topics.HELLINGER_QUANTILES),
    _create_match_score("topics_matched"),
    _create_match_score("most_merged"),
    _create_match_score("largest_topic_share"),
)


def list_scores() -> list[Score]:
    metric_scores = [
        Score(metric.name, metric.score_fit, metric.version, metric.required_input)
        for metric in METRICS.values()
        if metric.score_fit
    ]
    return [*metric_scores, *DIAGNOSTIC_SCORES]


def list_computable_scores(available_inputs: Collection[OptionalInput]) -> list[Score]:
    """Return the scores whose `required_input` is None or is in `available_inputs`."""
    return [entry for entry in list_scores() if entry.required_input in (None, *available_inputs)]


def map_score_columns() -> dict[str, str]:
    """Return the renaming of stored columns that gives each score's unversioned name to its current version."""
    names = {}
    for entry in list_scores():
        if entry.version > 1:
            names[entry.name] = f"{entry.name}_v1"
            names[entry.column] = entry.name
    return names


def score(fit: Fit, counts: validation.Counts) -> dict[str, float]:
    """Score a fit by every metric that needs only the fit and its corpus.

    Parameters
    ----------
    fit : Fit
        A result of `fit` or `fit_many`.
    counts : array or sparse matrix of shape (documents, words)
        The counts that were fitted.

    Returns
    -------
    dict
        A value for each metric's name, and `data_log_likelihood`: the sum of ``counts * log(theta @ phi)``.

    Notes
    -----
    `griffiths2004`, `cao2009`, `arun2010` and `deveaud2014` follow the formulas of R's ldatuning. `confusion` is the
    metric that the paper proposes.

    Examples
    --------
    >>> import ldarepro
    >>> counts = ldarepro.generate(k=3, n_docs=100, n_words=50).counts
    >>> fitted = ldarepro.fit(counts, 3, sweeps=100)
    >>> round(ldarepro.score(fitted, counts)["cao2009"], 2)
    0.2
    """
    matrix = validation.check_count_matrix(counts)
    fitted_shape = len(fit.theta), fit.phi.shape[1]
    if fitted_shape != matrix.shape:
        raise ValueError(f"fit was fitted to a matrix of shape {fitted_shape}, but counts has shape {matrix.shape}")
    inputs = ScoreInputs(fit, matrix)
    return {entry.name: float(entry.score_fit(inputs)) for entry in list_computable_scores(available_inputs=())}
