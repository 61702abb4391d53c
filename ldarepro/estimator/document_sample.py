"""The documents that a search runs on: all of a small corpus, or a growing sample of a large one."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ldarepro.estimator.counting.burstiness import MIN_DOCUMENTS_PER_TOPIC
from ldarepro.estimator.hierarchy import build_membership
from ldarepro.metrics.likelihood import split_rows
from ldarepro.seeds import compute_digest, create_rng

# The first sample has the size of the corpora that the rule for k was developed on.
FIRST_SAMPLE_TOKENS, MIN_SAMPLE_DOCUMENTS, MAX_FIRST_SAMPLE_DOCUMENTS = 300_000, 2_000, 10_000
MIN_SAMPLED_RATIO = 4  # of a corpus's size to the first sample's. Two samples of a smaller one would save little.
UNUSUAL_FRACTION = 0.05  # of each later sample: about the share of one topic, so that a rare subject can have one
WORD_PSEUDO_COUNT = 0.1  # for each word in each cluster, so that no document is impossible


class DocumentSample(NamedTuple):
    rows: np.ndarray  # ascending, in the whole corpus
    words: np.ndarray  # the columns that those rows use
    counts: sparse.csr_array
    name: str  # for stored results; empty for the whole corpus

    @classmethod
    def from_rows(cls, counts: sparse.csr_array, rows: np.ndarray) -> DocumentSample:
        if len(rows) == counts.shape[0]:
            return cls(np.arange(len(rows)), np.arange(counts.shape[1]), counts, "")
        rows = np.sort(rows)
        sampled_counts = counts[rows]
        words = np.unique(sampled_counts.indices)
        return cls(rows, words, sampled_counts[:, words], f"sample-{compute_digest(rows)}")


def count_first_sample(counts: sparse.csr_array, max_k: int) -> int:
    """Return the number of documents in the first sample, which may be all."""
    document_count = counts.shape[0]
    size = min(math.ceil(FIRST_SAMPLE_TOKENS * document_count / counts.sum()), MAX_FIRST_SAMPLE_DOCUMENTS)
    size = max(size, MIN_SAMPLE_DOCUMENTS, MIN_DOCUMENTS_PER_TOPIC * max_k)
    return size if document_count > MIN_SAMPLED_RATIO * size else int(document_count)


def draw_first_sample(counts: sparse.csr_array, max_k: int, seed: int) -> DocumentSample:
    order = create_rng("document sample", seed).permutation(counts.shape[0])
    return DocumentSample.from_rows(counts, order[: count_first_sample(counts, max_k)])


def grow_sample(counts: sparse.csr_array, sample: DocumentSample, clusters: np.ndarray, seed: int) -> DocumentSample:
    """Return twice as many documents: those that the `clusters` of `sample` explain worst, and random others."""
    size = min(2 * len(sample.rows), counts.shape[0])
    cluster_counts = build_membership(clusters, int(clusters.max()) + 1) @ counts[sample.rows]
    _, log_likelihoods = classify_documents(counts, cluster_counts.toarray())
    lengths = counts.sum(axis=1)
    # A standard score, so that a short document with one rare word is not unusual.
    residuals = (log_likelihoods - lengths * log_likelihoods.sum() / lengths.sum()) / np.sqrt(lengths)
    unusual_rows = residuals.astype(np.float32).argsort(kind="stable")[: round(UNUSUAL_FRACTION * size)]
    order = create_rng("document sample", seed).permutation(counts.shape[0])
    return DocumentSample.from_rows(counts, np.append(unusual_rows, order[~np.isin(order, unusual_rows)])[:size])


def classify_documents(counts: sparse.csr_array, cluster_counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each document's cluster and log-likelihood, by naive Bayes. `cluster_counts` is clusters x words."""
    smoothed = cluster_counts + WORD_PSEUDO_COUNT
    totals = smoothed.sum(axis=1)
    log_phi = np.ascontiguousarray(np.log(smoothed / totals[:, None]).T)
    clusters, log_likelihoods = [], []
    for rows in split_rows(counts.shape[0]):
        scores = counts[rows] @ log_phi + np.log(totals / totals.sum())
        clusters.append(scores.astype(np.float32).argmax(axis=1))  # Single precision ties alike on every machine.
        log_likelihoods.append(scores.max(axis=1))
    return np.concatenate(clusters), np.concatenate(log_likelihoods)
