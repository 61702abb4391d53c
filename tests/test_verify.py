import dataclasses
import re

import pandas as pd
import pytest

from ldarepro import generator
from ldarepro.gibbs import chains
from ldarepro.metrics import ldatuning
from ldarepro.reproduce import experiment, verify
from ldarepro.seeds import create_rng

CELL_FILE = "fits/r01-prior0.1-k005.csv"


@pytest.fixture
def expected_directory(experiment_copy, tmp_path):
    (tmp_path / "expected" / "tables").mkdir(parents=True)
    verify.compute_checksums(experiment_copy).to_csv(tmp_path / "expected" / verify.CHECKSUMS_FILE)
    return tmp_path / "expected"


def test_an_untouched_record_passes(experiment_copy, expected_directory, tiny_config):
    assert [
        *verify.check_record(tiny_config, experiment_copy),
        *verify.check_files(experiment_copy, expected_directory),
    ] == []
    assert [*verify.check_fits(tiny_config, experiment_copy, 0, True)] == []


def test_an_edited_result_fails_twice(experiment_copy, expected_directory, tiny_config):
    table = pd.read_csv(experiment_copy / CELL_FILE)
    table.loc[table["k"] == 4, "cao2009"] *= 1.0001
    table.to_csv(experiment_copy / CELL_FILE, index=False)
    [failure] = verify.check_files(experiment_copy, expected_directory)
    assert re.fullmatch(rf"{CELL_FILE}: sha256 is \w+, expected \w+\.", failure)
    [failure] = verify.check_fits(tiny_config, experiment_copy, 0, True)
    values = re.fullmatch(r"r01-prior0\.1-k005, k=4: cao2009 is (\S+), expected (\S+)\.", failure)
    assert float(values[2]) == pytest.approx(1.0001 * float(values[1]))


def test_a_missing_file_fails(experiment_copy, expected_directory, tiny_config):
    (experiment_copy / CELL_FILE).unlink()
    assert [*verify.check_files(experiment_copy, expected_directory)] == [f"{CELL_FILE}: the recorded file is missing."]
    [failure] = verify.check_record(tiny_config, experiment_copy)
    assert failure.startswith("r01-prior0.1-k005 lacks 10 of its 10 fits")


@pytest.mark.parametrize("update", [False, True])
def test_an_incomplete_record_neither_passes_nor_is_accepted(
    experiment_copy, expected_directory, tiny_config, monkeypatch, update
):
    pd.read_csv(experiment_copy / CELL_FILE).query("k != 4").to_csv(experiment_copy / CELL_FILE, index=False)
    verify.compute_checksums(experiment_copy).to_csv(expected_directory / verify.CHECKSUMS_FILE)
    monkeypatch.setitem(verify.PROFILES, "paper", tiny_config)
    monkeypatch.setattr(verify.locations, "RESULTS_DIRECTORY", experiment_copy)
    monkeypatch.setattr(verify.locations, "BOOK_DIRECTORY", expected_directory.parent)
    assert verify.verify_results(update=update) == [
        "r01-prior0.1-k005 lacks 1 of its 10 fits: `ldarepro run` makes them"
    ]


def test_a_finished_build_is_checked_instead_of_the_chapters(
    experiment_copy, expected_directory, tiny_config, monkeypatch, tmp_path
):
    monkeypatch.setitem(verify.PROFILES, "paper", tiny_config)
    monkeypatch.setattr(verify.locations, "RESULTS_DIRECTORY", experiment_copy)
    monkeypatch.setattr(verify.locations, "BOOK_DIRECTORY", expected_directory.parent)
    monkeypatch.setattr(verify, "check_estimate", lambda *_: [])
    with pytest.raises(ValueError, match="has no tables"):
        verify.verify_results(built=tmp_path / "site")
    (tmp_path / "site/tables").mkdir(parents=True)
    (tmp_path / "site/tables/front.csv").write_text("k\n2\n")
    (expected_directory / "tables/front.csv").write_text("k\n1\n")
    assert verify.verify_results(0, built=tmp_path / "site") == ["front, row 1: k is 2, expected 1."]


def test_a_tilde_is_the_home_directory(experiment_copy, tiny_config, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(experiment_copy.parent))
    monkeypatch.chdir(tmp_path)
    experiment.run_experiment(tiny_config, f"~/{experiment_copy.name}")
    assert not (tmp_path / "~").exists()
    assert len(experiment.load_results(f"~/{experiment_copy.name}")) == tiny_config.n_fits


def test_a_changed_fitting_prior_fails(experiment_copy, expected_directory, tiny_config):
    [failure] = verify.check_record(tiny_config.replace_fields(beta=0.2), experiment_copy)
    assert failure.startswith("The record's settings differ")
    assert "beta" in failure and "0.1" in failure


def generate_with_doubled_alpha(k, alpha, *rest):
    return generator.generate(k, 2 * alpha, *rest)


@pytest.mark.parametrize(
    ("module", "name", "replacement", "column"),
    [
        (experiment, "generate", generate_with_doubled_alpha, "corpus_digest"),
        (chains, "create_rng", lambda *parts: create_rng("another", *parts), "early_digest"),
        (ldatuning, "compute_cao2009", lambda phi: phi.max(), "cao2009"),
    ],
)
def test_a_failure_names_the_column_that_changed_code_affects(
    experiment_copy, tiny_config, monkeypatch, module, name, replacement, column
):
    monkeypatch.setattr(module, name, replacement)
    failures = verify.check_fits(tiny_config, experiment_copy, seed=1)
    assert {name for failure in failures for name in re.findall(r"(\w+) is ", failure)} == {column}


def test_a_changed_estimate_fails(tmp_path, tiny_config):
    config = dataclasses.replace(tiny_config, n_docs=150, doc_length=50)
    for recorded_k, failures in ((3, []), (9, ["r00-prior0.1-k003: estimated k is 3, expected 9."])):
        store = verify.Store(tmp_path / str(recorded_k) / "estimator")
        with store.lock_for_writing({}):
            store.add_rows("a", [{"prior": 0.1, "true_k": 3, "replicate": 0, "k": recorded_k, "basis": "counted"}])
        assert [*verify.check_estimate(config, store.directory.parent, 0)] == failures


@pytest.mark.parametrize(
    ("content", "failure"),
    [
        ("pick,value,verdict\n5000000,0.50000001,partly\n", None),
        ("pick,value,verdict\n5000001,0.5,partly\n", "figure-3, row 1: pick is 5000001, expected 5000000."),
        ("pick,value,verdict\n5000000,0.50001,partly\n", "figure-3, row 1: value is 0.50001, expected 0.5."),
        ("pick,value,verdict\n5000000,0.5,replicated\n", "figure-3, row 1: verdict is replicated, expected partly."),
        ("pick,value,verdict\n", "figure-3: row count is 0, expected 1."),
        ("pick\n5000000\n", "figure-3: columns are ['pick'], expected ['pick', 'value', 'verdict']."),
        (None, "figure-3: the table is missing."),
    ],
)
def test_tables_are_compared(expected_directory, tmp_path, content, failure):
    (expected_directory / "tables" / "figure-3.csv").write_text("pick,value,verdict\n5000000,0.5,partly\n")
    if content:
        (tmp_path / "figure-3.csv").write_text(content)
    assert [*verify.check_tables(tmp_path, expected_directory)] == ([failure] if failure else [])
