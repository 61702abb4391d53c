"""The rule for k on real text: a score from the held-out gain and the silhouette, and the choice from its curve.

The constants were chosen on the development corpora of the book's chapter on real text.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ldarepro.estimator.hierarchy import Level
from ldarepro.estimator.strategy import Strategy

GRID_RATIO = math.sqrt(2)  # between candidates: the score's peaks are wider than this
MAX_CONSECUTIVE_K = 6  # The grid has every k up to here, where one topic more is a large change.
FIRST_STAGE_MAX_K = 64  # A search compares every candidate up to here, and larger ones only if they could win.
# Where the evidence is flat, a k near TYPICAL_K matches categories best. Distance from it costs ATYPICAL_COST for each
# squared doubling. A small corpus has a smaller typical k, so that this never favors the limit of the search.
TYPICAL_K, MIN_DOCUMENTS_PER_TYPICAL_TOPIC, ATYPICAL_COST = 14, 32, 0.05
SILHOUETTE_WEIGHT = 2
# Above MIN_DISTINCT_SILHOUETTE, clusters hardly overlap. The excess counts more, as far as the level predicts well.
MIN_DISTINCT_SILHOUETTE, DISTINCT_WEIGHT = 0.6, 16
PEAK_DEPTH = 0.2  # Candidates that score this much below the best are outside its peak.
MIN_STANDARD_ERRORS = 2  # by which a difference must stand out


class GainScale(NamedTuple):
    best_gain: float  # up to FIRST_STAGE_MAX_K, so that a score does not depend on where the search ends
    std_error: float  # of the mean gain at any k
    beats_chance: bool

    @classmethod
    def from_splits(cls, ks: np.ndarray, split_gains: np.ndarray) -> GainScale:
        """`ks` ascends, and `split_gains` has shape (splits, ks). The error is pooled over k: there are few splits."""
        gains = split_gains.mean(axis=0)
        # Some folds are easier at every k, which moves no choice. So each split gets its own scale, if it can.
        has_scale = len(ks) > 1 and gains.any()
        scales = split_gains @ gains / (gains @ gains) if has_scale else np.ones(len(split_gains))
        degrees_of_freedom = (len(split_gains) - 1) * (len(ks) - has_scale)
        variance = ((split_gains - np.outer(scales, gains)) ** 2).sum() / degrees_of_freedom
        std_error = math.sqrt(variance / len(split_gains))
        best_gain = float(gains[ks <= max(FIRST_STAGE_MAX_K, ks[0])].max())
        return cls(best_gain, std_error, best_gain > MIN_STANDARD_ERRORS * std_error)

    def compute_score(self, k: int, gain: float, level: Level, strategy: Strategy) -> tuple[float, float]:
        """Return the score and its standard error, which are NaN if no k beats chance."""
        if not self.beats_chance:
            return math.nan, math.nan
        relative_gain, relative_error = gain / self.best_gain, self.std_error / self.best_gain
        # The error is added to the cost, so that noisier evidence supports fewer topics.
        score = relative_gain - (strategy.doubling_cost + relative_error) * math.log2(k / 2)
        if not strategy.uses_clusters:
            return score, relative_error
        excess = max(level.silhouette - MIN_DISTINCT_SILHOUETTE, 0)
        score += SILHOUETTE_WEIGHT * level.silhouette + DISTINCT_WEIGHT * relative_gain * excess
        score -= ATYPICAL_COST * math.log2(k / compute_typical_k(len(level.clusters))) ** 2
        gain_slope = 1 + DISTINCT_WEIGHT * excess
        silhouette_slope = SILHOUETTE_WEIGHT + DISTINCT_WEIGHT * relative_gain * (excess > 0)
        return score, math.hypot(gain_slope * relative_error, silhouette_slope * level.silhouette_std_error)


def compute_typical_k(document_count: int) -> float:
    return min(max(document_count / MIN_DOCUMENTS_PER_TYPICAL_TOPIC, 2), TYPICAL_K)


class Peak(NamedTuple):
    k: int
    low: int
    high: int
    other_levels: tuple[int, ...]


def build_geometric_grid(max_k: int) -> list[int]:
    """Return 2, 3, 4, 5, 6, 8, 11, 16 and so on. `max_k` is last, and replaces one under half a step below it."""
    values = {round(GRID_RATIO**step) for step in range(2, 2 * max_k.bit_length() + 1)}
    return [k for k in sorted(values.union(range(2, MAX_CONSECUTIVE_K))) if k * math.sqrt(GRID_RATIO) < max_k] + [max_k]


def find_best_k(scores: Mapping[int, tuple[float, float]]) -> int:
    # Rounding makes equal scores tie on every machine, and the smaller k wins.
    return max(sorted(scores), key=lambda k: round(scores[k][0], 9))


def find_peak(scores: Mapping[int, tuple[float, float]]) -> Peak:
    """Choose among the candidates in `scores`, which maps each k to its score and standard error."""
    ks = np.array(sorted(scores))
    values, std_errors = np.array([scores[k] for k in ks]).T
    best = ks.tolist().index(find_best_k(scores))

    # On a flat peak the maximum depends on the seed, and the center of mass does not.
    peak = _find_interval(values > values[best] - PEAK_DEPTH, best)
    widths = np.gradient(np.log(ks)) if len(ks) > 1 else np.ones(1)
    center = np.average(np.log(ks[peak]), weights=widths[peak] * (values[peak] - values[best] + PEAK_DEPTH) ** 2)
    k = int(ks[np.abs(np.log(ks) - center).round(9).argmin()])

    def is_clearly_above(first: int, second: int) -> bool:
        return bool(values[first] - values[second] > MIN_STANDARD_ERRORS * math.hypot(*std_errors[[first, second]]))

    similar_ks = ks[_find_interval(np.array([not is_clearly_above(best, index) for index in range(len(ks))]), best)]
    low, high = min(k, int(similar_ks[0])), max(k, int(similar_ks[-1]))

    # Another level is a local maximum that stands clearly above the dip on each side that leads to a higher score.
    other_levels = []
    for index in np.flatnonzero((ks < low) | (ks > high)).tolist():
        basin = _find_interval(values <= values[index], index)
        sides = [range(basin.start, index)] if basin.start > 0 else []
        sides += [range(index + 1, basin.stop)] if basin.stop < len(ks) else []
        if sides and all(any(is_clearly_above(index, other) for other in side) for side in sides):
            other_levels.append(int(ks[index]))
    return Peak(k, low, high, tuple(other_levels))


def _find_interval(is_member: np.ndarray, index: int) -> slice:
    """Return the longest run of True that contains `index`."""
    gaps = np.flatnonzero(~is_member)
    return slice(gaps[gaps < index].max(initial=-1) + 1, gaps[gaps > index].min(initial=len(is_member)))
