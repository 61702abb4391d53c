"""Rank each topic's words by probability or by relevance."""

from collections.abc import Sequence

import numpy as np

from ldarepro.metrics.topics import rank_top_words

REPORT_RELEVANCE = 0.6  # Lower weights admit words that a topic uses only a few times.
TOP_WORD_COUNT = 10  # of each topic, in summaries and diagnostics


def list_top_words(
    topic_word_counts: np.ndarray, vocabulary: Sequence[str], word_count: int, relevance: float = 1
) -> list[list[str]]:
    """Return up to `word_count` words for each row of `topic_word_counts` (k x words), omitting those with count 0."""
    # This gives the same order as log p(word | topic) - (1 - relevance) * log p(word).
    scores = topic_word_counts / np.maximum(topic_word_counts.sum(axis=0), 1) ** (1 - relevance)
    return [
        [vocabulary[index] for index in indices if counts[index]]
        for counts, indices in zip(topic_word_counts, rank_top_words(scores, word_count), strict=True)
    ]


def list_distinctive_words(
    topic_word_counts: np.ndarray, vocabulary: Sequence[str], word_count: int
) -> list[list[str]]:
    """Rank words by how far their counts exceed the overall rates, so that a word of every topic comes last."""
    expected = np.outer(topic_word_counts.sum(axis=1), topic_word_counts.sum(axis=0)) / topic_word_counts.sum()
    # The square root keeps a very common word, with a slight excess, below a rarer word that only this topic uses.
    scores = np.sqrt(topic_word_counts) * np.log((topic_word_counts + 1) / (expected + 1))
    return [[vocabulary[index] for index in indices] for indices in rank_top_words(scores, word_count)]
