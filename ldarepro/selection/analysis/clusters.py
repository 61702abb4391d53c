"""Find the rows that come from one source, such as the paragraphs of a speech, and so are not independent."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ldarepro.corpus.text.chunks import SOURCE_ROW_COLUMN
from ldarepro.selection.analysis.columns import find_column, format_values
from ldarepro.selection.analysis.groups import MAX_GROUPS

SOURCE_NOUNS = "doc|document|file|article|book|essay|speech|transcript|interview|conversation|respondent|participant"
# With few values, these name ordinary groups: `source` may be the newspaper, and `review` positive or negative.
AMBIGUOUS_NOUNS = "source|parent|text|paper|report|letter|story|thread|post|review|episode|title|url|doi|path"
ID_WORDS = "id|no|nr|num|number|index|key"
SOURCE_NAME = re.compile(
    rf"(?:source|parent|original|id)?(?:{SOURCE_NOUNS})(?:{ID_WORDS}|code|name|title|path|url)?"
    rf"|(?:{AMBIGUOUS_NOUNS})(?:{ID_WORDS})"
)
AMBIGUOUS_SOURCE_NAME = re.compile(rf"(?:{AMBIGUOUS_NOUNS})(?:name|title|path|url)?")
MIN_AMBIGUOUS_SOURCES = 10


class Clusters(NamedTuple):
    """The name of the column that identifies the clusters, and each row's cluster as an integer from 0."""

    column: Hashable
    codes: np.ndarray


def get_clusters(
    metadata: pd.DataFrame, ids: Sequence[Hashable] | pd.Index, cluster: Hashable | None
) -> Clusters | None:
    """Return the clusters of the column `cluster`. None detects the column, and "none" turns clustering off."""
    if cluster == "none":
        return None
    source_codes = _get_source_codes(metadata)
    if cluster is not None:
        column = find_column(metadata, cluster, "cluster by")
    else:
        # Chunks repeat every value of their source, so only repeats among the sources are evidence of larger ones.
        rows = np.unique(source_codes, return_index=True)[1]
        column = _detect_column(metadata.iloc[rows], [ids[row] for row in rows.tolist()])
        if column is None and 1 < len(rows) < len(metadata):
            column = SOURCE_ROW_COLUMN
    if column is None:
        return None
    codes, sources = pd.factorize(format_values(metadata[column]))
    is_missing = codes < 0
    codes[is_missing] = len(sources) + pd.factorize(source_codes[is_missing])[0]
    return Clusters(column, codes)


def _get_source_codes(metadata: pd.DataFrame) -> np.ndarray:
    """Return an integer for each row, which only the chunks of one document share."""
    if list(metadata.columns).count(SOURCE_ROW_COLUMN) == 1 and metadata[SOURCE_ROW_COLUMN].notna().all():
        return np.asarray(pd.factorize(format_values(metadata[SOURCE_ROW_COLUMN]))[0])
    return np.arange(len(metadata))


def _detect_column(metadata: pd.DataFrame, ids: Sequence[Hashable] | pd.Index) -> Hashable | None:
    """Return a column with repeated values that its name, or else the ids, show to be the rows' source.

    Contiguous runs of a value are no evidence: a table sorted by year or party has them too.
    """
    id_prefixes = format_values(pd.Series(ids)).str.extract(r"^(.*\D.*?)[-_.:# ]\d+$", expand=False)
    named: dict[Hashable, int] = {}
    prefix_column = None
    for column, values in metadata.items():
        name = re.sub(r"[\W_]", "", str(column).casefold())
        texts = format_values(values)
        source_count = texts.nunique()
        if not 1 < source_count < texts.count() or pd.api.types.is_bool_dtype(values):
            continue
        if SOURCE_NAME.fullmatch(name) or (
            AMBIGUOUS_SOURCE_NAME.fullmatch(name) and source_count >= MIN_AMBIGUOUS_SOURCES
        ):
            named[column] = source_count
        elif prefix_column is None and source_count > MAX_GROUPS and texts.eq(id_prefixes).all():
            prefix_column = column  # The ids number the pieces of each source: Chile-0, Chile-1.
    # Of nested sources, the largest units capture all the dependence, unless they are a few batches of files.
    return min(
        named,
        key=lambda column: (max(MIN_AMBIGUOUS_SOURCES - named[column], 0), named[column]),
        default=prefix_column,
    )
