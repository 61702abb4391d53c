"""`select`: its recommendation, its candidates, reruns and invalid arguments."""

import json
import math

import numpy as np
import pandas as pd
import pytest
import reference
from samples import INJECTION_STRINGS, make_story_counts

import ldarepro
from ldarepro import cli
from ldarepro.estimator import consensus
from ldarepro.estimator.estimate import Estimate
from ldarepro.metrics.topics import compute_hellinger_distances
from ldarepro.selection.recommendation import build_recommendation, suggest_candidates

CANDIDATE_KS = list(range(5, 101, 5))


@pytest.fixture(scope="module")
def six_topics():
    return ldarepro.generate(k=6, beta=0.05, n_docs=150, n_words=200, doc_length=50, seed=3).counts


def test_the_default_grid_and_recommendation_find_the_truth(six_topics):
    choice = ldarepro.select(six_topics)
    assert (choice.k, choice.recommendation.confident, choice.estimate.basis) == (6, True, "counted")
    assert choice.estimate == ldarepro.estimate_k(six_topics)
    truth = ldarepro.generate(k=6, beta=0.05, n_docs=150, n_words=200, doc_length=50, seed=3)
    assert compute_hellinger_distances(truth.phi, choice.model().phi).min(axis=1).max() < 0.2
    assert np.abs(choice.fit.theta - choice.theta).mean() < 0.01
    axes = choice.plot().axes[0]
    assert axes.lines[0].get_xydata().tolist() == choice.scores[["k", "griffiths2004"]].to_numpy().tolist()
    rounds, bars = choice.estimate.rounds, choice.plot_evidence().axes[0].patches
    assert [bar.get_height() for bar in bars] == [r.fitted_count for r in rounds] + [r.stable_count for r in rounds]


@pytest.mark.parametrize(
    ("requested", "expected_settings"),
    [
        ({}, {"priors": "learned", "sweeps": 200}),
        ({"priors": "paper"}, {}),
        ({"alpha": 0.3, "sweeps": 60}, {"alpha": 0.3, "sweeps": 60}),
        ({"beta": 0.1, "sweeps": 60}, {"sweeps": 60}),
    ],
)
def test_the_scores_are_those_of_fit_and_the_model_has_the_priors_requested(six_topics, requested, expected_settings):
    choice = ldarepro.select(six_topics, [5], estimate=False, **requested)
    expected, [row] = ldarepro.fit(six_topics, 5, **expected_settings), choice.scores.to_dict("records")
    assert row["final_digest"] == expected.digest()
    assert all(row[name] == pytest.approx(value) for name, value in ldarepro.score(expected, six_topics).items())
    is_fixed = np.allclose(choice.model().alpha, expected.alpha) and choice.model().beta == pytest.approx(expected.beta)
    assert is_fixed == bool(requested)


@pytest.fixture(scope="module")
def five_sections():
    counts, sections, _ = make_story_counts(sections=5)
    return counts, sections, ldarepro.select(counts)


def test_text_that_is_not_ldas_gets_the_k_with_the_best_score(five_sections):
    counts, sections, choice = five_sections
    assert choice.estimate == ldarepro.estimate_k(counts, jobs=1)
    assert (choice.estimate.basis, choice.recommendation.confident) == ("agreed", False)
    assert choice.estimate.low <= choice.k == choice.estimate.k <= choice.estimate.high
    assert choice.k == 5
    assert reference.compute_adjusted_mutual_information(choice.theta.argmax(axis=1), sections) > 0.9
    for axes, column in zip(
        choice.plot_evidence().axes, ["score", "held_out_gain", "silhouette", "support"], strict=True
    ):
        assert axes.lines[0].get_xydata().tolist() == choice.agreement[["k", column]].to_numpy().tolist()
        assert axes.lines[-1].get_xdata()[0] == 5


def test_no_option_of_the_scored_chains_moves_the_answer(five_sections):
    counts, _, choice = five_sections
    other = ldarepro.select(counts, priors="paper", sweeps=7, replicates=2, held_out=0.1, jobs=3)
    assert (other.k, other.estimate) == (choice.k, choice.estimate)
    pd.testing.assert_frame_equal(other.agreement, choice.agreement)


def test_every_candidate_has_a_model(five_sections):
    counts, _, choice = five_sections
    for k in choice.agreement["k"]:
        model = choice.model(k)
        assert (model.shares.shape, model.top_words(3).shape) == ((len(counts), k), (k, 3))
        np.testing.assert_allclose(model.shares.sum(axis=1), 1)
        np.testing.assert_allclose(model.topic_word_counts.sum(axis=0), counts.sum(axis=0))
        assert (np.diff(model.topic_word_counts.sum(axis=1)) <= 0).all()
    with pytest.raises(ValueError, match="k = 99 is not among the candidates, 2, 3, 4"):
        choice.model(99)


