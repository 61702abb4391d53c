"""The rule for k on text that LDA does not fit, its models, and the sentences that describe it."""

import math
import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import reference
from samples import make_story_counts
from scipy.spatial.distance import cosine

import ldarepro
from ldarepro.estimator import scoring_rule
from ldarepro.estimator.agreement import build_contingency_table
from ldarepro.estimator.hierarchy import Level, compute_silhouette
from ldarepro.estimator.independent_chains import limit_document_lengths
from ldarepro.estimator.profiles import normalize_rows
from ldarepro.estimator.scoring_rule import GainScale, build_geometric_grid, find_peak
from ldarepro.estimator.search import Search
from ldarepro.estimator.strategy import CHAIN_STRATEGY, CLUSTER_STRATEGY, EMBEDDING_STRATEGY
from ldarepro.selection.analysis.weak_topics import compute_top_two_fractions
from ldarepro.selection.recommendation import describe_confidence
from ldarepro.validation import check_count_matrix

GRID = build_geometric_grid(200)


def make_scores(*peaks, width=0.5, std_error=0.01):
    """Each peak is a center and a height."""
    return {k: (max(h * np.exp(-((np.log(k / c) / width) ** 2)) for c, h in peaks), std_error) for k in GRID}


def compute_ami(model, labels):
    return reference.compute_adjusted_mutual_information(model.theta[: len(labels)].argmax(axis=1), labels)


def test_the_grid_ends_at_max_k():
    assert [build_geometric_grid(max_k) for max_k in (2, 5, 12)] == [[2], [2, 3, 4, 5], [2, 3, 4, 5, 6, 8, 12]]
    assert GRID[-4:] == [64, 91, 128, 200]


def test_the_range_holds_the_candidates_within_two_standard_errors():
    assert find_peak(make_scores((16, 0.6))) == (16, 16, 16, ())
    assert find_peak(make_scores((16, 0.6), std_error=0.12)) == (16, 11, 23, ())


@pytest.mark.parametrize(("std_error", "expected"), [(0.01, (32,)), (0.05, ())])
def test_another_level_must_stand_out_by_more_than_its_error(std_error, expected):
    assert find_peak(make_scores((4, 0.6), (32, 0.1), std_error=std_error)).other_levels == expected


def test_the_center_of_a_flat_peak_varies_less_than_its_maximum():
    rng, flat = np.random.RandomState(0), make_scores((16, 0.5), width=2.5)
    curves = [{k: (score + rng.normal(0, 0.015), 0.015) for k, (score, _) in flat.items()} for _ in range(60)]
    centers, maxima = [find_peak(curve).k for curve in curves], list(map(scoring_rule.find_best_k, curves))
    assert np.log(centers).std() < 0.6 * np.log(maxima).std()


