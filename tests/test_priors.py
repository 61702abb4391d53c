from dataclasses import replace

import numpy as np
import pytest
import reference
from scipy.optimize import minimize, minimize_scalar

import ldarepro
from ldarepro.gibbs import priors


@pytest.fixture(scope="module")
def sample(small_corpus):
    return ldarepro.fit(small_corpus.counts, 4, alpha=0.1, sweeps=30)


@pytest.mark.parametrize("shared", [False, True])
def test_alpha_fixed_point_maximises_the_dirichlet_multinomial(sample, shared):
    for _ in range(400):
        sample = replace(sample, alpha=priors.learn_alpha(sample, shared=shared))
    initial_guess = np.zeros(1 if shared else 4)
    table = sample.doc_topic_counts
    optimum = minimize(
        lambda log_alpha: -reference.compute_log_dirichlet_multinomial(table, np.exp(log_alpha)), initial_guess
    )
    np.testing.assert_allclose(sample.alpha, np.broadcast_to(np.exp(optimum.x), 4), rtol=1e-3)


@pytest.mark.parametrize("scales", [np.ones(40), np.linspace(0.2, 1.8, 40)])
def test_beta_fixed_point_maximises_the_dirichlet_multinomial(sample, scales):
    for _ in range(200):
        sample = replace(sample, beta=priors.learn_beta(sample, scales)[0])
    table = sample.topic_word_counts
    optimum = minimize_scalar(
        lambda beta: -reference.compute_log_dirichlet_multinomial(table, beta * scales), bounds=(0.001, 5)
    )
    assert sample.beta == pytest.approx(optimum.x, rel=1e-3)


def test_fit_recovers_the_generating_priors():
    alpha = np.array([0.05, 0.1, 0.2, 0.4])
    fitted = ldarepro.fit(ldarepro.generate(4, alpha, 0.05, 800, 500, 60).counts, 4, priors="learned", sweeps=300)
    np.testing.assert_allclose(np.sort(fitted.alpha), alpha, rtol=0.2)
    assert fitted.beta == pytest.approx(0.05, rel=0.2)


def test_learned_priors_are_independent_of_batching_and_keep(small_corpus):
    ks = range(2, 22)
    fits = ldarepro.fit_many(small_corpus.counts, ks, priors="learned", sweeps=65, jobs=3)
    for k, fitted in zip(ks, fits, strict=True):
        expected = ldarepro.fit(small_corpus.counts, k, priors="learned", sweeps=65, keep=7)
        assert fitted.digest() == expected.digest()
        assert (fitted.alpha.tolist(), fitted.beta) == (expected.alpha.tolist(), expected.beta)


@pytest.mark.parametrize("counts", [[[1]], np.ones((30, 30)), np.eye(20) * 500, [[0, 0], [3, 1], [0, 0]]])
def test_priors_are_clipped_when_the_optimum_is_zero_or_infinite(counts):
    fitted = ldarepro.fit(counts, 9, priors="learned", sweeps=400)
    values = [*fitted.alpha, fitted.beta]
    assert priors.MIN_LEARNED_PRIOR <= min(values) <= max(values) <= priors.MAX_LEARNED_PRIOR
    assert np.isfinite(fitted.log_likelihoods).all()


@pytest.mark.parametrize("options", [{"priors": "learnt"}, {"priors": "learned", "alpha": 0.1}])
def test_unknown_or_conflicting_priors_are_rejected(options):
    with pytest.raises(ValueError, match="priors"):
        ldarepro.fit([[1, 2]], 2, **options)
