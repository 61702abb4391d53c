"""Remove duplicates and boilerplate from a count matrix. Every chain finds them, so they would count as topics."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ldarepro import validation
from ldarepro.seeds import create_rng

# L1 distance per distinct word. Two documents on one subject are at about 1, and duplicates are far closer.
MAX_DUPLICATE_DISTANCE = 0.2
# Only documents with the same signature in some band are compared. A pair with a Jaccard similarity of 0.9 is compared
# with probability 1 - (1 - 0.9^4)^6, which is over 0.99.
MINHASH_BANDS, MINHASH_BAND_SIZE = 6, 4

MIN_SPAN_WORDS = 4  # Fewer co-occurring words are a name or a phrase, and belong to a topic.
MIN_SPAN_DOCUMENT_FRACTION, MIN_SPAN_DOCUMENT_COUNT = 0.05, 10  # A rarer span is too small to form a topic.
# Among the documents with a span's rarest word, the fraction that must contain each of its other words,
MIN_SPAN_COOCCURRENCE = 0.95  # which is below 1 since a few use the rarest word in another context,
MIN_SPAN_FIXED_COUNT_FRACTION = 0.75  # and with the same count. No positive Poisson count has a probability over 0.37.
MIN_UNSHARED_TOKENS = 3  # in the median document with a span. With fewer, those documents are near-duplicates.
# A span that is specific to one subject joins that subject's topic, which is harmless. Boilerplate is in most
# documents, or the other words of its documents have at least this cosine similarity with the remaining documents.
MIN_SPAN_CONTEXT_SIMILARITY = 0.8
SPAN_SAMPLE_SIZE = 2000  # Enough documents to detect any span that is in MIN_SPAN_DOCUMENT_FRACTION of them.


class BoilerplateSpan(NamedTuple):
    """Boilerplate as a bag of words: its column indices in the corpus, and the count of each."""

    words: list[int]
    times: list[int]

    def find_rows(self, counts: sparse.csr_array) -> np.ndarray:
        """Return a mask of the documents that contain the whole span and at least one other token."""
        contains_span = (counts[:, self.words].toarray() >= self.times).all(axis=1)
        return np.asarray(contains_span & (counts.sum(axis=1) > sum(self.times)))

    def remove_from(self, counts: sparse.csr_array) -> sparse.csr_array:
        indicator = sparse.csr_array(self.find_rows(counts)[:, None].astype(np.int64))
        row = sparse.csr_array((self.times, self.words, [0, len(self.words)]), shape=(1, counts.shape[1]))
        return counts - indicator @ row


class DeduplicatedCorpus(NamedTuple):
    """The counts to model: no duplicates, no boilerplate, and only the words that still occur."""

    counts: sparse.csr_array
    rows: np.ndarray  # for each of the corpus's documents, its row of `counts`, or -1 if it has no words
    words: np.ndarray  # for each column of `counts`, the corpus's column
    spans: list[BoilerplateSpan]

    @property
    def first_rows(self) -> np.ndarray:
        """For each row of `counts`, the first of the corpus's documents that it stands for."""
        rows, first_indices = np.unique(self.rows, return_index=True)
        return first_indices[rows >= 0]

    @classmethod
    def from_counts(cls, counts: sparse.csr_array, pruned_counts: sparse.csr_array | None = None) -> DeduplicatedCorpus:
        """Deduplicate `counts`. `pruned_counts` has the pruned words, which may be two documents' only difference."""
        # Boilerplate is removed first, since short documents that share a long footer look like near-duplicates.
        spans = _find_spans(counts)
        counts = remove_spans(counts, spans)
        unpruned = counts if pruned_counts is None else sparse.hstack([counts, pruned_counts], format="csr")
        unique_rows, rows = _find_duplicates(unpruned)
        counts = counts[unique_rows]
        words = np.flatnonzero(counts.sum(axis=0))
        return cls(validation.check_count_matrix(counts[:, words]), rows, words, spans)

    @property
    def duplicate_count(self) -> int:
        return int(np.count_nonzero(self.rows >= 0) - self.counts.shape[0])


def remove_spans(counts: sparse.csr_array, spans: Sequence[BoilerplateSpan]) -> sparse.csr_array:
    for span in spans:
        counts = span.remove_from(counts)
    return counts


