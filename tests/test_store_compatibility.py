"""Stores remain usable with new scores, new settings, earlier formats, damaged files and misplaced files."""

import dataclasses
import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import read_store_files

import ldarepro
from ldarepro.gibbs.fitting import Settings
from ldarepro.metrics.registry import METRICS, Metric
from ldarepro.reproduce.experiment import ExperimentConfig, run_experiment
from ldarepro.reproduce.verify import check_record
from ldarepro.selection.storage import file_names, writer

FORMAT_1 = Path(__file__).parent / "format_1"
FORMAT_1_CONFIG = ExperimentConfig((0.1,), (3,), 1, (2, 3, 4), 40, 50, 20, 10, Settings(sweeps=20, keep=5))
FORMAT_1_OPTIONS = {"topics": [2, 3, 4], "sweeps": 100, "replicates": 2, "held_out": 0.1, "estimate": True}
CELL_FILE = "fits/r00-prior0.1-k003.csv"


@pytest.fixture
def format_1(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "copy_of_format_1")


@pytest.fixture(scope="module")
def format_1_counts():
    return ldarepro.generate(k=3, beta=0.05, n_docs=60, n_words=40, doc_length=30, seed=2).counts


def read_csv_as_text(path):
    return pd.read_csv(path, dtype=str)


def test_a_run_in_format_1_loads_and_can_be_extended(format_1, fitted_ks, tmp_path):
    stored = pd.read_csv(format_1 / "run" / CELL_FILE)
    pd.testing.assert_frame_equal(ldarepro.load_results(format_1 / "run").drop(columns="sbic"), stored)
    run_experiment(FORMAT_1_CONFIG, format_1 / "run")
    assert (fitted_ks, read_store_files(format_1 / "run")) == ([], read_store_files(FORMAT_1 / "run"))

    wider = FORMAT_1_CONFIG.replace_fields(topics=[2, 3, 4, 5])
    run_experiment(wider, format_1 / "run")
    assert fitted_ks == [5]
    assert (format_1 / "run" / CELL_FILE).read_bytes().startswith((FORMAT_1 / "run" / CELL_FILE).read_bytes())
    run_experiment(wider, tmp_path / "new")
    pd.testing.assert_frame_equal(ldarepro.load_results(format_1 / "run"), ldarepro.load_results(tmp_path / "new"))


def assert_format_1_scores(choice):
    """The singular BIC is not stored, and its formula has been corrected."""
    expected = pd.read_csv(FORMAT_1 / "selection" / "scores.csv")
    pd.testing.assert_frame_equal(choice.scores.drop(columns="sbic"), expected.drop(columns="sbic"))


def test_a_selection_in_format_1_resumes_with_no_refit(format_1, format_1_counts, fitted_ks):
    choice = ldarepro.select(format_1_counts, out=format_1 / "selection", **FORMAT_1_OPTIONS)
    assert (fitted_ks, choice.k) == ([], 3)
    assert_format_1_scores(choice)


def test_a_selection_in_format_1_loads_with_no_corpus(format_1_counts):
    directory = FORMAT_1 / "selection"
    choice = ldarepro.load_choice(directory)
    model = choice.model()
    assert (choice.k, choice.picks["npmi"], choice.estimate.basis, len(choice.scores)) == (3, 2, "counted", 6)
    np.testing.assert_allclose(model.phi.T, pd.read_csv(directory / "topic_words.csv", index_col=0), rtol=1e-7)
    np.testing.assert_array_equal(model.shares, pd.read_csv(directory / "document_topics.csv", index_col=0))
    assert np.abs(model.transform(format_1_counts).to_numpy() - model.theta).mean() < 0.05
    assert "3 topics" in choice._repr_html_() + model._repr_html_()


@pytest.mark.parametrize("states", ["kept", "deleted"])
def test_a_new_score_is_added_and_no_other_is_touched(format_1, monkeypatch, fitted_ks, states):
    run_directory, before = format_1 / "run", read_csv_as_text(format_1 / "run" / CELL_FILE)
    if states == "deleted":
        shutil.rmtree(run_directory / "states")
    monkeypatch.setitem(METRICS, "twice", Metric("twice", "Twice k", "max", "", lambda inputs: 2 * inputs.fit.k))
    monkeypatch.setitem(METRICS, "npmi", dataclasses.replace(METRICS["npmi"], score_fit=lambda inputs: 1 / 0))
    assert "twice" not in ldarepro.load_results(run_directory)
    assert [*check_record(FORMAT_1_CONFIG, run_directory)] == [
        "r00-prior0.1-k003 lacks the scores twice: `ldarepro run` adds them"
    ]

    run_experiment(FORMAT_1_CONFIG.replace_fields(topics=[3]), run_directory)
    np.testing.assert_array_equal(ldarepro.load_results(run_directory)["twice"], [np.nan, 6, np.nan])
    run_experiment(FORMAT_1_CONFIG, run_directory)
    assert ldarepro.load_results(run_directory)["twice"].tolist() == [4, 6, 8]
    assert read_csv_as_text(run_directory / CELL_FILE).drop(columns="twice").equals(before)
    assert bool(fitted_ks) == (states == "deleted")


def test_a_corrected_score_takes_the_name_and_the_earlier_values_stay(
    experiment_copy, tiny_config, monkeypatch, fitted_ks
):
    before = ldarepro.load_results(experiment_copy)
    monkeypatch.setitem(
        METRICS, "cao2009", dataclasses.replace(METRICS["cao2009"], score_fit=lambda inputs: np.nan, version=2)
    )
    assert "cao2009" not in ldarepro.load_results(experiment_copy)
    run_experiment(tiny_config, experiment_copy)
    after = ldarepro.load_results(experiment_copy)
    assert after.pop("cao2009").isna().all()
    assert after.rename(columns={"cao2009_v1": "cao2009"}).equals(before)
    assert (fitted_ks, [*check_record(tiny_config, experiment_copy)]) == ([], [])


