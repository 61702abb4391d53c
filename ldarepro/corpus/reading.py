"""`read_corpus`: read any supported input, count its words, and prune them."""

import itertools
import os
import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from ldarepro import validation
from ldarepro.corpus import pruning
from ldarepro.corpus.dispatch import read_metadata, read_source
from ldarepro.corpus.documents import are_tokens, join_tokens
from ldarepro.corpus.formats.vocabulary import label_matrix
from ldarepro.corpus.messages import format_count, format_excerpt, format_option
from ldarepro.corpus.model import Corpus
from ldarepro.corpus.options import FilePath, Form, ReadOptions, Vocabulary, create_read_options
from ldarepro.corpus.parsed import CountMatrix, DocumentSet, ParsedInput
from ldarepro.corpus.tables.joining import join_metadata
from ldarepro.corpus.text.boilerplate import find_boilerplate
from ldarepro.corpus.text.chunks import CHUNK_COLUMN, split_documents
from ldarepro.corpus.text.document_term_matrix import DocumentTermMatrix, count_tokens
from ldarepro.corpus.text.languages import LANGUAGES
from ldarepro.corpus.text.phrases import PHRASE_SEPARATOR
from ldarepro.corpus.text.pipeline import tokenize_corpus
from ldarepro.corpus.text.stop_words import StopWordOptions, WordList

MAX_BOILERPLATE_EXAMPLES, MAX_PHRASE_EXAMPLES = 3, 5  # These keep the notes short.