def test_a_document_on_two_subjects_shows_both():
    counts, sections, _ = make_story_counts()
    shares = ldarepro.select(np.vstack([counts, counts[0] + counts[1]]), [3], estimate=False, sweeps=1).theta
    assert sections[0] != sections[1]
    assert shares[-1, shares[:2].argmax(axis=1)].min() > 0.35


def test_duplicates_and_boilerplate_are_not_topics_and_every_document_gets_shares():
    rng, subjects = np.random.RandomState(0), [[f"{letter}{n}x" for n in range(12)] for letter in "abcd"]
    texts = [[*rng.choice(subjects[d % 4], 12), "rights", "reserved", "by", "publisher"] for d in range(60)]
    choice = ldarepro.select({f"d{d}": text for d, text in enumerate(texts + texts[:3] * 10)})
    shares, reasons = choice.model().shares, " ".join(choice.recommendation.reasons)
    assert (choice.k, shares.index[-1]) == (4, "d89")
    assert shares.loc["d89"].tolist() == shares.loc["d2"].tolist()
    assert shares.max(axis=1).min() > 0.85
    assert sorted("".join({word[0] for word in row}) for row in choice.model().top_words().to_numpy()) == [*"abcd"]
    assert "boilerplate: by, publisher, reserved, rights" in reasons
    assert "documents had an earlier one's words" in reasons


def test_too_little_text_is_reported():
    choice = ldarepro.select(["wheat barley", "steel tax", "nurse doctor"])
    assert (choice.estimate.k, choice.recommendation.headline[:24]) == (1, "There is too little text")


def test_a_finished_search_is_not_run_again_and_a_damaged_model_is(five_sections, tmp_path, monkeypatch):
    counts, _, choice = five_sections
    ldarepro.select(counts, out=tmp_path)
    damaged = min(tmp_path.glob("models/*k003-model-*.npz"), key=lambda path: len(path.name))
    damaged.write_bytes(damaged.read_bytes()[:-9])
    refitted_ks, fit_consensus = [], consensus.fit_consensus
    monkeypatch.setattr(
        consensus,
        "fit_consensus",
        lambda counts, k, *args, **kwargs: refitted_ks.append(k) or fit_consensus(counts, k, *args, **kwargs),
    )
    rerun = ldarepro.select(counts, [*choice.agreement["k"], 29], out=tmp_path)
    assert sorted(refitted_ks) == [3, 29]
    pd.testing.assert_frame_equal(rerun.model(3).shares, choice.model(3).shares)


def test_noise_is_not_presented_as_an_answer():
    recommendation = ldarepro.select(
        np.random.RandomState(0).poisson(0.4, (100, 100)), range(2, 12), sweeps=500
    ).recommendation
    assert not recommendation.confident
    assert "no k to recommend" in recommendation.headline


@pytest.mark.parametrize("estimate", [None, 0, "no"])
def test_estimate_must_be_a_bool(six_topics, estimate):
    with pytest.raises(ValueError, match=f"estimate must be True or False, not {estimate!r}"):
        ldarepro.select(six_topics, [3], estimate=estimate)


def test_a_short_grid_scores_without_an_elbow(six_topics):
    choice = ldarepro.select(six_topics, [3, 6], sweeps=20, replicates=2, held_out=0.2)
    assert "confusion" not in choice.picks
    assert choice.picks["perplexity"] == 6
    assert choice.scores[["replicate", "k", "documents"]].to_numpy().tolist() == [
        [r, k, 120] for r in (0, 1) for k in (3, 6)
    ]
    assert choice.scores["final_digest"].is_unique
    np.testing.assert_allclose(choice.theta.sum(axis=1), np.ones(150))


def test_a_rerun_fits_only_what_is_new_and_never_serves_another_corpus(six_topics, tmp_path, fitted_ks):
    ldarepro.select(six_topics, [3, 6], sweeps=20, out=tmp_path)
    wider = ldarepro.select(six_topics, [3, 6, 9], sweeps=20, out=tmp_path)
    assert sorted(fitted_ks) == [3, 6, 9]
    pd.testing.assert_frame_equal(wider.scores, ldarepro.select(six_topics, [3, 6, 9], sweeps=20).scores)
    with pytest.raises(ValueError, match="priors=learned, but priors=paper was requested"):
        ldarepro.select(six_topics, [3], sweeps=20, out=tmp_path, priors="paper")
    with pytest.raises(ValueError, match=r"another corpus: .* cleaning options"):
        ldarepro.select(six_topics[1:], [3], sweeps=20, out=tmp_path)
    for changed in ({"seed": 1}, {"beta": 0.2}, {"held_out": 0.1}):
        with pytest.raises(ValueError, match=f"but {next(iter(changed))}=.* was requested"):
            ldarepro.select(**{"corpus": six_topics, "topics": [3], "sweeps": 20, "out": tmp_path} | changed)


