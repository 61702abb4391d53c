"""Formulas, the effects of covariates, and their figure."""

import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from matplotlib.figure import Figure
from scipy import stats
from statsmodels.stats.multitest import multipletests

from ldarepro.selection.analysis.clusters import Clusters
from ldarepro.selection.analysis.effects import estimate_contrasts, estimate_effects
from ldarepro.selection.analysis.formulas import build_design
from ldarepro.selection.report.effects_figure import plot_effects, rank_topics

ROW_COUNT = 120


@pytest.fixture
def metadata():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "party": rng.choice(["Whig", "Democratic", "Republican"], ROW_COUNT),
            "treatment": np.arange(ROW_COUNT) // 4 % 2,
            "age": rng.uniform(20, 80, ROW_COUNT),
            "wave": rng.choice([2, 10, 11], ROW_COUNT),
        }
    )


@pytest.fixture
def shares(metadata):
    """`treatment` moves share from c to a, and `age` raises b."""
    means = np.column_stack([2 + 6 * metadata["treatment"], metadata["age"] / 5, 8 - 6 * metadata["treatment"]])
    weights = np.random.default_rng(1).gamma(np.column_stack([means, np.ones(ROW_COUNT)]))
    return pd.DataFrame(weights / weights.sum(axis=1, keepdims=True), columns=list("abcd"))


def fit_effects(metadata, shares, formula, clusters=None, concentrations=None):
    design = build_design(metadata, formula, None, clusters)
    return estimate_effects(design, shares, concentrations, {}).set_index(["topic", "term"])


@pytest.mark.parametrize(
    "formula", ["party * age", "~ (party + treatment) * age - party:age", "C(wave) + bs(age, df=5)", "party:age + wave"]
)
def test_estimates_and_errors_equal_statsmodels(metadata, shares, formula):
    expected = smf.ols(f"a ~ {formula.lstrip('~')}", metadata.join(shares)).fit(cov_type="HC2")
    actual = fit_effects(metadata, shares, formula).loc["a"]
    assert sorted(actual.index) == sorted(expected.params.index)
    np.testing.assert_allclose(actual["estimate"], expected.params[actual.index])
    np.testing.assert_allclose(actual["std_error"], expected.bse[actual.index])


def test_equal_clusters_in_equal_groups_give_the_t_test_of_their_means(metadata, shares):
    codes = np.arange(ROW_COUNT) // 4
    means = shares["b"].groupby(codes).mean()
    expected = stats.ttest_ind(means[1::2], means[::2])
    actual = fit_effects(metadata, shares, "treatment", Clusters("speech", codes)).loc["b", "treatment"]
    np.testing.assert_allclose(actual[["p_value", "low", "high"]], [expected.pvalue, *expected.confidence_interval()])


def test_adjusted_p_values_are_holm_within_a_term(metadata, shares):
    for _, rows in fit_effects(metadata, shares, "party + age").groupby("term"):
        np.testing.assert_allclose(rows["p_adjusted"], multipletests(rows["p_value"], method="holm")[1])


def test_error_is_that_of_posterior_draws_if_residuals_are_zero(metadata):
    shares = pd.DataFrame({"a": 0.2 + 0.3 * metadata["treatment"]})
    draws = np.random.default_rng(0).beta(9 * shares, 9 * (1 - shares), (ROW_COUNT, 4000))
    expected = np.polyfit(metadata["treatment"], draws, 1)[0].std()
    actual = fit_effects(metadata, shares, "treatment", concentrations=np.full(ROW_COUNT, 9))
    assert actual.loc["a", "treatment"]["std_error"] == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize(
    ("cluster_count", "cluster_size", "group_size", "alpha", "token_count"),
    [(300, 1, 150, 0.5, 9), (600, 1, 60, 0.03, 40), (8, 20, 4, 2, 40), (200, 5, 30, 0.1, 40)],
    ids=["short documents", "rare topics in a small group", "few clusters", "few clusters in one group"],
)
def test_false_positive_rate_is_near_the_level(cluster_count, cluster_size, group_size, alpha, token_count):
    rng, topic_count = np.random.default_rng(0), 10
    codes = np.arange(cluster_count).repeat(cluster_size)
    design = build_design(pd.DataFrame({"x": codes < group_size}), "x", None, Clusters("speech", codes))
    theta = rng.dirichlet([alpha] * topic_count, (300, cluster_count))[:, codes]
    concentration = token_count + alpha * topic_count
    shares = np.hstack((rng.multinomial(token_count, theta) + alpha) / concentration)
    result = estimate_contrasts(design, shares, np.full(len(codes), concentration), np.eye(2)[1:])
    assert 0.03 <= np.mean(result.p_value < 0.05) <= 0.07
    assert np.array_equal(result.p_value < 0.05, (result.low > 0) | (result.high < 0))


def test_alternatives_are_matched_by_correlation(metadata, shares):
    values = shares.to_numpy()
    split = np.column_stack([values[:, 1:], 0.5 * values[:, 0], np.zeros(ROW_COUNT)])
    alternatives = {"chains": iter([values[:, ::-1], split]), "neighbors": []}
    table = estimate_effects(build_design(metadata, "treatment", None, None), shares, None, alternatives)
    assert list(table) == [
        *["topic", "term", "estimate", "std_error", "low", "high", "p_value", "p_adjusted"],
        *["chains_min", "chains_max", "neighbors_min", "neighbors_max"],
    ]
    row = table.set_index(["topic", "term"]).loc["a", "treatment"]
    np.testing.assert_allclose(row[["chains_min", "chains_max"]], [row["estimate"] / 2, row["estimate"]])
    assert table["neighbors_min"].isna().all()


