"""Join a separate table of metadata to the documents, by id or by position."""

import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

from ldarepro.corpus.cells import ID_COLUMN_NAME
from ldarepro.corpus.messages import format_count, format_excerpt
from ldarepro.corpus.parsed import CountMatrix, DocumentSet, convert_index
from ldarepro.corpus.tables.columns import format_column_names, profile_columns
from ldarepro.corpus.tables.metadata import infer_dtypes

TEXT_FILE_SUFFIX = regex.compile(r"(?i)\.txt(?:\.(?:gz|bz2|xz))?$")
DIGIT_RUN = regex.compile(r"(\d+)")
# Applied in turn to the ids of both sides, since a table may list files without their suffixes or directories.
ID_TRANSFORMS: tuple[Callable[[str], str], ...] = (
    str,
    lambda key: TEXT_FILE_SUFFIX.sub("", key.replace("\\", "/")),
    lambda key: TEXT_FILE_SUFFIX.sub("", key.replace("\\", "/")).rpartition("/")[2],
)


class IdCandidate(NamedTuple):
    """A column of the metadata table, or its index, that could hold the documents' ids."""

    description: str
    keys: list[str]
    column_index: int | None
    is_declared: bool  # Its name or type shows that it holds ids, so a mismatch is an error.


def join_metadata[Parsed: (DocumentSet, CountMatrix)](parsed: Parsed, table: pd.DataFrame) -> Parsed:
    """Return `parsed` with the columns of `table`. Raise ValueError unless the rows and the documents correspond."""
    if any(name is not None for name in table.index.names):
        table = table.reset_index(allow_duplicates=True)
    if not table.size:
        raise ValueError("metadata has no rows or no columns")
    document_count = parsed.counts.shape[0] if isinstance(parsed, CountMatrix) else len(parsed.documents)
    ids = range(document_count) if parsed.ids is None else parsed.ids
    if match := _match_ids(ids, table):
        candidate, rows = match
        method = f"by the ids in its {candidate.description}"
        table = table.iloc[rows, [index for index in range(table.shape[1]) if index != candidate.column_index]]
    else:
        _check_positions(ids, len(table))
        method = f"by position, from document {format_excerpt(ids[0])} to {format_excerpt(ids[-1])}"
    table = infer_dtypes(table.reset_index(drop=True))
    note = f"Attached metadata {method}: {format_column_names(profile_columns(table))}."
    if parsed.metadata.size:
        table = _concatenate_columns(parsed.metadata.reset_index(drop=True), table)
    return replace(parsed, metadata=table).with_notes(note)


def _match_ids(ids: Sequence[Hashable], table: pd.DataFrame) -> tuple[IdCandidate, np.ndarray] | None:
    """Return the table's ids and each document's row, or None if one side has no ids."""
    keys = _format_keys(ids)
    has_ids = not isinstance(ids, range)  # Readers number the documents with a range.
    has_file_names = all(map(TEXT_FILE_SUFFIX.search, keys))
    are_row_numbers = set(keys) <= set(map(str, range(len(keys) + 1)))
    candidates = _list_candidates(table, includes_all_columns=has_ids)
    mismatches: list[tuple[int, str, list[str], list[str]]] = []
    for transform in ID_TRANSFORMS if has_file_names else ID_TRANSFORMS[:1]:
        document_keys = list(map(transform, keys))
        expected = set(document_keys)
        if len(expected) < len(set(keys)):
            break
        for candidate in candidates:
            row_keys = list(map(transform, candidate.keys))
            is_row_number = candidate.column_index is None and isinstance(convert_index(table.index), range)
            if is_row_number and mismatches:
                continue
            could_be_rank = are_row_numbers and not candidate.is_declared and bool(candidate.column_index)
            if could_be_rank and (row_keys == document_keys or set(row_keys) != expected):
                continue
            if row_keys == document_keys:
                return (candidate, np.arange(len(keys))) if has_ids and not is_row_number else None
            if len(row_keys) == len(expected) and set(row_keys) == expected:
                if is_row_number or could_be_rank or not has_ids:
                    raise ValueError(
                        f"metadata could be matched by position or by its {candidate.description}, which has the "
                        "documents' numbers in another order. Give both the documents and the table a column of ids, "
                        "or put the rows in the documents' order and remove their numbers"
                    )
                return candidate, pd.Index(row_keys).get_indexer(pd.Index(document_keys))
            shared_count = len(expected.intersection(row_keys))
            if has_ids and not is_row_number and (candidate.is_declared or shared_count):
                mismatches.append((shared_count, candidate.description, document_keys, row_keys))
                if candidate.is_declared and 2 * shared_count > len(expected):
                    break  # These are the ids, so a later column could match only by chance.
    if mismatches:
        _, description, document_keys, row_keys = max(mismatches, key=lambda mismatch: mismatch[0])
        raise ValueError(
            f"the ids in metadata's {description} do not match the documents': "
            f"{_describe_mismatch(document_keys, row_keys)}. Give one row for each id. "
            "To match by position, remove the table's ids"
        )
    return None


