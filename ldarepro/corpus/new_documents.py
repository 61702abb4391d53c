"""Count new documents against the vocabulary of an existing corpus."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ldarepro.corpus.dispatch import check_options, read_source
from ldarepro.corpus.formats.vocabulary import label_matrix
from ldarepro.corpus.messages import format_count, format_excerpt, format_option
from ldarepro.corpus.model import Corpus
from ldarepro.corpus.options import create_read_options
from ldarepro.corpus.parsed import CountMatrix, DocumentSet, ParsedInput
from ldarepro.corpus.text.chunks import build_chunk_metadata, split_documents
from ldarepro.corpus.text.cleaning import Cleaning
from ldarepro.corpus.text.document_term_matrix import DocumentTermMatrix


class NewDocuments(NamedTuple):
    counts: sparse.csr_array  # A document with no known word has a row of zeros.
    unknown_tokens: np.ndarray  # shape (documents,): out-of-vocabulary tokens, excluding stop words
    ids: Sequence[Hashable]
    metadata: pd.DataFrame
    notes: list[str]


def count_new_documents(
    source: object,
    cleaning: Cleaning,
    words: Sequence[str],
    text_columns: tuple[Hashable, ...],
    metadata_columns: Collection[Hashable],
    **read_options: Any,
) -> NewDocuments:
    """Count `source`, read with `read_options` as in `read_corpus`. The other arguments describe the model's corpus."""
    options = create_read_options(**read_options, has_known_words=True, default_text_columns=text_columns)
    if isinstance(source, Corpus):
        parsed = _convert_corpus(source)
        check_options(parsed, options)
    else:
        parsed = read_source(source, options)
    chunk_size = None if isinstance(source, Corpus) and source.cleaning.chunk_size else cleaning.chunk_size

    if isinstance(parsed, DocumentSet):
        conflicts = [name for name in parsed.text_columns if name in metadata_columns]
        if conflicts and not options.text_columns:
            raise ValueError(
                f"the column {format_excerpt(conflicts[0])} would be read as the text, but it was metadata when the "
                f"model was fitted: name the column of text with {format_option('text_column')}"
            )
        if chunk_size:
            parsed = split_documents(parsed, chunk_size)
        counts, lengths = cleaning.count_with_lengths(parsed.documents, words)
    else:
        if parsed.words is None and options.vocabulary is None and not all(word.isdecimal() for word in words):
            options = replace(options, vocabulary=list(words))  # Unnamed columns can only be the model's vocabulary.
        parsed = label_matrix(parsed, options)
        if chunk_size:
            metadata = build_chunk_metadata(parsed.metadata, np.arange(parsed.counts.shape[0]))
            parsed = replace(parsed, metadata=metadata).with_notes(
                "Counts have no word order, so each row is one chunk."
            )
        matrix = DocumentTermMatrix(parsed.counts, [str(word) for word in parsed.words or ()])
        counts, lengths = matrix.reindex_terms(words), cleaning.count_content_tokens(matrix, words)
    unknown_tokens = lengths - counts.sum(axis=1)
    notes = [
        f"Read {format_count(counts.shape[0], 'document')} with {format_count(lengths.sum(), 'token')}, "
        "apart from stop words and boilerplate.",
        *parsed.notes,
        f"Left out {format_count(unknown_tokens.sum(), 'token')} of words that are not in the model's vocabulary.",
    ]
    ids = range(counts.shape[0]) if parsed.ids is None else parsed.ids
    return NewDocuments(counts, unknown_tokens, ids, parsed.metadata, notes)


def _convert_corpus(corpus: Corpus) -> ParsedInput:
    if corpus.cleaning.as_given or corpus.texts is None:
        return CountMatrix(ids=corpus.ids, counts=corpus.counts, words=corpus.vocabulary, metadata=corpus.metadata)
    return DocumentSet(ids=corpus.ids, documents=corpus.texts, metadata=corpus.metadata)
