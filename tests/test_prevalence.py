"""Group means, their intervals, clusters, and the figure."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure

from ldarepro.selection.analysis.clusters import Clusters, get_clusters
from ldarepro.selection.analysis.groups import build_groups
from ldarepro.selection.analysis.prevalence import compute_prevalence
from ldarepro.selection.report.figures import plot_by

TOPIC_MEANS = np.array([0.5, 0.3, 0.14, 0.05, 0.01])


def build_table(shares, groups, sources=None):
    metadata = pd.DataFrame({"x": groups, "speech": sources})
    shares = pd.DataFrame(shares).add_prefix("topic_")
    return compute_prevalence(shares, build_groups(metadata, "x"), get_clusters(metadata, metadata.index, None))


def sample_clustered_shares(rng, cluster_count):
    """Return shares with expectation TOPIC_MEANS, and each row's cluster. The clusters' sizes are unequal."""
    sources = np.repeat(np.arange(cluster_count), rng.geometric(1 / 8, cluster_count))
    cluster_means = rng.dirichlet(2 * TOPIC_MEANS, cluster_count)
    return (cluster_means[sources] + rng.dirichlet(TOPIC_MEANS / 2, len(sources))) / 2, sources


def compute_coverage(tables):
    table = pd.concat(tables)
    expected = table["topic"].str.removeprefix("topic_").astype(int).map(TOPIC_MEANS.item)
    return expected.between(table["low"], table["high"]).groupby(table["topic"].to_numpy()).mean()


def test_means_count_every_row_and_missing_values_form_a_group():
    shares = np.array([[0.9, 0.1]] * 3 + [[0.1, 0.9], [0.4, 0.6], [0.2, 0.8]])
    table = build_table(shares, ["a", "a", "a", "a", "b", None], [1, 1, 1, 2, 2, None])
    assert list(table) == [
        "topic",
        "group",
        "documents",
        "share",
        "low",
        "high",
        "column",
        "clusters",
        "cluster_column",
    ]
    assert table["topic"].tolist() == ["topic_0"] * 3 + ["topic_1"] * 3
    assert table["group"].tolist() == ["a", "b", "(missing)"] * 2
    assert table["share"].tolist() == pytest.approx([0.7, 0.4, 0.2, 0.3, 0.6, 0.8])
    assert (table["documents"].tolist(), table["clusters"].tolist()) == ([4, 1, 1] * 2, [2, 1, 1] * 2)
    assert (set(table["column"]), set(table["cluster_column"])) == ({"x"}, {"speech"})


@pytest.mark.parametrize("row", [[1.0, 0.0], [0.3, 0.7]])
@pytest.mark.parametrize("row_count", [1, 5, 49])
def test_identical_shares_get_an_interval_of_positive_width(row, row_count):
    table = build_table([row] * row_count, ["a"] * row_count)
    assert table.eval("0 <= low <= share <= high <= 1 + 1e-12 and low < high").all()


@pytest.mark.parametrize("group_size", [1, 5, 30, 200])
def test_intervals_cover_skewed_shares(group_size):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), group_size)
    tables = [build_table(rng.dirichlet(TOPIC_MEANS / 2, len(groups)), groups) for _ in range(30)]
    assert compute_coverage(tables).min() >= 0.9


@pytest.mark.parametrize("cluster_count", [1, 3, 20])
def test_intervals_cover_clustered_shares(cluster_count):
    rng = np.random.default_rng(0)
    samples = (sample_clustered_shares(rng, 20 * cluster_count) for _ in range(30))
    tables = [build_table(shares, sources // cluster_count, sources) for shares, sources in samples]
    assert compute_coverage(tables).min() >= 0.9


def test_a_few_large_clusters_get_intervals_as_narrow_as_a_clustered_regression():
    rng, codes = np.random.RandomState(0), np.arange(36).repeat(50)
    shares = pd.DataFrame(rng.dirichlet(np.full(20, 2.0), 36)[codes])
    groups = build_groups(pd.DataFrame({"x": codes % 2}), "x")
    table = compute_prevalence(shares, groups, Clusters("speech", codes))
    standard_errors = shares.iloc[::50].groupby(np.arange(36) % 2).sem()
    assert (table["high"] - table["low"]).mean() == pytest.approx(2 * 2.11 * standard_errors.mean(axis=None), rel=0.1)


def test_a_large_sample_agrees_with_a_clustered_regression():
    shares, sources = sample_clustered_shares(np.random.default_rng(0), 2000)
    table = build_table(shares, sources % 2, sources)
    for topic in range(3):
        fit = sm.OLS(shares[:, topic], np.eye(2)[sources % 2]).fit(cov_type="cluster", cov_kwds={"groups": sources})
        rows = table[table["topic"] == f"topic_{topic}"]
        np.testing.assert_allclose(rows["share"], fit.params)
        np.testing.assert_allclose(rows["high"] - rows["low"], np.ptp(fit.conf_int(), axis=1), rtol=0.02)


def test_comparing_the_sources_themselves_treats_rows_as_independent():
    metadata = pd.DataFrame({"book": ["a", "b"] * 50})
    shares = pd.DataFrame(np.random.default_rng(0).dirichlet(TOPIC_MEANS, 100))
    groups, clusters = build_groups(metadata, "book"), get_clusters(metadata, metadata.index, "book")
    pd.testing.assert_frame_equal(
        compute_prevalence(shares, groups, clusters), compute_prevalence(shares, groups, None)
    )


@pytest.mark.parametrize(
    ("value_counts", "expected"),
    [
        *[({name: 4}, name) for name in ["speech", "doc_id", "Document", "articleId", "Interview No.", "file_name"]],
        *[({name: 30}, None) for name in ["party", "year", "category", "speech_type", "article_year"]],
        ({"source": 3}, None),
        ({"source": 30}, "source"),
        ({"review": 2}, None),
        ({"review_id": 2}, "review_id"),
        ({"doc_id": 120}, None),
        ({"file": 1}, None),
        ({"interview": 40, "respondent": 20}, "respondent"),
        ({"file": 2, "doc_id": 40}, "doc_id"),
    ],
)
def test_a_source_column_is_detected_by_its_name(value_counts, expected):
    metadata = pd.DataFrame({name: np.arange(120) * count // 120 for name, count in value_counts.items()})
    clusters = get_clusters(metadata, metadata.index, None)
    assert (clusters and clusters.column) == expected
    assert get_clusters(metadata, metadata.index, "none") is None


@pytest.mark.parametrize(
    ("values", "expected"),
    [([f"state {n}" for n in range(30)], "x"), (["sport", "politics"], None), (range(1990, 2020), None)],
)
def test_a_source_column_is_detected_by_ids_that_number_its_pieces(values, expected):
    metadata = pd.DataFrame({"x": np.repeat(values, 3)})
    clusters = get_clusters(metadata, [f"{value}-{n}" for value in values for n in range(3)], None)
    assert (clusters and clusters.column) == expected


def test_rows_without_a_source_are_singleton_clusters():
    metadata = pd.DataFrame({"Team": ["a", None, "b", "a", " ", None]})
    column, codes = get_clusters(metadata, metadata.index, "team")
    assert (column, codes.tolist()) == ("Team", [0, 2, 1, 0, 3, 4])
    with pytest.raises(ValueError, match=r"no single column 'club' to cluster by.*'Team'"):
        get_clusters(metadata, metadata.index, "club")


def plot_groups(values):
    groups = build_groups(pd.DataFrame({"$x^$": values}), "$x^$")
    table = compute_prevalence(pd.DataFrame({"topic_1": np.linspace(0.1, 0.5, len(values))}), groups, None)
    figure = plot_by(table, {"topic_1": "1: wheat"}, groups, Figure)
    figure.draw_without_rendering()
    return figure


@pytest.mark.parametrize("values", [[2009, 2010, 2018, None], ["1 May 2020", "2 May 2020", "10 May 2020", None]])
def test_ordered_groups_are_drawn_on_a_true_axis(values):
    figure = plot_groups(values)
    line, missing = figure.axes[0].lines
    assert np.diff(line.get_xdata()).tolist() == [1, 8]
    assert missing.get_xdata()[0] > line.get_xdata()[-1]
    assert figure.axes[0].get_xticklabels()[-1].get_text() == "(missing)"
    assert figure.get_supxlabel() == "$x^$"


@pytest.mark.parametrize("values", [["$a^$", "b", None], [2020, 2020], [*range(20), "$a^$"]])
def test_the_figure_names_the_column_and_keeps_labels_as_text(values):
    assert "$x^$" in [text.get_text() for text in plot_groups(values).texts]
