"""Read a vocabulary, and label the rows and columns of a count matrix."""

import json
import numbers
import os
import string
from collections.abc import Hashable, Iterable, KeysView, Mapping, Sequence
from pathlib import Path

import pandas as pd
import regex

from ldarepro import validation
from ldarepro.corpus.cells import NUMERIC_CELL, WORD_COLUMN_NAME, normalize_name
from ldarepro.corpus.formats import delimited, r_data
from ldarepro.corpus.formats.decoding import (
    R_SUFFIXES,
    check_memory,
    get_suffix,
    read_unicode_or_legacy_text,
    translate_read_errors,
)
from ldarepro.corpus.formats.lines import split_lines
from ldarepro.corpus.formats.matrices import read_numpy
from ldarepro.corpus.messages import format_excerpt, format_option
from ldarepro.corpus.options import ReadOptions
from ldarepro.corpus.parsed import CountMatrix

LOWERCASE_WORD = regex.compile(r"[\p{Ll}\p{Lo}\p{M}]{2,}")  # Document names mostly have digits or capitals.
WORD_AND_NUMBER = regex.compile(r"\S+ \d+|\d+ \S+")
DEFAULT_VECTOR_HEADERS = "x", "0"  # written by R and pandas above an unnamed vector


def label_matrix(matrix: CountMatrix, options: ReadOptions) -> CountMatrix:
    """Return validated counts of shape (documents, words), with `words` set from `options.vocabulary` if given."""
    counts = validation.check_count_matrix(matrix.counts)
    ids, words, metadata, notes = matrix.ids, matrix.words, matrix.metadata, matrix.notes
    if options.transpose or matrix.is_transposed:
        counts, ids, words, metadata = counts.T.tocsr(), words, ids, pd.DataFrame()
        notes = ("Each column is a document, and each row counts a word.",)
    elif ids and words and options.transpose is None:
        _check_orientation(ids, words)
    document_count, word_count = counts.shape
    if isinstance(options.vocabulary, str | os.PathLike):
        words = _read_vocabulary(Path(options.vocabulary).expanduser(), options.encoding, word_count)
    elif options.vocabulary is not None:
        words = _order_words(options.vocabulary)
    if words is None:
        words = range(word_count)
    if matrix.is_width_inferred and not options.transpose and len(words) > word_count:
        counts.resize((document_count, len(words)))
    elif len(words) != word_count:
        hint = f": if the rows are words, give {format_option('transpose')}" if len(words) == document_count else ""
        raise ValueError(f"the vocabulary has {len(words):,} words, but the counts have shape {counts.shape}{hint}")
    return CountMatrix(ids=ids, counts=counts, words=words, metadata=metadata, notes=notes)


def _check_orientation(row_names: Sequence[Hashable], column_names: Sequence[Hashable]) -> None:
    """Raise ValueError if the names suggest a term-document matrix."""

    def are_words(names: Sequence[Hashable]) -> bool:
        return 2 * sum(bool(LOWERCASE_WORD.fullmatch(str(name))) for name in names) > len(names)

    if are_words(row_names) and not are_words(column_names):
        raise ValueError(
            f"the rows have names like words ({format_excerpt(row_names[0])}), and the columns do not "
            f"({format_excerpt(column_names[0])}). If the rows are words, give {format_option('transpose')}. "
            "If they are documents, give --no-transpose"
        )


def _order_words(vocabulary: Iterable[Hashable]) -> list[Hashable]:
    """Return the words in column order, from a list or from a mapping between words and indices in either direction."""
    # The keys of scikit-learn's `vocabulary_` are not in column order.
    index_by_word = getattr(vocabulary, "mapping", {}) if isinstance(vocabulary, KeysView) else {}
    if index_by_word and set(map(str, index_by_word.values())) == set(map(str, range(len(index_by_word)))):
        vocabulary = index_by_word
    if isinstance(vocabulary, set | frozenset) or not isinstance(vocabulary, Iterable):
        raise ValueError("the vocabulary must be a file, a list of words in order, or a mapping of words and columns")
    if isinstance(vocabulary, pd.Series) and pd.api.types.is_integer_dtype(vocabulary):
        vocabulary = vocabulary.to_dict()
    if not isinstance(vocabulary, Mapping):
        return list(vocabulary)
    pairs = list(vocabulary.items())
    if all(isinstance(index, numbers.Integral) for _, index in pairs):
        pairs = [(index, word) for word, index in pairs]
    word_by_index = {str(index): word for index, word in pairs}
    for base in (0, 1):
        indices = [str(base + index) for index in range(len(pairs))]
        if word_by_index.keys() == set(indices):
            return [word_by_index[index] for index in indices]
    raise ValueError("the vocabulary's numbers are not those of columns: each of 0, 1, 2 and so on must occur once")


def _read_vocabulary(path: Path, encoding: str | None, word_count: int) -> Sequence[Hashable]:
    suffix = get_suffix(path)
    if suffix in (".npy", *R_SUFFIXES):
        check_memory([path])
        return list(read_numpy(path).tolist()) if suffix == ".npy" else r_data.read_r_words(path)
    if suffix in (".dict", ".pkl", ".pickle", ".joblib"):
        raise ValueError("a pickle can run code, so it is not opened: save the words as text, as with save_as_text")
    text = read_unicode_or_legacy_text(path, encoding)
    if suffix == ".json":
        with translate_read_errors(path, "JSON"):
            return _order_words(json.loads(text))
    lines = split_lines(text)
    if suffix == ".csv" or text.startswith(delimited.R_VECTOR_HEADER):
        rows = [row for row in delimited.parse_rows(text) if row]
    else:
        are_distinct = 2 * len({line.strip(string.digits) for line in lines}) > len(lines)  # unlike "item 1", "item 2"
        delimiter = " " if are_distinct and all(map(WORD_AND_NUMBER.fullmatch, lines)) else "\t"
        rows = [line.split(delimiter) for line in lines]
    if not rows:
        return []
    has_header = any(
        WORD_COLUMN_NAME.fullmatch(normalize_name(cell)) or cell in DEFAULT_VECTOR_HEADERS for cell in rows[0]
    )
    # gensim's first line is the document count.
    if len(rows[0]) < len(rows[-1]) or (len(rows) == word_count + 1 and has_header):
        rows = rows[1:]
    if len({len(row) for row in rows}) > 1:
        raise ValueError(f"the lines of {path.name} do not all have the same number of cells")
    return _extract_words([[cell.strip() for cell in column] for column in zip(*rows, strict=True)])


def _extract_words(columns: list[list[str]]) -> list[str]:
    """Return the last column of distinct words, sorted by the first column of indices if there is one."""
    row_count = len(columns[0])
    index_sets = [{str(base + index) for index in range(row_count)} for base in (0, 1)]
    indices = next((column for column in columns if set(column) in index_sets), None)
    word_columns = [
        column
        for column in columns
        if 2 * len({cell for cell in column if not NUMERIC_CELL.fullmatch(cell)}) > row_count
    ]
    words = word_columns[-1] if word_columns else columns[-1]
    if indices is None or indices is words:
        return words
    return [word for _, word in sorted(zip(map(int, indices), words, strict=True))]
