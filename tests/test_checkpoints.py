"""An interrupted run resumes from its checkpoints, with the same results and no repeated work."""

from collections import Counter

import numpy as np
import pytest
from conftest import read_store_files

import ldarepro
from ldarepro import validation
from ldarepro.estimator.counting import topic_count
from ldarepro.estimator.independent_chains import ChainGroup
from ldarepro.estimator.search_tasks import ChainTask, ConsensusTask, TaskBatch
from ldarepro.estimator.strategy import CHAIN_STRATEGY
from ldarepro.gibbs.fitting import Settings
from ldarepro.gibbs.kernel import sweep
from ldarepro.reproduce.experiment import run_experiment
from ldarepro.runs import curve_fits
from ldarepro.runs.checkpoints import StoredCheckpoint
from ldarepro.runs.store import Store
from ldarepro.tasks import Checkpoint, TaskContext


class Interrupted(Exception):
    pass


@pytest.fixture
def work_counter(monkeypatch):
    """Count sampled documents in `done`, save a checkpoint at every opportunity, and raise once `limit` is reached."""
    counter, sample_documents = Counter(limit=np.inf), sweep.sample_documents

    def count_and_sample(state, first_doc, document_count):
        if counter["done"] >= counter["limit"]:
            raise Interrupted
        counter["done"] += document_count
        sample_documents(state, first_doc, document_count)

    monkeypatch.setattr(sweep, "sample_documents", count_and_sample)
    monkeypatch.setattr(StoredCheckpoint, "is_due", lambda self: True)
    monkeypatch.setattr("os.fsync", lambda file: None)
    return counter


def interrupt_and_resume(work_counter, run, fraction):
    """Interrupt `run` at `fraction`. Return the uninterrupted and resumed results, and the repeated work's share."""
    expected = run("uninterrupted")
    total, work_counter["done"], work_counter["limit"] = work_counter["done"], 0, fraction * work_counter["done"]
    with pytest.raises(Interrupted):
        run("resumed")
    work_counter["limit"] = np.inf
    return expected, run("resumed"), work_counter["done"] / total - 1


class InMemoryCheckpoint(Checkpoint):
    def __init__(self):
        self.arrays, self.stages = {}, {}

    def load(self):
        return dict(self.arrays)

    def is_due(self):
        return True

    def save(self, arrays):
        self.arrays = {name: array.copy() for name, array in arrays.items()}

    def get_stage(self, name):
        return self.stages.setdefault(name, InMemoryCheckpoint())


@pytest.mark.parametrize("priors", ["paper", "learned"])
def test_one_long_fit_resumes_from_its_checkpoint(work_counter, small_corpus, tmp_path, priors):
    def run(name):
        options = {"estimate": False, "priors": priors, "sweeps": 1000, "jobs": 1}
        return ldarepro.select(small_corpus.counts, [3], out=tmp_path / name, **options)

    _, _, repeated_fraction = interrupt_and_resume(work_counter, run, 0.65)
    assert repeated_fraction == 0
    assert read_store_files(tmp_path / "resumed") == read_store_files(tmp_path / "uninterrupted")
    assert not (tmp_path / "resumed" / "unfinished").exists()


def test_a_batch_resumes_with_another_thread_count(work_counter, tiny_config, tmp_path):
    config, jobs = tiny_config.replace_fields(true_ks=[3], replicates=1, topics=range(2, 30), sweeps=100), [1, 1, 3]
    _, _, repeated_fraction = interrupt_and_resume(
        work_counter, lambda name: run_experiment(config, tmp_path / name, jobs=jobs.pop(0)), 0.8
    )
    assert repeated_fraction == 0
    assert read_store_files(tmp_path / "resumed") == read_store_files(tmp_path / "uninterrupted")


