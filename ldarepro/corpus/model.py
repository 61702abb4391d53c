"""The `Corpus` type: a count matrix, with a record of how it was read."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from ldarepro.corpus.messages import escape_control_characters, format_count, format_excerpt
from ldarepro.corpus.options import FilePath as FilePath
from ldarepro.corpus.text.cleaning import Cleaning

MAX_SUMMARY_WORDS, MAX_SUMMARY_IDS = 12, 5  # Each list fits on about one line.


@dataclass(repr=False, eq=False)
class Corpus:
    """Documents as counts, with a record of how they were read.

    Attributes
    ----------
    counts : scipy.sparse.csr_array of shape (documents, words)
    vocabulary : list of str
        The word of each column.
    ids : list
        The id of each row. A chunk has the id of its source.
    texts : list of str, or None
        The text of each row, as it was before cleaning. None if the input was counts.
    dropped : list of (id, reason)
        The documents that were left out.
    dropped_rows : list of int
        Their indices among the documents as read, or among the chunks if the documents were cut.
    notes : list of str
        How the input was read.
    metadata : pandas.DataFrame
        The input's other columns, with a row for each row of `counts`, indexed by `ids`.
    cleaning : Cleaning
        Counts new documents as these were counted.
    name : str or None
        The name of the file or directory that was read.
    text_columns : tuple
        The names of the columns that the text was read from. Empty if the input was not a table of text.
    date_format : str or None
        The `strptime` format of the dates in `metadata`, if one was given.
    pruned_counts : scipy.sparse.csr_array, or None
        The counts of the words that pruning removed, which distinguish documents from duplicates.
    removals : list of str
        A noun phrase for each set of words that was removed, such as "the stop words of English".

    Examples
    --------
    >>> from ldarepro import read_corpus
    >>> corpus = read_corpus({"id": ["a", "b"], "year": [2020, 2021], "text": ["The price of wheat", "Wheat, wheat"]})
    >>> corpus
    <Corpus: 2 documents x 2 words, 4 tokens>
    >>> corpus.metadata["year"].to_dict()
    {'a': 2020, 'b': 2021}
    >>> print(*corpus.summary(), sep="\\n")
    Read 2 documents x 2 words, 4 tokens.
    Text is from the column 'text'.
    Ids are from the column 'id'.
    Kept as metadata: 'year'.
    Removed the stop words of English.
    First document ('a'): 'The price of wheat'
    Commonest words: wheat (3), price (1)
    """

    counts: sparse.csr_array
    vocabulary: list[str]
    ids: list[Hashable]
    texts: list[str] | None
    dropped: list[tuple[Hashable, str]]
    notes: list[str]
    metadata: pd.DataFrame = field(default_factory=pd.DataFrame)
    cleaning: Cleaning = field(default_factory=lambda: Cleaning(as_given=True))
    name: str | None = None
    text_columns: tuple[Hashable, ...] = ()
    date_format: str | None = None
    pruned_counts: sparse.csr_array | None = None
    removals: list[str] = field(default_factory=list)
    dropped_rows: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        index = pd.Index(self.ids, tupleize_cols=False)
        self.metadata = self.metadata.set_axis(index) if self.metadata.size else pd.DataFrame(index=index)

    def __repr__(self) -> str:
        return f"<Corpus: {self.size}>"

    @property
    def size(self) -> str:
        """The numbers of documents, words and tokens, as a phrase."""
        document_count, word_count = self.counts.shape
        shape = f"{format_count(document_count, 'document')} x {format_count(word_count, 'word')}"
        return f"{shape}, {format_count(self.counts.sum(), 'token')}"

    def summary(self) -> list[str]:
        """Return lines that describe what was read. Control characters are escaped, so they are safe to print."""
        lines = [f"Read {self.size}.", *self.notes]
        noun = "chunk" if self.cleaning.chunk_size else "document"
        for reason, count in Counter(reason for _, reason in self.dropped).items():
            names = [format_excerpt(name) for name, cause in self.dropped if cause == reason][:MAX_SUMMARY_IDS]
            if count > MAX_SUMMARY_IDS:
                names.append("...")
            lines.append(f"Dropped {format_count(count, noun)}, {reason}: {', '.join(names)}")
        excerpt = format_excerpt(self.texts[0]) if self.texts else self._format_top_words(self.counts[[0]])
        lines.append(f"First document ({format_excerpt(self.ids[0])}): {excerpt}")
        lines.append(f"Commonest words: {self._format_top_words(self.counts)}")
        return [escape_control_characters(line) for line in lines]

    def _format_top_words(self, counts: sparse.csr_array) -> str:
        totals = counts.sum(axis=0)
        order = np.argsort(-totals, kind="stable")[:MAX_SUMMARY_WORDS]
        return ", ".join(f"{self.vocabulary[index]} ({totals[index]:,})" for index in order if totals[index])
