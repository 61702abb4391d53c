"""Read format 1 (releases before 0.4), which has no corpus or models: only the tables of one chain at one k."""

import re
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ldarepro.corpus.text.cleaning import Cleaning
from ldarepro.gibbs.fitting import Settings
from ldarepro.selection.model import TopicModel
from ldarepro.selection.storage import file_names
from ldarepro.selection.storage.summary import Summary

FORMAT_1_OUTPUTS = (
    file_names.SCORES,
    file_names.VOCABULARY,
    file_names.TOPIC_WORDS,
    file_names.DOCUMENT_TOPICS,
    file_names.DROPPED,
    file_names.REPORT,
)
STORED_INTEGER_ID = re.compile(r"0|-?[1-9][0-9]*")


def is_format_1(summary: Summary) -> bool:
    return "models" not in summary


def upgrade_summary(summary: Summary) -> Summary:
    """Return `summary` with defaults for the keys that `Choice` needs and format 1 lacks."""
    estimate = summary["estimate"] and {"other_levels": [], "misfit": 0.0, "rounds": []} | summary["estimate"]
    return (
        {"flags": [], "methods": "", "by_columns": [], "labels": {}, "effects": None} | summary | {"estimate": estimate}
    )


def parse_ids(texts: Sequence[str]) -> list[Hashable]:
    """Restore ids that were saved as text. As in `read_corpus`, they are integers if all are whole numbers."""
    return list(map(int, texts)) if all(map(STORED_INTEGER_ID.fullmatch, texts)) else list(texts)


def load_model(directory: Path, summary: Summary) -> TopicModel:
    """Return the model at the summary's k. Its word counts are recovered from phi and the topics' sizes."""
    k, settings = summary["k"], summary["settings"]
    options = {"index_col": 0, "converters": {0: str}, "na_filter": False}
    shares = pd.read_csv(directory / file_names.DOCUMENT_TOPICS, **options)
    phi = pd.read_csv(directory / file_names.TOPIC_WORDS, **options)  # words x k
    chain = Settings(settings["alpha"], settings["beta"]).create_chain(k, settings["seed"])
    token_count = pd.read_csv(directory / file_names.SCORES)["tokens"].iloc[0]
    topic_sizes = token_count * np.array([topic["share"] for topic in summary["topics"]])
    word_topic_counts = phi.to_numpy() * (topic_sizes + len(phi) * chain.beta) - chain.beta
    return TopicModel(
        ids=parse_ids(shares.index.tolist()),
        vocabulary=(directory / file_names.VOCABULARY).read_text(encoding="utf-8").split("\n")[:-1],
        metadata=pd.DataFrame(),
        cleaning=Cleaning(as_given=True),  # The vocabulary already excludes the stop words.
        theta=shares.to_numpy(),
        topic_word_counts=word_topic_counts.T.round().clip(min=0),
        alpha=np.full(k, chain.alpha),
        beta=chain.beta,
        stability=np.full(k, np.nan),
        unique_rows=np.arange(len(shares)),
    )
