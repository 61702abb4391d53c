import numpy as np
import pytest

import ldarepro
from ldarepro.reproduce.experiment import Cell, ExperimentConfig
from ldarepro.seeds import compute_corpus_digest


def test_counts_follow_theta_and_phi():
    data = ldarepro.generate(k=3, alpha=0.5, beta=2, n_docs=200, n_words=10, doc_length=2000, seed=2)
    lengths = data.counts.sum(axis=1)
    expected = lengths[:, None] * data.theta @ data.phi
    assert ((data.counts.toarray() - expected) ** 2 / expected).sum() / (200 * 9) == pytest.approx(1, abs=0.1)
    assert lengths.mean() == pytest.approx(2000, rel=0.01)
    assert lengths.var() == pytest.approx(2000, rel=0.3)


@pytest.mark.parametrize("prior", [1e-6, 0.05, 5])
def test_rows_have_the_dirichlet_second_moment(prior):
    data = ldarepro.generate(k=400, alpha=prior, beta=2 * prior, n_docs=400, n_words=300, doc_length=1)
    for rows, concentration in ((data.theta, prior), (data.phi, 2 * prior)):
        np.testing.assert_allclose(rows.sum(axis=1), 1)
        assert (rows**2).sum(axis=1).mean() == pytest.approx(
            (concentration + 1) / (rows.shape[1] * concentration + 1), rel=0.05
        )


def test_paper_corpora_are_frozen_and_have_distinct_seeds():
    config = ExperimentConfig()
    assert compute_corpus_digest(config.generate_corpus(Cell(0.05, 30, 0)).counts) == "dofkembsxazs"
    assert len({cell.seed for cell in config.cells}) == 570
    assert config.n_fits == 22_800


@pytest.mark.parametrize(
    "overrides",
    [{"k": 1}, {"alpha": -1}, {"beta": 0}, {"n_docs": 0}, {"n_words": 1.5}, {"doc_length": 0}, {"seed": None}],
)
def test_invalid_argument_is_named_in_the_error(overrides):
    with pytest.raises(ValueError, match=f"^{next(iter(overrides))} must"):
        ldarepro.generate(**overrides)