def test_fits_that_were_scored_before_an_interruption_are_not_scored_again(
    work_counter, tiny_config, tmp_path, monkeypatch
):
    config, scored_ks, build_row = (
        tiny_config.replace_fields(true_ks=[3], replicates=1),
        [],
        curve_fits.Curve._build_row,
    )
    run_experiment(config, tmp_path / "uninterrupted", jobs=1)

    def build_row_or_raise(curve, fit, columns):
        scored_ks.append(fit.k)
        if len(scored_ks) == 6:
            raise Interrupted
        return build_row(curve, fit, columns)

    monkeypatch.setattr(curve_fits.Curve, "_build_row", build_row_or_raise)
    with pytest.raises(Interrupted):
        run_experiment(config, tmp_path / "resumed", jobs=1)
    run_experiment(config, tmp_path / "resumed", jobs=1)
    assert len(scored_ks) == len(config.topics) + 1
    assert read_store_files(tmp_path / "resumed") == read_store_files(tmp_path / "uninterrupted")


@pytest.mark.parametrize("fraction", [0.1, 0.55, 0.95])
def test_counting_resumes_in_any_round(work_counter, fraction):
    counts = validation.check_count_matrix(ldarepro.generate(4, 0.1, 0.05, 80, 60, 30).counts)
    contexts = {"uninterrupted": TaskContext(), "resumed": TaskContext(checkpoint=InMemoryCheckpoint())}
    (rounds, samples), (resumed_rounds, resumed), repeated_fraction = interrupt_and_resume(
        work_counter, lambda name: topic_count.count_topics(counts, 20, 0, contexts[name]), fraction
    )
    assert len(rounds) > 1
    assert (resumed_rounds, repeated_fraction) == (rounds, 0)
    assert [sample.digest() for sample in resumed] == [sample.digest() for sample in samples]


@pytest.mark.parametrize("fraction", [0.3, 0.7])
@pytest.mark.parametrize("stage", ["chains", "model"])
def test_each_stage_of_the_search_resumes(work_counter, small_corpus, stage, fraction):
    counts, settings = validation.check_count_matrix(small_corpus.counts), Settings(priors="learned")
    task = TaskBatch(tuple(ChainTask(counts, k, 0, 0, keeps_state=True) for k in range(2, 7)))
    if stage == "model":
        group = ChainGroup.from_chains([task(TaskContext())[-1]] * 2, 6)
        task = ConsensusTask(counts, 6, group.summary, CHAIN_STRATEGY, group.medoid_state, (), settings, 0)
    contexts = {"uninterrupted": TaskContext(), "resumed": TaskContext(checkpoint=InMemoryCheckpoint())}
    work_counter["done"] = 0
    expected, resumed, repeated_fraction = interrupt_and_resume(
        work_counter, lambda name: task(contexts[name]), fraction
    )
    assert repeated_fraction == 0
    np.testing.assert_equal(resumed, expected)


def test_a_damaged_checkpoint_is_ignored(work_counter, tiny_config, tmp_path, experiment_directory):
    work_counter["limit"] = 500
    with pytest.raises(Interrupted):
        run_experiment(tiny_config, tmp_path, jobs=1)
    [path] = tmp_path.glob("unfinished/*/*.npz")
    path.write_bytes(path.read_bytes()[:-200])
    work_counter["limit"] = np.inf
    run_experiment(tiny_config, tmp_path)
    assert read_store_files(tmp_path) == read_store_files(experiment_directory)


def test_the_checkpoint_interval_grows_with_elapsed_time_up_to_a_maximum(monkeypatch, tmp_path):
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    checkpoint, save_times = StoredCheckpoint(Store(tmp_path), "task"), [0]
    monkeypatch.setattr(Store, "save_checkpoint", lambda *arguments: save_times.append(now[0]))
    for now[0] in range(3600):
        if checkpoint.is_due():
            checkpoint.save({})
    intervals = np.diff(save_times)
    assert (intervals <= np.clip(np.array(save_times[1:]) / 25 + 1, 1, 20)).all()
    assert intervals[-1] == 20
