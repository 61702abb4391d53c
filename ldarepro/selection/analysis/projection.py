"""Coordinates of topics in a plane, for pyLDAvis."""

import numpy as np
from scipy.spatial.distance import pdist, squareform


def project_topics(phi: np.ndarray) -> np.ndarray:
    """Return the first two principal coordinates of the topics' Jensen-Shannon divergences, with shape (k, 2).

    This is pyLDAvis's default. Its implementation calls `numpy.linalg.eig`, whose complex numbers JSON cannot hold.
    """
    divergences = squareform(np.nan_to_num(pdist(phi, "jensenshannon")) ** 2)
    centering = np.eye(len(phi)) - 1 / len(phi)
    eigenvalues, eigenvectors = np.linalg.eigh(-centering @ divergences**2 @ centering / 2)
    return np.asarray(eigenvectors * np.sqrt(eigenvalues.clip(min=0)))[:, [-1, -2]]
