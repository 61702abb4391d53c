"""Running tasks on threads."""

import threading

import pytest

from ldarepro.tasks import run_on_threads


def test_a_failing_task_cancels_the_other_running_tasks():
    started, steps = threading.Event(), []

    def run_until_cancelled(context):
        started.set()
        for step in range(10**8):
            steps[:] = [step]
            context.on_progress(0)

    def raise_error(context):
        started.wait()
        raise OSError("broken")

    with pytest.raises(OSError, match="broken"):
        list(run_on_threads([run_until_cancelled, raise_error], jobs=2))
    assert sum(steps) < 10**8 - 1
