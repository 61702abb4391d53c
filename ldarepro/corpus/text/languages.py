"""Load the stop lists, and use them to detect a corpus's languages."""

import itertools
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

import numpy as np
import regex
from scipy import sparse

from ldarepro.corpus.text.tokenize import fold_case, normalize_token, tokenize_text

# In descending order of use, because a tie goes to the lowest index.
LANGUAGES = {
    "en": "English", "es": "Spanish", "fr": "French", "de": "German", "pt": "Portuguese", "zh": "Chinese",
    "hi": "Hindi", "ar": "Arabic", "bn": "Bengali", "ru": "Russian", "id": "Indonesian", "ur": "Urdu",
    "ja": "Japanese", "mr": "Marathi", "vi": "Vietnamese", "te": "Telugu", "tr": "Turkish", "it": "Italian",
    "ha": "Hausa", "pa": "Punjabi", "sw": "Swahili", "tl": "Tagalog", "ta": "Tamil", "fa": "Persian",
    "ko": "Korean", "th": "Thai", "gu": "Gujarati", "pl": "Polish", "uk": "Ukrainian", "nl": "Dutch",
    "ro": "Romanian", "el": "Greek", "cs": "Czech", "hu": "Hungarian", "sv": "Swedish", "he": "Hebrew",
    "ca": "Catalan", "bg": "Bulgarian", "ku": "Kurdish", "hr": "Croatian", "da": "Danish", "fi": "Finnish",
    "no": "Norwegian", "sk": "Slovak", "hy": "Armenian", "lt": "Lithuanian", "sl": "Slovenian", "gl": "Galician",
    "lv": "Latvian", "eu": "Basque", "ga": "Irish", "la": "Latin",
}  # fmt: skip
LANGUAGE_ALIASES = {"nb": "no", "nn": "no", "brazilian": "pt"}

LANGUAGE_SAMPLE_SIZE = 5000  # documents: enough to detect a language that 1% of them use
# Function words are 10% (Korean) to 50% (English) of prose. Another language's list matches about 1% by chance.
MIN_PRIMARY_COVERAGE = 0.03
MAX_CHANCE_MATCHES = 2  # terms. One subject can make a few on another list frequent, as "war" and "die" are for German.
# A secondary language must have this fraction of the documents, each with enough distinct stop words and coverage to
# rule out chance matches.
MIN_SECONDARY_DOCUMENT_FRACTION = 0.01
MIN_SECONDARY_STOP_WORDS = 3
MIN_SECONDARY_COVERAGE = 0.1
SINGLE_LATIN_LETTER = regex.compile(r"[a-z]")  # Initials, variables and list markers are no evidence of a language.


def get_language_code(name: str) -> str | None:
    """Return the ISO 639-1 code for a name such as "de", "German" or "pt-BR", or None if it has no stop list."""
    codes = {language.lower(): code for code, language in LANGUAGES.items()}
    codes |= {code: code for code in LANGUAGES} | LANGUAGE_ALIASES
    return codes.get(regex.sub(r"[-_][a-z]{2}$", "", name.strip().lower()))


def parse_stop_list(text: str, *, turkish: bool = False) -> set[str]:
    """Return the tokens of `text`, normalized and case-folded for lookup."""
    tokens = (token for pretoken in text.split() for token in tokenize_text(pretoken))
    return {fold_case(normalize_token(token, turkish=turkish)) for token in tokens}


@cache
def load_stop_list(code: str) -> frozenset[str]:
    content = (files("ldarepro.corpus.text") / "stop_lists" / f"{code}.txt").read_text(encoding="utf-8")
    _attribution, _, text = content.partition("\n")
    return frozenset(parse_stop_list(text))


