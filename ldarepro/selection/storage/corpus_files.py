"""Save and load a selection's corpus, without its texts, and its deduplication."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
from scipy import sparse

from ldarepro.corpus.model import Corpus
from ldarepro.corpus.text.cleaning import Cleaning
from ldarepro.estimator.deduplication import BoilerplateSpan, DeduplicatedCorpus
from ldarepro.runs.files import open_atomic, write_text
from ldarepro.selection.storage import file_names
from ldarepro.selection.storage.labels import decode_label, encode_label
from ldarepro.selection.storage.summary import Summary

type CorpusFields = dict[str, Any]  # the content of file_names.CORPUS_FIELDS


def save_corpus(directory: Path, corpus: Corpus, deduplicated: DeduplicatedCorpus) -> None:
    empty_counts = sparse.csr_array((len(corpus.ids), 0), dtype=np.int64)
    for name, counts in {file_names.COUNTS: corpus.counts, file_names.PRUNED_COUNTS: corpus.pruned_counts}.items():
        with open_atomic(directory / name) as file:
            sparse.save_npz(file, empty_counts if counts is None else counts, compressed=False)
    # Parquet needs unique column names, so the columns are numbered, and their names are among the fields.
    columns = [_convert_for_parquet(values.reset_index(drop=True)) for _, values in corpus.metadata.items()]
    with open_atomic(directory / file_names.METADATA) as file:
        pd.DataFrame({str(number): values for number, values in enumerate(columns, 1)}).to_parquet(file)
    write_text(directory / file_names.CLEANING, corpus.cleaning.to_json())
    labels = {
        "ids": corpus.ids,
        "dropped_ids": [document_id for document_id, _ in corpus.dropped],
        "columns": corpus.metadata.columns,
        "text_columns": corpus.text_columns,
    }
    fields = {
        "vocabulary": corpus.vocabulary,
        "date_format": corpus.date_format,
        "removals": corpus.removals,
        "dropped_rows": corpus.dropped_rows,
        **{key: list(map(encode_label, values)) for key, values in labels.items()},
        **_encode_deduplication(deduplicated),
    }
    write_text(directory / file_names.CORPUS_FIELDS, json.dumps(fields))


def _convert_for_parquet(values: pd.Series) -> pd.Series:
    """Return `values`, converted to text if they are nested or of mixed types."""
    try:
        if not pyarrow.types.is_nested(pyarrow.array(values).type):
            return values
    except pyarrow.ArrowException, OverflowError, UnicodeError:
        pass
    return values.map(lambda value: str(value).encode(errors="replace").decode(), na_action="ignore").astype(object)


def read_corpus_fields(directory: Path) -> CorpusFields:
    fields: CorpusFields = json.loads((directory / file_names.CORPUS_FIELDS).read_bytes())
    return fields


def load_corpus(directory: Path, summary: Summary, fields: CorpusFields) -> Corpus:
    metadata = pd.read_parquet(directory / file_names.METADATA)
    pruned_counts = sparse.csr_array(sparse.load_npz(directory / file_names.PRUNED_COUNTS))
    return build_corpus(directory, summary, fields, metadata, pruned_counts)


def build_corpus(
    directory: Path,
    summary: Summary,
    fields: CorpusFields,
    metadata: pd.DataFrame,
    pruned_counts: sparse.csr_array | None,
) -> Corpus:
    """Return the corpus with the given parts, and with the counts and the cleaning that are in `directory`."""
    dropped = zip(fields["dropped_ids"], summary["dropped"], strict=True)
    return Corpus(
        counts=sparse.csr_array(sparse.load_npz(directory / file_names.COUNTS)),
        pruned_counts=pruned_counts,
        vocabulary=fields["vocabulary"],
        ids=list(map(decode_label, fields["ids"])),
        texts=None,
        dropped=[(decode_label(document_id), record["reason"]) for document_id, record in dropped],
        notes=summary["notes"],
        metadata=metadata.set_axis(list(map(decode_label, fields["columns"])), axis=1),
        cleaning=Cleaning.from_json((directory / file_names.CLEANING).read_text(encoding="utf-8")),
        text_columns=tuple(map(decode_label, fields["text_columns"])),
        date_format=fields["date_format"],
        removals=fields["removals"],
        dropped_rows=fields["dropped_rows"],
    )


def _encode_deduplication(deduplicated: DeduplicatedCorpus) -> CorpusFields:
    spans = [list(span) for span in deduplicated.spans]
    return {"rows": deduplicated.rows.tolist(), "words": deduplicated.words.tolist(), "passages": spans}


def decode_deduplication(fields: CorpusFields) -> DeduplicatedCorpus:
    """Return the deduplication with empty counts: a loaded model needs only its row and word indices."""
    spans = [BoilerplateSpan(*span) for span in fields["passages"]]
    return DeduplicatedCorpus(sparse.csr_array((0, 0)), np.array(fields["rows"]), np.array(fields["words"]), spans)
