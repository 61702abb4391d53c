"""The flag for topics that follow the documents' languages."""

import numpy as np

from ldarepro import read_corpus
from ldarepro.selection.analysis.diagnostics import build_flags

ENGLISH = [
    "The farmers sold their wheat and barley to a miller in the village",
    "The sailors took their ship and cargo to a harbour on the coast",
]
SPANISH = [
    "Los granjeros vendieron el trigo y la cebada al molinero del pueblo",
    "Los marineros llevaron el barco y la carga al puerto de la costa",
]


def test_topics_are_flagged_only_if_they_separate_languages():
    corpus = read_corpus([*ENGLISH, *SPANISH])
    counts = corpus.counts.toarray()
    [flag] = [flag for flag in build_flags(counts[:3], corpus) if "languages" in flag]
    assert "English in topics 1, 2" in flag and "Spanish in topic 3" in flag
    assert not any("languages" in flag for flag in build_flags(counts[:2] + counts[2:], corpus))
    assert not any("languages" in flag for flag in build_flags(np.eye(2, 6), read_corpus(ENGLISH, max_words=6)))
