"""Diagnose problems in a model's topics. Each flag names the option that fixes its cause."""

import shlex
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ldarepro.corpus.model import Corpus
from ldarepro.corpus.text.document_term_matrix import DocumentTermMatrix
from ldarepro.corpus.text.languages import LANGUAGES, count_language_tokens, detect_languages, load_stop_list
from ldarepro.corpus.text.pipeline import tokenize_corpus
from ldarepro.corpus.text.tokenize import fold_case, normalize_token
from ldarepro.seeds import create_rng
from ldarepro.selection.analysis.top_words import TOP_WORD_COUNT, list_top_words

MIN_MEDIAN_DOCUMENT_LENGTH = 5  # tokens. With fewer, a document's topic depends on a word or two.
MIN_K_FOR_COMMON_WORDS = 4  # With fewer topics, a word can be a top word of most of them by chance.
MAX_LANGUAGE_DOCUMENTS = 2000  # A language in 1% of the documents then has about 20.
MAX_LANGUAGE_CHARACTERS = 1000  # enough of a text to identify its language
MIN_TOPIC_LANGUAGE_SHARE = 0.8  # of a topic's tokens. Names and cognates are shared between languages.


def build_flags(topic_word_counts: np.ndarray, corpus: Corpus) -> list[str]:
    """Return a message for each problem of the topics (k x words) that were fitted to `corpus`."""
    flags = []
    k = len(topic_word_counts)
    top_words = list_top_words(topic_word_counts, corpus.vocabulary, TOP_WORD_COUNT)

    stop_word_topics = _find_stop_word_topics(top_words)
    if stop_word_topics:
        language, topics = stop_word_topics
        flags.append(
            f"The top words of {_format_topics(topics)} are mostly {LANGUAGES[language]} function words, "
            "such as articles. "
            f"Remove them with --stop-words {','.join(dict.fromkeys([*corpus.cleaning.languages, language]))}"
        )
    else:
        topic_counts = Counter(word for words in top_words for word in words)
        common_words = [word for word, count in topic_counts.items() if 2 * count > k and word.isalpha()]
        if common_words and k >= MIN_K_FOR_COMMON_WORDS:
            flags.append(
                "Some words are top words of most topics, so they do not distinguish them. "
                f"Add them to any that you already remove: --extra-stop-words {shlex.quote(','.join(common_words))}"
            )

    topics_by_language = _group_topics_by_language(topic_word_counts, corpus)
    if len(topics_by_language) > 1:
        groups = "; ".join(
            f"{LANGUAGES[code]} in {_format_topics(topics)}" for code, topics in topics_by_language.items()
        )
        flags.append(
            f"The topics follow the documents' languages ({groups}), so one subject can be a different topic in each. "
            "Model each language separately, or translate the documents into one."
        )

    median_length = np.median(corpus.counts.sum(axis=1))
    if median_length < MIN_MEDIAN_DOCUMENT_LENGTH:
        flags.append(
            f"The typical document has only {median_length:g} words after cleaning, so its shares are uncertain. "
            "If the table has more text, join its columns by giving --text-column several times. "
            "Or join documents that belong together, such as one author's."
        )
    return flags


def _format_topics(numbers: Sequence[int]) -> str:
    return f"{'topic' if len(numbers) == 1 else 'topics'} {', '.join(map(str, numbers))}"


def _group_topics_by_language(topic_word_counts: np.ndarray, corpus: Corpus) -> dict[str, list[int]]:
    """Return, by language code, the numbers of the topics whose words occur mostly in that language's documents."""
    rows = create_rng("document languages").permutation(len(corpus.ids))[:MAX_LANGUAGE_DOCUMENTS]
    sample = DocumentTermMatrix(corpus.counts[rows], corpus.vocabulary)
    # The stop words that identify a language are in the texts, but have usually been removed from the counts.
    texts = corpus.texts
    matrix = tokenize_corpus(texts[row][:MAX_LANGUAGE_CHARACTERS] for row in rows) if texts else sample
    counts, terms, _ = matrix.rename_terms([fold_case(normalize_token(term)) for term in matrix.words])
    codes = detect_languages(counts, terms) if counts.nnz else []
    if len(codes) < 2:
        return {}
    token_counts = count_language_tokens(counts, terms, codes)
    has_language = 2 * token_counts > token_counts.sum(axis=1, keepdims=True)  # shape (documents, languages)
    word_counts = sample.counts.T @ has_language.astype(float)  # shape (words, languages)
    topic_counts = topic_word_counts @ (word_counts / np.maximum(word_counts.sum(axis=1, keepdims=True), 1))
    is_dominant = topic_counts > MIN_TOPIC_LANGUAGE_SHARE * topic_counts.sum(axis=1, keepdims=True)
    return {
        code: (np.flatnonzero(column) + 1).tolist()
        for code, column in zip(codes, is_dominant.T, strict=True)
        if column.any()
    }


def _find_stop_word_topics(top_words: Sequence[Sequence[str]]) -> tuple[str, list[int]] | None:
    """Return a language code, and the numbers of the topics whose top words are mostly on its stop list."""
    word_sets = [{fold_case(normalize_token(word)) for word in words} for words in top_words]
    match_counts = {language: [len(words & load_stop_list(language)) for words in word_sets] for language in LANGUAGES}
    language = max(match_counts, key=lambda language: max(match_counts[language]))
    topics = [number for number, count in enumerate(match_counts[language], 1) if 2 * count >= TOP_WORD_COUNT]
    return (language, topics) if topics else None
