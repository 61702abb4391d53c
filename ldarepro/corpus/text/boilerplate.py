"""Find and remove passages that many different texts repeat, such as a footer or a legal notice.

Texts are token sequences: a CSR array whose `indices` list each row's tokens in text order. A shingle is a run of
`SHINGLE_LENGTH` consecutive tokens. Numbers are not tokens, so a passage may hold a date that varies.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex
from scipy import sparse

from ldarepro.seeds import create_rng

SHINGLE_LENGTH = 8  # Different texts share shorter runs by chance.
MIN_SHINGLE_DISTINCT_TOKENS = 6  # Text rebuilt from counts has runs of one word, which are not passages.
SHINGLE_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that no bits are lost modulo 2**64
# A passage in 1% of the texts can become a topic, and half of that leaves a margin for sampling.
MIN_PASSAGE_FRACTION, MIN_PASSAGE_TEXTS = 0.005, 5
PASSAGE_SAMPLE_SIZE = 4000  # texts, of which 40 have a passage that is in 1% of the corpus
MIN_TOKEN_AGREEMENT = 0.9  # of a shingle's occurrences must have the same next token to extend the passage
LONG_PASSAGE_LENGTH = 20  # tokens. Names and set phrases, such as "a bill to amend the ... act to", are shorter.
MIN_UNIQUE_RATIO = 0.5  # of a text's unique length to its repeated or typical length. See `_is_boilerplate`.
SENTENCE_DELIMITER = r"[\p{Sentence_Terminal}:|<>\[\]\n]"
WORD_SEPARATOR = r"\P{L}{0,40}?"  # between two words: spaces, punctuation or a date
SENTENCE_START = regex.compile(rf"(?<=(?:\A|{SENTENCE_DELIMITER}){WORD_SEPARATOR})")
SENTENCE_END = regex.compile(rf"{WORD_SEPARATOR}(?:{SENTENCE_DELIMITER}|\Z)")


class RepeatedPassage(NamedTuple):
    token_ids: list[int]
    rows: np.ndarray  # the texts that contain the passage


def find_boilerplate(sequences: sparse.csr_array, words: Sequence[str], texts: Sequence[str]) -> tuple[str, ...]:
    """Return each passage of boilerplate as its case-folded words, joined by spaces."""
    sampled_rows = np.sort(create_rng("boilerplate in text").permutation(len(texts))[:PASSAGE_SAMPLE_SIZE])
    sample = sequences[sampled_rows]
    word_ids, folded_words = _fold_words(words)
    is_repeated = np.zeros(sample.nnz, bool)
    passages = list(_find_repeated_passages(word_ids[sample.indices], sample.indptr, is_repeated))
    repeated_lengths = np.diff(np.concatenate([[0], is_repeated.cumsum()])[sample.indptr])
    unique_lengths = np.diff(sample.indptr) - repeated_lengths

    boilerplate = []
    for passage in passages:
        passage_words = folded_words[passage.token_ids].tolist()
        example_texts = [texts[row] for row in sampled_rows[passage.rows[:MIN_PASSAGE_TEXTS]]]
        if _is_boilerplate(passage_words, example_texts, passage.rows, unique_lengths, repeated_lengths):
            boilerplate.append(" ".join(passage_words))
    return tuple(boilerplate)


def remove_boilerplate(sequences: sparse.csr_array, words: Sequence[str], passages: Sequence[str]) -> sparse.csr_array:
    """Remove each token in a shingle of a passage, so that a truncated or edited passage is removed too."""
    if not passages:
        return sequences
    passage_words = [passage.split(" ") for passage in passages]
    word_ids, _ = _fold_words([*words, *(word for passage in passage_words for word in passage)])
    _, passage_hashes = _hash_shingles(word_ids[len(words) :], np.cumsum([0, *map(len, passage_words)]))
    starts, hashes = _hash_shingles(word_ids[sequences.indices], sequences.indptr)
    starts = starts[pd.Index(hashes).isin(passage_hashes)]
    is_kept = np.ones(sequences.nnz, bool)
    for offset in range(SHINGLE_LENGTH):
        is_kept[starts + offset] = False
    row_starts = np.concatenate([[0], is_kept.cumsum()])[sequences.indptr]
    return sparse.csr_array((sequences.data[is_kept], sequences.indices[is_kept], row_starts), sequences.shape)


def _fold_words(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return each word's id, which ignores case, and the word of each id."""
    word_ids, folded_words = pd.factorize(np.array([word.casefold() for word in words], object))
    return word_ids.astype(np.uint32), folded_words


