"""What a reader returns: documents or counts, before any cleaning."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from ldarepro.corpus.documents import Document


@dataclass(frozen=True, kw_only=True)
class ReaderResult:
    metadata: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: tuple[str, ...] = ()  # how the source was read, for `Corpus.summary`
    used_options: frozenset[str] = frozenset()  # `dispatch.check_options` rejects all other options

    def declare_options(self, *names: str) -> Self:
        """Return a copy with `names` added to `used_options`."""
        return replace(self, used_options=self.used_options.union(names))

    def with_notes(self, *notes: str) -> Self:
        """Return a copy with `notes` appended."""
        return replace(self, notes=self.notes + notes)


@dataclass(frozen=True, kw_only=True)
class DocumentSet(ReaderResult):
    ids: Sequence[Hashable]
    documents: Sequence[Document]
    text_columns: tuple[Hashable, ...] = ()  # the table columns that `documents` came from


@dataclass(frozen=True, kw_only=True)
class CountMatrix(ReaderResult):
    counts: sparse.sparray | np.ndarray
    ids: Sequence[Hashable] | None = None  # row labels, if the format stores them
    words: Sequence[Hashable] | None = None  # column labels, if the format stores them
    is_width_inferred: bool = False  # The format omits the column count, so the vocabulary may be longer.
    is_transposed: bool = False  # The shape is (words, documents).


ParsedInput = DocumentSet | CountMatrix


def convert_index(index: pd.Index) -> Sequence[Hashable]:
    """Return the labels of `index` as ids. A default index becomes a range, which marks ids that are only positions."""
    is_default = index.dtype.kind == "i" and index.equals(pd.RangeIndex(len(index)))
    return range(len(index)) if is_default else index.tolist()
