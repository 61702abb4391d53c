"""Each independent chain's shares, for checking whether a finding depends on the random start."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np


class ChainShares(NamedTuple):
    """The first two fields are as in `ChainSummary`, and `rows` as in `DeduplicatedCorpus`."""

    top_topics: np.ndarray
    top_shares: np.ndarray
    rows: np.ndarray
    k: int

    def iterate_shares(self, lengths: np.ndarray, alpha_sum: float) -> Iterator[np.ndarray]:
        """Yield each chain's shares (documents x k), shrunk toward their means as much as the model's prior does."""
        token_weights = (lengths * (self.rows >= 0) / (lengths + alpha_sum))[:, None]
        for chain in range(self.top_topics.shape[1]):
            shares = np.zeros((len(self.top_topics), self.k))
            np.put_along_axis(shares, self.top_topics[:, chain], self.top_shares[:, chain], axis=1)
            shares /= shares.sum(axis=1, keepdims=True)
            yield token_weights * shares[self.rows] + (1 - token_weights) * shares.mean(axis=0)
