"""A large corpus is searched on a growing sample, and then fitted in full. The limits are lowered, for speed."""

import numpy as np
import pytest
from samples import make_story_counts
from sklearn.metrics import adjusted_mutual_info_score

import ldarepro
from ldarepro.estimator import document_sample
from ldarepro.estimator.estimate import Estimate
from ldarepro.estimator.independent_chains import draw_topics
from ldarepro.estimator.search import MAX_SAMPLE_COUNT, _has_converged
from ldarepro.gibbs.state import Tokens

FIRST_SAMPLE_SIZE, RARE_COUNT = 120, 8


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(document_sample, "MIN_SAMPLE_DOCUMENTS", FIRST_SAMPLE_SIZE)
    monkeypatch.setattr(document_sample, "FIRST_SAMPLE_TOKENS", 1)
    monkeypatch.setattr(document_sample, "MIN_DOCUMENTS_PER_TOPIC", 0)


def make_counts_with_rare_subject():
    """The last subject has 0.4% of the documents, so a random sample would have about one of them."""
    counts, sections, _ = make_story_counts(sections=5, n_docs=2500, length=30)
    rows = np.append(np.flatnonzero(sections < 4), np.flatnonzero(sections == 4)[:RARE_COUNT])
    return counts[rows], sections[rows]


def test_a_rare_subject_survives_and_the_model_has_every_document(tmp_path):
    counts, sections = make_counts_with_rare_subject()
    choice = ldarepro.select(counts, [5], sweeps=1, out=tmp_path)
    assert f"on a sample of {2 * FIRST_SAMPLE_SIZE} documents" in choice.methods
    assert choice.estimate == ldarepro.estimate_k(counts, jobs=1)
    assert choice.estimate.k == 5
    assert choice.scores["documents"].tolist() == [len(counts)]
    for model in choice.model(), ldarepro.load_choice(tmp_path).model():
        assert model.topic_word_counts.sum() == pytest.approx(counts.sum())
        assert adjusted_mutual_info_score(model.theta.argmax(axis=1), sections) == pytest.approx(1)
        assert model.stability[:4].min() > 0.7


def test_embeddings_guide_the_documents_outside_the_sample():
    counts, sections, _ = make_story_counts(sections=3, n_docs=600, length=4)
    vectors = np.eye(3)[sections] + np.random.RandomState(0).normal(0, 0.1, (len(counts), 3))
    amis = [
        adjusted_mutual_info_score(choice.theta.argmax(axis=1), sections)
        for choice in (ldarepro.select(counts, [3], estimate=False, embeddings=option) for option in (None, vectors))
    ]
    assert amis[1] > amis[0]


def test_a_count_on_a_sample_gives_the_true_topics():
    data = ldarepro.generate(k=4, beta=0.05, n_docs=600, n_words=100, doc_length=40)
    choice = ldarepro.select(data.counts, [4])
    assert (choice.estimate.k, choice.estimate.basis) == (4, "counted")
    assert "on a sample of" in choice.methods
    assert np.corrcoef(data.theta.T, choice.theta.T)[:4, 4:].max(axis=1).min() > 0.95


@pytest.mark.parametrize(
    ("ks", "expected"),
    [([8], False), ([8, 11], True), ([8, 16], False), ([1, 1], False), ([1] * MAX_SAMPLE_COUNT, True)],
)
def test_the_sample_grows_until_two_answers_are_near(ks, expected):
    assert _has_converged([Estimate(k, k, k, False, "agreed" if k > 1 else "none") for k in ks]) == expected


def test_drawn_topics_follow_each_words_counts():
    tokens = Tokens(np.zeros(9000, np.int32), np.arange(9000, dtype=np.int32) % 3, 1, 3)
    topics = draw_topics(tokens, np.array([0, 2]), np.array([[0, 3, 1], [5, 0, 0]]), seed=0)
    frequencies = [np.bincount(topics[tokens.words == word], minlength=3) / 3000 for word in range(3)]
    np.testing.assert_allclose(frequencies, [[0, 0.75, 0.25], [1 / 3] * 3, [1, 0, 0]], atol=0.03)
