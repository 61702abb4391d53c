"""Find two-word collocations by normalized pointwise mutual information (NPMI), and join them into single tokens.

The functions take token sequences whose `data` are positions, from `tokenize_corpus(..., with_positions=True)`. Two
tokens are adjacent only if their positions are consecutive.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ldarepro.corpus.text.document_term_matrix import DocumentTermMatrix

PHRASE_SEPARATOR = "_"
MIN_PHRASE_NPMI = 0.5  # halfway between independent words (0) and words that occur only together (1)
# NPMI is high by chance for a rare pair, and the number of such pairs grows with the corpus.
MIN_PHRASE_COUNT, MIN_PHRASE_TOKEN_FRACTION = 5, 5e-6


class TermKeys(NamedTuple):
    """For each term: its normalized form, and the key that its variants share. Both are empty for a stop word."""

    forms: list[str]
    keys: list[str]


def find_phrases(sequences: sparse.csr_array, terms: TermKeys) -> tuple[str, ...]:
    """Return the phrases, each as two words and a space, in descending order of NPMI."""
    key_ids, keys = pd.factorize(np.array(terms.keys, object), sort=True)
    tokens = key_ids[sequences.indices]
    starts, pair_codes = _list_pairs(sequences, tokens, np.asarray(keys))
    codes, pair_counts = np.unique(pair_codes, return_counts=True)
    min_count = max(MIN_PHRASE_COUNT, MIN_PHRASE_TOKEN_FRACTION * len(tokens))
    codes, pair_counts = codes[pair_counts >= min_count], pair_counts[pair_counts >= min_count]
    word_probabilities, pair_probabilities = np.bincount(tokens) / len(tokens), pair_counts / len(tokens)
    independent_probabilities = word_probabilities[codes // len(keys)] * word_probabilities[codes % len(keys)]
    npmi = np.log(pair_probabilities / independent_probabilities) / -np.log(pair_probabilities)
    codes = codes[np.argsort(-npmi, kind="stable")[: np.count_nonzero(npmi >= MIN_PHRASE_NPMI)]]

    starts, ranks = _match_pairs(starts, pair_codes, codes)
    # A pair such as "york city" can lose most of its occurrences to an overlapping one.
    is_frequent = np.bincount(ranks)[ranks] >= min_count
    starts, ranks = starts[is_frequent], ranks[is_frequent]
    forms = np.array(terms.forms, object)
    matches = pd.DataFrame(
        {"rank": ranks, "first": forms[sequences.indices[starts]], "second": forms[sequences.indices[starts + 1]]}
    )
    commonest = matches.value_counts().reset_index().drop_duplicates("rank").sort_values("rank")
    return tuple(f"{first} {second}" for first, second in zip(commonest["first"], commonest["second"], strict=True))


def join_phrases(matrix: DocumentTermMatrix, terms: TermKeys, phrase_keys: Sequence[str]) -> DocumentTermMatrix:
    """Return token sequences with one token for each match. `phrase_keys` has two consecutive keys for each phrase."""
    sequences = matrix.counts
    key_ids, keys = pd.factorize(np.array([*terms.keys, *phrase_keys], object))
    firsts, seconds = key_ids[len(terms.keys) :].reshape(-1, 2).T
    pairs = _list_pairs(sequences, key_ids[sequences.indices], np.asarray(keys))
    starts, _ = _match_pairs(*pairs, pd.unique(firsts * len(keys) + seconds))

    term_count = len(matrix.words)
    indices = sequences.indices.astype(np.int64)
    phrase_ids, codes = pd.factorize(indices[starts] * term_count + indices[starts + 1])
    indices[starts] = term_count + phrase_ids
    indices = np.delete(indices, starts + 1)
    words = matrix.words + [
        terms.forms[code // term_count] + PHRASE_SEPARATOR + terms.forms[code % term_count] for code in codes.tolist()
    ]
    entries = np.ones(len(indices), np.int64), indices, sequences.indptr - np.searchsorted(starts, sequences.indptr)
    return matrix._replace(counts=sparse.csr_array(entries, (sequences.shape[0], len(words))), words=words)


def _list_pairs(sequences: sparse.csr_array, tokens: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the offset and a code of each pair of adjacent, different content words. `tokens` index `keys`."""
    is_content = (keys != "")[tokens]
    is_pair = is_content[:-1] & is_content[1:] & (np.diff(sequences.data) == 1) & (tokens[:-1] != tokens[1:])
    row_starts = sequences.indptr
    is_pair[row_starts[(row_starts > 0) & (row_starts < len(tokens))] - 1] = False
    starts = np.flatnonzero(is_pair)
    return starts, tokens[starts] * len(keys) + tokens[starts + 1]


def _match_pairs(starts: np.ndarray, pair_codes: np.ndarray, phrase_codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted offsets of the matches, and their indices in `phrase_codes`. In an overlap, the lower wins."""
    ranks = pd.Index(phrase_codes).get_indexer(pd.Index(pair_codes))
    starts, ranks = starts[ranks >= 0], ranks[ranks >= 0]
    order = np.argsort(ranks, kind="stable")
    is_selected = np.zeros(starts.max(initial=0) + 2, bool)
    # One phrase's matches never overlap each other, since its two words differ.
    for offsets in np.split(starts[order], np.flatnonzero(np.diff(ranks[order])) + 1):
        is_selected[offsets] = ~is_selected[offsets - 1] & ~is_selected[offsets + 1]
    return starts[is_selected[starts]], ranks[is_selected[starts]]
