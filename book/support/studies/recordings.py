"""The studies of the estimator and its limits, recorded under `book/results/`.

To rerun one, set `refit` in its chapter. To complete the record: python -m book.support.studies.recordings NAME...
"""

import math
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd
from scipy import sparse

import ldarepro
from book.support import corpora
from book.support.studies import spectral
from book.support.studies.execution import run_cases
from book.support.studies.real_text.peers import HDP_SWEEPS
from ldarepro.estimator.counting.topic_count import COUNTING_VERSION, count_topics, summarize_rounds
from ldarepro.estimator.search import MAX_K
from ldarepro.reproduce import locations
from ldarepro.reproduce.experiment import PROFILES, Cell, ExperimentConfig, run_experiment
from ldarepro.runs.store import Row, Store
from ldarepro.seeds import create_rng, derive_seed

UNUSUAL_KINDS = (
    "uneven topics",
    "correlated topics",
    "similar topics",
    "Zipf words",
    "common background",
    "short documents",
    "uneven documents",
)
SHAPE_PRIORS = 0.03, 0.05, 0.1, 0.2
VOCABULARY_PRIOR = 0.1


@dataclass(frozen=True)
class Design:
    """The grids of all the studies, for one profile."""

    config: ExperimentConfig  # the profile's corpora that the estimator is run on
    # The studies that are runs of the experiment with other settings. Each setting has a directory, NAME-SETTING.
    experiments: dict[str, dict[float, ExperimentConfig]]
    sizes: Sequence[tuple[int, int, int]]  # n_docs, doc_length, k
    unusual: Sequence[tuple[str, int]]  # kind, k
    unusual_shape: tuple[int, int]  # n_docs, n_words
    shapes: Sequence[tuple[int, int, int, int]]  # n_words, n_docs, doc_length, draw
    shape_ks: Sequence[int]
    vocabulary: Sequence[tuple[int, int, float, int]]  # n_words, k, strength, draw
    vocabulary_docs: int


def _build_paper_design() -> Design:
    paper = PROFILES["paper"]
    subset_config = paper.replace_fields(replicates=3)
    true_priors = {
        0.1: subset_config.replace_fields(
            priors=[0.1], true_ks=range(50, 101, 10), topics=range(40, 111, 10), alpha=0.1
        ),
        0.2: subset_config.replace_fields(
            priors=[0.2], true_ks=range(20, 61, 10), topics=range(10, 81, 10), alpha=0.2, beta=0.2
        ),
    }
    length_config = subset_config.replace_fields(
        priors=[0.1], true_ks=[20, 30], topics=range(5, 51, 5), alpha=0.1, sweeps=500
    )
    sizes = (250, 50), (1000, 25), (250, 200), (1000, 50), (4000, 25), (500, 200)
    strengths = 0.5, 0.7, 1, 1.4, 2, 2.8, 4  # even steps on a log scale, on both sides of 1
    shape_draws = 3, 4, 5  # Draws 0 to 2 were used to develop the test for a resolved estimate.
    return Design(
        config=paper,
        experiments={
            "true-priors": true_priors,
            "lengths": {length: length_config.replace_fields(doc_length=length) for length in (100, 200, 400, 800)},
        },
        sizes=[(*size, k) for size in sizes for k in (20, 40, 60, 80, 120)],
        unusual=[*product(UNUSUAL_KINDS, (1, 4, 23, 58)), ("three times the documents", 150)],
        unusual_shape=(paper.n_docs, paper.n_words),
        shapes=list(product((50, 100, 400, 3000), (150, 500, 1500), (12, 30, 80), shape_draws)),
        shape_ks=(5, 10, 20, 30, 45, 60),
        vocabulary=list(product((50, 100, 400, 1600, 6400), (20, 40), strengths, (0, 1, 2))),
        vocabulary_docs=500,
    )


def _build_quick_design() -> Design:
    quick = PROFILES["quick"].replace_fields(replicates=1)
    subset_config = quick.replace_fields(true_ks=[20, 30], topics=range(10, 41, 10))
    length_config = quick.replace_fields(priors=[0.1], true_ks=[10], topics=[5, 10, 15], alpha=0.1)
    return Design(
        config=quick.replace_fields(true_ks=[10, 20]),
        experiments={
            "true-priors": {
                prior: subset_config.replace_fields(priors=[prior], alpha=prior, beta=prior) for prior in (0.1, 0.2)
            },
            "lengths": {length: length_config.replace_fields(doc_length=length) for length in (25, 200)},
        },
        sizes=[(100, 50, 5), (100, 50, 40)],
        unusual=[(kind, 4) for kind in (*UNUSUAL_KINDS, "three times the documents")],
        unusual_shape=(40, 60),
        shapes=[(50, 100, 40, 0), (100, 100, 40, 0)],
        shape_ks=(3, 5),
        vocabulary=list(product((50, 200), (10,), (1, 4), (0,))),
        vocabulary_docs=100,
    )


STUDY_DESIGNS = {"paper": _build_paper_design(), "quick": _build_quick_design()}


def _time_estimate(counts: sparse.csr_array) -> Row:
    start_time = time.process_time()
    estimate = ldarepro.estimate_k(counts, jobs=1)
    fields = {name: getattr(estimate, name) for name in ("k", "low", "high", "resolved", "basis")}
    stable_count = estimate.rounds[-1].stable_count if estimate.rounds else math.nan
    return fields | {
        "seen": stable_count,
        "misfit": estimate.misfit,
        "seconds": round(time.process_time() - start_time, 1),
    }


