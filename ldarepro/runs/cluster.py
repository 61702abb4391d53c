"""Run the runner's tasks on a Dask cluster."""

import asyncio
import hashlib
import itertools
import logging
import pickle
import sys
import time
import warnings
import weakref
from collections.abc import Coroutine, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import contextmanager, suppress
from typing import Any

from threadpoolctl import threadpool_limits

from ldarepro.estimator import search
from ldarepro.gibbs.kernel import sweep
from ldarepro.metrics import registry
from ldarepro.tasks import ProgressCallback, Task, TaskContext

CONNECT_TIMEOUT_SECONDS = 10
RESPONSE_TIMEOUT_SECONDS = 60  # A scheduler that is silent for this long is hung, and not merely busy.
POLL_INTERVAL_SECONDS = 0.1
FAILURE_GRACE_SECONDS = 1  # after a failure, for results that are still in transit
# A short queue keeps few corpora in memory, and lets an adaptive cluster see that there is more to do.
QUEUED_TASKS_PER_THREAD, EXTRA_QUEUED_TASKS = 2, 4
MIN_UPLOAD_BYTES = 4096  # A smaller array costs less inside each task than as a Dask task of its own.
CLIENT_LOGGER = logging.getLogger("distributed.client")


class ClusterError(OSError):
    """The scheduler or the workers failed. The message is one line."""


