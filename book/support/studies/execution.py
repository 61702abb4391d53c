"""Run a study's cases in worker processes, and lock the directory that a refit writes to."""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path

import filelock
from threadpoolctl import threadpool_limits

from ldarepro import validation
from ldarepro.reproduce import locations
from ldarepro.seeds import derive_seed


def run_cases[Result](cases: dict[str, Callable[[], Result]]) -> Iterator[tuple[str, Result]]:
    """Yield each case's name and result as it finishes. Workers are processes, so `process_time` measures one case."""
    pool = ProcessPoolExecutor(validation.resolve_job_count(None), get_context("spawn"))
    try:
        futures = {pool.submit(_run_single_threaded, function): name for name, function in cases.items()}
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _run_single_threaded[Result](function: Callable[[], Result]) -> Result:
    with threadpool_limits(1):
        return function()


@contextmanager
def lock_refit_directory(identity: object) -> Iterator[Path]:
    """Yield the build's directory for results with this `identity`. Concurrent chapters block until it is released."""
    directory = locations.get_output_directory() / "fits" / f"{derive_seed(str(identity)):032x}"[:12]
    directory.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{directory}.lock"):
        yield directory
