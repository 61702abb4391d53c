"""Detect the header and the footer of a sheet. A header is a row whose cell types differ from those below it."""

import itertools
from collections import Counter
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import regex

from ldarepro.corpus.cells import (
    MAX_SAMPLED_ROWS,
    MIN_PROSE_WORDS,
    NUMERIC_CELL,
    count_words,
    is_standard_name,
    normalize_name,
)
from ldarepro.corpus.documents import is_missing
from ldarepro.corpus.formats.delimited import Rows
from ldarepro.corpus.messages import format_count, format_excerpt, format_option
from ldarepro.corpus.options import ReadOptions

MAX_MARGIN_ROWS = 30  # Titles and notes around a table are no longer than this.
MAX_HEADER_ROWS = 3  # Qualtrics and Orange write this many, and a title over one column is no longer.
MAX_COMPARED_COLUMNS = 50  # enough to tell a header, in a table with a column for each word
MIN_COMPARED_ROWS = 3  # One row cannot be unlike the others among fewer.
MIN_LABEL_FREQUENCY = 5  # If every value in a column is there this often, a new one is unlikely to be data.
MAX_LISTED_ROWS, MAX_LISTED_CELLS = 5, 4
MIN_DATA_SENTENCE_WORDS = 8  # Titles and the names of columns seldom have so many.
SURVEY_QUESTION = regex.compile(r"(?s).*+(?<=[?:]\W*)|(?i:please|describe|explain|tell us)\b.*")
SECOND_PERSON = regex.compile(r"(?i)\byour?\b")
SHORT_REMARK = regex.compile(r" |\p{L}{4}\.$|!$")  # "Q1" and "No." can name prose. "Exported 2024" and "Great!" cannot.
# Besides the standard names, words that are seldom a whole document: other names of text columns, and identifiers.
OTHER_COLUMN_NAME = regex.compile(
    r"(?i:(title|headline|description|summary|question|post|article|note|transcript|caption)s?|full|[qv]\d+|\w+_\w+)"
)
TEXT_CELL_TYPES = "text", "question", "question to you"
CELL_DIGIT = regex.compile(r"\d")
# For each cell type, the data types above which it is a column name. A code has digits, as a date, "d17" or "Q1" does.
DATA_TYPES_BY_HEADER_TYPE: dict[str, set[str]] = {
    "number": set(),
    "code": {"number", "label", "text", "question", "question to you"},
    "word": {"number", "label", "code", "text", "question", "question to you"},
    "text": {"number", "label", "code"},
    "question": {"number", "label", "code"},
    "question to you": {"number", "label", "code", "word", "text"},  # A document is seldom the only one.
}

Sheet = dict[int, list[str]]  # the rows that are not blank, by their numbers from 1


class HeaderEvidence(NamedTuple):
    """The numbers of a row's cells that resemble column names, and that resemble data."""

    name_count: int
    data_count: int


class Table(NamedTuple):
    frame: pd.DataFrame
    footer_count: int  # the last rows of `frame` that may be notes
    notes: tuple[str, ...]


def build_table(rows: Rows, options: ReadOptions) -> Table:
    """Return the data under its header, with the index that pandas gives the same rows."""
    sheet = _build_sheet(rows)
    header_number = options.header_row or _find_header(_sample_rows(sheet), options)
    start = options.first_row or 1
    if header_number == "none":
        data = _get_rows_from(sheet, start)
        header = [f"column {index + 1}" for index in range(len(next(iter(data.values()), [])))]
        notes = ["The table has no header."]
    elif header_number in sheet:
        start = max(header_number + 1, start)
        header, data = _split_header(sheet, header_number, start)
        notes = [f"The header is row {header_number}."]
        if repeat_count := sum(row_number >= start for row_number in sheet) - len(data):
            notes.append(f"Left out {format_count(repeat_count, 'repeat')} of the header.")
    else:
        raise ValueError(f"the header cannot be row {header_number}, which is empty")

    footer = _find_footer(data)
    frame = _build_frame(
        header, data | {row_number: data[row_number][:1] + [""] * (len(header) - 1) for row_number in footer}
    )
    if (
        header_number != "none"
        and options.first_row is None
        and _could_have_second_header(_sample_rows(sheet, header_number), header_number)
    ):
        raise ValueError(
            f"more headings could follow row {header_number}. Give the number of the first document's row to "
            f"{format_option('first_row')}, or the header's to --header-row.{_format_row_list(sheet)}"
        )
    # pandas numbers every row that has cells, even blank ones, and skips only empty lines.
    row_numbers = [row_number for row_number, row in enumerate(rows, 1) if row and row_number >= start]
    return Table(frame.set_axis(np.searchsorted(row_numbers, list(data))), len(footer), tuple(notes))


def build_metadata_table(rows: Rows) -> pd.DataFrame:
    """Return a table that is known to have a header: the first row, unless a later one is detected under a title."""
    sheet = _build_sheet(rows)
    header_number = next(iter(sheet))
    with suppress(ValueError):
        if (detected := _find_header(_sample_rows(sheet), ReadOptions())) != "none":
            header_number = detected
    frame, footer_count, _ = build_table(rows, ReadOptions(header_row=header_number, first_row=header_number + 1))
    return frame.iloc[: len(frame) - footer_count].reset_index(drop=True)


