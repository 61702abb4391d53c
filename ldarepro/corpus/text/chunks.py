"""Split long documents into chunks of about equal length, at the strongest boundary near each target offset."""

import itertools
import re
from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import regex

from ldarepro.corpus.documents import Document
from ldarepro.corpus.messages import format_count
from ldarepro.corpus.parsed import DocumentSet
from ldarepro.corpus.text.normalize import HTML_TAG
from ldarepro.corpus.text.segmentation import UNSPACED_RUN, segment_run

SOURCE_ROW_COLUMN = "source_row"  # the 1-based position of a chunk's source among the documents as read
CHUNK_COLUMN = "chunk"  # the 1-based position of a chunk within its source
RENAMED_COLUMN_SUFFIX = "_original"

WORD_START = re.compile(r"\S+")
HYPHENATED_BREAK = re.compile(r"[-\u2010\xad](?<=\w.)\s+")  # It may be inside a word.
CLOSING_MARKS = r"""[\p{Pe}\p{Pf}\p{Pi}"']{0,4}+"""
# A period after an initial, or after a short capitalized word such as "Mr", may end an abbreviation.
NO_ABBREVIATION = r"(?<!\b(?:\p{L}|\p{Lu}\p{Ll}{1,3})\.)"
PARAGRAPH_BREAK = r"\n[^\S\n]*+\n\s*+|\u2029\s*+|</p>\s*+"
# Each match ends at a boundary. They are in ascending order of strength.
BOUNDARY_PATTERNS = (
    regex.compile(r"\n\s*+"),
    regex.compile(rf"\p{{Sentence_Terminal}}{CLOSING_MARKS}\s++"),
    regex.compile(
        rf"\p{{Sentence_Terminal}}{NO_ABBREVIATION}{CLOSING_MARKS}\s++(?!\p{{Ll}})"
        r"|[\u3002\uff01\uff1f\uff61]++[\p{Pe}\p{Pf}]*+\s*+"  # Chinese and Japanese have no space after a sentence.
    ),
    regex.compile(rf"\p{{Sentence_Terminal}}{NO_ABBREVIATION}{CLOSING_MARKS}[^\S\n]*+\n\s*+(?!\p{{Ll}})"),
    regex.compile(PARAGRAPH_BREAK),
)


def split_documents(source: DocumentSet, chunk_size: int) -> DocumentSet:
    """Return a row for each chunk, with its source's id and metadata, `SOURCE_ROW_COLUMN` and `CHUNK_COLUMN`."""
    chunk_lists = [_split_document(document, chunk_size) for document in source.documents]
    rows = np.repeat(np.arange(len(chunk_lists)), list(map(len, chunk_lists)))
    return replace(
        source,
        ids=[source.ids[row] for row in rows.tolist()],
        documents=list(itertools.chain.from_iterable(chunk_lists)),
        metadata=build_chunk_metadata(source.metadata, rows),
    ).with_notes(
        f"Cut {format_count(len(chunk_lists), 'document')} into {format_count(len(rows), 'chunk')} "
        f"of about {format_count(chunk_size, 'word')}."
    )


def build_chunk_metadata(metadata: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """Return the metadata of the chunks whose sources are the sorted indices `rows`."""
    positions = {SOURCE_ROW_COLUMN: rows + 1, CHUNK_COLUMN: np.arange(len(rows)) - np.searchsorted(rows, rows) + 1}
    if not metadata.size:
        return pd.DataFrame(positions)
    new_names: dict[Hashable, str] = {}
    for name in positions:
        new_names[name] = name + RENAMED_COLUMN_SUFFIX
        while new_names[name] in metadata.columns:
            new_names[name] += RENAMED_COLUMN_SUFFIX
    return metadata.iloc[rows].reset_index(drop=True).rename(columns=new_names).assign(**positions)


def _split_document(document: Document, chunk_size: int) -> list[Document]:
    """Return slices whose concatenation is `document`."""
    if isinstance(document, list):
        offsets, strengths = np.arange(len(document)), np.zeros(len(document), int)
    elif len(document.split()) <= chunk_size and (document.isascii() or not UNSPACED_RUN.search(document)):
        return [document]
    else:
        offsets, strengths = _find_boundaries(document)
    cuts = offsets[list(_select_cuts(strengths, chunk_size))].tolist()
    return [document[start:end] for start, end in itertools.pairwise([0, *cuts, len(document)])]


def _find_boundaries(text: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the offset of each word, and the strength of the boundary before it, from 1."""
    strengths = np.zeros(len(text) + 1, np.int8)
    for run in () if text.isascii() else UNSPACED_RUN.finditer(text):
        starts = itertools.accumulate(map(len, segment_run(run[0]).split()[:-1]), initial=run.start())
        strengths[list(starts)] = 1
    strengths[[match.start() for match in WORD_START.finditer(text)]] = 2
    for strength, pattern in enumerate(BOUNDARY_PATTERNS, 3):
        strengths[[match.end() for match in pattern.finditer(text)]] = strength
    # A cut inside a hyphenated word or a tag would change the tokens.
    strengths[[match.end() for match in HYPHENATED_BREAK.finditer(text)]] = 0
    for tag in HTML_TAG.finditer(text):
        strengths[tag.start() + 1 : tag.end()] = 0
    offsets = np.flatnonzero(strengths[:-1])
    return offsets, strengths[offsets]


def _select_cuts(strengths: np.ndarray, chunk_size: int) -> Iterator[int]:
    """Yield the index of the first word of each chunk after the first. Each has 0.5 to 1.5 times `chunk_size` words."""
    min_length, max_length = (chunk_size + 1) // 2, 3 * chunk_size // 2
    start = 0
    while (remaining := len(strengths) - start) > max_length:
        window = strengths[start + min_length : start + min(max_length, remaining - min_length) + 1]
        lengths = min_length + np.flatnonzero(window == window.max())
        start += int(lengths[np.abs(lengths - remaining / round(remaining / chunk_size)).argmin()])
        yield start
