"""Time `select` and MALLET on one core, for `speed.py`. Times are by the clock."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from scipy import sparse

import ldarepro
from book.support.studies.real_text.corpora import LabelledCorpus, load_corpus
from book.support.studies.real_text.peers import MALLET_OUTPUTS, build_mallet_training_command, import_into_mallet
from ldarepro.runs.store import Row

MALLET_SWEEPS = 1000  # its default
SPEECHES_MALLET_K = 20  # The speeches have no categories to give it.
# On the large corpus, MALLET stops 100 sweeps after it starts to learn its priors. The last sweeps give the later rate.
LARGE_MALLET_SWEEPS, RATE_SWEEPS = 300, 50


@contextmanager
def limit_cores(core_count: int) -> Iterator[None]:
    """Confine this thread, and the threads and processes that it starts, to `core_count` cores. Only Linux can."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:core_count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def get_mallet_version() -> str:
    """Return the version that conda-forge's package records, as the program does not print one."""
    prefix = Path(shutil.which("mallet") or "").parent.parent
    return next((path.name.split("-")[1] for path in prefix.glob("conda-meta/mallet-*.json")), "of an unknown version")


def time_mallet_training(counts: sparse.csr_array, k: int, sweeps: int = MALLET_SWEEPS) -> float:
    """Return the seconds for MALLET_SWEEPS sweeps, from the times of its log lines. Fewer `sweeps` are extrapolated."""
    command = build_mallet_training_command(k, random_seed=1, show_topics_interval=0, num_iterations=sweeps)
    times = {}
    with tempfile.TemporaryDirectory() as directory:
        import_into_mallet(counts, Path(directory))
        with limit_cores(1), subprocess.Popen(command, cwd=directory, stderr=subprocess.PIPE, text=True) as run:
            for line in run.stderr or ():
                if match := re.match(r"total tokens|<(\d+)> LL", line):
                    times[int(match[1] or 0)] = time.perf_counter()
    rate = (times[sweeps] - times[sweeps - RATE_SWEEPS]) / RATE_SWEEPS
    return times[sweeps] - times[0] + rate * (MALLET_SWEEPS - sweeps)


def time_mallet_command(texts: Iterable[str], directory: Path) -> float:
    """Return the seconds for MALLET to import `texts`, fit them, and write its topics and shares."""
    lines = (f"{index} none {' '.join(text.split())}\n" for index, text in enumerate(texts))
    (directory / "texts").write_text("".join(lines), encoding="utf-8")
    commands = (
        ["mallet", "import-file", "--input", "texts", "--output", "imported", "--keep-sequence", "--remove-stopwords"],
        build_mallet_training_command(SPEECHES_MALLET_K, **MALLET_OUTPUTS),
    )
    start_time = time.perf_counter()
    with limit_cores(1):
        for command in commands:
            subprocess.run(command, cwd=directory, check=True, capture_output=True)
    return time.perf_counter() - start_time


@cache
def _load_compiled_code() -> None:
    _ = ldarepro.select(load_corpus("generated-4").corpus, sweeps=1).scores


def time_python_call(data: LabelledCorpus, *, includes_mallet: bool) -> Row:
    """Time `select`, then the paper's metrics for it, and MALLET at the number of categories."""
    _load_compiled_code()
    counts = data.corpus.counts
    row: Row = {"corpus": data.name, "documents": counts.shape[0], "tokens": counts.sum()}
    with limit_cores(1):
        start_time = time.perf_counter()
        choice = ldarepro.select(data.corpus, jobs=1)
        row["select"] = round(time.perf_counter() - start_time, 2)
        _ = choice.scores
        row["with_scores"] = round(time.perf_counter() - start_time, 2)
    if includes_mallet:
        row["mallet"] = round(time_mallet_training(counts, data.category_count), 2)
    return row
