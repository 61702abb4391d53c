"""Parse the stop-word options, and build a `Cleaning` from them."""

import os
from collections.abc import Iterable
from pathlib import Path

from ldarepro.corpus.formats.decoding import read_unicode_or_legacy_text
from ldarepro.corpus.messages import format_count
from ldarepro.corpus.text.cleaning import Cleaning
from ldarepro.corpus.text.document_term_matrix import DocumentTermMatrix
from ldarepro.corpus.text.languages import (
    LANGUAGES,
    detect_languages,
    get_language_code,
    parse_stop_list,
    select_stop_words,
)
from ldarepro.corpus.text.tokenize import fold_case, normalize_token

WordList = str | os.PathLike[str] | Iterable[str]


class StopWordOptions:
    """The validated options. Their files are read on construction, so that an error precedes reading the corpus."""

    def __init__(self, stop_words: WordList | None, extra_stop_words: WordList | None, encoding: str | None) -> None:
        self.is_automatic = isinstance(stop_words, str) and stop_words.lower() == "auto"
        self.languages: list[str] = []
        self.custom_words: list[str] = []
        if isinstance(stop_words, str) and not self.is_automatic and stop_words.lower() != "none":
            codes = [get_language_code(name) for name in stop_words.split(",")]
            if None not in codes:
                self.languages = [code for code in codes if code]
            elif Path(stop_words).expanduser().is_file():
                self.custom_words = _load_word_list("stop_words", stop_words, encoding)
            else:
                raise ValueError(
                    f'stop_words must be "auto", "none", an existing file or language codes, not {stop_words!r}. '
                    f"The codes are {', '.join(sorted(LANGUAGES))}"
                )
        elif stop_words is not None and not isinstance(stop_words, str):
            self.custom_words = _load_word_list("stop_words", stop_words, encoding)

        if isinstance(extra_stop_words, str) and not _is_path(extra_stop_words):
            extra_stop_words = extra_stop_words.split(",")
        if extra_stop_words is not None:
            self.custom_words += _load_word_list("extra_stop_words", extra_stop_words, encoding)

    def build_cleaning(self, matrix: DocumentTermMatrix, *, is_text: bool, stem: bool) -> tuple[Cleaning, list[str]]:
        """Return the cleaning for `matrix`, and a noun phrase for each set of words that it removes."""
        if not is_text and not self.languages and not self.custom_words:
            return Cleaning(as_given=True), []
        counts, terms, _ = matrix.rename_terms([fold_case(normalize_token(term)) for term in matrix.words])
        languages = self.languages or (detect_languages(counts, terms) if is_text else [])
        stop_words, removals = set(), []
        if languages and (self.languages or self.is_automatic):
            stop_words = select_stop_words(counts, terms, languages)
            removals.append(f"the stop words of {' and '.join(LANGUAGES[code] for code in languages)}")
        if self.custom_words:
            stop_words |= {fold_case(normalize_token(word)) for word in self.custom_words}
            if is_text:  # The tokenizer splits a word such as "e-mail" into two tokens.
                stop_words |= parse_stop_list(" ".join(self.custom_words), turkish="tr" in languages)
            removals.append(format_count(len(self.custom_words), "given stop word"))
        cleaning = Cleaning(
            tuple(languages), frozenset(stop_words), stem=stem, as_given=not is_text, boundaries=matrix.boundaries
        )
        return cleaning, removals


def _is_path(value: str) -> bool:
    """Return whether `value` is a file path rather than comma-separated words."""
    return os.sep in value or value.lower().endswith((".txt", ".csv")) or ("," not in value and Path(value).is_file())


def _load_word_list(parameter: str, source: WordList, encoding: str | None) -> list[str]:
    """Return the words of a file or an iterable. `parameter` is the name for error messages."""
    if isinstance(source, str | os.PathLike):
        text = read_unicode_or_legacy_text(Path(source).expanduser(), encoding)
        lines = [line for line in text.splitlines() if not line.startswith("# ")]
        return " ".join(lines).replace(",", " ").split()
    words = list(source) if isinstance(source, Iterable) else [source]
    for word in words:
        if not isinstance(word, str):
            raise ValueError(f"{parameter} must be a file or a list of strings, but has the value {word!r}")
    return [word.strip() for word in words]