def read_corpus(
    source: object,
    *,
    text_column: Hashable | Sequence[Hashable] | None = None,
    id_column: Hashable | None = None,
    ignore_column: Hashable | Sequence[Hashable] | None = None,
    form: Form | None = None,
    header_row: int | Literal["none"] | None = None,
    first_row: int | None = None,
    delimiter: str | None = None,
    quote: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    transpose: bool | None = None,
    vocabulary: Vocabulary | None = None,
    metadata: pd.DataFrame | FilePath | None = None,
    date_format: str | None = None,
    chunk_size: int | None = None,
    stop_words: WordList | None = "auto",
    extra_stop_words: WordList | None = None,
    stem: bool = False,
    phrases: bool = False,
    min_docs: int | None = None,
    max_doc_share: float | None = None,
    max_words: int | None = None,
) -> Corpus:
    """Read documents, and count their words.

    Text is cleaned, tokenized and put in lower case. Numbers, boilerplate and stop words are removed, and so are
    words found in one document only, if there are 100 documents or more. Counts and token lists are taken as given,
    unless an option says otherwise. Documents with no words are dropped, and listed in ``dropped``.

    Parameters
    ----------
    source : path, DataFrame, matrix, list or dict
        A file or a directory, a table, counts of shape (documents, words), or documents: each a string, a list of
        tokens, a record or a bag of words.
    text_column : str or int, or a list of them, optional
        The table's column of text, by its name or its number from 1. Several are joined.
    id_column : str or int, optional
        The table's column of ids, or "none" to number the rows.
    ignore_column : str or int, or a list of them, optional
        Columns that are only metadata, or "none". With ``form="counts"``, all other numbers are then counted.
    form : {"text", "counts", "long", "lines", "paragraphs", "mallet", "tokens"}, optional
        What the input holds, if it could be read in two ways.
    header_row : int or "none", optional
        The row of a file that names its columns, counted from 1.
    first_row : int, optional
        The row of a file at which its documents start.
    delimiter, quote : str, optional
        The characters between and around a file's cells, or "none".
    sheet : str, optional
        The workbook's sheet, if several have data.
    encoding : str, optional
        Of text files that are not UTF-8 or UTF-16, such as "cp1252".
    transpose : bool, optional
        Whether the counts were saved as words x documents.
    vocabulary : path, list or mapping, optional
        The words of a matrix's columns. scikit-learn's ``vocabulary_`` and gensim's ``Dictionary`` are mappings.
    metadata : DataFrame or path, optional
        A table with one row for each document, including the empty ones. Rows are matched by id if both the table and
        the documents have ids, and otherwise by position. A mismatch is an error.
    date_format : str, optional
        The `strptime` format of the dates in the metadata, such as "%d/%m/%Y". It is used when grouping by them.
    chunk_size : int, optional
        Cut texts or token lists into chunks of about this many words, at paragraph or sentence ends. Each chunk is a
        row with its source's id and metadata, and with the columns ``source_row`` and ``chunk``, which count from 1.
    stop_words : str, path or list of str, default "auto"
        "auto" for the lists of the text's languages, "none", languages such as "en,es", or your own words.
    extra_stop_words : path or list of str, optional
        Words to remove as well.
    stem : bool, default False
        Count the words that share a Snowball stem as one, under their commonest form.
    phrases : bool, default False
        Count each frequent collocation of two words in a text as one word, such as "new_york".
    min_docs : int, optional
        Drop words found in fewer documents.
    max_doc_share : float, optional
        Drop words found in more than this share of the documents.
    max_words : int, optional
        Keep only this many of the most frequent words.

    Returns
    -------
    Corpus
        Its ``summary()`` says what was read.

    Raises
    ------
    ValueError
        If the input is damaged, or could be read in two ways. The message names the option that settles it.
        Also if an option does not apply to the input, as `sheet` does not to a CSV file.

    Examples
    --------
    >>> corpus = read_corpus(["The U.S. taxes wheat: https://example.org", "<p>Wheat &amp; more wheat</p>", "Of the"])
    >>> corpus.vocabulary
    ['taxes', 'u.s.', 'wheat']
    >>> corpus.counts.toarray()
    array([[1, 1, 1],
           [0, 0, 2]])
    >>> corpus.dropped
    [(2, 'no words left after pruning')]
    """
    min_docs = None if min_docs is None else validation.check_integer("min_docs", min_docs, 1)
    max_words = None if max_words is None else validation.check_integer("max_words", max_words, 1)
    max_doc_share = None if max_doc_share is None else validation.check_fraction("max_doc_share", max_doc_share)
    chunk_size = None if chunk_size is None else validation.check_integer("chunk_size", chunk_size, 1)
    if not isinstance(phrases, bool | np.bool_):
        raise ValueError(f"phrases must be True or False, not {phrases!r}")
    if date_format is not None:
        _check_date_format(date_format)
    stop_word_options = StopWordOptions(stop_words, extra_stop_words, encoding)
    options = create_read_options(
        text_column=text_column,
        id_column=id_column,
        ignore_column=ignore_column,
        form=form,
        header_row=header_row,
        first_row=first_row,
        delimiter=delimiter,
        quote=quote,
        sheet=sheet,
        encoding=encoding,
        transpose=transpose,
        vocabulary=vocabulary,
    )
    metadata_table = None if metadata is None else read_metadata(metadata, encoding)
    parsed = read_source(source, options, other_files=(stop_words, extra_stop_words, metadata))

    is_text = isinstance(parsed, DocumentSet) and not are_tokens(parsed.documents)
    if (stem or phrases) and not is_text:
        raise ValueError(f"{'stem' if stem else 'phrases'} is for text, and this input is counts or tokens")
    parsed = _arrange_rows(parsed, options, metadata_table, chunk_size)
    texts = list(map(join_tokens, parsed.documents)) if isinstance(parsed, DocumentSet) else None
    matrix = _count_terms(parsed, is_text=is_text, with_positions=phrases)
    was_empty = np.diff(matrix.counts.indptr) == 0
    if was_empty.all():
        raise ValueError(" ".join(["the input holds no words.", *parsed.notes]))

    notes = list(parsed.notes)
    boilerplate: tuple[str, ...] = ()
    if is_text:
        boilerplate = _find_source_boilerplate(
            matrix, texts or [], parsed.metadata[CHUNK_COLUMN] if chunk_size else None
        )
        sequences = matrix.remove_boilerplate(boilerplate)
        matrix = sequences.sum_tokens()
        notes += _describe_boilerplate(boilerplate)
    cleaning, stop_word_removals = stop_word_options.build_cleaning(matrix, is_text=is_text, stem=stem)
    cleaning = replace(cleaning, boilerplate=boilerplate, chunk_size=chunk_size)
    if phrases:
        is_distinct = ~pd.Index(texts, dtype=object).duplicated()  # Duplicates would make all their pairs frequent.
        cleaning = replace(
            cleaning, phrases=cleaning.find_phrases(sequences._replace(counts=sequences.counts[is_distinct]))
        )
        matrix = cleaning.join_phrases(sequences).sum_tokens()
    if is_text:
        del sequences
        matrix = cleaning.apply(matrix)
        if phrases:
            notes.append(_describe_phrases(cleaning.phrases, matrix))
        if stem:
            notes.append(f"Words with one {LANGUAGES[cleaning.languages[0]]} stem count as their commonest form.")
        lacks_stop_list = stop_word_options.is_automatic and not cleaning.languages
        if lacks_stop_list:
            notes.append("No language's stop words were found in the text.")
        default_min_docs, default_max_doc_share = pruning.get_default_limits(
            int((~was_empty).sum()), len(matrix.words), lacks_stop_list=lacks_stop_list
        )
        min_docs = default_min_docs if min_docs is None else min_docs
        max_doc_share = default_max_doc_share if max_doc_share is None else max_doc_share
    elif cleaning.stop_words:
        matrix = _select_columns(matrix, np.array([not cleaning.is_stop_word(word) for word in matrix.words]))
    is_kept, pruning_removals = pruning.select_words(matrix.counts, min_docs, max_doc_share, max_words)
    removals = [*stop_word_removals, *pruning_removals]
    pruned_counts, matrix = matrix.counts[:, ~is_kept], _select_columns(matrix, is_kept)

    has_words = matrix.counts.sum(axis=1) > 0
    if not has_words.any():
        raise ValueError("no words are left: loosen --stop-words, --min-docs or --max-doc-share")
    rows, dropped_rows = np.flatnonzero(has_words).tolist(), np.flatnonzero(~has_words).tolist()
    ids = parsed.ids or range(len(has_words))
    kept_metadata = parsed.metadata.iloc[rows] if parsed.metadata.size else pd.DataFrame()
    if date_format is not None:
        _check_dates_exist(kept_metadata, date_format)
    return Corpus(
        counts=validation.check_count_matrix(matrix.counts[rows]),
        vocabulary=matrix.words,
        ids=[ids[row] for row in rows],
        texts=None if texts is None else [texts[row] for row in rows],
        dropped=[(ids[row], "empty" if was_empty[row] else "no words left after pruning") for row in dropped_rows],
        dropped_rows=dropped_rows,
        notes=[*notes, *(f"Removed {removal}." for removal in removals)],
        metadata=kept_metadata,
        cleaning=cleaning,
        name=Path(source).expanduser().absolute().name if isinstance(source, str | os.PathLike) else None,
        text_columns=parsed.text_columns if isinstance(parsed, DocumentSet) else (),
        date_format=date_format,
        pruned_counts=pruned_counts[rows],
        removals=removals,
    )


