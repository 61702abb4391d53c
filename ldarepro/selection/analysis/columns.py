"""Look up a metadata column, and convert its values to text."""

from collections.abc import Hashable

import pandas as pd

from ldarepro.corpus.messages import format_excerpt


def find_column(metadata: pd.DataFrame, column: Hashable, purpose: str) -> Hashable:
    """Return the column's name as `metadata` has it. Case is ignored unless there is an exact match."""
    matches = [name for name in metadata if str(name) == str(column)] or [
        name for name in metadata if str(name).casefold() == str(column).casefold()
    ]
    if len(matches) != 1:
        names = ", ".join(map(format_excerpt, metadata.columns)) or "none"
        raise ValueError(
            f"the corpus has no single column {format_excerpt(column)} to {purpose}. Its other columns are: {names}"
        )
    name: Hashable = matches[0]
    return name


def format_values(values: pd.Series) -> pd.Series:
    """Return values of any dtype as stripped strings, indexed from 0. A blank string is missing."""
    texts = values.reset_index(drop=True).astype(str).str.strip()
    if pd.api.types.is_float_dtype(values):  # One missing value turns a column of integers into floats.
        texts = texts.str.removesuffix(".0")
    return texts.mask(texts == "")
