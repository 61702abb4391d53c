"""Check a user's document embeddings, and match their rows to the documents that are modelled."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ldarepro.corpus.messages import format_count
from ldarepro.corpus.model import Corpus
from ldarepro.corpus.text.chunks import CHUNK_COLUMN, SOURCE_ROW_COLUMN

type EmbeddingSource = ArrayLike | str | os.PathLike[str]


def load_embeddings(source: EmbeddingSource) -> np.ndarray:
    """Return `source`, or the .npy file that it names, as a finite float32 matrix."""
    if isinstance(source, str | os.PathLike):
        try:
            source = np.lib.format.open_memmap(Path(source).expanduser(), mode="r")
        except ValueError as error:
            raise ValueError(f"embeddings: {source} is not a .npy file of numbers: {error}") from None
    vectors = np.asarray(source)
    if vectors.ndim != 2 or vectors.dtype.kind not in "biuf" or not vectors.size:
        raise ValueError(
            "embeddings must be real numbers of shape (documents, dimensions), "
            f"not {vectors.dtype} of shape {vectors.shape}"
        )
    with np.errstate(over="ignore"):
        vectors = np.ascontiguousarray(vectors, np.float32)
    if (invalid_rows := np.flatnonzero(~np.isfinite(vectors).all(axis=1))).size:
        raise ValueError(
            f"embeddings must be finite, but has NaN or infinity in {format_count(invalid_rows.size, 'row')}, "
            f"from index {invalid_rows[0]}"
        )
    return vectors


def drop_empty_documents(vectors: np.ndarray, corpus: Corpus) -> np.ndarray:
    """Return the rows of the documents in `corpus.counts`.

    `vectors` has a row for each document as read. After chunking, it has one for each chunk or each of `corpus.texts`.
    """
    dropped_count = len(corpus.dropped_rows)
    if corpus.cleaning.chunk_size and len(vectors) != len(corpus.ids) + dropped_count:
        _check_chunk_count(len(vectors), corpus)
        return vectors
    if len(vectors) != (document_count := len(corpus.ids) + dropped_count):
        detail = f", including the {dropped_count:,} with no words" if dropped_count else ""
        raise ValueError(
            f"embeddings has {len(vectors):,} rows, but needs one for each of the {document_count:,} documents "
            f"that were read{detail}"
        )
    return np.delete(vectors, corpus.dropped_rows, axis=0)


def _check_chunk_count(row_count: int, corpus: Corpus) -> None:
    """Raise ValueError unless `row_count` is the number of kept chunks, and cannot be that of their sources."""
    if row_count != len(corpus.ids):
        raise ValueError(
            f"embeddings has {format_count(row_count, 'row')}, but the documents were cut into chunks: "
            f"embed the {format_count(len(corpus.ids), 'chunk')} in corpus.texts"
        )
    chunk_count = len(corpus.ids) + len(corpus.dropped_rows)
    trailing_count = chunk_count - 1 - np.delete(np.arange(chunk_count), corpus.dropped_rows)[-1]
    last_source_row = corpus.metadata[SOURCE_ROW_COLUMN].iloc[-1]
    if corpus.metadata[CHUNK_COLUMN].max() > 1 and 0 <= row_count - last_source_row <= trailing_count:
        raise ValueError(
            f"the {row_count:,} rows of embeddings could be those of the chunks or of the documents before they were "
            "cut. Embed corpus.texts, and add a row of zeros at each index in corpus.dropped_rows"
        )
