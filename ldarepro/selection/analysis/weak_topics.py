"""Mark the topics that rest on one or two documents, or that independent chains do not find again."""

from collections.abc import Sequence

import numpy as np

MAX_TOP_TWO_FRACTION = 0.5  # of a topic's tokens. Above it, two documents say more about the topic than all the rest.
MIN_STABILITY = 0.4  # Below it, a chain's closest topic has under a quarter of the union of their documents.
FEW_DOCUMENTS_LABEL, UNSTABLE_LABEL = "one or two documents", "unstable"
WEAK_TOPIC_MARKER = "\N{DAGGER}"  # in figures, which have no space for the labels


def compute_top_two_fractions(doc_topic_counts: np.ndarray) -> np.ndarray:
    """Return the fraction of each topic's tokens that is in its two largest documents. It is 1 for an empty topic."""
    totals = doc_topic_counts.sum(axis=0, dtype=float)
    top_two = np.partition(doc_topic_counts, max(len(doc_topic_counts) - 2, 0), axis=0)[-2:].sum(axis=0)
    return np.asarray(np.divide(top_two, totals, out=np.ones_like(totals), where=totals > 0))


def list_weaknesses(top_two_fractions: np.ndarray, stability: np.ndarray) -> list[str]:
    """Return a label for each topic, which is empty if it has no weakness. NaN means that it is unknown."""
    return [
        FEW_DOCUMENTS_LABEL if fraction > MAX_TOP_TWO_FRACTION else UNSTABLE_LABEL if value < MIN_STABILITY else ""
        for fraction, value in zip(top_two_fractions, stability, strict=True)
    ]


def describe_weak_topics(weaknesses: Sequence[str], k: int) -> list[str]:
    """Return a flag for each kind of weakness that a topic of the model at `k` has."""
    causes = {
        FEW_DOCUMENTS_LABEL: "most tokens are in one or two documents",
        UNSTABLE_LABEL: f"the stability is under {MIN_STABILITY}, so another seed may give other topics",
    }
    return [
        f"At k = {k}, in topic{'s' * (len(numbers) > 1)} {', '.join(numbers)}, {cause}."
        for label, cause in causes.items()
        if (numbers := [str(number) for number, weakness in enumerate(weaknesses, 1) if weakness == label])
    ]
