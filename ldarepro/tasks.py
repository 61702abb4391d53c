"""A task is a function of one `TaskContext`, which carries its progress callback and its checkpoint."""

import itertools
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace

import numpy as np

type Arrays = dict[str, np.ndarray]
type ProgressCallback = Callable[[float], None]  # receives the work done since its last call
type Task[Result] = Callable[[TaskContext], Result]

WAIT_TIMEOUT_SECONDS = 0.5  # On Windows, Ctrl-C cannot interrupt a wait.


class Checkpoint:
    """Storage for a task's unfinished work. This base class stores nothing: see `runs/checkpoints.py`."""

    def load(self) -> Arrays:
        """Return the arrays that were last saved, or an empty dict."""
        return {}

    def is_due(self) -> bool:
        return False

    def save(self, arrays: Arrays) -> None:
        pass

    def get_stage(self, name: str) -> Checkpoint:
        """Return a separate checkpoint for one stage of the task."""
        return self


def ignore_progress(work: float) -> None:
    pass


@dataclass(frozen=True)
class TaskContext:
    """`on_progress` may raise, which cancels the task."""

    on_progress: ProgressCallback = ignore_progress
    checkpoint: Checkpoint = field(default_factory=Checkpoint)

    def scale_progress(self, factor: float) -> TaskContext:
        """Return a context for a step whose unit of work is `factor` of this context's units."""
        return replace(self, on_progress=lambda work: self.on_progress(factor * work))

    def enter_stage(self, name: str) -> TaskContext:
        return replace(self, checkpoint=self.checkpoint.get_stage(name))


NULL_CONTEXT = TaskContext()


def run_on_threads[Result](
    tasks: Iterable[Task[Result]], jobs: int, context: TaskContext = NULL_CONTEXT
) -> Generator[Result]:
    """Yield the tasks' results as they finish. `tasks` is advanced only when one of the `jobs` threads is free.

    Once the generator is closed, by an error or Ctrl-C for example, each task is cancelled at its next progress call.
    """
    is_closed = threading.Event()
    progress_lock = threading.Lock()

    def on_progress(work: float) -> None:
        if is_closed.is_set():
            raise CancelledError
        with progress_lock:
            context.on_progress(work)

    pending = iter(tasks)
    running: set[Future[Result]] = set()
    with ThreadPoolExecutor(jobs) as pool:
        try:
            while True:
                for task in itertools.islice(pending, jobs - len(running)):
                    running.add(pool.submit(task, replace(context, on_progress=on_progress)))
                if not running:
                    return
                finished, running = wait(running, timeout=WAIT_TIMEOUT_SECONDS, return_when=FIRST_COMPLETED)
                while finished:
                    yield finished.pop().result()
        finally:
            is_closed.set()
