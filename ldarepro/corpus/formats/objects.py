"""Convert Python containers, including parsed JSON, into a table, documents or counts."""

import numbers
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
from scipy import sparse

from ldarepro.corpus.cells import MAX_SAMPLED_ROWS, MIN_PHRASE_WORDS, MIN_PROSE_WORDS, is_text_name, normalize_name
from ldarepro.corpus.documents import convert_documents
from ldarepro.corpus.messages import format_excerpt
from ldarepro.corpus.options import ReadOptions
from ldarepro.corpus.parsed import CountMatrix, DocumentSet, ParsedInput, convert_index

MAX_NESTING_DEPTH = 100  # Real records have under 20 levels, and Python's recursion limit is 1,000.
NESTING_ERROR = f"the input's lists or objects are nested too deeply: the limit is {MAX_NESTING_DEPTH} levels"

Record = Mapping[Hashable, object]


def convert_object(source: object, options: ReadOptions) -> ParsedInput | pd.DataFrame:
    if isinstance(source, DocumentSet | CountMatrix | pd.DataFrame):
        return source
    if isinstance(source, tuple) and hasattr(source, "counts"):  # the result of `generate`
        source = source.counts
    if sparse.issparse(source) or (isinstance(source, np.ndarray) and source.dtype.kind in "biufc"):
        return CountMatrix(counts=source)
    if isinstance(source, np.ndarray) and source.dtype.names:
        return pd.DataFrame(source)
    if hasattr(source, "to_pandas"):  # Arrow, Polars, and Hugging Face datasets
        return convert_object(source.to_pandas(), options)
    if isinstance(source, Mapping):
        return _convert_mapping(source, options)
    if isinstance(source, pd.Series):
        return _convert_items(source.tolist(), convert_index(source.index), options, could_be_rows=False)
    if not isinstance(source, Iterable) or isinstance(source, str | bytes):
        raise ValueError(f"cannot read a corpus from {type(source).__name__}")
    items = list(source)
    return _convert_items(items, range(len(items)), options, could_be_rows=True)


def convert_records(source: object) -> pd.DataFrame:
    """Convert a list of records to a table, even if all their values are numbers."""
    if not isinstance(source, list) or not all(isinstance(record, Mapping) for record in source):
        raise ValueError("expected a list of records")
    _check_nesting_depth(source)
    return pd.DataFrame(list(map(_convert_record, source)), dtype=object)


def _convert_mapping(source: Record, options: ReadOptions) -> ParsedInput | pd.DataFrame:
    """Convert a mapping whose keys are column names or document ids."""
    values = list(source.values())
    _check_nesting_depth(values)
    if len(record_lists := list(filter(_is_record_list, values))) == 1:  # as in pandas' orient="table"
        return convert_object(record_lists[0], options)
    if source.keys() - {"index"} == {"columns", "data"}:  # pandas' orient="split"
        return pd.DataFrame(**{str(name): value for name, value in source.items()}, dtype=object)

    mappings = [value for value in values if isinstance(value, Mapping)]
    requested_names = set(map(normalize_name, options.text_columns or options.default_text_columns))
    has_text_key = any(normalize_name(name) in requested_names or is_text_name(name) for name in source)
    if has_text_key and len(mappings) == len(values) and not _are_bags(mappings):
        _check_no_nested_documents(mappings, options)
        return pd.DataFrame(source, dtype=object)
    columns = None if options.form == "tokens" else _to_equal_length_lists(values)
    if columns and (has_text_key or not all(map(_are_words, columns))):
        return pd.DataFrame(dict(zip(source, columns, strict=True)), dtype=object)
    return _convert_items(values, list(source), options, could_be_rows=False)


def _convert_items(
    items: list[object], ids: Sequence[Hashable], options: ReadOptions, *, could_be_rows: bool
) -> ParsedInput | pd.DataFrame:
    """Convert a list with one item per document: its text, tokens, counts or record."""
    if not items:
        raise ValueError("the input contains no documents")
    _check_nesting_depth(items)
    if isinstance(items[0], str):
        if all(isinstance(item, str) and Path(item).is_file() for item in items):
            raise ValueError("these are the names of files, not their texts: give their directory, or read them first")
        return DocumentSet(ids=ids, documents=convert_documents(items))
    records = [item for item in items if isinstance(item, Mapping)]
    if len(records) == len(items):
        if _are_bags(records):
            return _convert_bags([list(record.items()) for record in records], ids)
        _check_no_nested_documents(records, options)
        return pd.DataFrame(list(map(_convert_record, records)), index=list(ids), dtype=object)

    items = [list(item) if isinstance(item, Iterator) else item for item in items]
    lists = [item for item in items if isinstance(item, list | tuple | np.ndarray)]
    first_nonempty = next(filter(len, lists), [None])
    if len(lists) == len(items) and isinstance(first_nonempty[0], list | tuple) and len(first_nonempty[0]) == 2:
        return _convert_bags(lists, ids)
    if len(lists) == len(items) and all(isinstance(cell, numbers.Number) for cell in first_nonempty):
        if not _to_equal_length_lists(items):
            raise ValueError("the rows of counts differ in length. If they are word ids, give the words")
        return CountMatrix(ids=ids, counts=np.array(lists))
    rows = _to_equal_length_lists(items) if could_be_rows and options.form != "tokens" else None
    if rows and (options.text_columns or not all(map(_are_words, zip(*rows[:MAX_SAMPLED_ROWS], strict=True)))):
        names = getattr(items[0], "_fields", None) or [f"column {index + 1}" for index in range(len(rows[0]))]
        return pd.DataFrame(rows, columns=list(names), dtype=object)
    return DocumentSet(ids=ids, documents=convert_documents(items))


