"""The effects of covariates on each topic's share.

Shares are skewed: a small group often has no document on a rare topic, so its mean and its variance are both too low,
and Student's test finds an effect. Hall's cubic transformation of the t statistic removes that skewness.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from ldarepro.selection.analysis.formulas import Design
from ldarepro.selection.analysis.prevalence import SIGNIFICANCE_LEVEL

# The transformation is a first-order correction. Without this bound, up to 24% of random splits had an effect at an
# adjusted 5%, and with it 6%.
MAX_SKEWNESS = 1
TINY = np.finfo(float).tiny  # avoids 0 / 0 for a constant share


class Contrasts(NamedTuple):
    """Arrays of shape (contrasts, topics). All but `estimate` are NaN where a level has a single cluster."""

    estimate: np.ndarray
    std_error: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p_value: np.ndarray


def estimate_contrasts(
    design: Design,
    shares: np.ndarray,
    concentrations: np.ndarray | None,
    contrasts: np.ndarray,
    max_skewness: float = MAX_SKEWNESS,
) -> Contrasts:
    """Estimate each row of `contrasts`, which weights the coefficients, for each column of `shares`."""
    regression, shares = design.regression, shares[design.rows]
    estimates = contrasts @ regression.compute_coefficients(shares)
    residuals = regression.compute_residuals(shares)
    membership = regression.membership
    cluster_residuals = (membership @ residuals) / membership.sum(axis=1)[:, None]
    second_moments = np.mean(cluster_residuals**2, axis=0)
    # How fast a sample's variance grows with its mean. Clusters that lack the topic do not dilute this ratio.
    variance_slopes = np.mean(cluster_residuals**3, axis=0) / (second_moments + TINY)
    if concentrations is not None:
        share_variances = shares * (1 - shares) / (concentrations[design.rows, None] + 1)

    errors, skewness = np.empty_like(estimates), np.empty_like(estimates)
    for index, contrast in enumerate(contrasts):
        row_weights = regression.compute_row_weights(contrast)
        cluster_variances = regression.compute_cluster_variances(contrast, residuals)
        if concentrations is not None:
            # An estimate is linear in the shares, so its variance over draws from their posteriors is exact. Residuals
            # already hold the noise of the shares, so this is a lower bound: a sum would count the noise twice.
            posterior_variances = membership.multiply(row_weights**2).tocsr() @ share_variances
            cluster_variances = np.maximum(cluster_variances, posterior_variances)
        errors[index] = np.sqrt(cluster_variances.sum(axis=0))
        weights = membership @ row_weights
        imbalance = np.sum(weights**3) / (weights @ weights + TINY)  # 0 for two groups of equal size
        # The robust error is too small in just the samples that need the correction, so the pooled one bounds it.
        scales = np.maximum(errors[index], np.sqrt(weights @ weights * second_moments))
        skewness[index] = np.clip(imbalance * variance_slopes / (scales + TINY), -max_skewness, max_skewness)

    degrees_of_freedom = np.array([[regression.compute_degrees_of_freedom(contrast)] for contrast in contrasts])
    errors = np.where(np.isnan(degrees_of_freedom), np.nan, errors)
    quantiles = stdtrit(degrees_of_freedom, 1 - SIGNIFICANCE_LEVEL / 2)
    low, high = (estimates - errors * _restore_skewness(sign * quantiles, skewness) for sign in (1, -1))
    statistics = _remove_skewness(estimates / np.where(errors == 0, np.nan, errors), skewness)
    return Contrasts(estimates, errors, low, high, 2 * stdtr(degrees_of_freedom, -np.abs(statistics)))


def _remove_skewness(statistics: np.ndarray, skewness: np.ndarray) -> np.ndarray:
    return np.asarray(statistics + skewness * statistics**2 / 3 + skewness**2 * statistics**3 / 27 + skewness / 6)


def _restore_skewness(statistics: np.ndarray, skewness: np.ndarray) -> np.ndarray:
    """Invert `_remove_skewness`, in a form that also holds at a skewness of 0."""
    shifted = statistics - skewness / 6
    root = np.cbrt(1 + skewness * shifted)
    return np.asarray(3 * shifted / (root**2 + root + 1))


def estimate_effects(
    design: Design,
    shares: pd.DataFrame,
    concentrations: np.ndarray | None,
    alternatives: Mapping[str, Iterable[np.ndarray]],
) -> pd.DataFrame:
    """Return a row for each topic and coefficient.

    The posterior of document d's shares is Dirichlet(concentrations[d] * shares[d]). None means that they are known.
    Each value of `alternatives` yields the shares (documents x any k) of other fits. The columns NAME_min and NAME_max
    give the range of the estimates for their matching topics.
    """
    values, names = shares.to_numpy(float), design.coefficient_names
    columns = estimate_contrasts(design, values, concentrations, np.eye(len(names)))._asdict()
    columns["p_adjusted"] = np.array([_adjust_p_values(row) for row in columns["p_value"]])
    for name, fits in alternatives.items():
        low = high = np.full_like(columns["estimate"], np.nan)
        for other in fits:
            estimates = design.regression.compute_coefficients(match_topics(values, other)[design.rows])
            low, high = np.fmin(low, estimates), np.fmax(high, estimates)
        columns |= {f"{name}_min": low, f"{name}_max": high}
    index = pd.MultiIndex.from_product([shares.columns, names], names=["topic", "term"])
    return pd.DataFrame({name: column.T.ravel() for name, column in columns.items()}, index).reset_index()


def match_topics(shares: np.ndarray, other_shares: np.ndarray, targets: np.ndarray | None = None) -> np.ndarray:
    """Return, for each column of `shares`, the column of `other_shares` that is most correlated with it.

    With `targets`, as in `sum_topics`, return the sum of each group's distinct matches instead.
    """
    # Two topics may have the same match: at a smaller k, they have merged.
    matches = (_standardize_columns(shares).T @ _standardize_columns(other_shares)).argmax(axis=1)
    targets = np.arange(len(matches)) if targets is None else targets
    membership = np.zeros((other_shares.shape[1], targets.max() + 1))
    membership[matches, targets] = 1
    return np.asarray(other_shares @ membership)


def _adjust_p_values(p_values: np.ndarray) -> np.ndarray:
    """Use Holm's method, which holds under any dependence. statsmodels' version runs the garbage collector per call."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.asarray(np.minimum(adjusted, 1)[order.argsort()])


def _standardize_columns(shares: np.ndarray) -> np.ndarray:
    centered = shares - shares.mean(axis=0, dtype=float)
    norms = np.linalg.norm(centered, axis=0)
    return np.asarray(centered / np.where(norms, norms, 1))
