"""Write CSV files in which no cell is a spreadsheet formula."""

import csv
import io
import re
from pathlib import Path

import pandas as pd

from ldarepro.runs.files import open_atomic

FORMULA_PREFIX = re.compile(r"\s*[=+\-@](?![\d.,]+(?:[eE][+-]?\d+)?$)|[\t\r]")


def write_csv(path: Path, table: pd.DataFrame, float_column_count: int = 0) -> None:
    """Write `table` with its index. Its first `float_column_count` columns must hold floats.

    Formatting those a row at a time is several times faster than pandas, and the tables can be large.
    """
    float_rows = table.iloc[:, :float_column_count].to_numpy(float)
    object_rows = table.iloc[:, float_column_count:].astype(object).to_numpy()
    float_format = ",%.8g" * float_column_count
    with open_atomic(path) as file:
        file.write((_format_cells([table.index.name, *table.columns]) + "\n").encode(errors="replace"))
        for label, floats, objects in zip(table.index, float_rows, object_rows, strict=True):
            line = _format_cells([label]) + (float_format % tuple(floats.tolist())).replace("nan", "")
            if len(objects):
                line += "," + _format_cells(list(objects))
            file.write((line + "\n").encode(errors="replace"))


def _format_cells(values: list[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_escape_formula, values))
    return line.getvalue().removesuffix("\r\n")


def _escape_formula(value: object) -> str:
    """Return `value` as text, with a leading apostrophe if a spreadsheet would evaluate it."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    text = str(value)
    return f"'{text}" if FORMULA_PREFIX.match(text) and not pd.api.types.is_number(value) else text
