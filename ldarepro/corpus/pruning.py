"""Select the words to keep, by document frequency and total count."""

import numpy as np
from scipy import sparse

from ldarepro.corpus.messages import format_count

MIN_DOCUMENTS_TO_PRUNE_RARE_WORDS = 100  # In a smaller corpus, a word with document frequency 1 is kept.
# Without a stop list, words in over half the documents are treated as stop words. In a smaller vocabulary or corpus
# than these minimums, they need not be function words.
MAX_DOC_SHARE_WITHOUT_STOP_LIST = 0.5
MIN_WORDS_TO_INFER_STOP_WORDS, MIN_DOCUMENTS_TO_INFER_STOP_WORDS = 1000, 10


def get_default_limits(
    document_count: int, word_count: int, *, lacks_stop_list: bool
) -> tuple[int | None, float | None]:
    """Return the defaults of `min_docs` and `max_doc_share` for text."""
    is_large = word_count >= MIN_WORDS_TO_INFER_STOP_WORDS and document_count >= MIN_DOCUMENTS_TO_INFER_STOP_WORDS
    return (
        2 if document_count >= MIN_DOCUMENTS_TO_PRUNE_RARE_WORDS else None,
        MAX_DOC_SHARE_WITHOUT_STOP_LIST if lacks_stop_list and is_large else None,
    )


def select_words(
    counts: sparse.csr_array, min_docs: int | None, max_doc_share: float | None, max_words: int | None
) -> tuple[np.ndarray, list[str]]:
    """Return a mask of shape (words,) of the words to keep, and a noun phrase for each set that was removed."""
    document_frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    is_kept = np.ones(counts.shape[1], bool)
    kept_counts, reasons = [len(is_kept)], []
    if min_docs:
        is_kept &= document_frequencies >= min_docs
        kept_counts.append(int(is_kept.sum()))
        reasons.append(f"found in fewer than {min_docs} documents")
    if max_doc_share:
        is_kept &= document_frequencies <= max_doc_share * np.count_nonzero(np.diff(counts.indptr))
        kept_counts.append(int(is_kept.sum()))
        reasons.append(f"found in more than {max_doc_share:.0%} of the documents")
    if max_words:
        is_kept &= np.argsort(np.argsort(-counts.sum(axis=0) * is_kept, kind="stable")) < max_words
        kept_counts.append(int(is_kept.sum()))
        reasons.append(f"outside the {max_words:,} most frequent")
    removals = zip((-np.diff(kept_counts)).tolist(), reasons, strict=True)
    return is_kept, [f"{format_count(count, 'word')} {reason}" for count, reason in removals if count]
