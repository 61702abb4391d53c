"""Count the topics of a corpus that LDA fits: fit too many, and count those that match across chains."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ldarepro.estimator.counting.burstiness import compute_excess_repeats
from ldarepro.estimator.counting.ensemble import ENSEMBLE_CHAINS, Ensemble
from ldarepro.estimator.counting.topic_matching import MIN_STABLE_MATCH, MIN_STRONG_MATCH, TopicMatches
from ldarepro.gibbs.state import Sample, Tokens
from ldarepro.tasks import NULL_CONTEXT, TaskContext

COUNTING_VERSION = 2  # Raise it, and ESTIMATOR_VERSION, when a seed's count changes. Recorded studies depend on it.
INITIAL_K = 64  # It is doubled until there are surplus topics, so it affects only the running time.
ROUND_SWEEPS = 400  # Enough for a low-signal topic to emerge, and for an unused topic's alpha to approach 0.
MAX_ROUNDS = 10  # Low-signal topics still emerge after this, but slowly.
MAX_ROUNDS_WITHOUT_MATCH = 3  # Stop if no topic is stable after these.
MAX_ROUNDS_TO_CONVERGE = 3  # if only a converged count is accepted. In development, each such count took no more.
AVERAGED_ROUND_COUNT = 3  # The last rounds, which are averaged if the count has not converged.

# Relative to the median size. Every chain fits the same noise, so noise topics can match, but only small ones.
MIN_STABLE_TOPIC_SIZE = 1 / 3
# If 90% of the stable topics match this well, no topic of their size is undetected.
MIN_CONVERGED_MATCH, CONVERGED_MATCH_QUANTILE = 0.95, 0.1
MAX_CONVERGED_RESIDUAL = 0.1  # of the tokens. A larger fraction outside stable topics could contain another topic.
MAX_CONVERGED_COUNT_CHANGE = 0.3  # between rounds, which allows one chain to gain or lose one topic
# Undetected topics are the smaller ones, and lose tokens to the stable topics. Fitted on development corpora.
RESIDUAL_FACTOR = 1.45
MIN_STABLE_COUNT = 1.5  # This rounds to two topics. A single topic is no structure.

# True topics that share one fitted topic make words repeat within documents.
MAX_EXCESS_REPEATS = 1.04  # With surplus topics, the ratio stays below this.
REPEAT_PRIOR_PAIRS = 1000  # With these added, two standard errors of the ratio stay below that for any corpus size.
MAX_USED_FRACTION = 0.9  # of the fitted topics
MIN_COUNT_FOR_MEDIAN_SIZE = 5  # With no more stable topics than this, their median size is unreliable.
SURPLUS_TOPIC_FRACTION, SURPLUS_TOPIC_COUNT = 0.12, 4  # kept when pruning, so that an undetected topic can emerge


class Round(NamedTuple):
    """The ensemble's statistics after one round of sweeps."""

    fitted_count: int  # topics in each chain
    stable_count: float  # topics that match across chains, per chain
    residual_count: float  # the tokens outside stable topics, divided by the median topic size
    residual_fraction: float  # those tokens' fraction of the corpus
    size_variation: float  # the coefficient of variation of the stable topics' sizes
    is_converged: bool  # nearly every stable topic is the same in every chain
    excess_repeats: float  # observed over expected repeats of words within a document and topic

    @property
    def k(self) -> float:
        return self.stable_count if self.is_converged else self.stable_count + RESIDUAL_FACTOR * self.residual_count

    @property
    def is_underfitted(self) -> bool:
        """Whether too few topics were fitted."""
        is_saturated = (
            self.stable_count > MIN_COUNT_FOR_MEDIAN_SIZE
            and self.stable_count + self.residual_count > MAX_USED_FRACTION * self.fitted_count
        )
        return is_saturated or self.excess_repeats > MAX_EXCESS_REPEATS

    @property
    def next_fitted_count(self) -> int:
        """The number of topics to fit next: the estimate plus a surplus."""
        if self.stable_count < MIN_STABLE_COUNT:
            return self.fitted_count
        target_count = max(
            (1 + SURPLUS_TOPIC_FRACTION) * self.k + 1, self.stable_count + self.residual_count + SURPLUS_TOPIC_COUNT
        )
        return min(self.fitted_count, int(target_count))


# The stored key and type of each field of `Round`, in order.
STORED_ROUND_DTYPE = [
    ("fitted", int),
    ("seen", float),
    ("unseen", float),
    ("unexplained", float),
    ("unevenness", float),
    ("sharp", bool),
    ("excess_repeats", float),
]


def encode_rounds(rounds: list[Round]) -> np.ndarray:
    return np.array(rounds, STORED_ROUND_DTYPE)