def _hash_shingles(tokens: np.ndarray, row_starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the offset and the hash of each shingle that lies within one row."""
    hashes = np.zeros(max(0, len(tokens) - SHINGLE_LENGTH + 1), np.uint64)
    is_within_row = np.ones(len(tokens), bool)
    for offset in range(SHINGLE_LENGTH):
        hashes *= SHINGLE_HASH_MULTIPLIER
        hashes += tokens[offset : offset + len(hashes)]
        if offset:
            is_within_row[row_starts[row_starts >= offset] - offset] = False
    starts = np.flatnonzero(is_within_row)
    return starts, hashes[starts]


def _group_frequent_shingles(tokens: np.ndarray, row_starts: np.ndarray, min_count: int) -> list[np.ndarray]:
    """Return the offsets of each shingle that occurs at least `min_count` times, the most frequent first."""
    starts, hashes = _hash_shingles(tokens, row_starts)
    sorted_hashes = np.sort(hashes)
    frequent_hashes = sorted_hashes[min_count - 1 :][sorted_hashes[min_count - 1 :] == sorted_hashes[: 1 - min_count]]
    is_frequent = pd.Index(hashes).isin(frequent_hashes)
    groups = pd.Series(hashes[is_frequent]).groupby(hashes[is_frequent], sort=False).indices.values()
    starts = starts[is_frequent]
    return sorted((starts[group] for group in groups), key=lambda offsets: (-len(offsets), offsets[0]))


def _find_repeated_passages(
    tokens: np.ndarray, row_starts: np.ndarray, is_repeated: np.ndarray
) -> Iterator[RepeatedPassage]:
    """Extend each frequent shingle as far as its occurrences agree, and mark their tokens in `is_repeated`."""
    min_count = max(MIN_PASSAGE_TEXTS, round(MIN_PASSAGE_FRACTION * (len(row_starts) - 1)))
    text_ids, _ = pd.factorize(np.array([row.tobytes() for row in np.split(tokens, row_starts[1:-1])], object))
    for starts in _group_frequent_shingles(tokens, row_starts, min_count):
        starts = starts[~is_repeated[starts] & ~is_repeated[starts + SHINGLE_LENGTH - 1]]
        rows = np.searchsorted(row_starts, starts, side="right") - 1
        # Count duplicate texts once, or the whole text would be the passage.
        _, distinct_indices = np.unique(text_ids[rows], return_index=True)
        if len(distinct_indices) < min_count:
            continue
        if len(set(tokens[starts[0] :][:SHINGLE_LENGTH])) < MIN_SHINGLE_DISTINCT_TOKENS:
            continue
        row_start, row_end = row_starts[rows], row_starts[rows + 1]
        prefix = _extend_passage(tokens, starts[distinct_indices] - 1, row_start[distinct_indices] - 1, step=-1)
        suffix = _extend_passage(tokens, starts[distinct_indices], row_end[distinct_indices], step=1)
        for start, end in zip(
            np.maximum(starts - len(prefix), row_start), np.minimum(starts + len(suffix), row_end), strict=True
        ):
            is_repeated[start:end] = True
        yield RepeatedPassage(prefix[::-1] + suffix, np.unique(rows))


def _extend_passage(tokens: np.ndarray, offsets: np.ndarray, stops: np.ndarray, step: int) -> list[int]:
    """Advance all `offsets` by `step` towards their `stops`, and return the tokens while nearly all are the same."""
    passage: list[int] = []
    min_count = MIN_TOKEN_AGREEMENT * len(offsets)
    while len(next_tokens := np.sort(tokens[offsets[(stops - offsets) * step > 0]])) >= min_count:
        majority = next_tokens[len(next_tokens) // 2]
        if np.count_nonzero(next_tokens == majority) < min_count:
            break
        passage.append(int(majority))
        offsets = offsets + step
    return passage


def _is_boilerplate(
    words: list[str],
    example_texts: list[str],
    rows: np.ndarray,
    unique_lengths: np.ndarray,
    repeated_lengths: np.ndarray,
) -> bool:
    """Return whether a repeated passage was added to texts that also have unique content.

    A form letter or a syndicated article is repeated too, but it is the content. Little of such a text is unique,
    compared both with its repeated part and with the other texts.
    """
    unique_length = np.median(unique_lengths[rows])
    has_unique_part = unique_length >= MIN_UNIQUE_RATIO * np.median(repeated_lengths[rows])
    if len(words) < LONG_PASSAGE_LENGTH:
        if not has_unique_part:
            return False
        return 2 * sum(_is_sentence(words, text) for text in example_texts) > len(example_texts)
    other_lengths = np.delete(unique_lengths, rows)
    other_lengths = other_lengths[other_lengths > 0]
    typical_length = np.median(other_lengths) if len(other_lengths) >= MIN_PASSAGE_TEXTS else 1
    return bool(has_unique_part or unique_length >= MIN_UNIQUE_RATIO * typical_length)


def _is_sentence(words: list[str], text: str) -> bool:
    """Return whether `words` start and end at sentence boundaries in `text`."""
    pattern = regex.compile(WORD_SEPARATOR.join(map(regex.escape, words)))
    text = text.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    matches = pattern.finditer(text)
    return any(SENTENCE_START.match(text, match.start()) and SENTENCE_END.match(text, match.end()) for match in matches)