def _run_estimator_case(design: Design, cell: Cell) -> Row:
    counts = design.config.generate_corpus(cell).counts
    return cell._asdict() | _time_estimate(counts) | {"spectral": spectral.estimate_topic_count(counts)}


def _run_size_case(design: Design, n_docs: int, doc_length: int, k: int) -> Row:
    seed = derive_seed("sizes", n_docs, doc_length)
    counts = ldarepro.generate(k, 0.1, 0.1, n_docs, design.config.n_words, doc_length, seed).counts
    estimate = _time_estimate(counts)
    if pd.isna(estimate["seen"]):  # It got the rule for real text, and the chapter `limit` needs every count.
        estimate["seen"] = count_topics(counts, min(MAX_K, *counts.shape), seed=0)[0][-1].stable_count
    return (
        {"n_docs": n_docs, "doc_length": doc_length, "true_k": k}
        | estimate
        | {"spectral": spectral.estimate_topic_count(counts)}
    )


def _run_unusual_case(design: Design, kind: str, k: int) -> Row:
    return {"kind": kind, "true_k": k} | _time_estimate(corpora.generate_unusual_counts(kind, k, *design.unusual_shape))


def _run_shape_case(design: Design, n_words: int, n_docs: int, doc_length: int, draw: int) -> Row:
    """Estimate k for a corpus of this shape, whose k and priors are drawn at random."""
    shape = {"n_words": n_words, "n_docs": n_docs, "doc_length": doc_length}
    seed = derive_seed("shapes", *shape.values(), draw)
    rng = create_rng(seed)
    k, (alpha, beta) = int(rng.choice(design.shape_ks)), rng.choice(SHAPE_PRIORS, 2)
    counts = ldarepro.generate(k, alpha, beta, n_docs, n_words, doc_length, seed).counts
    return shape | {"draw": draw, "alpha": alpha, "beta": beta, "true_k": k} | _time_estimate(counts)


def _run_vocabulary_case(design: Design, n_words: int, k: int, strength: float, draw: int) -> Row:
    """Count the topics of a corpus whose document length gives it `strength`, as the chapter `limit` defines it.

    This calls `count_topics` directly, because `estimate_k` does not count some corpora of very short documents.
    """
    n_docs, prior = design.vocabulary_docs, VOCABULARY_PRIOR
    doc_length = strength * (k * prior + 1) ** 2 / math.sqrt(n_docs / n_words)
    shape = {"n_words": n_words, "n_docs": n_docs, "doc_length": doc_length}
    seed = derive_seed("vocabulary", n_words, k, strength, draw)
    counts = ldarepro.generate(k, prior, prior, n_docs, n_words, doc_length, seed).counts
    start_time = time.process_time()
    rounds, _ = count_topics(counts, min(MAX_K, n_words), seed=0)
    estimate = {
        "k": round(summarize_rounds(rounds).k),
        "seen": rounds[-1].stable_count,
        "seconds": round(time.process_time() - start_time, 1),
    }
    return (
        shape
        | {"draw": draw, "prior": prior, "true_k": k}
        | estimate
        | {"spectral": spectral.estimate_topic_count(counts)}
    )


def _run_hdp_case(design: Design, cell: Cell) -> Row:
    import tomotopy

    model, counts = tomotopy.HDPModel(initial_k=64, eta=0.1, seed=1), design.config.generate_corpus(cell).counts
    for row in counts.toarray():
        model.add_doc([str(word) for word in row.nonzero()[0] for _ in range(row[word])])
    start_time = time.thread_time()
    model.train(HDP_SWEEPS, workers=1, callback_interval=HDP_SWEEPS)
    k = int((model.get_count_by_topics() >= counts.sum() / 1000).sum())
    return cell._asdict() | {"k": k, "seconds": round(time.thread_time() - start_time, 1)}


def list_cases(name: str, design: Design) -> dict[str, Callable[[], Row]]:
    """Return the cases of the study `name`, keyed by the name of the table that stores each one's row."""

    def bind_cases(function: Callable[..., Row], grid: Iterable[tuple[object, ...]]) -> dict[str, Callable[[], Row]]:
        return {"-".join(map(str, case)).replace(" ", "_"): partial(function, design, *case) for case in grid}

    studies: dict[str, dict[str, Callable[[], Row]]] = {
        "estimator": {cell.name: partial(_run_estimator_case, design, cell) for cell in design.config.cells},
        "sizes": bind_cases(_run_size_case, design.sizes),
        "unusual": bind_cases(_run_unusual_case, design.unusual),
        "shapes": bind_cases(_run_shape_case, design.shapes),
        "vocabulary": bind_cases(_run_vocabulary_case, design.vocabulary),
        "hdp": {
            cell.name: partial(_run_hdp_case, design, cell) for cell in design.config.replace_fields(replicates=1).cells
        },
    }
    return studies[name]


def record_study(name: str, design: Design, results_directory: Path) -> None:
    """Run the cases of the study `name` that are missing from `results_directory`."""
    if name in design.experiments:
        for setting, config in design.experiments[name].items():
            run_experiment(config, results_directory / f"{name}-{setting}")
        return
    store = Store(results_directory / name)
    versions = {"hdp_sweeps": HDP_SWEEPS} if name == "hdp" else {"estimator_version": COUNTING_VERSION}
    with store.lock_for_writing({"study": name, **versions}):
        missing = {
            case: function
            for case, function in list_cases(name, design).items()
            if not store.get_table_path(case).exists()
        }
        for case, row in run_cases(missing):
            store.add_rows(case, [row])


if __name__ == "__main__":
    for study in sys.argv[1:]:
        record_study(study, STUDY_DESIGNS["paper"], locations.RESULTS_DIRECTORY)