def _find_duplicates(counts: sparse.csr_array, band_count: int = MINHASH_BANDS) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row of each set of duplicates, and each row's index among those (-1 for an empty row)."""
    nonempty_rows = np.flatnonzero(np.diff(counts.indptr))
    documents = counts[nonempty_rows]
    sizes = np.diff(documents.indptr)
    representatives = np.arange(len(nonempty_rows))
    for signatures in _compute_signatures(documents, band_count):
        remaining = np.flatnonzero(representatives == np.arange(len(nonempty_rows)))
        _, first_indices, buckets = np.unique(signatures[remaining], return_index=True, return_inverse=True)
        earlier = remaining[first_indices[buckets]]
        later, earlier = remaining[remaining != earlier], earlier[remaining != earlier]
        distances = abs(documents[later] - documents[earlier]).sum(axis=1)
        is_duplicate = distances <= MAX_DUPLICATE_DISTANCE * np.minimum(sizes[later], sizes[earlier])
        representatives[later[is_duplicate]] = earlier[is_duplicate]
        representatives = representatives[representatives]

    unique_rows, inverse = np.unique(representatives, return_inverse=True)
    rows = np.full(counts.shape[0], -1)
    rows[nonempty_rows] = inverse
    return nonempty_rows[unique_rows], rows


def _compute_signatures(counts: sparse.csr_array, band_count: int) -> list[np.ndarray]:
    """Return arrays of one hash per document: first for exact duplicates, then for each MinHash band."""
    rng = create_rng("copies")
    row_offsets = counts.indptr[:-1]

    def draw_word_hashes() -> np.ndarray:
        return np.asarray(rng.randint(2**64, size=counts.shape[1], dtype=np.uint64)[counts.indices])

    signatures = [np.add.reduceat(draw_word_hashes() * counts.data.astype(np.uint64), row_offsets)]
    for _ in range(band_count):
        min_hashes = [np.minimum.reduceat(draw_word_hashes(), row_offsets) for _ in range(MINHASH_BAND_SIZE)]
        signatures.append(np.bitwise_xor.reduce(min_hashes))
    return signatures


def _find_spans(counts: sparse.csr_array) -> list[BoilerplateSpan]:
    unique_rows, _ = _find_duplicates(counts, band_count=0)
    sample = counts[create_rng("boilerplate").permutation(unique_rows)[:SPAN_SAMPLE_SIZE]]
    min_documents = max(MIN_SPAN_DOCUMENT_COUNT, MIN_SPAN_DOCUMENT_FRACTION * sample.shape[0])
    document_frequencies = np.bincount(sample.indices, minlength=counts.shape[1])
    frequent_words = np.flatnonzero(document_frequencies >= min_documents)
    table = sample[:, frequent_words].toarray()

    spans = []
    for anchor in np.argsort(document_frequencies[frequent_words], kind="stable"):
        rows = np.flatnonzero(table[:, anchor])
        if len(rows) < min_documents:
            continue
        columns, span_counts = _find_fixed_counts(table[rows])
        if anchor not in columns or len(columns) < MIN_SPAN_WORDS:
            continue
        shared_tokens = np.minimum(table[rows], np.median(table[rows], axis=0)).sum(axis=1)
        if np.median(sample[rows].sum(axis=1) - shared_tokens) < MIN_UNSHARED_TOKENS:
            continue
        if not _is_subject_independent(np.delete(table, columns, axis=1), rows):
            continue
        span = BoilerplateSpan(frequent_words[columns].tolist(), span_counts.tolist())
        table[np.ix_(span.find_rows(sample), columns)] -= span_counts
        sample = span.remove_from(sample)
        spans.append(span)
    return spans


def _is_subject_independent(other_word_counts: np.ndarray, rows: np.ndarray) -> bool:
    """Return whether `rows` are most of the documents, or use about the same words as the remaining documents."""
    if 2 * len(rows) > len(other_word_counts):
        return True
    inside = other_word_counts[rows].sum(axis=0)
    outside = other_word_counts.sum(axis=0) - inside
    return bool(inside @ outside >= MIN_SPAN_CONTEXT_SIMILARITY * np.linalg.norm(inside) * np.linalg.norm(outside))


def _find_fixed_counts(documents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns that have the same positive count in nearly all `documents`, and those counts."""
    columns = np.flatnonzero((documents > 0).mean(axis=0) >= MIN_SPAN_COOCCURRENCE)
    median_counts = np.median(documents[:, columns], axis=0).astype(np.int64)
    is_fixed = (documents[:, columns] == median_counts).mean(axis=0) >= MIN_SPAN_FIXED_COUNT_FRACTION
    return columns[is_fixed], median_counts[is_fixed]