def _build_sheet(rows: Rows) -> Sheet:
    # In a single column, a blank cell is an empty document.
    sheet = {row_number: row for row_number, row in enumerate(rows, 1) if any(map(str.strip, row)) or row == [""]}
    if not sheet:
        raise ValueError("the table is empty")
    return sheet


def _sample_rows(sheet: Sheet, start: int = 1) -> Sheet:
    rows = itertools.dropwhile(lambda item: item[0] < start, sheet.items())
    return dict(itertools.islice(rows, MAX_SAMPLED_ROWS))


def _get_rows_from(sheet: Sheet, start: int) -> Sheet:
    return {row_number: row for row_number, row in sheet.items() if row_number >= start}


def _split_header(sheet: Sheet, header_number: int, start: int = 1) -> tuple[list[str], Sheet]:
    """Return row `header_number` and the data rows below it."""
    header = sheet[header_number]
    data = _get_rows_from(sheet, max(header_number + 1, start))
    # Concatenated files repeat their header. A row of counts can equal a numeric header by chance.
    if not all(NUMERIC_CELL.fullmatch(cell) for cell in header if cell):
        data = {row_number: row for row_number, row in data.items() if row != header}
    # R writes no name above its row names. A comma in a text, or a delimiter after each row of data, is not that.
    lacks_row_names_header = set(map(len, data.values())) == {len(header) + 1}
    if lacks_row_names_header and (not header[-1] or any(row[-1][:1].strip() for row in data.values())):
        header = ["", *header]
    return header, data


def _find_footer(data: Sheet) -> list[int]:
    """Return the numbers of the last rows if they follow a gap and, unlike all others, fill only the first column."""
    row_numbers = list(data)
    footer_count = len(
        list(itertools.takewhile(lambda row_number: not _count_filled_cells(data[row_number]), reversed(row_numbers)))
    )
    if not 0 < footer_count < min(len(data) - footer_count, MAX_MARGIN_ROWS):
        return []
    body, footer = row_numbers[:-footer_count], row_numbers[-footer_count:]
    has_gap = footer[0] > body[-1] + 1
    has_counts = any(NUMERIC_CELL.fullmatch(data[row_number][0]) for row_number in footer)
    return (
        footer
        if has_gap and not has_counts and all(_count_filled_cells(data[row_number]) for row_number in body)
        else []
    )


def _find_header(sheet: Sheet, options: ReadOptions) -> int | Literal["none"]:
    row_numbers = list(sheet)[:MAX_MARGIN_ROWS]
    requested_names = {
        normalize_name(name)
        for name in options.text_columns or options.default_text_columns
        if not normalize_name(name).isdigit()
    }
    for row_number in row_numbers:
        if requested_names.intersection(map(normalize_name, sheet[row_number])):
            return row_number
    # Titles can come first, so the likelier rows are tried before the first.
    top_numbers = [
        row_number for row_number in row_numbers[: MAX_HEADER_ROWS + 1] if sheet[row_number] != sheet[row_numbers[0]]
    ]
    named_numbers = [row_number for row_number in top_numbers if _is_header_under_title(sheet, row_number)]
    widest_number = max(row_numbers, key=lambda row_number: _count_filled_cells(sheet[row_number]))
    for row_number in [*named_numbers, widest_number, row_numbers[0]]:
        header, data = _split_header(sheet, row_number, options.first_row or 1)
        evidence = _collect_evidence(header, data)
        if evidence.name_count > evidence.data_count and not (
            evidence.name_count == 1 and _could_be_short_document(header, data)
        ):
            return row_number
    if evidence.data_count and not evidence.name_count and not _could_have_second_header(sheet, row_numbers[0]):
        return "none"
    raise ValueError(
        f"cannot tell which row is the header. Give its number to {format_option('header_row')}, "
        f"or give --header-row none. If it has several rows, give --first-row too.{_format_row_list(sheet)}"
    )


def _could_have_second_header(sheet: Sheet, header_number: int) -> bool:
    """Return whether the next row could be a header too: a survey's questions, or the header below a title."""
    below = [(row_number, row) for row_number, row in _split_header(sheet, header_number)[1].items() if any(row)]
    if len(below) < MIN_COMPARED_ROWS:
        return False
    row_number, row = below[0]
    evidence = _collect_evidence(row, dict(below[1:]))
    is_under_title = row_number > header_number + 1 or _count_filled_cells(sheet[header_number]) < _count_filled_cells(
        row
    )
    # Among many columns, one cell of a document can be odd by chance. Under merged headings, the first is blank.
    chance_count = min(evidence.data_count, 1) if row[0] else 0
    return evidence.name_count > chance_count or (is_under_title and not evidence.data_count)


def _count_filled_cells(row: list[str]) -> int:
    """Count the nonblank cells after the first, since row names have no heading."""
    return sum(map(bool, map(str.strip, row[1:])))


