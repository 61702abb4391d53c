"""The mean share of each topic in each group, with a confidence interval.

Shares are bounded and skewed, so Student's interval is too narrow for a small group or a rare topic. We use binomial
intervals at an effective sample size: the size at which a proportion would have the mean's variance.
A unit is a cluster, or a row if there are no clusters.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit
lazy from statsmodels.stats.proportion import proportion_confint

from ldarepro.selection.analysis.clusters import Clusters
from ldarepro.selection.analysis.groups import Groups

SIGNIFICANCE_LEVEL = 0.05
# A sample that misses a topic's few large shares has far too little variance, so the estimate is shrunk toward a prior.
# The prior weighs as much as this many units that contain the topic. With 4, coverage of rare topics fell below 90%.
PRIOR_UNITS = 6
PRIOR_DEGREES_OF_FREEDOM = 2  # With 4, coverage in groups of 5 fell to 90%.


class Moments(NamedTuple):
    """A sample of units. The arrays have one value for each topic."""

    mean: np.ndarray
    unit_count: float  # The number of equal units that would give the same precision.
    sum_of_squares: np.ndarray
    max_sum_of_squares: np.ndarray  # What it would be if every share were 0 or 1.


def compute_prevalence(shares: pd.DataFrame, groups: Groups, clusters: Clusters | None) -> pd.DataFrame:
    """Return a row for each topic and group: the mean of the rows' shares, and its 95% interval."""
    if clusters is not None and clusters.column == groups.column:
        clusters = None  # The sources themselves are compared, so their differences are not sampling error.
    units = shares.groupby([groups.labels.codes, np.arange(len(shares)) if clusters is None else clusters.codes])
    unit_sizes = units.size()
    means, sizes = units.mean().to_numpy(float), unit_sizes.to_numpy()
    group_codes = unit_sizes.index.get_level_values(0)
    prior = _estimate_topic_dispersions(_compute_moments(means, sizes))

    tables = []
    for code in group_codes.unique():
        is_member = group_codes == code
        moments = _compute_moments(means[is_member], sizes[is_member])
        low, high = _compute_interval(moments, prior)
        table = {
            "topic": shares.columns,
            "group": groups.labels.categories[code],
            "documents": sizes[is_member].sum(),
            "share": moments.mean,
            "low": low,
            "high": high,
            "column": str(groups.column),
            "clusters": is_member.sum(),
            "cluster_column": None if clusters is None else str(clusters.column),
        }
        tables.append(pd.DataFrame(table))
    by_topic = pd.concat(tables).sort_index(kind="stable", ignore_index=True)
    return by_topic.astype({"group": groups.labels.dtype, "cluster_column": str})


def _compute_moments(means: np.ndarray, sizes: np.ndarray) -> Moments:
    """Summarize units from their mean shares (units x topics) and their numbers of rows (units)."""
    weights = sizes / sizes.sum()
    mean = weights @ means
    unit_count = 1 / (weights @ weights)
    # The cluster-robust variance of the mean. Dividing by 1 - weight corrects for a large unit's pull on the mean.
    variance = (weights**2 / (1 - weights)) @ (means - mean) ** 2 if len(sizes) > 1 else np.zeros_like(mean)
    return Moments(mean, unit_count, (unit_count - 1) * unit_count * variance, (unit_count - 1) * mean * (1 - mean))


def _shrink_dispersion(
    sum_of_squares: np.ndarray, max_sum_of_squares: np.ndarray, prior: np.ndarray | float
) -> np.ndarray:
    """Estimate the dispersion, which is the units' variance as a fraction of mean * (1 - mean)."""
    prior_weight = PRIOR_UNITS * prior  # A unit that contains the topic has a share of about the dispersion.
    return np.asarray((sum_of_squares + prior_weight * prior) / (max_sum_of_squares + prior_weight))


def _estimate_topic_dispersions(corpus: Moments) -> np.ndarray:
    """Shrink each topic's dispersion toward that of all topics, and that one toward the maximum of 1."""
    # All topics together give a good estimate from a few units, so the maximum's weight falls with their number.
    weight = 1 / corpus.unit_count
    pooled = (corpus.sum_of_squares.sum() + weight) / (corpus.max_sum_of_squares.sum() + weight)
    return _shrink_dispersion(corpus.sum_of_squares, corpus.max_sum_of_squares, pooled)


def _compute_interval(group: Moments, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    dispersion = _shrink_dispersion(group.sum_of_squares, group.max_sum_of_squares, prior)
    quantile = 1 - SIGNIFICANCE_LEVEL / 2
    t_correction = ndtri(quantile) / stdtrit(group.unit_count - 1 + PRIOR_DEGREES_OF_FREEDOM, quantile)
    effective_size = group.unit_count / dispersion * t_correction**2
    # Wilson's lower bound is too high if one unit contains the topic, and Jeffreys' upper one too low if none does.
    bounds = [group.mean]
    for method in "wilson", "jeffreys":
        bounds.extend(
            proportion_confint(group.mean * effective_size, effective_size, SIGNIFICANCE_LEVEL, method=method)
        )
    return np.min(bounds, axis=0), np.max(bounds, axis=0)