def test_a_users_file_is_not_overwritten(six_topics, tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(ValueError, match="overwritten"):
        ldarepro.select(six_topics, [3], out=tmp_path)
    assert (tmp_path / "scores.csv").read_text() == "mine"


def test_the_command_writes_a_report_in_which_text_stays_text(tmp_path, capsys):
    texts = [
        f"{INJECTION_STRINGS[d % 4]} " + ("apple pear plum " if d % 2 else "iron zinc lead ") * 9 for d in range(4)
    ]
    pd.DataFrame({"id": [*INJECTION_STRINGS[:4], "-7"], "text": [*texts, ""]}).to_csv(tmp_path / "in.csv", index=False)
    directory = tmp_path / "out"
    assert (
        cli.main(["select", str(tmp_path / "in.csv"), "--topics", "2:3", "--sweeps", "50", "--out", str(directory)])
        == 0
    )
    assert "4 documents x" in capsys.readouterr().err

    summary, report = json.loads((directory / "summary.json").read_text()), (directory / "report.html").read_text()
    assert (summary["documents"], summary["dropped"]) == (4, [{"id": "-7", "reason": "empty"}])
    assert summary["words"] == len((directory / "vocabulary.txt").read_text().split())
    assert pd.read_csv(directory / "scores.csv")["k"].tolist() == [2, 3]
    assert pd.read_csv(directory / "document_topics.csv")["id"].tolist() == [
        *INJECTION_STRINGS[:2],
        "'=SUM(A1)",
        INJECTION_STRINGS[3],
    ]
    assert pd.read_csv(directory / "topic_words.csv").shape == (summary["words"], 1 + summary["k"])
    assert "&lt;script&gt;alert(1)" in report
    assert "{{ 7 * 191 }}" in report
    assert report.count("<script") == 1  # the template's
    assert "://" not in report


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--topics", "2:9"], "k = 9 is more than the corpus's 3 documents"),
        (["--topics", "1:2"], "k must be at least 2"),
        (["--topics", "2:99999999999"], "candidates"),
        (["--priors", "learned", "--beta", "0.1"], "both learned and given"),
        (["--held-out", "2"], "held_out must be a share"),
        (["--stop-words", "klingon"], "klingon"),
    ],
)
def test_bad_requests_fail_in_one_line_before_any_work(tmp_path, capsys, arguments, message):
    np.save(tmp_path / "counts.npy", np.ones((3, 20)))
    assert cli.main(["select", str(tmp_path / "counts.npy"), "--out", str(tmp_path / "out"), *arguments]) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("estimate", "k", "confident", "expected_text", "suggests_grid"),
    [
        (Estimate(40, 39, 41, True, "counted"), 40, True, "has 40 topics. Use k = 40", False),
        (Estimate(41, 40, 42, True, "counted"), 40, True, "nearest candidate is k = 40", True),
        (Estimate(150, 147, 153, True, "counted"), 100, False, "nearest candidate is k = 100", True),
        (Estimate(60, 30, math.inf, False, "extrapolated"), 60, False, "at least 30 topics, perhaps 60", False),
        (Estimate(24, 16, 32, False, "agreed", (5, 90)), 25, False, "peak at k = 5 and at k = 90", False),
        (Estimate(2, 2, 2, False, "agreed"), 5, False, "about 2 topics. The nearest candidate is k = 5", True),
        (Estimate(1, 1, math.inf, False, "too little text"), 5, False, "too little text", False),
    ],
)
def test_the_recommendation_follows_the_estimate_and_a_suggested_grid_ends_it(
    estimate, k, confident, expected_text, suggests_grid
):
    searched_ks = range(2, 101) if estimate.basis == "agreed" else []
    recommendation = build_recommendation(estimate, CANDIDATE_KS, searched_ks, max_k=1000)
    assert (recommendation.k, recommendation.confident, bool(recommendation.next_topics)) == (
        k,
        confident,
        suggests_grid,
    )
    assert expected_text in " ".join([recommendation.headline, *recommendation.reasons])
    if suggests_grid:
        rerun = build_recommendation(
            estimate, [int(k) for k in recommendation.next_topics.split(",")], searched_ks, max_k=1000
        )
        assert (rerun.k, rerun.next_topics) == (estimate.k, None)


@pytest.mark.parametrize("max_k", [2, 3, 9, 50, 10_000])
def test_default_candidates_are_always_allowed(max_k):
    for estimated_k in range(1, min(max_k, 300) + 1):
        ks = suggest_candidates(estimated_k, max_k)
        assert max(estimated_k, 2) in ks
        assert 2 <= ks[0] <= ks[-1] <= max_k
        assert min(max_k - 1, 8) <= len(ks) <= 20


def test_scores_wait_for_their_first_use_and_equal_those_of_a_stored_run(small_corpus, tmp_path, monkeypatch):
    stored = ldarepro.select(small_corpus.counts, [3, 4], estimate=False, sweeps=40, out=tmp_path)
    with monkeypatch.context() as patch:
        patch.delattr("ldarepro.runs.runner.run_jobs")
        deferred = ldarepro.select(small_corpus.counts, [3, 4], estimate=False, sweeps=40)
    pd.testing.assert_frame_equal(deferred.scores, stored.scores)
    assert deferred.picks == stored.picks
