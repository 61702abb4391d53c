"""`Cleaning`: the saved preprocessing of a corpus, which counts new documents in the same way."""

import itertools
import json
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np
import regex
import Stemmer
from scipy import sparse

from ldarepro.corpus.documents import Document, are_tokens, convert_documents, join_tokens
from ldarepro.corpus.text.document_term_matrix import DocumentTermMatrix, count_tokens
from ldarepro.corpus.text.languages import LANGUAGES
from ldarepro.corpus.text.phrases import PHRASE_SEPARATOR, TermKeys, find_phrases, join_phrases
from ldarepro.corpus.text.pipeline import tokenize_corpus
from ldarepro.corpus.text.tokenize import fold_case, normalize_token, tokenize_text
from ldarepro.corpus.text.word_boundaries import EXTERNAL_BOUNDARIES, WordBoundaries

CLEANING_FORMAT_VERSION = 3
LEADING_DOTLESS_I = regex.compile("^\N{LATIN SMALL LETTER DOTLESS I}")


@dataclass(frozen=True)
class Cleaning:
    """The preprocessing that converts documents to counts.

    Attributes
    ----------
    languages : tuple of str
        The codes of the text's languages, the primary language first.
    stop_words : frozenset of str
        The words themselves, so that a later version of a stop list changes nothing.
    stem : bool
        Whether words with one stem, in the primary language, count as one.
    as_given : bool
        Whether the corpus came as tokens or counts. New lists of tokens are then matched exactly.
    boundaries : WordBoundaries
        Corpus-level decisions on words hyphenated at line ends, and on segmenting Chinese, Japanese or Thai.
    boilerplate : tuple of str
        The passages that are removed because many documents repeat them, as lower-case words.
    phrases : tuple of str
        The pairs of words that count as one, such as "new york". Where two overlap, the earlier entry is joined.
    chunk_size : int or None
        The approximate number of words in a chunk, if the documents were cut. `count` does not cut them.

    Examples
    --------
    >>> from ldarepro import read_corpus
    >>> corpus = read_corpus(["The farmer and the farmers", "A tax on farmers"], stem=True)
    >>> corpus.vocabulary
    ['farmers', 'tax']
    >>> saved = corpus.cleaning.to_json()
    >>> Cleaning.from_json(saved).count(["Taxes, <b>taxes</b> and a goat"], corpus.vocabulary).toarray()
    array([[0, 2]])
    """

    languages: tuple[str, ...] = ()
    stop_words: frozenset[str] = frozenset()
    stem: bool = False
    as_given: bool = False
    boundaries: WordBoundaries = field(default_factory=WordBoundaries)
    boilerplate: tuple[str, ...] = ()
    phrases: tuple[str, ...] = ()
    chunk_size: int | None = None

    def __repr__(self) -> str:
        return f"<Cleaning: languages {list(self.languages)}, {len(self.stop_words):,} stop words, stem={self.stem}>"

    def count(self, documents: Iterable[Document], vocabulary: Sequence[str]) -> sparse.csr_array:
        """Count new documents as the corpus was counted.

        Parameters
        ----------
        documents : iterable of str, or of lists of str
        vocabulary : sequence of str
            The corpus's words. Other words are not counted.

        Returns
        -------
        scipy.sparse.csr_array of shape (documents, len(vocabulary))
            A document with no known word has a row of zeros.
        """
        return self.count_with_lengths(documents, vocabulary)[0]

    def count_with_lengths(
        self, documents: Iterable[Document], vocabulary: Sequence[str]
    ) -> tuple[sparse.csr_array, np.ndarray]:
        """Return the result of `count`, and each document's token count after cleaning, unknown words included."""
        documents = convert_documents(documents)
        if self.as_given and are_tokens(documents):
            matrix = count_tokens(documents)
            counts = matrix.reindex_terms([unicodedata.normalize("NFC", word) for word in vocabulary])
            return counts, self.count_content_tokens(matrix, vocabulary)

        vocabulary_keys = self._compute_keys(map(normalize_token, vocabulary) if self.as_given else vocabulary)
        boundaries = EXTERNAL_BOUNDARIES if self.as_given else self.boundaries
        known_words = [*vocabulary, *self.stop_words, *" ".join(self.phrases).split()]
        sequences = tokenize_corpus(
            map(join_tokens, documents), boundaries, known_words, with_positions=bool(self.phrases)
        )
        sequences = sequences.remove_boilerplate(self.boilerplate)
        if self.phrases:
            sequences = self.join_phrases(sequences)
        if not boundaries.keeps_numbers:
            sequences = sequences.split_tokens(partial(_split_unknown_compound, known_keys=set(vocabulary_keys)))
        matrix = self._normalize_terms(sequences)
        counts = matrix.rename_terms(self._compute_keys(matrix.words)).reindex_terms(vocabulary_keys)
        return counts, matrix.counts.sum(axis=1)

    def count_content_tokens(self, matrix: DocumentTermMatrix, vocabulary: Sequence[str]) -> np.ndarray:
        """Return each document's number of tokens that are in `vocabulary` or are not stop words."""
        known_terms = set(vocabulary)
        is_content = [term in known_terms or not self.is_stop_word(term) for term in matrix.words]
        return np.asarray(matrix.counts @ np.array(is_content, np.int64))

    def apply(self, matrix: DocumentTermMatrix) -> DocumentTermMatrix:
        """Drop stop words, merge the terms that share a key under the most frequent one, and sort the terms."""
        counts, terms, _ = self._normalize_terms(matrix)
        keys, frequencies = self._compute_keys(terms), counts.sum(axis=0).tolist()
        best_indices: dict[str, int] = {}
        for index, key in enumerate(keys):
            best_index = best_indices.setdefault(key, index)
            if (-frequencies[index], terms[index]) < (-frequencies[best_index], terms[best_index]):
                best_indices[key] = index
        order = sorted(best_indices.values(), key=terms.__getitem__)
        merged_counts = DocumentTermMatrix(counts, keys).reindex_terms([keys[index] for index in order])
        return DocumentTermMatrix(merged_counts, [terms[index] for index in order])

    def find_phrases(self, sequences: DocumentTermMatrix) -> tuple[str, ...]:
        """Return the collocations of token sequences with positions."""
        return find_phrases(sequences.counts, self._build_term_keys(sequences.words))

    def join_phrases(self, sequences: DocumentTermMatrix) -> DocumentTermMatrix:
        """Replace each of `phrases` with one token, in token sequences with positions."""
        phrase_keys = self._compute_word_keys(" ".join(self.phrases).split())
        return join_phrases(sequences, self._build_term_keys(sequences.words), phrase_keys)

    def _build_term_keys(self, terms: Sequence[str]) -> TermKeys:
        forms = self._normalize_words(terms)
        return TermKeys(forms, self._compute_word_keys(forms))

    def is_stop_word(self, word: str) -> bool:
        return fold_case(normalize_token(word)) in self.stop_words

    def _normalize_terms(self, matrix: DocumentTermMatrix) -> DocumentTermMatrix:
        """Apply `normalize_token` to each term, and drop the stop words."""
        return matrix.rename_terms(self._normalize_words(matrix.words))

    def _normalize_words(self, terms: Iterable[str]) -> list[str]:
        """Return each term's normalized form, or an empty string for a stop word."""
        has_turkish = "tr" in self.languages

        def normalize_term(term: str) -> str:
            # If Turkish is a secondary language, the "I" of "India" must not become dotless.
            is_non_turkish = has_turkish and self.languages[0] != "tr" and term.isascii()
            normalized = normalize_token(term.lower() if is_non_turkish else term, turkish=has_turkish)
            # Turkish casing would hide the English stop word "It".
            is_dropped = fold_case(normalized) in self.stop_words or (has_turkish and self.is_stop_word(term))
            return "" if is_dropped else normalized

        return [normalize_term(term) for term in terms]

    def _compute_keys(self, terms: Iterable[str]) -> list[str]:
        """Return a key for each normalized term. Terms with equal keys are counted as one."""
        if not self.phrases:
            return self._compute_word_keys(terms)
        parts = [term.split(PHRASE_SEPARATOR) for term in terms]
        part_keys = iter(self._compute_word_keys(itertools.chain.from_iterable(parts)))
        return [PHRASE_SEPARATOR.join(itertools.islice(part_keys, len(words))) for words in parts]

    def _compute_word_keys(self, terms: Iterable[str]) -> list[str]:
        keys = [fold_case(term) for term in terms]
        if self.stem:
            keys = _create_stemmer(self.languages).stemWords(keys)
        if "tr" in self.languages:  # Turkish casing would separate "Instagram" from "instagram".
            keys = [LEADING_DOTLESS_I.sub("i", key) for key in keys]
        return keys

    def to_json(self) -> str:
        """Return the cleaning as JSON text."""
        fields = {
            "format": CLEANING_FORMAT_VERSION,
            "languages": list(self.languages),
            "stop_words": sorted(self.stop_words),
            "stem": self.stem,
            "as_given": self.as_given,
            "boundaries": {
                "is_presegmented": self.boundaries.is_presegmented,
                "is_joined": dict(self.boundaries.is_joined),
                "keeps_numbers": self.boundaries.keeps_numbers,
            },
            "boilerplate": list(self.boilerplate),
            "phrases": list(self.phrases),
            "chunk_size": self.chunk_size,
        }
        return json.dumps(fields, indent=1, ensure_ascii=False) + "\n"

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Parse the JSON text that `to_json` returned."""
        match json.loads(text):
            case {
                "languages": list(languages),
                "stop_words": list(stop_words),
                "stem": bool(stem),
                "as_given": bool(as_given),
                **other_fields,
            }:
                create_cleaning = partial(cls, tuple(languages), frozenset(stop_words), stem, as_given)
                if other_fields.get("format") == 2:
                    other_fields |= {"phrases": [], "chunk_size": None}
                match other_fields:
                    case {"format": 1}:
                        return create_cleaning(EXTERNAL_BOUNDARIES)
                    case {
                        "format": 2 | 3,
                        "phrases": list(phrases),
                        "chunk_size": int() | None as chunk_size,
                        "boilerplate": list(boilerplate),
                        "boundaries": {
                            "is_presegmented": bool(is_presegmented),
                            "is_joined": dict(is_joined),
                            "keeps_numbers": bool(keeps_numbers),
                        },
                    }:
                        boundaries = WordBoundaries(is_presegmented, is_joined, keeps_numbers)
                        return create_cleaning(boundaries, tuple(boilerplate), tuple(phrases), chunk_size)
        raise ValueError(
            f"the JSON text is not a cleaning: expected the fields of Cleaning.to_json, in format 1 to "
            f"{CLEANING_FORMAT_VERSION}"
        )


def _split_unknown_compound(token: str, known_keys: set[str]) -> list[str]:
    """Split a token such as "IL-6" at its hyphens, unless it is in `known_keys`."""
    if "-" in token and normalize_token(token) not in known_keys:
        return tokenize_text(token.replace("-", " "))
    return [token]


def _create_stemmer(languages: Sequence[str]) -> Stemmer.Stemmer:
    """Return the Snowball stemmer of the primary language."""
    if not languages:
        raise ValueError("--stem needs a language, and none was detected: specify it, as in --stop-words en")
    try:
        return Stemmer.Stemmer(languages[0], 0)  # Cache size 0, since each term is stemmed once.
    except KeyError:
        name = LANGUAGES.get(languages[0], languages[0])
        raise ValueError(f"there is no stemmer for {name}: omit --stem, or pass lists of lemmas") from None