def decode_rounds(array: np.ndarray) -> list[Round]:
    return [Round(*row) for row in array.tolist()]


def count_topics(
    counts: sparse.csr_array,
    max_k: int,
    seed: int,
    context: TaskContext = NULL_CONTEXT,
    *,
    requires_convergence: bool = False,
) -> tuple[list[Round], list[Sample]]:
    """Double the topics until there are too many, then prune them, round by round, to a few more than are needed.

    Return the rounds, and each chain's state pruned to the estimated number of topics.
    """
    tokens = Tokens.from_counts(counts)
    # `fitted` is the next round's number of topics, and `age` the number of rounds since the ensemble was created.
    history = {"rounds": encode_rounds([]), "fitted": np.array(min(INITIAL_K, max_k)), "age": np.array(0)}
    history |= {name: value for name, value in context.checkpoint.load().items() if name in history}
    rounds, age = decode_rounds(history["rounds"]), int(history["age"])
    ensemble = Ensemble(tokens, int(history["fitted"]), seed, sweeps_done=age * ROUND_SWEEPS)
    context.on_progress(len(rounds) * ROUND_SWEEPS)
    while True:
        history = {"rounds": encode_rounds(rounds), "fitted": np.array(ensemble.k), "age": np.array(age)}
        matches = ensemble.run_round(ROUND_SWEEPS, context, history)
        current = compute_round(matches, compute_excess_repeats(ensemble.get_samples()[0], REPEAT_PRIOR_PAIRS))
        rounds.append(current)
        age += 1
        if age == 1 and current.is_underfitted and current.fitted_count < max_k:
            ensemble = Ensemble(tokens, min(2 * current.fitted_count, max_k), seed)
            age = 0
            continue
        is_count_constant = (
            age > 1
            and current.is_converged
            and rounds[-2].is_converged
            and abs(current.stable_count - rounds[-2].stable_count) < MAX_CONVERGED_COUNT_CHANGE
        )
        has_no_match = age >= MAX_ROUNDS_WITHOUT_MATCH and current.stable_count < 1
        has_failed_to_converge = requires_convergence and age >= MAX_ROUNDS_TO_CONVERGE and not current.is_converged
        if is_count_constant or has_no_match or has_failed_to_converge or age == MAX_ROUNDS:
            break
        ensemble.relabel_topics(matches.select_topics(current.next_fitted_count), current.next_fitted_count)

    k = min(max_k, max(2, round(summarize_rounds(rounds).k)))
    ensemble.relabel_topics(matches.select_topics(k), k)
    return rounds, ensemble.get_samples()


def summarize_rounds(rounds: list[Round]) -> Round:
    """Return the last round. Unless it converged, its counts are noisy and are averaged with the preceding rounds'."""
    last = rounds[-1]
    if last.is_converged:
        return last
    unconverged = [round_ for round_ in rounds[-AVERAGED_ROUND_COUNT:] if not round_.is_converged]
    return last._replace(
        stable_count=math.fsum(round_.stable_count for round_ in unconverged) / len(unconverged),
        residual_count=math.fsum(round_.residual_count for round_ in unconverged) / len(unconverged),
    )


def compute_round(matches: TopicMatches, excess_repeats: float) -> Round:
    sizes, median_size = matches.sizes, matches.median_size
    fitted_count = sizes.shape[1]
    if not median_size:
        return Round(
            fitted_count, 0, 0, residual_fraction=1, size_variation=0, is_converged=False, excess_repeats=excess_repeats
        )

    is_large = (matches.median_scores > MIN_STABLE_MATCH) & (sizes > MIN_STABLE_TOPIC_SIZE * median_size)
    is_shared = matches.chain_counts > 1
    is_stable = is_large | ((matches.median_scores > MIN_STRONG_MATCH) & is_shared)
    residual_tokens = float(sizes[~is_stable].sum())
    residual_fraction = residual_tokens / float(sizes.sum())
    low_score = np.quantile(matches.median_scores[is_large], CONVERGED_MATCH_QUANTILE)
    is_converged = bool(low_score >= MIN_CONVERGED_MATCH and residual_fraction < MAX_CONVERGED_RESIDUAL)

    stable_count = is_stable.sum() / ENSEMBLE_CHAINS
    if is_converged:
        # A chain can still lack a small topic. A topic with a strong match in two chains is real, and counts once.
        stable_count = max(stable_count, (1 / matches.chain_counts[is_shared]).sum())
    residual_count = residual_tokens / ENSEMBLE_CHAINS / median_size
    size_variation = float(sizes[is_stable].std() / sizes[is_stable].mean())
    return Round(
        fitted_count,
        float(stable_count),
        residual_count,
        residual_fraction,
        size_variation,
        is_converged,
        excess_repeats,
    )
