"""Corpora drawn from LDA's generative model."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ldarepro import validation
from ldarepro.seeds import create_rng
from ldarepro.validation import Prior

# Peak memory, temporary arrays included.
GENERATOR_BYTES_PER_PROBABILITY = 32
GENERATOR_BYTES_PER_TOKEN = 64


class Generated(NamedTuple):
    """A corpus of D documents and W words, and the k topics that generated it.

    Attributes
    ----------
    counts : scipy.sparse.csr_array of shape (D, W)
        How often each word occurs in each document.
    theta : ndarray of shape (D, k)
        Each document's true mixture of topics. Rows sum to 1.
    phi : ndarray of shape (k, W)
        Each topic's true distribution over the words. Rows sum to 1.
    """

    counts: sparse.csr_array
    theta: np.ndarray
    phi: np.ndarray


def generate(
    k: int = 20,
    alpha: ArrayLike = 0.1,
    beta: ArrayLike = 0.1,
    n_docs: int = 1000,
    n_words: int = 1000,
    doc_length: float = 100,
    seed: int = 0,
) -> Generated:
    """Draw a corpus with `k` topics from latent Dirichlet allocation.

    The defaults are those of the paper's corpora.

    Parameters
    ----------
    k : int
        The number of topics, at least 2.
    alpha : float or array of shape (k,)
        Each document's mixture is drawn from Dirichlet(`alpha`). The smaller it is, the fewer topics a document has.
    beta : float or array of shape (n_words,)
        Each topic is drawn from Dirichlet(`beta`). The smaller it is, the fewer words a topic has.
    n_docs : int
        The number of documents.
    n_words : int
        The size of the vocabulary. Some words may never occur.
    doc_length : float
        Each document's number of tokens is drawn from Poisson(`doc_length`).
    seed : int
        A seed gives the same corpus on every machine.

    Returns
    -------
    Generated
        The counts, with the true `theta` and `phi`.

    References
    ----------
    Blei, Ng and Jordan (2003), "Latent Dirichlet allocation", Journal of Machine Learning Research 3.

    Examples
    --------
    >>> import ldarepro
    >>> data = ldarepro.generate(k=3, n_docs=50, n_words=200)
    >>> data.counts.shape, data.theta.shape, data.phi.shape
    ((50, 200), (50, 3), (3, 200))
    """
    k = validation.check_integer("k", k, 2, validation.MAX_TOPICS)
    n_docs = validation.check_integer("n_docs", n_docs, 1)
    n_words = validation.check_integer("n_words", n_words, 1)
    alpha = validation.check_prior("alpha", alpha, k)
    beta = validation.check_prior("beta", beta, n_words)
    doc_length = validation.check_prior("doc_length", doc_length)
    seed = validation.check_integer("seed", seed, 0)
    probability_bytes = GENERATOR_BYTES_PER_PROBABILITY * k * (n_docs + n_words)
    token_bytes = GENERATOR_BYTES_PER_TOKEN * n_docs * doc_length
    validation.check_memory(probability_bytes + token_bytes, "This corpus")

    rng = create_rng("corpus", seed)
    phi = sample_dirichlet(beta, (k, n_words), rng)
    theta = sample_dirichlet(alpha, (n_docs, k), rng)
    lengths = rng.poisson(doc_length, n_docs)
    return Generated(sample_counts(theta, phi, lengths, rng), theta, phi)


def sample_dirichlet(concentration: Prior, shape: tuple[int, int], rng: np.random.RandomState) -> np.ndarray:
    """Sample Dirichlet rows. Gamma(a) is drawn as Gamma(a + 1) * U^(1/a) in log space, so that it cannot underflow."""
    log_gammas = np.log(rng.standard_gamma(concentration + 1, shape))
    log_uniforms = -rng.standard_exponential(shape)
    log_weights = log_gammas + log_uniforms / concentration
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def sample_counts(
    theta: np.ndarray, phi: np.ndarray, lengths: np.ndarray, rng: np.random.RandomState
) -> sparse.csr_array:
    """Sample each token's topic from its document's row of `theta`, then its word from that topic's row of `phi`."""
    docs = np.repeat(np.arange(len(theta)), lengths)
    topics = _sample_categorical(theta, docs, rng)
    words = _sample_categorical(phi, topics, rng)
    ones = np.ones(len(docs), np.int64)
    return sparse.csr_array((ones, (docs, words)), shape=(len(theta), phi.shape[1]))


def _sample_categorical(distributions: np.ndarray, rows: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    """Return, for each token i, one sample from `distributions[rows[i]]`."""
    uniforms = rng.random_sample(len(rows))
    end_offsets = np.cumsum(np.bincount(rows, minlength=len(distributions)))
    tokens_by_row = np.split(np.argsort(rows, kind="stable"), end_offsets[:-1])
    samples = np.empty(len(rows), np.int64)
    for distribution, tokens in zip(distributions, tokens_by_row, strict=True):
        boundaries = np.cumsum(distribution)[:-1]
        samples[tokens] = np.searchsorted(boundaries, uniforms[tokens], side="right")
    return samples
