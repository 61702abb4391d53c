"""Checkpoints in a store, at intervals that bound both the work lost to a kill and the time spent saving."""

import time

from ldarepro.runs.store import Store
from ldarepro.tasks import Arrays, Checkpoint

# A resumed task repeats the work since the last save of each of its stages, of which it has up to three.
MAX_CHECKPOINT_INTERVAL_SECONDS = 20
CHECKPOINT_INTERVAL_FRACTION = 1 / 30  # of the run's elapsed time
MIN_CHECKPOINT_INTERVAL_SECONDS = 0.5  # Losing less work than this is negligible.
MAX_CHECKPOINT_OVERHEAD = 0.05  # The fraction of time spent saving, so a slow disk lengthens the interval.


class StoredCheckpoint(Checkpoint):
    def __init__(self, store: Store, task_name: str, stage: str = "chains") -> None:
        self._store, self._task_name, self._stage = store, task_name, stage
        self._saved_at = time.monotonic()
        self._last_save_seconds = 0.0

    def load(self) -> Arrays:
        return self._store.load_checkpoint(self._task_name, self._stage)

    def is_due(self) -> bool:
        now = time.monotonic()
        interval = min(MAX_CHECKPOINT_INTERVAL_SECONDS, CHECKPOINT_INTERVAL_FRACTION * (now - self._store.opened_at))
        min_interval = max(MIN_CHECKPOINT_INTERVAL_SECONDS, self._last_save_seconds / MAX_CHECKPOINT_OVERHEAD)
        return now - self._saved_at >= max(interval, min_interval)

    def save(self, arrays: Arrays) -> None:
        started_at = time.monotonic()
        self._store.save_checkpoint(self._task_name, self._stage, arrays)
        self._saved_at = time.monotonic()
        self._last_save_seconds = self._saved_at - started_at

    def get_stage(self, name: str) -> Checkpoint:
        return StoredCheckpoint(self._store, self._task_name, name)