@pytest.mark.parametrize("strategy", [CHAIN_STRATEGY, CLUSTER_STRATEGY, EMBEDDING_STRATEGY])
@pytest.mark.parametrize("document_count", [64, 200, 5000])
def test_flat_evidence_stays_far_below_the_limit(strategy, document_count):
    scale, level = GainScale(0.1, 0.002, beats_chance=True), Level(np.zeros(document_count), 0.4, 0.01)
    grid = build_geometric_grid(min(document_count // 8, 200))
    assert find_peak({k: scale.compute_score(k, 0.1, level, strategy) for k in grid}).k <= min(grid[-1] / 2, 14)


def test_the_silhouette_equals_its_definition():
    rng = np.random.RandomState(0)
    clusters = rng.randint(3, size=40)
    profiles = normalize_rows(rng.normal(size=(40, 5)) + 2 * np.eye(5)[clusters])
    expected = []
    for index, profile in enumerate(profiles):
        others = np.arange(40) != index
        distances = [cosine(profile, profiles[others & (clusters == cluster)].sum(axis=0)) for cluster in range(3)]
        own = distances.pop(clusters[index])
        expected.append((min(distances) - own) / max(min(distances), own))
    assert compute_silhouette(profiles, clusters, 3) == pytest.approx(np.mean(expected), abs=1e-3)


def test_the_gains_standard_error_estimates_the_noise_and_ignores_a_splits_scale():
    rng, true_gains = np.random.RandomState(0), np.linspace(0.1, 0.3, len(GRID))
    splits = rng.uniform(0.8, 1.2, (200, 4, 1)) * true_gains + rng.normal(0, 0.01, (200, 4, len(GRID)))
    errors = [GainScale.from_splits(np.array(GRID), split_gains).std_error for split_gains in splits]
    assert np.mean(errors) == pytest.approx(0.01 / math.sqrt(4), rel=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_text_has_no_topics(seed):
    shuffled = np.random.default_rng(seed).permuted(make_story_counts()[0], axis=0)
    assert ldarepro.estimate_k(shuffled, max_k=12, seed=seed).basis == "none"


def test_the_model_beats_each_of_its_chains():
    counts, sections, _ = make_story_counts(sections=8, n_docs=400, length=5)
    search = Search.on_threads(check_count_matrix(counts), 0, 1)
    search.select_among([8])
    search.fit_models([8])
    model = search.models[8]
    amis = [reference.compute_adjusted_mutual_information(labels, sections) for labels in model.labels]
    assert reference.compute_adjusted_mutual_information(model.doc_topic_counts.argmax(axis=1), sections) > max(amis)


def test_the_levels_nest_and_match_sections_and_stories():
    counts, sections, stories = make_story_counts(sections=3, each=4, n_docs=480, length=20)
    choice = ldarepro.select(counts, [3, 6, 12], estimate=False, sweeps=1)
    assert min(compute_ami(choice.model(3), sections), compute_ami(choice.model(12), stories)) > 0.95
    for coarse, fine in pairwise(choice.model(k).theta.argmax(axis=1) for k in choice.candidates):
        assert build_contingency_table(coarse, fine, 12).max(axis=0).sum() > 0.98 * len(counts)


def test_long_documents_with_a_background_topic_give_their_subjects():
    data = ldarepro.generate(k=6, alpha=0.3, beta=0.02, n_docs=60, n_words=600, doc_length=10, seed=1)
    rng = np.random.RandomState(0)
    probabilities = 0.4 * data.theta @ data.phi + 0.6 * rng.dirichlet(np.ones(600))
    counts = rng.negative_binomial(1, 1 / (1 + 1000 * probabilities))  # bursty, as real words are
    choice = ldarepro.select(counts, [8], sweeps=1)
    assert choice.estimate.basis == "agreed"
    assert 5 <= choice.estimate.k <= 16
    assert "most typical of 3 independent chains" in choice.methods


def test_one_huge_document_takes_no_topic():
    counts, sections, _ = make_story_counts(sections=4)
    counts = np.vstack([counts, np.random.RandomState(0).negative_binomial(0.5, 0.002, counts.shape[1])])
    assert limit_document_lengths(check_count_matrix(counts)).sum(axis=1).tolist() == [25] * 240 + [250]
    choice = ldarepro.select(counts, sweeps=1)
    assert choice.k == 4
    assert compute_ami(choice.model(), sections) > 0.95


def test_the_top_two_fraction_equals_its_definition():
    assert compute_top_two_fractions(np.array([[1, 6, 0], [1, 1, 0], [1, 2, 0], [1, 1, 0]])).tolist() == [0.5, 0.8, 1]


def test_a_topic_of_one_document_is_marked_wherever_it_is_shown(tmp_path):
    counts = np.pad(make_story_counts()[0], ((0, 1), (0, 20)))
    counts[-1, -20:] = 10
    corpus = ldarepro.read_corpus(counts, min_docs=1)
    choice = ldarepro.select(corpus, [3, 4], k=4, estimate=False, sweeps=1, out=tmp_path)
    for model in choice.model(), ldarepro.load_choice(tmp_path).model():
        assert model.topics["weakness"].tolist() == ["", "", "", "one or two documents"]
        assert model.figure_labels == ["1", "2", "3", "4\N{DAGGER}"]
        assert "(one or two documents)" in model._repr_html_()
    assert "At k = 4, in topic 4, most tokens are in one or two documents." in choice.flags
    assert "&dagger; one or two documents" in (tmp_path / "report.html").read_text(encoding="utf-8")


ADVICE_CASES = {
    "a peak": lambda: ldarepro.select(make_story_counts(sections=5)[0], sweeps=1),
    "one candidate": lambda: ldarepro.select(make_story_counts()[0], [4], estimate=False, sweeps=1),
    "given candidates": lambda: ldarepro.select(make_story_counts(sections=6)[0], [2, 3, 5], estimate=False, sweeps=1),
    "capped": lambda: ldarepro.select(make_story_counts(12, n_docs=80, length=35)[0], [4, 10, 24], sweeps=1),
    "flat": lambda: ldarepro.select(np.random.default_rng(0).permuted(make_story_counts()[0], axis=0), sweeps=1),
}


@pytest.mark.parametrize("case", ADVICE_CASES)
def test_the_advice_and_the_methods_follow_from_the_table(case):
    choice = ADVICE_CASES[case]()
    recommendation, table = choice.recommendation, choice.agreement.set_index("k")
    text = " ".join([recommendation.headline, describe_confidence(recommendation), *recommendation.reasons])
    scores = table["score"].dropna()
    assert f"The reported model has {choice.k} topics" in choice.methods
    assert ("no k to recommend" in text) == ("No gain was" in choice.methods) == scores.empty == (case == "flat")
    assert ("points to about" in text) == ("was centred on" in choice.methods) == (len(scores) > 1)
    assert ("Only k = 4 was compared" in text) == ("No other number" in choice.methods) == (len(scores) == 1)
    if len(scores) < 2:
        assert "peak" not in text + choice.methods
        return

    count, first, last = map(int, re.search(r"(\d+) values from (\d+) to (\d+)", text).groups())
    assert f"{count} numbers of topics from {first} to {last}" in choice.methods
    assert last == scores.index.max()
    assert case == "capped" or (count, first) == (len(scores), scores.index.min())
    assert ("Candidates from k = 24 up were fitted" in text) == (table.index.max() > last)
    best = scores.idxmax()
    margins = 2 * np.hypot(table["score_std_error"], table["score_std_error"][best])
    similar_ks = scores.index[scores[best] - scores <= margins[scores.index]]
    assert recommendation.low <= best <= recommendation.high
    assert ("there may be finer topics" in text) == ("comparison ended" in choice.methods) == (last in similar_ks)
    assert ("clearly better" in text) == (len(similar_ks) == 1 and best != last)
    assert (last in similar_ks) == (case != "a peak")


def test_the_score_in_the_table_follows_its_formula():
    table = ADVICE_CASES["given candidates"]().agreement
    relative_gain = table["held_out_gain"] / table["held_out_gain"].max()
    silhouette_term = 2 * table["silhouette"] + 16 * relative_gain * (table["silhouette"] - 0.6).clip(lower=0)
    atypical_cost = 0.05 * np.log2(table["k"] / (240 / 32)) ** 2
    costs = ((relative_gain + silhouette_term - atypical_cost - table["score"]) / np.log2(table["k"] / 2))[1:]
    pd.testing.assert_series_equal(costs, 0 * costs + costs.iloc[0])
    assert 0 < costs.iloc[0] <= table["score_std_error"].min() + 1e-12


@pytest.mark.parametrize("section_count", [7, 10])
def test_distinct_categories_between_two_candidates_are_found(section_count):
    assert ldarepro.estimate_k(make_story_counts(sections=section_count)[0]).k == section_count