def _check_nesting_depth(items: list[object]) -> None:
    """Traverse breadth-first, visiting each container once per level, so that a cycle also raises the error."""
    level: Collection[Collection[object]] = [items]
    for _ in range(MAX_NESTING_DEPTH):
        children = (child for parent in level for child in (parent.values() if isinstance(parent, dict) else parent))
        level = {id(child): child for child in children if isinstance(child, (dict, list, tuple))}.values()
        if not level:
            return
    raise ValueError(NESTING_ERROR)


def _check_no_nested_documents(records: list[Record], options: ReadOptions) -> None:
    """Raise ValueError if the records have no text field, but contain lists of records that do."""
    sample = records[:MAX_SAMPLED_ROWS]
    if options.text_columns or any(map(_has_text_field, sample)):
        return
    for record in sample:
        for name, value in _flatten_record(record):
            if isinstance(value, list) and _is_record_list(value) and _has_text_field(value[0]):
                raise ValueError(
                    f"the documents are nested in the field {format_excerpt(name)}: extract them into one list of "
                    "records, as with pandas.json_normalize. If each outer record is a document, give --text-column"
                )


def _has_text_field(record: Record) -> bool:
    return any(is_text_name(name) for name, value in record.items() if isinstance(value, str))


def _is_record_list(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], Mapping)


def _are_bags(records: list[Record]) -> bool:
    """Return whether the records map words to counts. With identical keys that include an id, they are table rows."""
    keys = records[0].keys()
    is_table = not keys.isdisjoint(["id", "doc_id", "year"]) and all(record.keys() == keys for record in records)
    return not is_table and all(isinstance(value, numbers.Number) for record in records for value in record.values())


def _to_equal_length_lists(values: list[object]) -> list[list[object]] | None:
    """Return `values` as lists, or None unless all are sequences of one length."""
    lists = [value for value in values if isinstance(value, list | tuple | range | np.ndarray | pd.Series)]
    if len(lists) < len(values) or len(set(map(len, lists))) != 1:
        return None
    return [list(value) for value in lists]


def _are_words(cells: Sequence[object]) -> bool:
    sample = cells[:MAX_SAMPLED_ROWS]
    words = [cell for cell in sample if isinstance(cell, str)]
    if len(words) < len(sample):
        return False
    # A single phrase is as likely to be a name, such as "New York".
    max_mean_length = MIN_PHRASE_WORDS if len(words) > 1 else MIN_PROSE_WORDS - 1
    return not words or fmean(len(word.split()) for word in words) <= max_mean_length


def _convert_record(record: Record) -> dict[str, object]:
    record = dict(record)
    # OpenAlex stores an abstract as a mapping from each word to its positions.
    if isinstance(inverted_index := record.pop("abstract_inverted_index", None), dict):
        words = {position: word for word, positions in inverted_index.items() for position in positions or ()}
        record["abstract"] = record.get("abstract") or " ".join(words[position] for position in sorted(words))
    return dict(_flatten_record(record))


def _flatten_record(record: Record, prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten_record(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _convert_bags(bags: Sequence[Collection[tuple[Hashable, float]]], ids: Sequence[Hashable]) -> CountMatrix:
    """Convert bags of (word, count) pairs, or of (word id, count) pairs as in gensim."""
    pairs = [pair for bag in bags for pair in bag]
    if not all(
        isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[1], numbers.Real) for pair in pairs
    ):
        raise ValueError("a bag of words must hold pairs of a word, or its id, and a count")
    values = np.array([count for _, count in pairs], float)
    offsets = np.cumsum([0, *map(len, bags)])
    if all(isinstance(word, numbers.Integral) for word, _ in pairs):
        columns = np.array([word for word, _ in pairs], np.int64)
        if columns.min(initial=0) < 0:
            raise ValueError(f"word ids must not be negative, but one is {columns.min()}")
        counts = sparse.csr_array((values, columns, offsets), (len(bags), columns.max(initial=0) + 1))
        return CountMatrix(ids=ids, counts=counts, is_width_inferred=True)
    columns, words = pd.factorize(np.array([str(word) for word, _ in pairs], object), sort=True)
    counts = sparse.csr_array((values, columns, offsets), (len(bags), len(words)))
    return CountMatrix(ids=ids, counts=counts, words=list(words))