class Cluster:
    """A connection to the Dask scheduler at `address`, opened on first use.

    Each array that the tasks hold, such as a corpus's counts, is uploaded once. It stays on the cluster while this
    process or an unfinished task refers to it.
    """

    def __init__(self, address: str) -> None:
        self._address = address
        self._dask = _import_distributed()
        self._client: Any = None
        self._uploads: dict[bytes, tuple[weakref.ref[object], Any]] = {}  # digest: (local array, Dask future)

    def close(self) -> None:
        self._uploads.clear()
        if self._client is not None:
            with suppress(OSError):  # A hung scheduler must not hide the error that reports it.
                self._client.close()
            CLIENT_LOGGER.removeFilter(self._should_log)

    def _should_log(self, record: logging.LogRecord) -> bool:
        """Dask logs tracebacks of its attempts to reconnect, and `ClusterError` already reports the cause."""
        return bool(self._client.status == "running")

    def run_tasks[Result](self, tasks: Iterable[Task[Result]], on_progress: ProgressCallback) -> Generator[Result]:
        """Yield the tasks' results as they finish. After a failure, yield all that have arrived before raising."""
        running: set[Future[tuple[Result, float]]] = set()

        def pop_results() -> Iterator[Result]:
            while succeeded := [future for future in running if future.done() and not future.exception()]:
                running.remove(succeeded[0])
                result, work = succeeded[0].result()
                on_progress(work)
                yield result

        pending = iter(tasks)
        had_workers = True
        try:
            self._connect()
            while True:
                thread_count = self._count_threads()
                free_slots = QUEUED_TASKS_PER_THREAD * thread_count + EXTRA_QUEUED_TASKS - len(running)
                for task in itertools.islice(pending, max(0, free_slots)):
                    running.add(self._submit_task(task))
                if not running:
                    return
                if had_workers and not thread_count:  # No error: a batch system may take hours to start them.
                    message = f"The cluster at {self._address} has no workers. Waiting for one: press Ctrl-C to stop."
                    print(message, file=sys.stderr)
                had_workers = thread_count > 0
                finished, _ = wait(running, POLL_INTERVAL_SECONDS, FIRST_COMPLETED)
                for future in finished:
                    future.result()  # Raises if the task failed.
                yield from pop_results()
        except Exception:
            wait(running, FAILURE_GRACE_SECONDS)
            yield from pop_results()
            raise
        finally:
            for future in running:
                future.cancel()

    def _connect(self) -> None:
        if self._client is None:
            with self._translate_errors("cannot connect to"):
                self._client = self._dask.Client(self._address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
                CLIENT_LOGGER.addFilter(self._should_log)
                replies = self._client.run(_check_versions, _get_versions(), on_error="return")
            for error in filter(None, replies.values()):
                if not isinstance(error, OSError):  # That worker has just died, and the others can continue.
                    raise error

    @contextmanager
    def _translate_errors(self, failure: str = "lost the connection to") -> Iterator[None]:
        try:
            yield
        except (OSError, CancelledError, self._dask.client.ClosedClientError) as error:
            raise ClusterError(f"{failure} the Dask scheduler at {self._address}: check that it is running") from error

    def _start_coroutine(self, coroutine: Coroutine[Any, Any, Any]) -> Future[Any]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._client.loop.asyncio_loop)

    def _count_threads(self) -> int:
        """Ask the scheduler. A blocking request would wait through all of Dask's attempts to reconnect."""
        deadline = time.monotonic() + RESPONSE_TIMEOUT_SECONDS
        with self._translate_errors():
            if self._client.status == "running":
                request = self._start_coroutine(self._client.nthreads(asynchronous=True))
                while self._client.status == "running" and time.monotonic() < deadline:
                    if wait([request], POLL_INTERVAL_SECONDS).done:
                        return sum(request.result().values())
                request.cancel()
            raise ConnectionError(f"no response, and the client's status is {self._client.status}")

    def _submit_task[Result](self, task: Task[Result]) -> Future[tuple[Result, float]]:
        buffers: list[pickle.PickleBuffer] = []  # the data of the task's arrays, which `pickled_task` omits
        pickled_task = self._dask.protocol.pickle.dumps(task, buffer_callback=buffers.append)
        self._uploads = {digest: upload for digest, upload in self._uploads.items() if upload[0]() is not None}
        with self._translate_errors():
            uploads = map(self._upload_buffer, buffers)
            future = self._client.submit(_run_task, _get_versions(), pickled_task, *uploads, pure=False)
        # Fetch in the background, so that the result is here even if the scheduler dies while the caller is busy.
        return self._start_coroutine(self._fetch_result(future))

    def _upload_buffer(self, buffer: pickle.PickleBuffer) -> object:
        """Return a Dask future of the buffer's bytes, or the bytes themselves if they are few."""
        data = buffer.raw()
        if data.nbytes < MIN_UPLOAD_BYTES:
            return bytes(data)
        digest = hashlib.sha256(data).digest()
        if digest not in self._uploads:
            # Scattered data dies with its worker. The scheduler keeps a task's arguments, and can run it again.
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # "Sending large graph"
                future = self._client.submit(bytes, bytes(data), pure=False)
            self._uploads[digest] = weakref.ref(memoryview(buffer).obj), future
        return self._uploads[digest][1]

    async def _fetch_result(self, future: Any) -> Any:
        try:
            return await future
        except self._dask.KilledWorker as error:
            raise ClusterError(
                f"{error.allowed_failures + 1} Dask worker(s) died while running the same task, the last at "
                f"{error.last_worker.address}: check their logs, and their memory and time limits"
            ) from error
        except Exception:
            if future.status == "error":  # The task itself raised.
                raise
            with self._translate_errors():
                raise


def _import_distributed() -> Any:
    try:
        import distributed
    except ImportError:
        raise ValueError("`scheduler` requires Dask: install ldarepro with its dask extra") from None
    return distributed


def _get_versions() -> dict[str, int]:
    scores = {f"score {score.name}": score.version for score in registry.list_scores()}
    return {"sampler": sweep.SAMPLER_VERSION, "estimator": search.ESTIMATOR_VERSION, **scores}


def _check_versions(expected_versions: dict[str, int]) -> None:
    versions = _get_versions()
    for name, expected in expected_versions.items():
        if versions.get(name) != expected:
            raise ValueError(
                f"a worker has {name} version {versions.get(name)}, expected {expected}: "
                "install the same ldarepro release on every worker"
            )


def _run_task(versions: dict[str, int], pickled_task: bytes, *buffers: bytes) -> tuple[object, float]:
    """Run on a worker. Return the task's result, and the total progress that it reported."""
    _check_versions(versions)  # for each task, since workers may join at any time
    threadpool_limits(1)
    # Copy the buffers: tasks share them, and numba would compile again for read-only arrays.
    task = pickle.loads(pickled_task, buffers=map(bytearray, buffers))
    progress: list[float] = []
    return task(TaskContext(progress.append)), sum(progress)
