"""Running tasks on a local Dask cluster, and recovering from its failures."""

import itertools
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from functools import partial

import numpy as np
import pytest
from conftest import read_store_files
from distributed import Client, LocalCluster

import ldarepro
from ldarepro import cli
from ldarepro.reproduce.experiment import run_experiment
from ldarepro.runs import cluster, runner
from ldarepro.runs.store import Store

LOOPBACK_OPTIONS = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}
TIMEOUT_SECONDS = 120
RESUME_HINT = r"Finished work is kept in .*, and the same command resumes\.$"
SCHEDULER_PROGRAM = f"""
import sys, distributed
options = {LOOPBACK_OPTIONS}
with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **options) as local:
    print(local.scheduler_address, flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="module")
def get_client():
    """Share a cluster until it has lost a worker: a nanny does not always restart one that a test killed."""
    clients = []
    with ExitStack() as stack:

        def get_or_start_client():
            if not clients or len(clients[-1].nthreads()) < 2:
                stack.close()
                local = stack.enter_context(LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK_OPTIONS))
                clients.append(stack.enter_context(Client(local)))
                clients[-1].wait_for_workers(2, TIMEOUT_SECONDS)
            return clients[-1]

        yield get_or_start_client


@pytest.fixture
def client(get_client):
    return get_client()


@pytest.fixture
def submitted_bytes(monkeypatch):
    """The bytes among the arguments of every Dask task submitted."""
    payloads, submit = [], Client.submit

    def record_and_submit(client, function, *arguments, **options):
        payloads.extend(argument for argument in arguments if isinstance(argument, bytes))
        return submit(client, function, *arguments, **options)

    monkeypatch.setattr(Client, "submit", record_and_submit)
    return payloads


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def run_tasks(connection, tasks):
    return list(connection.run_tasks(tasks, lambda work: None))


def test_a_selection_equals_the_local_one(client, small_corpus):
    options = {"sweeps": 20, "estimate": True}
    remote = ldarepro.select(small_corpus.counts, range(2, 12), scheduler=client.scheduler.address, **options)
    local = ldarepro.select(small_corpus.counts, range(2, 12), **options)
    assert remote.scores.equals(local.scores)
    assert remote.estimate == local.estimate
    assert remote.model(7).shares.equals(local.model(7).shares)


def test_each_corpus_is_uploaded_once(client, tiny_config, submitted_bytes, tmp_path):
    config = tiny_config.replace_fields(n_docs=150, replicates=1)
    run_experiment(config, tmp_path / "local")
    run_experiment(config, tmp_path / "remote", scheduler=client.scheduler.address, jobs=8)
    assert read_store_files(tmp_path / "remote") == read_store_files(tmp_path / "local")
    for cell in config.cells:
        assert sum(cell.name.encode() in payload for payload in submitted_bytes) > 1  # tasks for this corpus
        assert sum(config.generate_corpus(cell).counts.data.tobytes() in payload for payload in submitted_bytes) == 1


def test_stages_share_an_upload_that_survives_the_death_of_every_worker(client, submitted_bytes, tmp_path):
    def sum_counts(counts, context):
        return {"total": counts.sum()}

    def execute_sum(name):
        tasks = [(name, partial(sum_counts, counts))]
        runner.execute_tasks(store, tasks, store.save_arrays, resources, label="", total=1)

    store, counts = Store(tmp_path), np.arange(10_000)
    with store.lock_for_writing({}), runner.Resources(1, client.scheduler.address).share_connection() as resources:
        execute_sum("first")
        old_workers = client.run(os.getpid)
        for pid in old_workers.values():
            os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not old_workers.keys() & client.nthreads().keys())
        execute_sum("second")
    assert store.load_arrays("first")["total"] == store.load_arrays("second")["total"] == counts.sum()
    assert sum(counts.tobytes() in payload for payload in submitted_bytes) == 1


def test_the_cluster_frees_the_corpora_of_finished_tasks(client):
    tasks = (partial(lambda counts, context: counts[0], np.full(1000, index)) for index in range(30))
    with closing(cluster.Cluster(client.scheduler.address)) as connection:
        assert sorted(run_tasks(connection, tasks)) == list(range(30))
        wait_until(lambda: len(client.cluster.scheduler.tasks) <= 2)  # the last task and its array


def test_killing_a_worker_loses_nothing(client, tiny_config, tmp_path, monkeypatch):
    config = tiny_config.replace_fields(replicates=6, n_docs=150, sweeps=100)
    run_experiment(config, tmp_path / "local")
    pids, add_rows = [*client.run(os.getpid).values()][:1], Store.add_rows

    def kill_then_add(*arguments):
        if pids:
            os.kill(pids.pop(), signal.SIGKILL)
        add_rows(*arguments)

    monkeypatch.setattr(Store, "add_rows", kill_then_add)
    run_experiment(config, tmp_path / "remote", scheduler=client.scheduler.address)
    assert not pids
    assert read_store_files(tmp_path / "remote") == read_store_files(tmp_path / "local")


def test_a_worker_with_another_sampler_is_refused(client, tiny_config, tmp_path):
    def shift_version(offset):
        from ldarepro.gibbs.kernel import sweep

        sweep.SAMPLER_VERSION += offset

    workers = [*client.nthreads()][:1]
    client.run(shift_version, 1, workers=workers)
    with pytest.raises(ValueError, match="a worker has sampler version"):
        run_experiment(tiny_config, tmp_path, scheduler=client.scheduler.address)
    client.run(shift_version, -1, workers=workers)
    assert ldarepro.load_results(tmp_path).empty


def test_the_error_of_a_task_is_not_reported_as_a_lost_scheduler(client, tmp_path):
    with closing(cluster.Cluster(client.scheduler.address)) as connection, pytest.raises(FileNotFoundError):
        run_tasks(connection, [lambda context: (tmp_path / "missing").read_bytes()])


def test_a_task_that_kills_its_worker_ends_in_a_message_with_finished_results_stored(client, tmp_path, monkeypatch):
    scheduler, store = client.cluster.scheduler, Store(tmp_path)
    monkeypatch.setattr(scheduler, "allowed_failures", 0)

    def generate_tasks():
        """Keep the runner busy, so that it finds the results and the failure at the same time."""
        for name in "abc":
            yield name, lambda context: [{"k": 2}]
        wait_until(lambda: len(fetched_keys) == 3)
        yield "d", lambda context: os.kill(os.getpid(), signal.SIGKILL)
        wait_until(lambda: len(fetched_keys) == 4)

    fetched_keys, fetch_result = [], cluster.Cluster._fetch_result

    async def record_fetch(connection, future):
        try:
            return await fetch_result(connection, future)
        finally:
            fetched_keys.append(future.key)

    monkeypatch.setattr(cluster.Cluster, "_fetch_result", record_fetch)
    with store.lock_for_writing({}), pytest.raises(OSError, match=f"^1 Dask worker.* died .*{RESUME_HINT}"):
        runner.execute_tasks(
            store, generate_tasks(), store.add_rows, runner.Resources(1, scheduler.address), label="", total=4
        )
    assert store.list_tables() == ["a", "b", "c"]


def test_killing_the_scheduler_ends_in_a_message_and_the_run_resumes(tiny_config, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(cluster.CLIENT_LOGGER, "handlers", [caplog.handler])
    config, add_rows = tiny_config.replace_fields(replicates=6), Store.add_rows
    run_experiment(config, tmp_path / "local")

    def kill_then_add(*arguments):
        process.kill()
        process.wait()
        add_rows(*arguments)

    command = [sys.executable, "-c", SCHEDULER_PROGRAM]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        address = process.stdout.readline().strip()
        assert address.startswith("tcp://127.0.0.1:")
        monkeypatch.setattr(Store, "add_rows", kill_then_add)
        with pytest.raises(OSError, match=f"^lost the connection to the Dask scheduler at {address}.*{RESUME_HINT}"):
            run_experiment(config, tmp_path / "remote", scheduler=address)
    assert "ERROR" not in caplog.text
    assert not cluster.CLIENT_LOGGER.filters
    assert 0 < len(ldarepro.load_results(tmp_path / "remote")) < config.n_fits
    run_experiment(config, tmp_path / "remote")
    assert read_store_files(tmp_path / "remote") == read_store_files(tmp_path / "local")


@pytest.fixture
def unreachable_address(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_SECONDS", 0.5)
    with socket.socket() as reserved:  # Bound but not listening, so it refuses connections.
        reserved.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{reserved.getsockname()[1]}"


def test_the_command_reports_an_unreachable_scheduler(unreachable_address, tmp_path, capsys):
    assert cli.main(["run", "--profile", "quick", "--out", str(tmp_path), "--scheduler", unreachable_address]) == 1
    last_line = capsys.readouterr().err.splitlines()[-1]
    assert last_line.startswith(f"ldarepro: error: cannot connect to the Dask scheduler at {unreachable_address}")
    assert last_line.endswith("the same command resumes.")


def test_no_resumption_is_promised_without_an_output_directory(unreachable_address, small_corpus):
    with pytest.raises(OSError, match=r"check that it is running$"):
        ldarepro.select(small_corpus.counts, scheduler=unreachable_address)


def test_a_cluster_with_no_workers_prints_a_message_and_waits_for_one(capsys, monkeypatch):
    def wait_then_add_worker(*arguments):
        if next(poll_counter) == 2:
            empty_cluster.scale(1)
        return wait(*arguments)

    wait, poll_counter = cluster.wait, itertools.count()
    monkeypatch.setattr(cluster, "wait", wait_then_add_worker)
    with (
        LocalCluster(n_workers=0, processes=False, protocol="tcp", **LOOPBACK_OPTIONS) as empty_cluster,
        closing(cluster.Cluster(empty_cluster.scheduler_address)) as connection,
    ):
        assert run_tasks(connection, [partial(lambda counts, context: counts.sum(), np.ones(1000))]) == [1000]
    assert capsys.readouterr().err.count("has no workers") == 1
