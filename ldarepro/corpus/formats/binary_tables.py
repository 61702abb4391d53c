"""Read spreadsheets and Parquet files."""

import io
from pathlib import Path

import pandas as pd

from ldarepro.corpus.formats.decoding import read_bytes, translate_read_errors
from ldarepro.corpus.formats.delimited import Rows
from ldarepro.corpus.messages import format_excerpt, format_option


def read_workbook(path: Path, sheet: str | None) -> tuple[Rows, tuple[str, ...]]:
    """Return the cells of `sheet`, or of the only sheet with data, and notes."""
    with translate_read_errors(path, "spreadsheet"):
        file = io.BytesIO(read_bytes(path))
        sheets = pd.read_excel(file, engine="calamine", sheet_name=None, header=None, dtype=str, na_filter=False)
    names = [name for name, cells in sheets.items() if cells.size and sheet in (None, name)]
    if len(names) != 1:
        raise ValueError(
            f"{path.name} has the sheets {list(sheets)}: name one that has data with {format_option('sheet')}"
        )
    notes = (f"The table is the sheet {format_excerpt(names[0])}.",) if len(sheets) > 1 else ()
    return sheets[names[0]].fillna("").to_numpy().tolist(), notes


def read_parquet(path: Path) -> pd.DataFrame:
    with translate_read_errors(path, "Parquet"):
        # By default, an integer column with nulls would become floats.
        return pd.read_parquet(io.BytesIO(read_bytes(path)), to_pandas_kwargs={"integer_object_nulls": True})
