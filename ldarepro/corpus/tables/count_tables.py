"""Read a table as counts: wide, with a column for each word, or long, with a row for each word of each document."""

import itertools
import statistics
import unicodedata
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
import regex
from scipy import sparse

from ldarepro.corpus.cells import MIN_PHRASE_WORDS, WORD_COLUMN_NAME
from ldarepro.corpus.documents import is_missing
from ldarepro.corpus.messages import format_excerpt, format_option
from ldarepro.corpus.options import ReadOptions
from ldarepro.corpus.parsed import CountMatrix
from ldarepro.corpus.tables.columns import Column, format_column_list, format_column_names

COUNT_COLUMN_NAME = regex.compile(r"n|counts?|freq|frequency|value")
# These are words too, so the name alone is not sufficient.
METADATA_COLUMN_NAME = regex.compile(
    r"(.* )?(id|year|count|tokens|words)|month|day|date|age|rating|stars|score|label|class|group|length|total"
)
LABEL_COLUMN_NAME = regex.compile(r"(.* )?(label|class|category|target|group|cluster|sentiment|spam)")
TOTALS_LABEL = regex.compile(r"(grand )?(totals?|sum|all)")
DOCUMENT_COLUMN_NAME = regex.compile(r"(doc|document|text|file) ?(id|name)?s?|id")
COUNT_DECIMAL_COMMA = regex.compile(r",(?=(\d\d?|\d{4,})$)")
AMBIGUOUS_THOUSANDS = regex.compile(r"[1-9]\d{0,2}\.000")

MAX_COUNT_SCALE_RATIO = (
    5  # times a typical word's largest count: a column that is never below this may be an age or a code
)
MIN_TOTALS_SIZE = 5  # rows and columns: with fewer, one word can be the sum of the others by chance
MIN_EXPECTED_COLLISIONS = 3  # pairs of tokens that should share a document: the chance of none is then under 5%
MIN_EXPECTED_ZEROS = 7  # documents that should lack a word: the chance of none is then under 0.1%
# Few names are in order by chance. Many that are out of order are another alphabet's, or a second list of words.
MIN_SORTED_NAMES, MAX_UNSORTED_NAMES = 8, 4
MAX_CELLS_PER_BLOCK = 2_000_000  # bounds the memory used for parsing


