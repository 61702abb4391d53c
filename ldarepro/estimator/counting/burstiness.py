"""Test whether LDA fits a corpus, by its burstiness: how often a word is repeated within a document.

Under LDA, a topic's tokens are independent draws, so permuting the words within each topic should leave each word's
number of repeats about the same. Real text deviates in both directions: an article repeats its rare words far more
often, and a title hardly repeats any.
"""

import numpy as np
from scipy import sparse

from ldarepro.gibbs.batches import plan_batches
from ldarepro.gibbs.fitting import Settings, run_batch
from ldarepro.gibbs.state import Sample, Tokens
from ldarepro.seeds import create_rng
from ldarepro.tasks import NULL_CONTEXT, TaskContext

# In development, no real corpus was below the first threshold, and no generated corpus reached the second.
MAX_LDA_BURSTINESS, MIN_NON_LDA_BURSTINESS = 0.05, 0.1
MIN_EXPECTED_REPEATS = 500  # over all words. With fewer, a few hundred short real texts can pass the test by chance.
MAX_BURSTINESS_K = 128  # Too few topics would also cause repeats, so the test fits many.
# A topic of fewer documents would explain any repeats, and chains would agree on it for its rare words alone.
MIN_DOCUMENTS_PER_TOPIC = 8
# A small corpus has too few repeats of any one word, so the relative excess of their total is tested too. Far more true
# topics than fitted ones also give an excess, but a low statistic. In development, the product then stayed below this.
MAX_LDA_EXCESS_PRODUCT, MIN_EXCESS_STANDARD_ERRORS = 0.015, 5
BURSTINESS_SWEEPS = 100  # The repeats converge long before the topics do.


def compute_burstiness_statistic(counts: sparse.csr_array, seed: int, context: TaskContext = NULL_CONTEXT) -> float:
    """Return 0 if words repeat as LDA predicts, and up to 1 if not.

    With fewer than MIN_EXPECTED_REPEATS, the result is at least MAX_LDA_BURSTINESS. For a small corpus with far too
    many repeats in total, it is at least MIN_NON_LDA_BURSTINESS.
    """
    tokens = Tokens.from_counts(counts)
    k = max(2, min(MAX_BURSTINESS_K, tokens.n_docs // MIN_DOCUMENTS_PER_TOPIC))
    settings = Settings(sweeps=BURSTINESS_SWEEPS, keep=BURSTINESS_SWEEPS, priors="learned")
    [batch] = plan_batches(tokens, [settings.create_chain(k, seed)], jobs=1, sweeps=BURSTINESS_SWEEPS)
    [fit] = run_batch(tokens, batch, settings, context)

    permuted_words = np.empty_like(tokens.words)
    sort_keys = create_rng("repeats", seed).random_sample(len(permuted_words))
    permuted_words[np.argsort(fit.z, kind="stable")] = tokens.words[np.lexsort((sort_keys, fit.z))]
    repeats, expected = _count_repeats(fit, tokens.words), _compute_expected_repeats(fit)
    # Pairs grow with the square of a word's count, and common words would dominate an unweighted sum.
    weights = 1 / counts.sum(axis=0).clip(min=1)  # Shortening a long document can leave a word with no token.

    def compute_distance(observed: np.ndarray) -> float:
        totals = observed + expected
        if not totals.any():
            return 0.0
        chi_square_terms = np.divide((observed - expected) ** 2, totals, out=np.zeros_like(totals), where=totals > 0)
        return float(weights @ chi_square_terms / (weights @ totals))

    statistic = compute_distance(repeats) - compute_distance(_count_repeats(fit, permuted_words))
    excess = weights @ (repeats - expected)
    has_excess = excess > MIN_EXCESS_STANDARD_ERRORS * np.sqrt(weights**2 @ expected)
    if k < MAX_BURSTINESS_K and has_excess and statistic * excess > MAX_LDA_EXCESS_PRODUCT * (weights @ expected):
        return max(statistic, MIN_NON_LDA_BURSTINESS)
    return statistic if expected.sum() >= MIN_EXPECTED_REPEATS else max(statistic, MAX_LDA_BURSTINESS)


def _count_repeats(fit: Sample, words: np.ndarray) -> np.ndarray:
    """Return, for each word, the number of pairs of its tokens that share a document and a topic."""
    n_words = fit.tokens.n_words
    cells, sizes = np.unique((fit.tokens.docs.astype(np.int64) * fit.k + fit.z) * n_words + words, return_counts=True)
    return np.bincount(cells % n_words, _count_pairs(sizes), n_words)


def _compute_expected_repeats(fit: Sample) -> np.ndarray:
    all_pairs = _count_pairs(fit.topic_word_counts.sum(axis=1))
    same_document_fraction = _count_pairs(fit.doc_topic_counts).sum(axis=0) / np.maximum(all_pairs, 1)
    return np.asarray(same_document_fraction @ _count_pairs(fit.topic_word_counts))


def compute_excess_repeats(fit: Sample, prior_pairs: float) -> float:
    """Return the ratio of observed to expected repeats over all words, with `prior_pairs` added to both."""
    return float(
        (_count_repeats(fit, fit.tokens.words).sum() + prior_pairs)
        / (_compute_expected_repeats(fit).sum() + prior_pairs)
    )


def _count_pairs(sizes: np.ndarray) -> np.ndarray:
    return np.asarray(sizes * (sizes - 1) / 2)