def _check_date_format(date_format: object) -> None:
    message = f'date_format must be a strptime format such as "%d/%m/%Y", not {date_format!r}'
    if not isinstance(date_format, str) or "%" not in date_format:
        raise ValueError(message)
    try:
        pd.to_datetime(["0"], format=date_format, errors="coerce")  # Only an invalid format raises.
    except (ValueError, re.PatternError) as error:
        raise ValueError(f"{message}: {error}") from None


def _check_dates_exist(metadata: pd.DataFrame, date_format: str) -> None:
    for _, cells in metadata.items():
        texts = cells.dropna().astype(str).str.strip().unique()
        if (
            cells.dtype.kind == "M"
            or pd.to_datetime(texts, format=date_format, errors="coerce", utc=True).notna().any()
        ):
            return
    raise ValueError(f"{format_option('date_format')} is {date_format!r}, which matches no value in the other columns")


def _arrange_rows(
    parsed: ParsedInput, options: ReadOptions, metadata: pd.DataFrame | None, chunk_size: int | None
) -> ParsedInput:
    """Orient any counts, attach `metadata`, and then cut the documents into chunks."""
    if isinstance(parsed, CountMatrix):
        if chunk_size:
            raise ValueError("chunk_size is for text or tokens, and this input is counts, which have no word order")
        matrix = label_matrix(parsed, options)
        return matrix if metadata is None else join_metadata(matrix, metadata)
    documents = parsed if metadata is None else join_metadata(parsed, metadata)
    return split_documents(documents, chunk_size) if chunk_size else documents


def _count_terms(parsed: ParsedInput, *, is_text: bool, with_positions: bool) -> DocumentTermMatrix:
    if isinstance(parsed, CountMatrix):
        return DocumentTermMatrix(parsed.counts, [str(word) for word in parsed.words or ()])
    if is_text:
        return tokenize_corpus(map(join_tokens, parsed.documents), with_positions=with_positions)
    tokens = count_tokens(parsed.documents)
    vocabulary = sorted(tokens.words)
    return DocumentTermMatrix(tokens.reindex_terms(vocabulary), vocabulary)


def _find_source_boilerplate(
    matrix: DocumentTermMatrix, texts: list[str], chunk_numbers: pd.Series | None
) -> tuple[str, ...]:
    """Search the documents as they were before any cutting: a footer that fills a chunk would pass for its content."""
    sequences = matrix.counts
    if chunk_numbers is not None:
        starts = [*np.flatnonzero(chunk_numbers == 1).tolist(), len(texts)]
        texts = ["".join(texts[start:end]) for start, end in itertools.pairwise(starts)]
        entries = sequences.data, sequences.indices, sequences.indptr[starts]
        sequences = sparse.csr_array(entries, (len(texts), len(matrix.words)))
    return find_boilerplate(sequences, matrix.words, texts)


def _describe_boilerplate(passages: Sequence[str]) -> list[str]:
    if not passages:
        return []
    examples = ", ".join(map(format_excerpt, passages[:MAX_BOILERPLATE_EXAMPLES]))
    passage_count = format_count(len(passages), "passage")
    return [f"Left out {passage_count} of boilerplate that many documents repeat, such as {examples}."]


def _describe_phrases(phrases: Sequence[str], matrix: DocumentTermMatrix) -> str:
    if not phrases:
        return "No pair of words is frequent enough to be joined as a phrase."
    words = [phrase.replace(" ", PHRASE_SEPARATOR) for phrase in phrases]
    order = np.argsort(-matrix.reindex_terms(words).sum(axis=0), kind="stable")[:MAX_PHRASE_EXAMPLES]
    return f"Joined {format_count(len(phrases), 'phrase')}, such as {', '.join(words[index] for index in order)}."


def _select_columns(matrix: DocumentTermMatrix, is_kept: np.ndarray) -> DocumentTermMatrix:
    indices = np.flatnonzero(is_kept)
    return DocumentTermMatrix(matrix.counts[:, indices], [matrix.words[index] for index in indices])
