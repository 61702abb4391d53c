"""Profile a table's columns from their names and a sample of their cells."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np
import pandas as pd
import regex

from ldarepro.corpus.cells import MAX_SAMPLED_CELL_LENGTH, MAX_SAMPLED_ROWS, NUMERIC_CELL, count_words, normalize_name
from ldarepro.corpus.documents import is_missing
from ldarepro.corpus.messages import format_excerpt

ROW_NAMES_HEADER = regex.compile(r"\s*|Unnamed: \d+|\.\.\.\d+")  # what R, pandas and readr call an unnamed column
MAX_LISTED_COLUMNS = 12  # keeps an error message on one screen


@dataclass(eq=False)
class Column:
    """A column's position, name and cells in the sampled rows."""

    index: int
    name: Hashable
    sample: np.ndarray

    @cached_property
    def normalized_name(self) -> str:
        return normalize_name(self.name)

    def matches_name(self, pattern: regex.Pattern[str]) -> bool:
        return bool(pattern.fullmatch(self.normalized_name))

    @property
    def is_row_names(self) -> bool:
        return bool(ROW_NAMES_HEADER.fullmatch(str(self.name)))

    @property
    def cells(self) -> list[str]:
        """The sample's cells that are not missing."""
        return [cell for cell in map(_to_string, self.sample[pd.notna(self.sample)]) if not is_missing(cell)]

    @cached_property
    def distinct_cells(self) -> set[str]:
        present = self.sample[pd.notna(self.sample)].tolist()
        with suppress(TypeError):  # Lists of tokens cannot be hashed.
            present = set(present)
        return {cell for cell in map(_to_string, present) if not is_missing(cell)}

    @cached_property
    def is_numeric(self) -> bool:
        if self.sample.dtype.kind in "biuf":
            return True
        numbers = set(filter(NUMERIC_CELL.fullmatch, self.distinct_cells))
        if len(numbers) in (0, len(self.distinct_cells)):  # This avoids a pass over the cells of most columns.
            return bool(numbers)
        return fmean(cell in numbers for cell in self.cells) > 1 / 2

    @cached_property
    def mean_word_count(self) -> float:
        """The mean over the cells that are not missing."""
        return fmean(map(count_words, self.cells)) if self.distinct_cells and not self.is_numeric else 0

    @property
    def is_mostly_distinct(self) -> bool:
        """True for texts and ids, and false for labels."""
        return 2 * len(self.distinct_cells) > len(self.cells)


def _to_string(cell: object) -> str:
    if isinstance(cell, list | tuple | np.ndarray):
        return " ".join(token for token in cell[:MAX_SAMPLED_CELL_LENGTH] if isinstance(token, str))
    return str(cell).strip()


def profile_columns(table: pd.DataFrame) -> list[Column]:
    # Evenly spaced rows could alias with a periodic pattern in the table.
    sample = table.iloc[np.sort(np.random.RandomState(0).permutation(len(table))[:MAX_SAMPLED_ROWS])]
    columns = [Column(index, name, cells.to_numpy()) for index, (name, cells) in enumerate(sample.items())]
    # A rare word, or a question that few answered, can be blank in every sampled row.
    for index, column in enumerate(columns):
        if not column.is_numeric and not column.distinct_cells:
            cells = table.iloc[:, index].dropna()
            columns[index] = Column(
                index, column.name, cells[cells.map(_to_string) != ""].to_numpy()[:MAX_SAMPLED_ROWS]
            )
    return columns


def find_column(columns: Sequence[Column], name: Hashable) -> Column:
    """Return the column that matches `name` exactly, or else after normalization, or else as a 1-based number."""
    matches = (
        [column for column in columns if column.name == name]
        or [column for column in columns if column.normalized_name == normalize_name(name)]
        or [
            column
            for column in columns
            if normalize_name(name) in (f"{column.index + 1}", f"column {column.index + 1}")
        ]
    )
    if len(matches) > 1:
        raise ValueError(
            f"several columns are named {format_excerpt(name)}: give the number of one.{format_column_list(matches)}"
        )
    if not matches:
        raise ValueError(f"no column is named {format_excerpt(name)}. The table has:{format_column_list(columns)}")
    return matches[0]


def format_column_names(columns: Sequence[Column]) -> str:
    shown = [format_excerpt(column.name) for column in columns[:MAX_LISTED_COLUMNS]]
    if len(columns) > MAX_LISTED_COLUMNS:
        shown.append("...")
    return ", ".join(shown)


def format_column_list(columns: Iterable[Column]) -> str:
    """Return a line per column, with its number, name and first cells. Of many, list those with the most words."""
    columns = list(columns)
    shown = sorted(columns, key=lambda column: -column.mean_word_count)[:MAX_LISTED_COLUMNS]
    lines = [
        f"\n  {column.index + 1}. {format_excerpt(column.name)}: {', '.join(map(format_excerpt, column.cells[:2]))}"
        for column in sorted(shown, key=lambda column: column.index)
    ]
    if len(columns) > len(shown):
        lines.append(f"\n  and {len(columns) - len(shown):,} more")
    return "".join(lines)