def test_saved_text_gives_the_result_of_clean_values(metadata, shares):
    dates = pd.Series(pd.date_range("2020-01-01", periods=ROW_COUNT, freq="5D"))
    clean = pd.DataFrame({"pid.rep": metadata["age"].round(1), "sent on": dates})
    saved = pd.DataFrame(
        {"pid.rep": clean["pid.rep"].astype(str).str.replace(".", ","), "sent on": dates.dt.strftime("%d/%m/%Y")}
    )
    saved.iloc[0, 0], saved.iloc[1, 1] = "NA", ""
    formula = "log(pid.rep) + s(`sent on`)"
    pd.testing.assert_frame_equal(fit_effects(saved, shares, formula), fit_effects(clean[2:], shares[2:], formula))
    design = build_design(saved, formula, None, None)
    assert design.row_count == ROW_COUNT - 2
    assert "118 documents (2 with a missing value left out)" in design.describe()


def test_spline_of_a_column_with_ties_has_full_rank():
    design = build_design(pd.DataFrame({"year": [2000] * 100 + [*range(2001, 2006)] * 2}), "s(year)", None, None)
    assert len(design.coefficient_names) == 6


def test_names_and_values_are_not_evaluated():
    design = build_design(pd.DataFrame({"1 / 0": ["exit()", "1 / 0"] * 5}), "`1 / 0`", None, None)
    assert design.coefficient_names == ["Intercept", "1 / 0[T.exit()]"]


def test_level_with_one_cluster_has_no_error(shares):
    codes = np.arange(ROW_COUNT) // 4
    metadata = pd.DataFrame({"party": np.where(codes == 0, "z", np.where(codes % 2, "x", "y"))})
    table = fit_effects(metadata, shares, "party", Clusters("speech", codes)).loc["a"]
    assert table["p_adjusted"].isna().tolist() == table["std_error"].isna().tolist() == [False, False, True]


def test_clusters_are_ignored_if_they_are_compared(metadata):
    assert build_design(metadata, "party", None, Clusters("party", pd.factorize(metadata["party"])[0])).clusters is None


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("party + income", "'income'.*'party', 'treatment'"),
        ("age + months", "singular: 'months' is determined by 'age'"),
        ("constant", "one value"),
        ("log(party)", "need numbers"),
        ("log(treatment)", "positive"),
        ("bs(wave, df=5)", "from 1 to 2"),
        ("C(age)", "needs more documents"),
        ("C(age) * party", "more than 250 coefficients"),
        ("treatment", "too few clusters"),
        ("age - age", "no term"),
        *[
            (formula, "is not valid")
            for formula in ["", "age +", "(age", "age party", "a ~ age", "age - 1", "age ** 2", "print(age)", "`age"]
        ],
    ],
)
def test_invalid_formula_is_refused(metadata, formula, message):
    metadata = metadata.assign(months=12 * metadata["age"], constant=1)
    with pytest.raises(ValueError, match=message):
        build_design(metadata, formula, None, Clusters("site", metadata["treatment"].to_numpy()))


def test_topics_are_ranked_by_the_term(metadata, shares):
    design = build_design(metadata, "treatment + s(age)", None, None)
    assert set(rank_topics(design, shares, None)[:2]) == {"a", "c"}
    assert rank_topics(design, shares, "age")[0] == "b"
    with pytest.raises(ValueError, match=r"no term 'party'.*'treatment', 'age'"):
        rank_topics(design, shares, "party")


@pytest.mark.parametrize("term", ["treatment", "party[T.Whig]"])
def test_forest_plot_shows_the_table_in_order(metadata, shares, term):
    titles = {name: f"{name} $^$ " + "word " * 12 + "end" for name in shares}
    figure = plot_effects(build_design(metadata, "treatment + party", None, None), shares, None, term, titles, Figure)
    expected = fit_effects(metadata, shares, "treatment + party").xs(term, level="term")["estimate"]
    expected = expected.sort_values(ascending=False)
    (axes,) = figure.axes
    np.testing.assert_allclose(axes.lines[0].get_xdata(), 100 * expected)
    labels = [label.get_text().replace("\n", " ") for label in axes.get_yticklabels()]
    assert labels == [titles[name] for name in expected.index]
    figure.savefig(io.BytesIO(), format="svg")


def test_curves_are_predictions_for_each_level(metadata, shares):
    design = build_design(metadata, "party * age + treatment", None, None)
    figure = plot_effects(design, shares, None, "age", {"b": "B", "a": "A"}, Figure)
    expected = smf.ols("b ~ party * age + treatment", metadata.join(shares)).fit()
    for line, party in zip(figure.axes[0].lines, ["Democratic", "Republican", "Whig"], strict=True):
        profile = pd.DataFrame({"age": line.get_xdata(), "party": party, "treatment": 0})
        np.testing.assert_allclose(line.get_ydata(), expected.predict(profile))


def test_dates_are_plotted_as_dates(shares):
    dates = pd.date_range("2019-12-30", periods=ROW_COUNT)
    design = build_design(pd.DataFrame({"date": dates}), "date", None, None)
    grid = plot_effects(design, shares, None, None, {"a": "A"}, Figure).axes[0].lines[0].get_xdata()
    assert (grid[0], grid[-1]) == (dates[0], dates[-1])
