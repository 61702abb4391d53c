"""Divide the rows into a few groups by a column of the metadata."""

from collections.abc import Collection, Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ldarepro.corpus.messages import format_excerpt
from ldarepro.selection.analysis import parsing
from ldarepro.selection.analysis.columns import find_column, format_values

MAX_GROUPS = 24  # More do not fit on a figure's axis.
RANGE_COUNT = 10  # for a number with more values than that
PERIODS = "D", "W", "M", "Q", "Y"  # The finest that gives few enough groups is used.
MIN_PARSED_FRACTION = 0.8  # of the rows. With fewer dates or numbers than this, a column holds labels.
MAX_UNPARSED_GROUPS = 3  # Values such as "in press" are drawn beside the axis, where there is little space.
EPOCH_TEXT = r"\d{9,}(?:\.\d+)?"
MISSING_LABEL = "(missing)"
OTHERS_LABEL = "(others)"


class Groups(NamedTuple):
    """The group of each row.

    `labels` has string categories and no missing values. `positions` has each category's numeric or datetime
    coordinate, which is missing for a group that is not on the axis. It is None if the groups have no order.
    """

    column: Hashable
    labels: pd.Categorical
    positions: pd.Index | None


def build_groups(metadata: pd.DataFrame, column: Hashable, date_format: str | None = None) -> Groups:
    """Group dates by period and numbers by range, in ascending order, and labels in descending order of size.

    `date_format` is a `strptime` format. It is ignored if it matches no value, since it may describe another column.
    """
    column = find_column(metadata, column, "group by")
    values = metadata[column].reset_index(drop=True)
    texts = format_values(values)
    if texts.isna().all():
        raise ValueError(f"the column {format_excerpt(column)} is empty")

    present = texts[~texts.str.fullmatch(parsing.MISSING_MARKER, na=True)]
    coordinates = parse_coordinates(values[present.index], present, column, date_format)
    if coordinates is not None:
        labels, axis = _bin_coordinates(coordinates, present[coordinates.index], values.dtype.kind == "M")
        unparsed = _limit_labels(present.drop(labels.index), MAX_UNPARSED_GROUPS)
        labels = pd.concat([labels, unparsed])
        categories = [*axis.index, *unparsed.value_counts().index]
    elif isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered and texts.nunique() <= MAX_GROUPS:
        labels = texts.dropna()
        axis = values.cat.codes.groupby(labels).min().sort_values()
        categories = list(axis.index)
    else:
        if texts.nunique() > max(MAX_GROUPS, texts.count() / 2):
            raise ValueError(f"most values of the column {format_excerpt(column)} occur once, so it holds no groups")
        labels, axis = _limit_labels(texts.dropna(), MAX_GROUPS), None
        categories = list(labels.value_counts().index)
        if texts.nunique() > MAX_GROUPS:  # The merged group is last, whatever its size.
            categories.sort(key=set(texts.unique()).__contains__, reverse=True)

    if len(labels) < len(texts):
        categories.append(_make_unique_label(MISSING_LABEL, categories))
        labels = labels.reindex(texts.index, fill_value=categories[-1])
    positions = None if axis is None else pd.Index(axis.reindex(categories).to_numpy())
    return Groups(column, pd.Categorical(labels.sort_index(), categories, ordered=axis is not None), positions)


def _make_unique_label(label: str, existing: Collection[str]) -> str:
    while label in existing:
        label = f"({label})"
    return label


def _limit_labels(texts: pd.Series, max_count: int) -> pd.Series:
    """Merge the least frequent labels, so that at most `max_count` remain."""
    labels = texts.value_counts().index
    if len(labels) <= max_count:
        return texts
    return texts.where(texts.isin(labels[: max_count - 1]), _make_unique_label(OTHERS_LABEL, labels))


def parse_coordinates(
    values: pd.Series, texts: pd.Series, column: Hashable, date_format: str | None
) -> pd.Series | None:
    """Return the date or number of each row that has one, or None if the column holds labels."""
    if texts.empty:
        return None
    if isinstance(values.dtype, pd.PeriodDtype):
        return values.dt.start_time
    if values.dtype.kind == "M" and isinstance(values.dtype, np.dtype | pd.DatetimeTZDtype):
        return values.dt.tz_localize(None)
    if values.dtype.kind == "m":
        return values.dt.total_seconds()

    distinct = texts.drop_duplicates()

    def expand_to_rows(parsed: pd.Series) -> pd.Series | None:
        rows = parsed.set_axis(distinct).reindex(texts).set_axis(texts.index).dropna()
        return rows if len(rows) >= MIN_PARSED_FRACTION * len(texts) else None

    if (dates := expand_to_rows(parsing.parse_dates(distinct, column, date_format))) is not None:
        return dates
    if (months := distinct.str.lower().map(parsing.MONTH_NUMBERS)).notna().all():
        return expand_to_rows(months)
    if pd.api.types.is_any_real_numeric_dtype(values.infer_objects()):
        numbers = distinct.astype(float).replace([np.inf, -np.inf], np.nan)
    else:
        numbers = parsing.parse_numbers(distinct, column)
    if numbers.isna().all():
        return None
    if (epochs := parsing.parse_epochs(numbers, column)) is not None:
        return expand_to_rows(epochs)
    return None if parsing.are_identifiers(distinct, numbers) else expand_to_rows(numbers)


def _bin_coordinates(coordinates: pd.Series, texts: pd.Series, is_timestamp: bool) -> tuple[pd.Series, pd.Series]:
    """Return each row's label, and each label's position in ascending order."""
    if coordinates.dtype.kind == "M":
        for frequency in PERIODS:
            periods = coordinates.dt.to_period(frequency)
            if periods.nunique() <= MAX_GROUPS:
                is_readable = not is_timestamp and not texts.str.fullmatch(EPOCH_TEXT).any()
                labels = texts if is_readable and periods.nunique() == texts.nunique() else periods.astype(str)
                return labels, periods.dt.start_time.groupby(labels).first().sort_values()
        coordinates = coordinates.dt.year
        texts = coordinates.astype(str)

    bins = coordinates
    if coordinates.nunique() > MAX_GROUPS:  # About equally many rows each, and equal numbers stay together.
        bins = RANGE_COUNT * (coordinates.rank(method="min") - 1) // len(coordinates)
        texts = texts.mask(texts.str.contains(r"\.\d{11}"), coordinates.map("{:.10g}".format))  # Computed floats.
    grouped = coordinates.groupby(bins)
    bounds = zip(texts[grouped.idxmin()], texts[grouped.idxmax()], strict=True)
    positions = grouped.median()
    names = pd.Series([low if low == high else f"{low} to {high}" for low, high in bounds], positions.index)
    return bins.map(names), positions.set_axis(names)
