"""Other tools, each run on one core on the same count matrix as `select`. They need the `benchmark` extra.

MALLET needs `mallet` on the path. graph-tool and gensim cannot be installed in this environment: PyPI lacks the first,
and has no build of the second for this Python. LDAREPRO_PEERS_PYTHON names an interpreter that has them, and
BERTopic with onnxruntime.
"""

import json
import math
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import NamedTuple
lazy import resource  # Unix only

import numpy as np
import pandas as pd
from scipy import sparse

PEERS_PYTHON_VARIABLE = "LDAREPRO_PEERS_PYTHON"
MALLET_OPTIMIZE_INTERVAL = 10  # sweeps between updates of its priors. By default it does not learn them.
MALLET_OUTPUTS = {"output_doc_topics": "shares", "topic_word_weights_file": "weights", "output_topic_keys": "keys"}
HDP_SWEEPS = 500
MIN_HDP_TOPIC_SHARE = 1 / 1000  # of the tokens: the HDP always has a tail of negligible topics
BERTOPIC_MIN_TOPIC_SIZES = 10, 25, 50  # The first is its default.
ENSEMBLE_MODELS = 8
# Minimums for each fit: with 5 passes, few topics converge enough to recur. A pass over a small corpus is one update.
ENSEMBLE_PASSES, ENSEMBLE_UPDATES = 30, 50
ENSEMBLE_CHUNK_SIZE = 2000  # gensim's default number of documents for each update
# The trained topics are clustered in each of these ways. For 8 fits, gensim's default is (0.1, 4, 3).
ENSEMBLE_CLUSTERINGS = [
    {"eps": eps, "min_samples": min_samples, "min_cores": min_cores}
    for min_samples, min_cores in [(4, 3), (2, 1)]
    for eps in (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
]


class FitResult(NamedTuple):
    k: int
    dominant_topics: np.ndarray  # shape (n_docs,)
    phi: np.ndarray
    seconds: float
    alpha: np.ndarray | None = None


def find_installed_peers(profile: str) -> frozenset[str]:
    """Return the programs that a refit runs: those that are installed, and none under the quick profile."""
    if profile == "quick":
        return frozenset()
    load_topicmodels = ["Rscript", "-e", "library(topicmodels)"]
    is_installed = {
        "MALLET": shutil.which("mallet"),
        "tomotopy": find_spec("tomotopy"),
        "lda": find_spec("lda"),
        "topicmodels": shutil.which("Rscript") and not subprocess.run(load_topicmodels, capture_output=True).returncode,
        "gensim": os.environ.get(PEERS_PYTHON_VARIABLE),
        "BERTopic": os.environ.get(PEERS_PYTHON_VARIABLE),
        "graph-tool": os.environ.get(PEERS_PYTHON_VARIABLE),
    }
    return frozenset(name for name in is_installed if is_installed[name])


def _iterate_documents(counts: sparse.csr_array) -> Iterator[list[str]]:
    for start, end in zip(counts.indptr[:-1], counts.indptr[1:], strict=True):
        yield [str(word) for word in np.repeat(counts.indices[start:end], counts.data[start:end])]


def time_command(*command: object, directory: Path) -> float:
    """Run `command` in `directory`, and return its CPU time in seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([str(part) for part in command], cwd=directory, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _run_script(name: str, *arguments: object, directory: Path) -> float:
    python = Path(os.environ[PEERS_PYTHON_VARIABLE]).absolute()
    return time_command(python, "-I", Path(__file__).with_name(name), *arguments, directory=directory)


def _normalize_rows(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / rows.sum(axis=1, keepdims=True))


def import_into_mallet(counts: sparse.csr_array, directory: Path) -> None:
    """Write the file "imported" in `directory`."""
    lines = (f"{d} none {' '.join(words)}\n" for d, words in enumerate(_iterate_documents(counts)))
    (directory / "texts").write_text("".join(lines))
    command = r"mallet import-file --input texts --output imported --keep-sequence --token-regex \d+"
    time_command(*command.split(), directory=directory)


def build_mallet_training_command(k: int, **options: object) -> list[str]:
    """Return the command that fits the file "imported". `options` are MALLET's, with underscores for hyphens."""
    options = {"input": "imported", "num_topics": k, "optimize_interval": MALLET_OPTIMIZE_INTERVAL, **options}
    arguments = [(f"--{name.replace('_', '-')}", str(value)) for name, value in options.items()]
    return ["mallet", "train-topics", *chain.from_iterable(arguments)]


def fit_mallet(counts: sparse.csr_array, k: int, seed: int) -> FitResult:
    """Run MALLET for 1,000 sweeps, with learned priors. The time excludes importing the documents."""
    with tempfile.TemporaryDirectory() as temporary_path:
        directory = Path(temporary_path)
        import_into_mallet(counts, directory)
        command = build_mallet_training_command(k, random_seed=seed, **MALLET_OUTPUTS)
        seconds = time_command(*command, directory=directory)
        shares = np.loadtxt(directory / "shares")[:, 2:]
        topics, words, weights = pd.read_csv(directory / "weights", sep="\t", header=None).to_numpy().T
        alpha = np.loadtxt(directory / "keys", usecols=1)
    phi = np.zeros((k, counts.shape[1]))
    phi[topics.astype(int), words.astype(int)] = weights
    alpha = alpha.clip(min=1e-5)  # MALLET prints five decimals.
    return FitResult(k, shares.argmax(axis=1), _normalize_rows(phi), seconds, alpha)


def fit_hdp(counts: sparse.csr_array, initial_k: int, eta: float) -> FitResult:
    """Fit tomotopy's hierarchical Dirichlet process, which learns its two concentration parameters."""
    import tomotopy

    model = tomotopy.HDPModel(initial_k=initial_k, eta=eta, seed=1)
    for words in _iterate_documents(counts):
        model.add_doc(words)
    start_time = time.process_time()
    model.train(HDP_SWEEPS, workers=1, callback_interval=HDP_SWEEPS)
    seconds = time.process_time() - start_time

    topic_indices = np.flatnonzero(model.get_count_by_topics() >= MIN_HDP_TOPIC_SHARE * counts.sum())
    phi = np.zeros((len(topic_indices), counts.shape[1]))
    phi[:, [int(word) for word in model.used_vocabs]] = [model.get_topic_word_dist(int(j)) for j in topic_indices]
    dominant_topics = np.array([np.argmax(document.get_topic_dist()) for document in model.docs])
    return FitResult(len(topic_indices), dominant_topics, phi, seconds)


def fit_ensemble_lda(counts: sparse.csr_array, num_topics: int) -> list[FitResult]:
    """Fit gensim's EnsembleLda, which keeps the topics that recur among several variational fits.

    Return a result for each of ENSEMBLE_CLUSTERINGS.
    """
    updates_per_pass = max(1, counts.shape[0] / ENSEMBLE_CHUNK_SIZE)
    passes = max(ENSEMBLE_PASSES, math.ceil(ENSEMBLE_UPDATES / updates_per_pass))
    results = []
    with tempfile.TemporaryDirectory() as temporary_path:
        directory = Path(temporary_path)
        sparse.save_npz(directory / "counts.npz", counts)
        arguments = num_topics, ENSEMBLE_MODELS, passes, ENSEMBLE_CHUNK_SIZE, ENSEMBLE_CLUSTERINGS
        _run_script("ensemble_lda.py", json.dumps(arguments), directory=directory)
        for index in range(len(ENSEMBLE_CLUSTERINGS)):
            with np.load(directory / f"fitted-{index}.npz") as arrays:
                phi = arrays["phi"]
                results.append(FitResult(len(phi), arrays["dominant_topics"], phi, float(arrays["seconds"])))
    return results


def fit_hsbm(counts: sparse.csr_array) -> list[FitResult]:
    """Fit the hierarchical stochastic block model of Gerlach, Peixoto and Altmann. Return each level, finest first.

    It clusters the documents itself, so `k` counts those clusters, and a cluster's word distribution is its topic.
    """
    with tempfile.TemporaryDirectory() as temporary_path:
        directory, entries = Path(temporary_path), counts.tocoo()
        np.save(directory / "edges.npy", [entries.row, entries.col + counts.shape[0], entries.data])
        seconds = _run_script("hsbm.py", directory=directory)
        levels = np.load(directory / "levels.npy")
    return [_convert_clusters(level, counts, seconds) for level in levels]


def fit_bertopic(texts: list[str], counts: sparse.csr_array) -> tuple[np.ndarray, list[FitResult]]:
    """Return the texts' embeddings, and BERTopic's clusters of them at each of BERTOPIC_MIN_TOPIC_SIZES."""
    with tempfile.TemporaryDirectory() as temporary_path:
        directory = Path(temporary_path)
        (directory / "texts.json").write_text(json.dumps(texts))
        _run_script("bertopic_peer.py", *BERTOPIC_MIN_TOPIC_SIZES, directory=directory)
        with np.load(directory / "fitted.npz") as arrays:
            fits = zip(arrays["topics"], arrays["seconds"], strict=True)
            return arrays["vectors"], [_convert_clusters(topics, counts, seconds) for topics, seconds in fits]


def _convert_clusters(clusters: np.ndarray, counts: sparse.csr_array, seconds: float) -> FitResult:
    """Treat each cluster's word distribution as a topic."""
    names, labels = np.unique(clusters, return_inverse=True)
    membership = sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))
    return FitResult(len(names), labels, _normalize_rows((membership @ counts).toarray()), seconds)