def _is_header_under_title(sheet: Sheet, row_number: int) -> bool:
    """Return whether the row has only standard names and, in a single column, no possible document above it."""
    row = sheet[row_number]
    is_distinct = len(row) > 1 or not any(sheet.get(row_number - 1, [])) or normalize_name(row[0]) == "text"
    return is_distinct and all(len(cell.split()) == 1 and is_standard_name(cell) for cell in row)


def _could_be_short_document(row: list[str], below: Sheet) -> bool:
    """Return whether a cell above longer texts could be a document or a name, as "Football" could."""
    if not row[0] and all(other[0] for other in below.values()):  # Only a header is blank above the row names.
        return False
    for index, cell in enumerate(cell.strip() for cell in row[:MAX_COMPARED_COLUMNS]):
        is_known_name = all(is_standard_name(word) or OTHER_COLUMN_NAME.fullmatch(word) for word in cell.split())
        others = [other[index].strip() for other in below.values() if index < len(other)]
        if not is_known_name and not _classify_cell(cell).startswith("question") and _is_name(cell, others):
            return any(_classify_cell(other) in TEXT_CELL_TYPES for other in others)
    return False


def _collect_evidence(row: list[str], below: Sheet) -> HeaderEvidence:
    cells = [cell.strip() for cell in row[:MAX_COMPARED_COLUMNS]]
    if _is_index_sequence(cells):
        return HeaderEvidence(name_count=len(cells), data_count=0)
    rows = (map(str.strip, other[: len(cells)]) for other in below.values())
    columns = itertools.zip_longest(cells, *rows, fillvalue="")
    # A cell can look like both, as "word" does in a column of words, and then it has no vote.
    votes = [_is_name(cell, others) - _is_data(cell, others) for cell, *others in columns if not is_missing(cell)]
    return HeaderEvidence(name_count=votes.count(1), data_count=votes.count(-1))


def _is_index_sequence(cells: list[str]) -> bool:
    """Return whether the cells are column indices: from 0 as in pandas, or from 1 as in R."""
    indices = [str(index) for index in range(len(cells) + 1)]
    return cells in (indices[:-1], indices[1:], ["", *indices[:-2]], ["", *indices[1:-1]])


def _is_name(cell: str, others: list[str]) -> bool:
    """Return whether `cell` is a standard name, or differs from `others` in type or is not among their labels."""
    skipped_count = min(MAX_HEADER_ROWS - 1, len(others) // 2)  # They may be headings too.
    frequencies = Counter(other for other in others[skipped_count:] if not is_missing(other))
    data_types = set(map(_classify_cell, frequencies))
    if cell not in frequencies and min(frequencies.values(), default=0) >= MIN_LABEL_FREQUENCY:
        data_types = {"label"}
    cell_type = _classify_cell(cell)
    if cell_type in ("code", "word") and SHORT_REMARK.search(cell):
        cell_type = "text"
    return is_standard_name(cell) or (bool(data_types) and data_types <= DATA_TYPES_BY_HEADER_TYPE[cell_type])


def _classify_cell(cell: str) -> str:
    if NUMERIC_CELL.fullmatch(cell):
        return "number"
    if count_words(cell) < 2:
        return "code" if CELL_DIGIT.search(cell) else "word"
    if SURVEY_QUESTION.fullmatch(cell):
        return "question to you" if SECOND_PERSON.search(cell) else "question"
    return "text"


def _is_data(cell: str, others: list[str]) -> bool:
    """Return whether `cell` is a sentence, or recurs in `others` when all digits are treated as equal."""
    min_word_count = MIN_PROSE_WORDS if cell.endswith((".", "!")) else MIN_DATA_SENTENCE_WORDS
    if _classify_cell(cell) == "text" and count_words(cell) >= min_word_count:
        return True
    return CELL_DIGIT.sub("0", cell) in (CELL_DIGIT.sub("0", other) for other in set(others) if len(other) == len(cell))


def _build_frame(header: list[str], data: Sheet) -> pd.DataFrame:
    """Validate the row widths, and return a DataFrame without the columns that have no name and no content."""
    width = len(header)
    cells = np.empty((len(data), width), object)
    for index, (row_number, row) in enumerate(data.items()):
        if len(row) < width or any(map(str.strip, row[width:])):
            raise ValueError(
                f"row {row_number} has {len(row)} cells and the first row has {width}. Fix the row, or give "
                f"{format_option('quote')}, --delimiter, --header-row or --first-row."
                f"{_format_row_list({row_number: row})}"
            )
        cells[index] = row[:width]
    used_indices = [index for index, name in enumerate(header) if name.strip() or any(map(str.strip, cells[:, index]))]
    if len(used_indices) < width:
        cells = cells[:, used_indices]
    columns = [header[index].strip() for index in used_indices]
    return pd.DataFrame(cells, columns=columns, dtype=object, copy=False)


def _format_row_list(sheet: Sheet) -> str:
    rows = itertools.islice(sheet.items(), MAX_LISTED_ROWS)
    return "".join(
        f"\n  Row {row_number}: {', '.join(map(format_excerpt, row[:MAX_LISTED_CELLS]))}" for row_number, row in rows
    )