def detect_languages(counts: sparse.csr_array, terms: Sequence[str]) -> list[str]:
    """Return the codes of a corpus's languages, the primary one first, from the counts of its case-folded terms.

    The primary language is the one whose stop list covers the most tokens. A detected language's stop words are
    excluded from later iterations, so that they do not count for a related language.
    """
    nonempty_rows = np.flatnonzero(np.diff(counts.indptr))
    counts = counts[np.random.RandomState(0).permutation(nonempty_rows)[:LANGUAGE_SAMPLE_SIZE]]
    document_lengths = counts.sum(axis=1)
    counts, terms = _select_listed_terms(counts, terms, LANGUAGES)
    codes, is_listed = list(LANGUAGES), _build_membership_matrix(terms, LANGUAGES)

    sorted_frequencies = np.sort(is_listed * counts.sum(axis=0)[:, None], axis=0)
    best_index = int(sorted_frequencies.sum(axis=0).argmax())
    frequencies = sorted_frequencies[:, best_index]
    if codes[best_index] != "en":
        frequencies = frequencies[:-MAX_CHANCE_MATCHES]
    detected_codes = []
    if frequencies.sum() >= MIN_PRIMARY_COVERAGE * document_lengths.sum():
        detected_codes.append(codes[best_index])
        is_listed[is_listed[:, best_index]] = False

    while True:
        # A term in a script that no detected language uses is not a chance match, so one is enough.
        scripts = {"LATIN"} | {_get_script(word) for code in detected_codes for word in load_stop_list(code)}
        has_new_script = [bool(detected_codes) and _get_script(term) not in scripts for term in terms]
        weights = np.where(has_new_script, MIN_SECONDARY_STOP_WORDS, 1)
        token_counts = counts @ is_listed.astype(int)  # shape (documents, languages)
        distinct_counts = counts.sign() @ (is_listed * weights[:, None])
        has_coverage = token_counts >= MIN_SECONDARY_COVERAGE * document_lengths[:, None]
        uses_language = has_coverage & (distinct_counts >= MIN_SECONDARY_STOP_WORDS)
        best_index = int((token_counts * uses_language).sum(axis=0).argmax())
        if uses_language[:, best_index].mean() < MIN_SECONDARY_DOCUMENT_FRACTION:
            return detected_codes
        detected_codes.append(codes[best_index])
        is_listed[is_listed[:, best_index]] = False


def select_stop_words(counts: sparse.csr_array, terms: Sequence[str], codes: Sequence[str]) -> set[str]:
    """Return the stop words of `codes`, except those that mostly occur in a language where they are content words.

    For example, "war" is kept in an English corpus that has a few German documents.
    """
    stop_words = set[str]().union(*map(load_stop_list, codes))
    if len(codes) < 2:
        return stop_words
    counts, terms = _select_listed_terms(counts, terms, codes)
    is_listed = _build_membership_matrix(terms, codes)
    token_counts = count_language_tokens(counts, terms, codes)
    max_counts = token_counts.max(axis=1, keepdims=True)
    uses_language = (2 * token_counts > max_counts) | (max_counts == 0)  # "man" does not make "the man is" German.
    stop_word_frequencies = ((counts.T @ uses_language.astype(int)) * is_listed).max(axis=1)
    is_content_word = 2 * stop_word_frequencies < counts.sum(axis=0)
    return stop_words - set(itertools.compress(terms, is_content_word))


def count_language_tokens(counts: sparse.csr_array, terms: Sequence[str], codes: Sequence[str]) -> np.ndarray:
    """Count the tokens that are stop words of exactly one of `codes`. The shape is (documents, languages)."""
    counts, terms = _select_listed_terms(counts, terms, codes)
    is_listed = _build_membership_matrix(terms, codes)
    is_unambiguous = is_listed.sum(axis=1, keepdims=True) == 1
    return np.asarray(counts @ (is_listed & is_unambiguous).astype(int))


def _select_listed_terms(
    counts: sparse.csr_array, terms: Sequence[str], codes: Iterable[str]
) -> tuple[sparse.csr_array, list[str]]:
    """Return the columns of `counts` whose term is in a stop list of `codes`, and those terms."""
    stop_words = frozenset[str]().union(*map(load_stop_list, codes))
    columns = [
        index for index, term in enumerate(terms) if term in stop_words and not SINGLE_LATIN_LETTER.fullmatch(term)
    ]
    return counts[:, columns], [terms[index] for index in columns]


def _build_membership_matrix(terms: Sequence[str], codes: Iterable[str]) -> np.ndarray:
    """Return whether each term is in each stop list, with shape (terms, languages)."""
    return np.array([[term in stop_list for term in terms] for stop_list in map(load_stop_list, codes)], bool).T


def _get_script(term: str) -> str:
    """Return the first word of the first character's Unicode name, such as "LATIN" or "CJK"."""
    return unicodedata.name(term[0], "").partition(" ")[0]
