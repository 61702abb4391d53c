"""Estimate the number of topics from the singular values of a count matrix."""

import numpy as np
from scipy import sparse


def compute_singular_values(counts: sparse.csr_array) -> tuple[np.ndarray, float]:
    """Return the standardised residuals' singular values, descending, and the noise edge sqrt(D) + sqrt(W)."""
    table = counts[counts.sum(axis=1) > 0][:, counts.sum(axis=0) > 0].toarray()
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    residuals = (table - expected) / np.sqrt(expected)
    return np.linalg.svd(residuals, compute_uv=False), float(np.sqrt(table.shape).sum())


def estimate_topic_count(counts: sparse.csr_array) -> int:
    values, noise_edge = compute_singular_values(counts)
    return int((values > noise_edge).sum()) + 1
