"""How each kind of corpus is scored and fitted, and the choice among those strategies."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

MIN_MIXED_LENGTH = 300  # tokens. A longer document has several subjects, so a cluster of such is not one topic.
# The silhouette of the chains' profiles falls with k. Without that, each doubling must add this much of the best gain.
DOUBLING_COST = 0.1


class Strategy(NamedTuple):
    # If True, the score includes the clusters' silhouette, and models start from the clusters. If not, from a chain.
    uses_clusters: bool
    uses_embeddings: bool
    doubling_cost: float
    finishing_sweeps: int


CHAIN_STRATEGY = Strategy(uses_clusters=False, uses_embeddings=False, doubling_cost=DOUBLING_COST, finishing_sweeps=20)
# The finishing chains only spread each document over its topics, and each sweep undoes some of what clusters added.
CLUSTER_STRATEGY = Strategy(uses_clusters=True, uses_embeddings=False, doubling_cost=0, finishing_sweeps=8)
# One sweep, because the sampler sees only the words.
EMBEDDING_STRATEGY = Strategy(uses_clusters=True, uses_embeddings=True, doubling_cost=DOUBLING_COST, finishing_sweeps=1)


def choose_strategy(counts: sparse.csr_array, *, has_embeddings: bool) -> Strategy:
    """Return the strategy for a corpus whose topics are not counted."""
    if has_embeddings:
        return EMBEDDING_STRATEGY
    return CHAIN_STRATEGY if np.median(counts.sum(axis=1)) >= MIN_MIXED_LENGTH else CLUSTER_STRATEGY
