"""Least squares for many responses at once, with bias-reduced cluster-robust errors (CR2, or HC2 without clusters).

statsmodels fits one response at a time, and its clustered errors have neither the leverage correction nor the
Satterthwaite degrees of freedom that keep a test's level when a group has few clusters.
A contrast is a vector of weights on the coefficients.
"""

import numpy as np
from scipy import sparse

LEVERAGE_TOLERANCE = 1e-7  # A leverage this near to 1 is 1: the fit is exact, and the residual shows no error.
# The residuals of two clusters are correlated only if both have high leverage. Pairs beyond these many are left out of
# the degrees of freedom, which keeps the time linear.
MAX_CORRELATED_CLUSTERS = 300


class Regression:
    """All that depends only on the design `matrix`, which has full rank, and on the rows' `cluster_codes`."""

    def __init__(self, matrix: np.ndarray, cluster_codes: np.ndarray) -> None:
        self._basis, triangle = np.linalg.qr(matrix)
        self._inverse = np.linalg.inv(triangle)
        sizes = np.bincount(cluster_codes)
        self._order = np.argsort(cluster_codes, kind="stable")
        self._offsets = np.append(0, sizes.cumsum())
        self.membership = sparse.csr_array((np.ones(len(matrix)), self._order, self._offsets))  # clusters x rows
        # Multiply each cluster's rows by (I - H)^(-1/2), where H is its block of the hat matrix.
        self._adjusted_basis = np.empty(matrix.shape)
        for size in np.unique(sizes):
            rows = self._order[self._offsets[:-1][sizes == size, None] + np.arange(size)]
            left, singular_values, right = np.linalg.svd(self._basis[rows], full_matrices=False)
            variances = 1 - singular_values**2
            scales = singular_values / np.sqrt(np.where(variances > LEVERAGE_TOLERANCE, variances, np.inf))
            self._adjusted_basis[rows] = (left * scales[:, None]) @ right

    def compute_coefficients(self, responses: np.ndarray) -> np.ndarray:
        return np.asarray(self._inverse @ (self._basis.T @ responses))

    def compute_residuals(self, responses: np.ndarray) -> np.ndarray:
        return np.asarray(responses - self._basis @ (self._basis.T @ responses))

    def compute_row_weights(self, contrast: np.ndarray) -> np.ndarray:
        """Return the weight of each row's response in the estimate of `contrast`."""
        return np.asarray(self._basis @ (contrast @ self._inverse))

    def _build_cluster_weights(self, contrast: np.ndarray) -> sparse.csr_array:
        """Return the matrix (clusters x rows) that turns residuals into each cluster's part of the error."""
        weights = self._adjusted_basis @ (contrast @ self._inverse)
        return sparse.csr_array((weights[self._order], self._order, self._offsets))

    def compute_cluster_variances(self, contrast: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """Return each cluster's part of the robust variance of `contrast`, as clusters x responses."""
        return np.asarray(np.square(self._build_cluster_weights(contrast) @ residuals))

    def compute_degrees_of_freedom(self, contrast: np.ndarray) -> float:
        """Return NaN if the variance cannot be estimated, because `contrast` depends on a level with one cluster."""
        weights = self._build_cluster_weights(contrast)
        projections = weights @ self._basis
        overlaps = np.einsum("ij,ij->i", projections, projections)
        # The covariance matrix of the clusters' parts under independent, equal errors has this diagonal.
        diagonal = weights.power(2).sum(axis=1) - overlaps
        if not np.isclose(diagonal.sum(), np.square(contrast @ self._inverse).sum(), rtol=1e-4, atol=0):
            return np.nan
        largest = projections[np.argsort(overlaps)[-MAX_CORRELATED_CLUSTERS:]]
        off_diagonal = np.triu(largest @ largest.T, 1)
        return float(diagonal.sum() ** 2 / (diagonal @ diagonal + 2 * np.square(off_diagonal).sum()))
