"""Small corpora that tests share."""

import numpy as np
import pandas as pd

SUBJECTS = {
    "port": "harbour ferry crane cargo vessel sailor anchor freight tide lighthouse",
    "farm": "orchard apple cider blossom harvest compost ladder seedling beehive pruning",
    "music": "violin cello trumpet chorus melody rhythm concert conductor rehearsal score",
}
INJECTION_STRINGS = [
    "<script>alert(1)</script>",
    "{{ 7 * 191 }} {% raw %}",
    "=SUM(A1)",
    '```{raw} "html", ',
    "$\\frac$ </svg>",
]


def make_story_counts(sections=3, each=1, n_docs=240, length=25, seed=0):
    """Return counts that violate LDA, and their labels: a document has one story of a section, and no repeated word."""
    rng, n_words = np.random.RandomState(seed), 40 * sections * (1 + each)
    story = np.arange(n_docs) % (sections * each)
    section = story // each
    counts = np.zeros((n_docs, n_words), int)
    for row, section_index, story_index in zip(counts, section, story, strict=True):
        weights = np.full(n_words, 0.03)
        weights.reshape(-1, 40)[[section_index, sections + story_index]] = 1
        row[rng.choice(n_words, length, replace=False, p=weights / weights.sum())] = 1
    return counts, section, story


def make_letters(n_docs=120):
    """Return a table of short texts. Each desk has one subject, and "music" replaces "port" in 2010."""
    rng, rows = np.random.RandomState(0), []
    for d in range(n_docs):
        year = 2000 + d // 2 % 20
        desk = "farm" if d % 2 else "port" if year < 2010 else "music"
        text = "The " + " and ".join(rng.choice(SUBJECTS[desk].split(), 14))
        rows.append({"id": f"L{d}", "year": year, "desk": desk, "text": text})
    return pd.DataFrame(rows)
