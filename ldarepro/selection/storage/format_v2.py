"""Read format 2 (releases 0.4 to 0.6), which stores no shares, no pruned counts and no types of ids."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ldarepro.corpus.model import Corpus
from ldarepro.estimator.agreement import compute_stability
from ldarepro.estimator.consensus import Consensus
from ldarepro.estimator.deduplication import DeduplicatedCorpus
from ldarepro.selection.model import TopicModel
from ldarepro.selection.storage import file_names
from ldarepro.selection.storage.corpus_files import CorpusFields, build_corpus
from ldarepro.selection.storage.format_v1 import parse_ids
from ldarepro.selection.storage.summary import Summary
from ldarepro.tasks import Arrays


def is_format_2(summary: Summary) -> bool:
    return "models" in summary and "shares" not in summary


def upgrade_summary(summary: Summary) -> Summary:
    """Return `summary` with the keys that format 2 lacks. A later format's summary keeps its values."""
    return {
        "by_columns": [] if summary["by"] is None else [summary["by"]],
        "cluster": None,
        "labels": {},
        "effects": None,
    } | summary


def upgrade_corpus_fields(fields: CorpusFields) -> CorpusFields:
    """Return `fields` with the keys that format 2 lacks."""
    return {"text_columns": [], "date_format": None, "removals": [], "dropped_rows": []} | fields


def load_corpus(directory: Path, summary: Summary, fields: CorpusFields) -> Corpus:
    """Return the corpus. Its ids are the metadata's column "0", and those of dropped documents are text."""
    metadata = pd.read_parquet(directory / file_names.METADATA)
    ids, dropped_ids = metadata.pop("0").tolist(), [record["id"] for record in summary["dropped"]]
    id_fields = {"ids": ids, "dropped_ids": dropped_ids if isinstance(ids[0], str) else parse_ids(dropped_ids)}
    return build_corpus(directory, summary, upgrade_corpus_fields(fields) | id_fields, metadata, pruned_counts=None)


def build_model(corpus: Corpus, deduplicated: DeduplicatedCorpus, arrays: Arrays) -> TopicModel:
    """Shares are the chains' counts plus alpha, and a duplicate has its original's. Labels are the largest shares."""
    no_chains = np.empty((len(arrays["doc_topic_counts"]), 0, 0), np.uint8)  # Their shares were not stored.
    consensus = Consensus.from_arrays(arrays | {"top_topics": no_chains, "top_shares": no_chains})
    rows = deduplicated.rows
    shares = consensus.doc_topic_counts[rows] * (rows >= 0)[:, None] + consensus.alpha
    model = TopicModel.from_consensus(corpus, deduplicated, consensus, shares, cluster=None)
    model_labels = (consensus.doc_topic_counts + consensus.alpha).argmax(axis=1)
    return replace(model, stability=compute_stability(model_labels, consensus.labels, model.k))
