"""Predicates on a table's cells and column names, shared by `formats/` and `tables/`."""

import regex

# These match the result of `normalize_name`.
TEXT_COLUMN_NAME = regex.compile(
    r"(.* )?(full ?)?(text|body|content|abstract|paragraph|sentence|speech|comment|review|tweet|message|answer"
    r"|response|feedback|token|texte|texto|testo|tekst)s?"
)
ID_COLUMN_NAME = regex.compile(r"(.* )?id|id str|(doc|document|file|row) ?(id|name|no|number)?s?|index|name|x|pmid|eid")
WORD_COLUMN_NAME = regex.compile(r"(word|term|token|feature|lemma|stem)s?")
NAME_SEPARATOR = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|[^\p{L}\p{M}\p{N}]")

NUMERIC_CELL = regex.compile(r"[-+\u2212]?[.,]?\d[\d.,\xa0]*+([eE][-+]?\d+)?")
# Scripts with no spaces have about two characters per word.
CELL_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{1,2}|\p{L}\S*+")

MAX_SAMPLED_ROWS = 1000  # enough to classify a column
MAX_SAMPLED_CELL_LENGTH = 500  # characters: enough to recognize prose, and to compare two columns' lengths
MIN_PHRASE_WORDS = 1.5  # Codes, dates and most labels average fewer words.
MIN_PROSE_WORDS = 4  # The names of people, locations and categories average fewer.


def normalize_name(name: object) -> str:
    """Return `name` in lower case with spaces between words, so that "reviewText" equals "Review text "."""
    return " ".join(NAME_SEPARATOR.sub(" ", str(name)).casefold().split())


def is_text_name(name: object) -> bool:
    return bool(TEXT_COLUMN_NAME.fullmatch(normalize_name(name)))


def is_standard_name(cell: str) -> bool:
    """Return whether `cell` is a conventional name for a column of texts, ids or words."""
    patterns = TEXT_COLUMN_NAME, ID_COLUMN_NAME, WORD_COLUMN_NAME
    return count_words(cell) < MIN_PROSE_WORDS and any(pattern.fullmatch(normalize_name(cell)) for pattern in patterns)


def count_words(cell: str) -> int:
    return len(CELL_WORD.findall(cell[:MAX_SAMPLED_CELL_LENGTH]))
