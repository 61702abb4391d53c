"""Infer the dtypes of metadata columns."""

from contextlib import suppress

import numpy as np
import pandas as pd


def infer_dtypes(metadata: pd.DataFrame) -> pd.DataFrame:
    """Give each untyped column the dtype that writes its cells back unchanged. Empty cells become missing values."""
    metadata = metadata.copy()
    for index, (_, cells) in enumerate(metadata.items()):
        if cells.dtype == object:
            metadata.isetitem(index, _infer_column_dtype(cells).array)
    return metadata


def _infer_column_dtype(cells: pd.Series) -> pd.Series:
    kind = pd.api.types.infer_dtype(cells)
    if kind == "string":
        cells = cells.mask(cells == "")
    if kind in ("string", "integer", "integer-na"):
        codes, unique_cells = pd.factorize(cells)
        strings = list(map(str, unique_cells))
        for parse, dtype in (int, "Int64" if (codes < 0).any() else "int64"), (float, "float64"):
            with suppress(ValueError, OverflowError):
                numbers = np.array(list(map(parse, strings)), dtype.lower())
                if strings and np.isfinite(numbers).all() and list(map(str, numbers.tolist())) == strings:
                    return pd.Series(numbers, dtype=dtype).reindex(codes)
    # As floats, JSON's 1 beside 2.5 would be written as 1.0.
    return cells if "integer" in kind else cells.infer_objects()