def read_wide_table(
    table: pd.DataFrame, columns: list[Column], ids: Sequence[Hashable], options: ReadOptions
) -> tuple[CountMatrix, list[Column]]:
    """Return the counts of a table with one column per word, and those columns."""
    numeric_columns = [column for column in columns if column.is_numeric]
    # Next to counts, a boolean column is metadata.
    words = [column for column in numeric_columns if column.sample.dtype != bool] or numeric_columns
    if not words:
        raise ValueError(f"the table has no columns of counts.{format_column_list(columns)}")
    # A pivot table has no zeros, and leaves those cells blank or NA.
    has_zeros = any(not cell.strip("0.,") for column in words for cell in column.distinct_cells)
    blank_value = np.nan if has_zeros else 0
    block_width = max(1, MAX_CELLS_PER_BLOCK // len(table))
    blocks = [
        _parse_counts(table, words[start : start + block_width], ids, blank_value)
        for start in range(0, len(words), block_width)
    ]
    counts = sparse.hstack(blocks, format="csr")
    largest_index = int(counts.sum(axis=0).argmax())
    if _is_totals_column(counts, largest_index, words[largest_index]):
        counts = counts[:, np.arange(len(words)) != largest_index]
        del words[largest_index]
    # form="counts" alone does not imply that a column of years is a word.
    if not (options.form == "counts" and options.ignore_columns):
        _check_word_columns(counts, words, options)
    notes = ("Each row is a document, and each column of numbers counts a word.",)
    return CountMatrix(ids=ids, counts=counts, words=[str(column.name).strip() for column in words], notes=notes), words


def _is_totals_column(counts: sparse.csr_array, index: int, column: Column) -> bool:
    is_sum = np.array_equal(2 * counts[:, [index]].toarray().ravel(), counts.sum(axis=1))
    return is_sum and (column.matches_name(TOTALS_LABEL) or min(counts.shape) >= MIN_TOTALS_SIZE)


def _check_word_columns(counts: sparse.csr_array, columns: list[Column], options: ReadOptions) -> None:
    """Raise ValueError if a column's name or distribution is unlike a word's."""
    minima, maxima = counts.min(axis=0).toarray().ravel(), counts.max(axis=0).toarray().ravel()
    is_suspect = minima > MAX_COUNT_SCALE_RATIO * max(statistics.median_low(maxima), 1)
    is_suspect[counts.indices[counts.data != np.abs(np.floor(counts.data))]] = True

    # Nearly every word is missing from some document, and none makes up half of the tokens.
    totals = counts.sum(axis=0)
    is_outlier = ((minima > 0) & (np.median(minima) == 0)) | (2 * totals >= totals.sum())
    is_suspect |= is_outlier & [column.matches_name(METADATA_COLUMN_NAME) for column in columns]

    # A label comes first or last. It has a distinctive name, or it is binary among larger counts.
    capitalised = [column for column in columns if str(column.name)[:1].isupper()]
    is_binary = (minima == 0) & (maxima == 1) & (maxima.max() > 1)
    is_too_common = totals * (totals - 1) / (2 * counts.shape[0]) > MIN_EXPECTED_COLLISIONS  # for a word with maximum 1
    # A rating or a code is never 0, though a word with the same mean count would be absent from some documents.
    expected_zero_counts = counts.shape[0] * np.exp(-np.abs(totals) / counts.shape[0])
    is_rating = (
        (minima > 0) & (maxima > minima) & (expected_zero_counts > MIN_EXPECTED_ZEROS) & (np.median(minima) == 0)
    )
    is_metadata = ((is_binary & is_too_common) | is_rating) & (not options.has_known_words)
    for index in 0, -1:
        is_suspect[index] |= (
            columns[index].matches_name(LABEL_COLUMN_NAME) or capitalised == [columns[index]] or is_metadata[index]
        )
    if not options.has_known_words:
        is_suspect |= _find_unsorted_columns(columns)

    if is_suspect.any():
        raise ValueError(
            f"these columns may not be counts of words. Give each to {format_option('ignore_column')} or --id-column, "
            f"or count them all with {format_option('form', 'counts')} and --ignore-column none. "
            "Weights such as tf-idf cannot be used."
            f"{format_column_list(itertools.compress(columns, is_suspect))}"
        )


def _find_unsorted_columns(columns: list[Column]) -> np.ndarray:
    """Return a mask of the columns that precede or follow an alphabetically sorted vocabulary."""
    words = [str(column.name).lower() for column in columns]
    # The collation of accented letters depends on the language.
    runs = np.cumsum(
        [0, *(word < previous and (previous + word).isascii() for previous, word in itertools.pairwise(words))]
    )
    lengths = np.bincount(runs)
    is_alphabetical = lengths.max() >= max(MIN_SORTED_NAMES, len(words) - MAX_UNSORTED_NAMES)
    has_no_digits = [not any(map(str.isdigit, word)) for word in words]  # w10 follows w9, out of alphabetical order.
    return np.array(is_alphabetical & (runs != lengths.argmax()) & has_no_digits)


def _parse_counts(
    table: pd.DataFrame, columns: list[Column], ids: Sequence[Hashable], blank_value: float
) -> sparse.csr_array:
    """Return counts of shape (rows, columns). A blank cell is `blank_value`, or an error if that is NaN."""
    table = table.iloc[:, [column.index for column in columns]]
    if all(isinstance(dtype, pd.SparseDtype) and not dtype.fill_value > 0 for dtype in table.dtypes):
        return sparse.csr_array(table.fillna(0).sparse.to_coo())
    cells = table.to_numpy()
    if cells.dtype.kind in "biu":
        return sparse.csr_array(cells)
    # A table of counts has few distinct cells, so each is parsed once.
    codes, distinct_cells = pd.factorize(cells.ravel(), use_na_sentinel=False)
    codes = codes.reshape(cells.shape)
    strings = ["" if pd.isna(cell) or is_missing(str(cell)) else str(cell).strip() for cell in distinct_cells]
    has_decimals = "0.000" in strings
    values = np.array(
        [_parse_number(cell, has_decimals=has_decimals) if cell else blank_value for cell in strings], float
    )
    if np.isnan(values).any():
        row, column = np.argwhere(np.isnan(values)[codes])[0]
        raise ValueError(
            f"row {format_excerpt(ids[row])}, column {format_excerpt(table.columns[column])} holds "
            f"{format_excerpt(cells[row, column])}, not a count: write whole numbers with no separators, and 0 for "
            f"none. Give any column that is not a word to {format_option('ignore_column')}"
        )
    nonzero_indices = np.nonzero((values != 0)[codes])
    return sparse.csr_array((values[codes[nonzero_indices]], nonzero_indices), cells.shape)


def _parse_number(cell: str, *, has_decimals: bool) -> float:
    if AMBIGUOUS_THOUSANDS.fullmatch(cell) and not has_decimals:
        return np.nan
    try:
        return float(COUNT_DECIMAL_COMMA.sub(".", cell))
    except ValueError:
        return np.nan


def _has_duplicates(table: pd.DataFrame, *columns: Column) -> bool:
    return bool(table.iloc[:, [column.index for column in columns]].astype(str).duplicated().any())


def _filter_by_name(columns: list[Column], pattern: regex.Pattern[str]) -> list[Column]:
    return [column for column in columns if column.matches_name(pattern)]


def is_long_form(table: pd.DataFrame, columns: list[Column]) -> bool:
    """Return whether the table has no text, and a word column that has duplicates or a count column."""
    words = [
        column for column in _filter_by_name(columns, WORD_COLUMN_NAME) if 0 < column.mean_word_count < MIN_PHRASE_WORDS
    ]
    if not words or any(column.mean_word_count >= MIN_PHRASE_WORDS and column.is_mostly_distinct for column in columns):
        return False
    return bool(_filter_by_name(columns, COUNT_COLUMN_NAME)) or _has_duplicates(table, words[0])


def could_be_long_form(table: pd.DataFrame, columns: list[Column]) -> bool:
    """Return whether there are three columns: unique pairs of repeated values, and a nonzero number."""
    if len(columns) != 3 or not columns[2].is_numeric or "0" in columns[2].distinct_cells:
        return False
    document, word, _ = columns
    return (
        _has_duplicates(table, document) and _has_duplicates(table, word) and not _has_duplicates(table, document, word)
    )


def _assign_roles(columns: list[Column], id_columns: list[Column]) -> list[Column]:
    """Return the document, word and optional count columns: by name, or by position if none is named for words."""
    word, count = _filter_by_name(columns, WORD_COLUMN_NAME)[:1], _filter_by_name(columns, COUNT_COLUMN_NAME)[:1]
    other_columns = [column for column in columns if column not in word + count]
    document = id_columns or _filter_by_name(other_columns, DOCUMENT_COLUMN_NAME)[:1] or other_columns
    if word and len(document) == 1:
        return document + word + count
    if not word and len(id_columns + columns) in (2, 3):
        return id_columns + other_columns + count
    raise ValueError(
        f"the long form needs columns for the document, the word and the count. Name the first with "
        f"{format_option('id_column')}, and exclude others with {format_option('ignore_column')}. If two columns "
        "identify a document, as a book and a chapter do, first join them into one."
        f"{format_column_list(columns)}"
    )


def read_long_table(table: pd.DataFrame, columns: list[Column], id_columns: list[Column]) -> CountMatrix:
    """Return the counts of a long table. `id_columns` has the user's id column, if any. The default count is 1."""
    document, word, *count = _assign_roles(columns, id_columns)
    other_columns = [column for column in columns if column not in (document, word, *count)]
    rows, ids = pd.factorize(table.iloc[:, document.index], use_na_sentinel=False)
    strings = [
        unicodedata.normalize("NFC", str(cell).strip()) for cell in table.iloc[:, word.index].fillna("").tolist()
    ]
    word_indices, words = pd.factorize(np.array(strings, object), sort=True)
    values = np.ones(len(table))
    if count:
        values = _parse_counts(table, count, table.index.tolist(), blank_value=np.nan).toarray().ravel()
    counts = sparse.coo_array((values, (rows, word_indices)), (len(ids), len(words))).tocsr()
    # Only a column with one value for each document is metadata.
    first_rows = np.unique(rows, return_index=True)[1]
    metadata_columns = [
        column for column in other_columns if _is_constant_within(table.iloc[:, column.index], first_rows[rows])
    ]
    if not count and (
        numeric_columns := [column for column in other_columns if column.is_numeric and column not in metadata_columns]
    ):
        names = format_column_names(numeric_columns)
        raise ValueError(f"if {names} holds counts, name it 'count'. If not, give it to --ignore-column")
    role_names = format_column_names([document, word, *count])
    return CountMatrix(
        ids=ids.tolist(),
        counts=counts[:, words != ""],
        words=words[words != ""].tolist(),
        metadata=table.iloc[first_rows, [column.index for column in metadata_columns]],
        notes=(f"The table is in long form. Its document, word and any count are {role_names}.",),
    )


def _is_constant_within(cells: pd.Series, first_rows: np.ndarray) -> bool:
    codes = pd.factorize(cells.astype(str))[0]
    return bool((codes == codes[first_rows]).all())