def test_a_new_setting_counts_only_away_from_its_default(
    experiment_directory, experiment_copy, tiny_config, fitted_ks, monkeypatch
):
    @dataclasses.dataclass(frozen=True)
    class LaterSettings(Settings):
        thinning: int = 1

    def build_config(**settings):
        return dataclasses.replace(tiny_config, settings=LaterSettings(sweeps=20, keep=5, **settings))

    monkeypatch.setattr("ldarepro.runs.store.Settings", LaterSettings)
    shutil.rmtree(experiment_copy / "fits")
    run_experiment(build_config(), experiment_copy)
    assert (fitted_ks, read_store_files(experiment_copy)) == ([], read_store_files(experiment_directory))
    with pytest.raises(ValueError, match="thinning=1, but thinning=2 was requested"):
        run_experiment(build_config(thinning=2), experiment_copy)


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-100]),
        lambda path: path.write_text("not an archive"),
        flip_a_byte,
        lambda path: np.savez(path, other=1),
        lambda path: np.savez(path, z=np.full(5, 200, np.uint8), log_likelihoods=[0.0], early_digest="a"),
    ],
)
def test_a_damaged_state_is_recomputed(experiment_directory, experiment_copy, tiny_config, fitted_ks, damage):
    damage(min(experiment_copy.glob("states/*")))
    for _ in range(2):
        shutil.rmtree(experiment_copy / "fits")
        run_experiment(tiny_config, experiment_copy)
    assert (len(fitted_ks), read_store_files(experiment_copy)) == (1, read_store_files(experiment_directory))


def test_a_selection_repairs_its_damaged_states(format_1, format_1_counts):
    for path in format_1.glob("selection/states/*"):
        path.write_text("damaged")
    (format_1 / "selection/fits/replicate-1.csv").unlink()
    choice = ldarepro.select(format_1_counts, out=format_1 / "selection", **FORMAT_1_OPTIONS)
    assert_format_1_scores(choice)


@pytest.mark.parametrize("change", [{"beta": 0.2}, {"alpha": 1.0}, {"sweeps": 25}, {"doc_length": 21}])
@pytest.mark.parametrize("stamped", [True, False])
def test_a_file_from_other_settings_is_refused_in_either_format(
    format_1, experiment_copy, tiny_config, tmp_path, change, stamped
):
    run_experiment(FORMAT_1_CONFIG.replace_fields(**change), tmp_path / "other")
    misplaced = read_csv_as_text(tmp_path / "other" / CELL_FILE)
    for directory, config in ((format_1 / "run", FORMAT_1_CONFIG), (experiment_copy, tiny_config)):
        (misplaced if stamped else misplaced.drop(columns="stamp")).to_csv(directory / CELL_FILE, index=False)
        with pytest.raises(ValueError, match=r"k003\.csv was made from another corpus or with other settings"):
            run_experiment(config, directory)


def test_a_file_under_another_corpuss_name_is_not_loaded(format_1, experiment_copy):
    for directory in (format_1 / "run", experiment_copy):
        shutil.copy(directory / CELL_FILE, directory / "fits/r01-prior0.1-k003.csv")
        with pytest.raises(ValueError, match="another corpus"):
            ldarepro.load_results(directory)


def test_one_replicates_file_is_not_accepted_as_anothers(format_1, format_1_counts):
    shutil.copy(format_1 / "selection/fits/replicate-0.csv", format_1 / "selection/fits/replicate-1.csv")
    with pytest.raises(ValueError, match=r"replicate-1\.csv was made from another"):
        ldarepro.select(format_1_counts, out=format_1 / "selection", **FORMAT_1_OPTIONS)


@pytest.mark.parametrize("function", ["fsync", "replace"])
def test_a_failed_write_never_mixes_old_tables_and_new(format_1, format_1_counts, monkeypatch, function):
    directory, original_function = format_1 / "selection", getattr(os, function)
    options = FORMAT_1_OPTIONS | {"k": 2}
    monkeypatch.setattr(writer, "_plot_figures", lambda choice, analysis: dict.fromkeys(["evidence", "metrics", "map"]))
    monkeypatch.setattr(
        writer, "export_figure", lambda figure: {"svg": b"", "pdf": b""}
    )  # Figures take most of the time.
    names = [*file_names.STATE_FILES, *file_names.list_outputs(file_names.OutputOptions(0), has_map=True)]
    ldarepro.select(format_1_counts, out=directory, **options)

    def read_tables():
        return {name: (directory / name).read_bytes() for name in names if (directory / name).exists()}.items()

    tables_at_k2 = read_tables()
    ldarepro.select(format_1_counts, out=directory, **FORMAT_1_OPTIONS)
    tables_at_k3 = read_tables()
    for failing_call in range(0, 100, 3):
        calls = iter(range(failing_call + 1))

        def fail_once(*arguments, calls=calls, failing_call=failing_call):
            if next(calls, None) == failing_call:
                raise OSError(errno.ENOSPC, "No space left on device")
            return original_function(*arguments)

        for name, content in tables_at_k3:
            (directory / name).write_bytes(content)
        with monkeypatch.context() as patch:
            patch.setattr(os, function, fail_once)
            try:
                ldarepro.select(format_1_counts, out=directory, **options)
                break
            except OSError:
                assert read_tables() == tables_at_k3 or read_tables() <= tables_at_k2
    assert failing_call > 0
    assert json.loads((directory / "summary.json").read_text())["k"] == 2
