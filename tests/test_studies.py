"""The book's studies, in the respects that CI's quick refit build does not exercise."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_mutual_info_score

import ldarepro
from book.support import page
from book.support.studies import recordings, speed
from book.support.studies.real_text import corpora, peers, study
from ldarepro.reproduce import locations
from ldarepro.reproduce.book import chapters, manifest
from ldarepro.runs.store import Store

PAPER_DESIGN = recordings.STUDY_DESIGNS["paper"]


@pytest.mark.parametrize("name", ["estimator", "sizes", "unusual", "shapes", "vocabulary", "hdp"])
def test_the_paper_design_has_exactly_the_recorded_cases(name):
    assert sorted(recordings.list_cases(name, PAPER_DESIGN)) == sorted(
        Store(locations.RESULTS_DIRECTORY / name).list_tables()
    )


@pytest.mark.parametrize(("name", "case"), [("shapes", "50-150-30-3"), ("vocabulary", "50-20-1-0")])
def test_a_case_reproduces_its_recorded_row(name, case):
    [expected] = Store(locations.RESULTS_DIRECTORY / name).read_rows(case).drop(columns="seconds").to_dict("records")
    row = recordings.list_cases(name, PAPER_DESIGN)[case]()
    assert {column: row[column] for column in expected} == pytest.approx(expected, nan_ok=True)


def test_every_chapter_that_imports_a_study_declares_profile_and_refit():
    for name in chapters.list_chapters():
        source = (locations.BOOK_DIRECTORY / f"{name}.py").read_text(encoding="utf-8")
        if re.search(r"^from book\.support\b.*\b(results|study_results|studies)\b", source, re.MULTILINE):
            assert {"profile", "refit"} <= chapters.list_parameters(name), name


@pytest.mark.parametrize(
    ("a_count", "b_count", "size"), [(1, 1, 5), (1, 3, 20), (2, 2, 9), (4, 30, 300), (20, 7, 3000)]
)
def test_ami_equals_scikit_learns(a_count, b_count, size):
    rng = np.random.RandomState(0)
    a = rng.randint(a_count, size=size)
    b = np.where(rng.random_sample(size) < 0.5, a % b_count, rng.randint(b_count, size=size))
    assert study.compute_ami(a, b) == pytest.approx(adjusted_mutual_info_score(a, b), abs=1e-9)


def test_every_recorded_method_was_given_the_same_counts():
    rows = study.load_rows(study.RECORDED_DESIGN, refit=False)
    assert rows.groupby("corpus")["corpus_digest"].nunique().max() == 1


def test_a_peers_options_are_chosen_on_the_tuning_corpora_alone():
    amis = {"bbc": [0.1, 0.2, 0.5, 0.3], "ag-news": [0.9, 0.1, 0.2, 0.9]}  # Only the first is a tuning corpus.
    rows = pd.DataFrame(
        {"method": "ensemble_lda", "corpus": name, "setting": index // 2, "clustering": index % 2, "ami": ami}
        for name, values in amis.items()
        for index, ami in enumerate(values)
    )
    assert study.filter_best_setting(rows, "ensemble_lda", study.RECORDED_DESIGN)["ami"].tolist() == [0.5, 0.2]


def test_generated_text_gets_the_rule_for_real_text():
    assert ldarepro.estimate_k(corpora.load_corpus("generated-4").corpus, max_k=8).basis == "agreed"


def test_a_refit_uses_downloads_and_peers_only_under_the_paper_profile(monkeypatch):
    monkeypatch.delenv(corpora.CORPORA_VARIABLE, raising=False)
    monkeypatch.delenv(peers.PEERS_PYTHON_VARIABLE, raising=False)
    design = study.choose_design("paper", refit=True)
    assert design.corpus_names == tuple(corpora.GENERATED_CORPORA)
    assert "gensim" not in design.peers

    monkeypatch.setenv(corpora.CORPORA_VARIABLE, "corpora")
    monkeypatch.setenv(peers.PEERS_PYTHON_VARIABLE, "python")
    design = study.choose_design("paper", refit=True)
    assert design.corpus_names == corpora.DEVELOPMENT_CORPORA + corpora.EVALUATION_CORPORA
    assert "gensim" in design.peers

    design = study.choose_design("quick", refit=True)
    assert (design.corpus_names, design.peers) == (tuple(corpora.GENERATED_CORPORA), ())


@pytest.mark.parametrize("call", speed.START_UP_CALLS)
def test_a_timed_start_up_call_runs(call):
    """The quick profile times only the calls that compile nothing."""
    try:
        exec(speed.START_UP_CALLS[call], {})
    except SystemExit as error:
        assert error.code == 0


def test_a_build_may_replace_a_table_that_a_notebook_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page.save_table("figure-1", pd.DataFrame({"k": [1]}))
    assert manifest.read_manifest(tmp_path / "_build") == manifest.list_product_files(tmp_path / "_build")
