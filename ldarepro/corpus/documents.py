"""A document is a string, or a list of tokens."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

MIN_MEAN_SENTENCE_WORDS = 4  # A token can be a phrase, such as "New York City", but tokens average fewer words.

# What exports write for a missing text.
MISSING_TEXT_MARKERS = frozenset(
    {"", "na", "n/a", "#n/a", "#name?", "#value!", "#ref!", "nan", "null"}
    | {"[deleted]", "[removed]", "[no abstract available]"}
)
MAX_MISSING_TEXT_LENGTH = max(map(len, MISSING_TEXT_MARKERS))

Document = str | list[str]


def is_missing(text: str) -> bool:
    text = text.strip()
    return len(text) <= MAX_MISSING_TEXT_LENGTH and text.lower() in MISSING_TEXT_MARKERS


def convert_documents(values: Iterable[object]) -> list[Document]:
    """Return `values` as documents. Missing values become empty strings, and lists of sentences are joined."""
    if isinstance(values, str | Mapping | pd.DataFrame):
        raise ValueError(f"documents must be a list of strings or of token lists, not a {type(values).__name__}")
    documents = [_convert_document(value) for value in values]
    if not are_tokens(documents):
        return documents
    token_lists = [document for document in documents if isinstance(document, list)]
    word_count = sum(" ".join(tokens).count(" ") + 1 for tokens in token_lists if tokens)
    if word_count >= MIN_MEAN_SENTENCE_WORDS * sum(map(len, token_lists)):
        return [join_tokens(document) for document in documents]
    if any(isinstance(document, str) and document for document in documents):
        raise ValueError("some documents are strings and some are lists of tokens: give them all in one form")
    return documents


def _convert_document(value: object) -> Document:
    if isinstance(value, str):
        return value
    if isinstance(value, bytes | Mapping) or not (pd.api.types.is_scalar(value) or isinstance(value, Iterable)):
        raise ValueError(f"a document must be a string or a list of strings, not {type(value).__name__}")
    if not isinstance(value, Iterable):
        return "" if pd.isna(value) else str(value)
    tokens = list(value)
    if non_strings := [token for token in tokens if not isinstance(token, str)]:
        raise ValueError(f"a document must be a string or a list of strings, but one holds {non_strings[0]!r}")
    return tokens


def are_tokens(documents: Sequence[Document]) -> bool:
    return any(isinstance(document, list) for document in documents)


def join_tokens(document: Document) -> str:
    return document if isinstance(document, str) else " ".join(document)
