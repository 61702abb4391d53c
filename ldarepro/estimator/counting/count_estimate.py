"""Convert the rounds of a topic count into an `Estimate`."""

import math

from ldarepro.estimator.counting import topic_count
from ldarepro.estimator.counting.burstiness import MIN_DOCUMENTS_PER_TOPIC
from ldarepro.estimator.counting.topic_count import Round
from ldarepro.estimator.estimate import Basis, Estimate

# A coefficient of variation. Below it, the stable topics' sizes predict the sizes of the undetected topics.
MAX_EVEN_SIZE_VARIATION = 0.33
MAX_RESIDUAL_FRACTION = 0.15  # of the tokens. More than this, with uneven sizes, indicates further, smaller topics.
# The fraction of the estimate that must be stable topics for its error to be under 10%.
MIN_STABLE_FRACTION_IF_EVEN, MIN_STABLE_FRACTION_IF_UNEVEN = 0.75, 0.9
MIN_WORDS_PER_TOPIC = 3  # With a smaller vocabulary, two topics can have nearly the same words, and be counted as one.
MISCOUNT_RATE = 0.03  # About this fraction of topics is counted twice or missed.


def has_long_tail(last_round: Round) -> bool:
    """Return whether ever smaller topics remain beyond the stable ones, so that there is no true count."""
    return (
        last_round.stable_count >= topic_count.MIN_STABLE_COUNT
        and last_round.residual_fraction > MAX_RESIDUAL_FRACTION
        and last_round.size_variation > MAX_EVEN_SIZE_VARIATION
    )


def build_count_estimate(rounds: tuple[Round, ...], max_k: int, shape: tuple[int, int], misfit: float) -> Estimate:
    """Return the estimate and its range. `shape` is the corpus's (documents, words)."""
    summary = topic_count.summarize_rounds(list(rounds))

    def build_estimate(k: float, low: float, high: float, basis: Basis) -> Estimate:
        k = min(max_k, round(k))
        low = max(1, min(k, round(low)))
        return Estimate(k, low, max(k, high), high < math.inf, basis, misfit=misfit, rounds=rounds)

    if summary.stable_count < topic_count.MIN_STABLE_COUNT:
        return build_estimate(1, 1, math.inf, "none")
    is_underfitted_at_max_k = (
        summary.fitted_count == max_k and summary.is_underfitted and summary.k > topic_count.MAX_USED_FRACTION * max_k
    )
    if round(summary.k) >= max_k or is_underfitted_at_max_k:
        return build_estimate(max_k, summary.stable_count, math.inf, "capped")

    low = (1 - MISCOUNT_RATE) * summary.stable_count
    document_count, word_count = shape
    may_be_missing = document_count < MIN_DOCUMENTS_PER_TOPIC * summary.k  # A topic may then occur in no document.
    may_be_merged = (
        summary.excess_repeats > topic_count.MAX_EXCESS_REPEATS or word_count < MIN_WORDS_PER_TOPIC * summary.k
    )
    if may_be_missing or may_be_merged:
        return build_estimate(summary.k, low, math.inf, "extrapolated")
    if summary.is_converged:
        high = round((1 + MISCOUNT_RATE) * summary.k + summary.residual_count)
        return build_estimate(summary.k, low, high, "counted")
    is_even = summary.size_variation < MAX_EVEN_SIZE_VARIATION
    if summary.stable_count < (MIN_STABLE_FRACTION_IF_EVEN if is_even else MIN_STABLE_FRACTION_IF_UNEVEN) * summary.k:
        return build_estimate(summary.k, low, math.inf, "extrapolated")
    high = math.ceil(summary.k + topic_count.RESIDUAL_FACTOR * summary.residual_count + 1)
    return build_estimate(summary.k, low, high, "extrapolated")
