"""Convert document ids and column names to JSON values and back, keeping their types."""

from collections.abc import Callable, Hashable
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

# Each tag's type, and the parser of its string. A datetime is also a date, so it comes first.
TAGGED_TYPES: dict[str, tuple[type, Callable[[str], Hashable]]] = {
    "timestamp": (datetime, pd.Timestamp),
    "date": (date, date.fromisoformat),
    "period": (pd.Period, pd.Period),
    "decimal": (Decimal, Decimal),
    "uuid": (UUID, UUID),
    "path": (Path, Path),
}


def encode_label(label: object) -> object:
    """Return a JSON value. A label whose type is neither JSON's nor in `TAGGED_TYPES` becomes its string."""
    if isinstance(label, np.generic):
        label = label.item()
    if label is None or isinstance(label, str | int | float):
        return label
    if isinstance(label, tuple):
        return [encode_label(part) for part in label]
    return next(({tag: str(label)} for tag, (type_, _) in TAGGED_TYPES.items() if isinstance(label, type_)), str(label))


def decode_label(value: Any) -> Hashable:
    if isinstance(value, list):
        return tuple(map(decode_label, value))
    if isinstance(value, dict):
        [(tag, text)] = value.items()
        return TAGGED_TYPES[tag][1](text)
    label: Hashable = value
    return label