def _format_keys(values: Iterable[object]) -> list[str]:
    """Return ids as strings, so that 7, 7.0 and "7" are equal."""
    whole = (int(value) if isinstance(value, float) and value.is_integer() else value for value in values)
    return [unicodedata.normalize("NFC", str(value).strip()) for value in whole]


def _list_candidates(table: pd.DataFrame, *, includes_all_columns: bool) -> list[IdCandidate]:
    """Return the candidates in order of preference. The first column and those named like ids always count."""
    candidates = []
    columns = profile_columns(table)
    for column in sorted(columns, key=lambda column: (column.normalized_name != "id", column.is_row_names)):
        is_declared = column.matches_name(ID_COLUMN_NAME) or (column.is_row_names and not column.is_numeric)
        if column.is_mostly_distinct and (is_declared or column.index == 0 or includes_all_columns):
            keys = _format_keys(table.iloc[:, column.index].tolist())
            candidates.append(IdCandidate(f"column {format_excerpt(column.name)}", keys, column.index, is_declared))
    candidates.append(
        IdCandidate("index", _format_keys(table.index.tolist()), None, table.index.dtype.kind not in "iu")
    )
    return sorted(candidates, key=lambda candidate: not candidate.is_declared)


def _describe_mismatch(document_keys: list[str], row_keys: list[str]) -> str:
    documents, rows = pd.Index(document_keys), pd.Index(row_keys)
    problems = {
        "no row for": documents.difference(rows, sort=False),
        "no document for": rows.difference(documents, sort=False),
        "several rows for": rows[rows.duplicated()].unique(),
    }
    return "; ".join(
        f"{problem} {format_count(len(keys), 'id')}, such as {format_excerpt(keys[0])}"
        for problem, keys in problems.items()
        if len(keys)
    )


def _check_positions(ids: Sequence[Hashable], row_count: int) -> None:
    if row_count != len(ids):
        raise ValueError(
            f"metadata has {format_count(row_count, 'row')}, but the input has {format_count(len(ids), 'document')}. "
            "Give a header and one row for each document, including the empty ones"
        )
    names = list(map(str, ids))
    if names == sorted(names) != sorted(names, key=_split_numbers):
        raise ValueError(
            "metadata has no ids, and its order is ambiguous: the documents are in alphabetical order, in which 10 "
            f"precedes 2. Add a column with their ids, such as {format_excerpt(ids[0])}"
        )


def _split_numbers(name: str) -> list[tuple[int, str]]:
    """Return a sort key under which runs of digits are in numeric order."""
    return [(len(part) if part.isdecimal() else 0, part) for part in DIGIT_RUN.split(name)]


def _concatenate_columns(existing: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    is_shared = added.columns.isin(existing.columns)
    for name in added.columns[is_shared]:
        if not existing[[name]].astype(str).equals(added[[name]].astype(str)):
            raise ValueError(
                f"metadata and the input both have a column {format_excerpt(name)}, with different values: rename one"
            )
    return pd.concat([existing, added.loc[:, ~is_shared]], axis=1)
