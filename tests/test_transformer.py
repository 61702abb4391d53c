"""`LDA`, the scikit-learn transformer."""

import numpy as np
import pytest
from samples import make_letters
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import ldarepro
from ldarepro import validation


def test_grid_search_finds_the_true_k_by_ldas_score():
    counts = ldarepro.generate(k=5, beta=0.05, n_docs=200, n_words=150, doc_length=50).counts
    search = GridSearchCV(ldarepro.LDA(n_jobs=-2), {"n_components": [1, 2, 5]}, cv=2).fit(counts)
    assert search.cv_results_["rank_test_score"].tolist() == [3, 2, 1]
    lda = search.best_estimator_
    assert lda.perplexity(counts) == pytest.approx(np.exp(-lda.score(counts) / (counts.sum() // 2)))


def test_the_perplexity_of_one_uniform_topic_is_the_number_of_words():
    assert ldarepro.LDA(1).fit(np.eye(7)).perplexity([[3, 0, 0, 1, 0, 0, 2]]) == pytest.approx(7)


@pytest.mark.parametrize(("n_jobs", "expected"), [(-1, 8), (-3, 6), (-20, 1), (None, 8), (3, 3)])
def test_negative_n_jobs_counts_back_from_every_core(monkeypatch, n_jobs, expected):
    monkeypatch.setattr(validation, "resolve_job_count", lambda jobs: jobs or 8)
    assert ldarepro.LDA(n_jobs=n_jobs)._count_threads() == expected


def test_lda_works_after_count_vectorizer_and_is_selects_model():
    table = make_letters()
    model = ldarepro.select(table).model()
    pipeline = make_pipeline(CountVectorizer(stop_words="english"), ldarepro.LDA(), LogisticRegression())
    assert pipeline.fit(table["text"], table["desk"]).predict(["a cello", "cider"]).tolist() == ["music", "farm"]
    np.testing.assert_allclose(pipeline[1].components_, model.topic_word_counts + model.beta)
    with pytest.warns(UserWarning, match="no known word"):
        assert pipeline[:2].transform(["zebra"]).tolist() == [[0, 0, 0]]
    with pytest.raises(ValueError, match="whole numbers"):
        ldarepro.LDA().fit([[0.5, 1]])


class RoundingLDA(ldarepro.LDA):
    """Nearly all of scikit-learn's checks use fractions. Rounding them up lets every check run."""

    def _check_counts(self, X, *, reset):
        try:
            return super()._check_counts(X, reset=reset)
        except ValueError as error:
            if "whole numbers" not in str(error):
                raise
            return sparse.csr_array(X if sparse.issparse(X) else np.asarray(X, float)).ceil().astype(np.int64)


@pytest.mark.filterwarnings("ignore:.*no known word")
@parametrize_with_checks([RoundingLDA(n_jobs=1), RoundingLDA(3, n_jobs=1)])
def test_lda_passes_scikit_learns_checks(estimator, check):
    check(estimator)
