"""A store's files, its identity, and its recovery from failed writes."""

import errno
import json
import os
import shutil

import pandas as pd
import pytest
from conftest import read_store_files

import ldarepro
from ldarepro.reproduce.experiment import Cell, run_experiment
from ldarepro.runs import store
from ldarepro.runs.store import Store


def test_a_row_holds_the_scores_of_the_public_fit(experiment_directory, tiny_config):
    results, cell = ldarepro.load_results(experiment_directory), Cell(0.1, 5, 1)
    row = results.set_index(["prior", "true_k", "replicate", "k"]).loc[(*cell, 7)]
    counts = tiny_config.generate_corpus(cell).counts
    fitted = ldarepro.fit(counts, 7, sweeps=20, keep=5, seed=cell.seed)
    scores = ldarepro.score(fitted, counts)
    assert len(results) == tiny_config.n_fits == 40
    assert row[list(scores)].to_dict() == pytest.approx(scores, rel=1e-12)
    assert row["loglik_20"] == round(fitted.log_likelihoods[-1], 3)
    assert row["early_digest"] == ldarepro.fit(counts, 7, sweeps=5, seed=cell.seed).digest() != row["final_digest"]
    assert results.notna().all(axis=None)


def test_an_extended_grid_runs_only_the_new_fits(experiment_directory, tiny_config, tmp_path, fitted_ks):
    run_experiment(tiny_config.replace_fields(topics=range(2, 11), replicates=1), tmp_path, jobs=1)
    fitted_ks.clear()
    run_experiment(tiny_config, tmp_path, jobs=1)
    assert sorted(fitted_ks) == sorted([11] * 2 + [*range(2, 12)] * 2)
    assert read_store_files(tmp_path) == read_store_files(experiment_directory)


def test_cached_states_are_scored_again_with_no_refit(experiment_directory, experiment_copy, tiny_config, fitted_ks):
    shutil.rmtree(experiment_copy / "fits")
    run_experiment(tiny_config, experiment_copy)
    assert fitted_ks == []
    assert read_store_files(experiment_copy) == read_store_files(experiment_directory)


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_an_interrupted_write_loses_nothing_saved(experiment_directory, tiny_config, tmp_path, monkeypatch, failure):
    run_experiment(tiny_config.replace_fields(topics=[2, 3]), tmp_path)
    before = read_store_files(tmp_path)

    def fail_fsync(descriptor):
        raise failure

    with monkeypatch.context() as patch, pytest.raises(type(failure)):
        patch.setattr(os, "fsync", fail_fsync)
        run_experiment(tiny_config, tmp_path)
    assert read_store_files(tmp_path) == before
    run_experiment(tiny_config, tmp_path)
    assert read_store_files(tmp_path) == read_store_files(experiment_directory)


@pytest.mark.parametrize("change", [{"sweeps": 25}, {"beta": 0.2}, {"alpha": 1.0}, {"n_docs": 41}])
def test_other_settings_are_refused(experiment_directory, experiment_copy, tiny_config, change):
    [(name, value)] = change.items()
    with pytest.raises(ValueError, match=f"created with .*but {name}={value} was requested"):
        run_experiment(tiny_config.replace_fields(**change), experiment_copy)
    assert read_store_files(experiment_copy) == read_store_files(experiment_directory)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("SAMPLER_VERSION", "sampler_version=1, but sampler_version=0 was requested"),
        ("FORMAT_VERSION", f"format_version={store.FORMAT_VERSION}, but this release reads up to format_version=0"),
    ],
)
def test_other_versions_are_refused(experiment_copy, tiny_config, monkeypatch, name, message):
    monkeypatch.setattr(store, name, 0)
    with pytest.raises(ValueError, match=message):
        run_experiment(tiny_config, experiment_copy)


def test_rows_without_their_manifest_are_refused(experiment_copy, tiny_config):
    (experiment_copy / "manifest.json").unlink()
    with pytest.raises(ValueError, match="no manifest"):
        run_experiment(tiny_config, experiment_copy)


def test_a_truncated_table_is_reported_by_name(experiment_copy):
    path = next(experiment_copy.glob("fits/*.csv"))
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(ValueError, match=f"{path.name} is damaged"):
        ldarepro.load_results(experiment_copy)


def test_a_second_writer_is_refused(experiment_copy, tiny_config):
    with (
        Store(experiment_copy).lock_for_writing(tiny_config.identity),
        pytest.raises(ValueError, match="another process"),
    ):
        run_experiment(tiny_config, experiment_copy)


def test_the_files_are_plain_json_and_csv(experiment_directory):
    assert json.loads((experiment_directory / "manifest.json").read_text())["protocol"]["sweeps"] == 20
    assert pd.read_csv(experiment_directory / "fits" / "r00-prior0.1-k003.csv")["k"].tolist() == list(range(2, 12))
