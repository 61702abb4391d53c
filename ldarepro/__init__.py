"""Choose the number of topics in latent Dirichlet allocation, and rerun a benchmark of the ways to do it."""

# Imported on first use, because numba and pandas take a second to load.
lazy from ldarepro.corpus.model import Corpus
lazy from ldarepro.corpus.reading import read_corpus
lazy from ldarepro.corpus.text.cleaning import Cleaning
lazy from ldarepro.estimator.estimate import Estimate
lazy from ldarepro.estimator.search import estimate_k
lazy from ldarepro.generator import Generated, generate
lazy from ldarepro.gibbs.fitting import fit, fit_many
lazy from ldarepro.gibbs.state import Fit
lazy from ldarepro.metrics.elbow import compute_elbow_clearness, elbow
lazy from ldarepro.metrics.registry import score
lazy from ldarepro.reproduce.experiment import load_results
lazy from ldarepro.selection.choice import Choice
lazy from ldarepro.selection.model import TopicModel
lazy from ldarepro.selection.select import select
lazy from ldarepro.selection.storage.reader import load_choice
lazy from ldarepro.selection.transformer import LDA as LDA

__version__ = "0.8.1"

# LDA is left out: it needs an extra, which `import *` and `help` should not.
__all__ = [
    "Choice",
    "Cleaning",
    "Corpus",
    "Estimate",
    "Fit",
    "Generated",
    "TopicModel",
    "compute_elbow_clearness",
    "elbow",
    "estimate_k",
    "fit",
    "fit_many",
    "generate",
    "load_choice",
    "load_results",
    "read_corpus",
    "score",
    "select",
]


def __dir__() -> list[str]:
    return __all__
