"""Time one sampler once, for `speed.py`. A driver returns its seconds, added memory and log p(w | z)."""

import json
import logging
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

import ldarepro
from book.support.studies.real_text.peers import build_mallet_training_command, import_into_mallet, time_command
from ldarepro.gibbs.fitting import Priors
from ldarepro.gibbs.priors import PRIOR_BURN_IN, PRIOR_UPDATE_INTERVAL
from ldarepro.gibbs.state import Sample, Tokens

Timing = tuple[float, float, float]  # seconds, added megabytes, log p(w | z)
Driver = Callable[[sparse.csr_array, list[int], int, int, Priors], Timing]

PROCESS_STATUS = Path("/proc/self/status")  # Linux only
TOPICMODELS_SCRIPT = """
suppressMessages(library(topicmodels))
a <- commandArgs(TRUE)
m <- read.table(a[1])
x <- slam::simple_triplet_matrix(m[[1]] + 1L, m[[2]] + 1L, m[[3]], ncol = as.integer(a[4]))
mb <- function(field) as.numeric(gsub("[^0-9]", "", grep(field, readLines("/proc/self/status"), value = TRUE))) / 1024
before <- mb("VmRSS")
t <- system.time(f <- LDA(x, as.integer(a[2]), "Gibbs", list(seed = 1, iter = as.integer(a[3]))))
cat(t[["elapsed"]], mb("VmHWM") - before, f@loglikelihood)
"""


def read_megabytes(status: str, field: str) -> float:
    """Parse a memory `field` from the text of PROCESS_STATUS. Return NaN if it is absent."""
    _, label, rest = status.partition(f"{field}:")
    return int(rest.split()[0]) / 1024 if label else np.nan


def _read_process_megabytes(field: str) -> float:
    return read_megabytes(PROCESS_STATUS.read_text() if PROCESS_STATUS.exists() else "", field)


def _compute_log_likelihood(words: np.ndarray, z: np.ndarray, k: int, n_words: int) -> float:
    return Sample(Tokens(words, words, 1, n_words), z, k, 1, 0.1).log_likelihood()


def time_ldarepro(counts: sparse.csr_array, ks: list[int], sweeps: int, threads: int, priors: Priors) -> Timing:
    for count in (1, 4, 8, 16):  # loads the compiled code for each width of group
        ldarepro.fit_many([[1, 2]], range(ks[0], ks[0] + count), priors=priors, sweeps=PRIOR_BURN_IN, jobs=1)
    initial_mb, start_time = _read_process_megabytes("VmRSS"), time.perf_counter()
    fits = ldarepro.fit_many(counts, ks, priors=priors, sweeps=sweeps, jobs=threads)
    return time.perf_counter() - start_time, _read_process_megabytes("VmHWM") - initial_mb, fits[0].log_likelihoods[-1]


def time_tomotopy(counts: sparse.csr_array, ks: list[int], sweeps: int, threads: int, priors: Priors) -> Timing:
    from tomotopy import LDAModel

    words, seconds, initial_mb = Tokens.from_counts(counts).words, 0.0, _read_process_megabytes("VmRSS")
    for k in reversed(ks):
        model = LDAModel(k=k, alpha=50 / k, eta=0.1, seed=1)
        model.burn_in, model.optim_interval = PRIOR_BURN_IN, PRIOR_UPDATE_INTERVAL if priors == "learned" else 0
        for document in np.split(words, np.cumsum(counts.sum(axis=1))[:-1]):
            model.add_doc(list(map(str, document.tolist())))
        start_time = time.perf_counter()
        model.train(sweeps, workers=threads, callback_interval=sweeps)
        seconds += time.perf_counter() - start_time
    added_mb, z = (
        _read_process_megabytes("VmHWM") - initial_mb,
        np.concatenate([document.topics for document in model.docs]),
    )
    return seconds, added_mb, _compute_log_likelihood(words, z, ks[0], counts.shape[1])


def time_mallet(counts: sparse.csr_array, ks: list[int], sweeps: int, threads: int, priors: Priors) -> Timing:
    """Time MALLET with learned priors. The time to start Java and load the documents is subtracted."""
    with tempfile.TemporaryDirectory() as temporary_path:
        import_into_mallet(counts, Path(temporary_path))
        options = {"optimize_interval": PRIOR_UPDATE_INTERVAL, "optimize_burn_in": PRIOR_BURN_IN}
        build_command = partial(build_mallet_training_command, ks[0], random_seed=1, show_topics_interval=0, **options)
        loading_seconds, total_seconds = (
            time_command(*build_command(num_iterations=count), directory=Path(temporary_path)) for count in (0, sweeps)
        )
    return total_seconds - loading_seconds, np.nan, np.nan


def time_lda(counts: sparse.csr_array, ks: list[int], sweeps: int, threads: int, priors: Priors) -> Timing:
    from lda import LDA

    logging.disable(logging.WARNING)
    initial_mb, start_time = _read_process_megabytes("VmRSS"), time.perf_counter()
    model = LDA(ks[0], sweeps, 50 / ks[0], 0.1, random_state=1, refresh=sweeps).fit(sparse.csr_matrix(counts))
    seconds, added_mb = time.perf_counter() - start_time, _read_process_megabytes("VmHWM") - initial_mb
    tokens = Tokens.from_counts(sparse.csr_array(model.nzw_))
    return seconds, added_mb, _compute_log_likelihood(tokens.words, tokens.docs, ks[0], counts.shape[1])


def time_topicmodels(counts: sparse.csr_array, ks: list[int], sweeps: int, threads: int, priors: Priors) -> Timing:
    with tempfile.TemporaryDirectory() as temporary_path:
        script, table, entries = Path(temporary_path, "time.R"), Path(temporary_path, "counts.txt"), counts.tocoo()
        script.write_text(TOPICMODELS_SCRIPT)
        np.savetxt(table, np.transpose([entries.row, entries.col, entries.data]), "%d")
        output = subprocess.check_output(["Rscript", script, table, *map(str, (ks[0], sweeps, counts.shape[1]))])
    seconds, added_mb, log_likelihood = map(float, output.split())
    return seconds, added_mb, log_likelihood


DRIVERS: dict[str, Driver] = {
    "ldarepro": time_ldarepro,
    "tomotopy": time_tomotopy,
    "MALLET": time_mallet,
    "lda": time_lda,
    "topicmodels": time_topicmodels,
}

if __name__ == "__main__":
    path, sampler, ks, sweeps, threads, priors = json.loads(sys.argv[1])
    counts = sparse.load_npz(path)
    seconds, added_mb, log_likelihood = DRIVERS[sampler.partition(",")[0]](counts, ks, sweeps, threads, priors)
    n_tokens = int(counts.sum())
    timing = {
        "ns": round(1e9 * seconds / (sweeps * len(ks) * n_tokens), 2),
        "added_mb": round(added_mb, 0),
        "log_likelihood_per_token": round(log_likelihood / n_tokens, 4),
    }
    print(json.dumps(timing))
