"""Match topics across independent chains, and merge the topics that one chain has split."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr, gammaln

from ldarepro.gibbs.state import Sample

MIN_TOPIC_TOKENS = 10  # A topic with fewer tokens is treated as empty.
MIN_SPLIT_SIMILARITY = 0.4  # Less similar topics of one chain are never a split topic, so the costly test is skipped.
# A match score is 0 at the similarity of the topic's nearest neighbour in the same chain, and 1 for an identical topic.
MIN_STABLE_MATCH = 0.7  # Topics that fit only noise seldom score higher.
MIN_STRONG_MATCH = 0.9  # Only tiny noise topics score higher.
# Relative to the median size. A smaller topic may fit a few documents' noise, which is the same for every chain.
MAX_TINY_TOPIC_SIZE = 0.1
MIN_STRONG_MATCH_IF_TINY = 0.98
MIN_NEIGHBOR_DISTANCE = 1e-3  # Keeps a match score from being 0 / 0.


def compute_profiles(counts: np.ndarray) -> np.ndarray:
    """Return each row's Pearson residuals against the column totals, normalized to length 1."""
    sizes = counts.sum(axis=1, keepdims=True)
    shares = counts.sum(axis=0) / sizes.sum()
    residuals = (counts - sizes * shares) / np.sqrt(np.where(shares > 0, shares, 1))
    residuals[sizes[:, 0] < MIN_TOPIC_TOKENS] = 0
    norms = np.linalg.norm(residuals, axis=1, keepdims=True)
    return np.asarray(residuals / np.where(norms > 0, norms, 1), np.float32)


def compute_pairwise_similarities(profiles: np.ndarray) -> np.ndarray:
    """Return the k x k cosine similarities, with 0 on the diagonal."""
    similarities: np.ndarray = profiles @ profiles.T
    np.fill_diagonal(similarities, 0)
    return similarities


def compute_match_scores(profiles: np.ndarray, other_chains: list[np.ndarray]) -> np.ndarray:
    """Return each topic's best match score in each of `other_chains`, as chains x k."""
    best_similarities = np.array([(profiles @ other.T).max(axis=1) for other in other_chains])
    neighbor_similarities = compute_pairwise_similarities(profiles).max(axis=1).clip(max=1 - MIN_NEIGHBOR_DISTANCE)
    return np.asarray((best_similarities - neighbor_similarities) / (1 - neighbor_similarities))


def merge_split_topics(sample: Sample, betas: np.ndarray) -> np.ndarray:
    """Return, for each topic, the index of the topic to merge it into (its own index if there is none).

    A topic can stay split by documents or by words for many sweeps. Each topic is merged into the most similar larger
    topic if that increases the posterior probability.
    """
    topic_word_counts, topic_doc_counts = sample.topic_word_counts, sample.doc_topic_counts.T
    sizes = topic_word_counts.sum(axis=1)
    similarities = np.maximum(
        compute_pairwise_similarities(compute_profiles(topic_word_counts)),
        compute_pairwise_similarities(compute_profiles(topic_doc_counts)),
    )

    def compute_log_probability(*topics: int) -> float:
        indices = list(topics)
        word_counts, doc_counts = topic_word_counts[indices].sum(axis=0), topic_doc_counts[indices].sum(axis=0)
        alpha = sample.alpha[indices].sum()
        word_term = (gammaln(word_counts + betas) - gammaln(betas)).sum() - gammaln(word_counts.sum() + betas.sum())
        return float(word_term + gammaln(betas.sum()) + (gammaln(doc_counts + alpha) - gammaln(alpha)).sum())

    def compute_assignment_entropy(a: int, b: int) -> float:
        """Approximate the log of the number of equally probable assignments of tokens to topics `a` and `b`."""
        is_in_pair = (sample.z == a) | (sample.z == b)
        docs, words = sample.tokens.docs[is_in_pair], sample.tokens.words[is_in_pair]
        weights = np.array([topic_doc_counts[j, docs] * topic_word_counts[j, words] / max(sizes[j], 1) for j in (a, b)])
        return float(entr(weights / weights.sum(axis=0)).sum())

    def should_merge(a: int, b: int) -> bool:
        if_split = compute_log_probability(a) + compute_log_probability(b) + compute_assignment_entropy(a, b)
        return compute_log_probability(a, b) > if_split

    merge_targets = np.arange(sample.k)
    order = np.argsort(-sizes, kind="stable")
    for rank, topic in enumerate(order[1:], 1):
        target = order[similarities[topic, order[:rank]].argmax()]
        if similarities[topic, target] > MIN_SPLIT_SIMILARITY and should_merge(topic, target):
            merge_targets[topic] = merge_targets[target]
    return merge_targets


class TopicMatches(NamedTuple):
    """The chains' topics after merging. Arrays are chains x k, and a topic that was merged into another has size 0."""

    merge_targets: np.ndarray
    sizes: np.ndarray
    median_size: float  # of the topics whose median score exceeds MIN_STABLE_MATCH, or 0 if there are none
    median_scores: np.ndarray  # over the other chains
    chain_counts: np.ndarray  # chains with a strong match for the topic, including the topic's chain

    @classmethod
    def from_counts(cls, counts: np.ndarray, merge_targets: np.ndarray) -> TopicMatches:
        """Merge and match the topics of `counts`, which is chains x k x words."""
        merged_counts = np.zeros(counts.shape, np.float32)
        for chain, topic in np.ndindex(merge_targets.shape):
            merged_counts[chain, merge_targets[chain, topic]] += counts[chain, topic]
        profiles = [compute_profiles(chain_table) for chain_table in merged_counts]
        scores = np.array(
            [compute_match_scores(profiles[c], [*profiles[:c], *profiles[c + 1 :]]) for c in range(len(profiles))]
        )
        sizes, median_scores = merged_counts.sum(axis=2), np.median(scores, axis=1)
        is_stable = median_scores > MIN_STABLE_MATCH
        median_size = np.median(sizes[is_stable]) if is_stable.any() else 0
        thresholds = np.where(sizes < MAX_TINY_TOPIC_SIZE * median_size, MIN_STRONG_MATCH_IF_TINY, MIN_STRONG_MATCH)
        return cls(merge_targets, sizes, float(median_size), median_scores, 1 + (scores > thresholds[:, None]).sum(1))

    def select_topics(self, k: int) -> np.ndarray:
        """Return new indices for each chain's best k topics (strong matches first, then by size), and -1 for others."""
        order = np.lexsort((-self.sizes, self.chain_counts < 2))
        ranks = np.take_along_axis(np.argsort(order), self.merge_targets, axis=1)
        return np.where(ranks < k, ranks, -1)
