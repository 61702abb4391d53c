"""Labelling, merging and summarizing topics, and the tables that a selection saves for an article."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from samples import INJECTION_STRINGS, make_letters

import ldarepro
from ldarepro import cli
from ldarepro.metrics.topics import compute_npmi
from ldarepro.selection.analysis.differences import compute_differences
from ldarepro.selection.analysis.top_words import list_distinctive_words
from ldarepro.selection.analysis.topic_labels import load_labels
from ldarepro.selection.analysis.topic_summaries import truncate_text

LETTERS = make_letters()


@pytest.fixture(scope="module")
def choice():
    return ldarepro.select(LETTERS, [2, 3, 4], k=3, estimate=False, sweeps=1)


def test_labels_reach_every_table_and_figure_of_a_new_model(choice):
    model, expected = choice.model().rename_topics({2: "Trade"}), ["topic_1", "Trade", "topic_3"]
    assert list(model.shares) == list(model.transform(["cello"])) == list(model.top_words().index) == expected
    assert (
        model.by("desk")["topic"].unique().tolist()
        == model.estimate_effects("year")["topic"].unique().tolist()
        == expected
    )
    assert model.summarize_topics()["label"].tolist() == ["", "Trade", ""]
    for figure in model.plot_by("desk", [2]), model.plot_effects("year", topics=[2]):
        assert figure.axes[0].get_title("left") == "2: Trade"
    assert choice.model().topic_names[1] == "topic_2"


def test_a_merged_topic_is_the_sum_of_its_parts(choice):
    model = choice.model(4)
    merged = model.rename_topics({4: "Last"}).merge_topics([[4, 2]])
    assert merged.topic_names == ["topic_1", "Last", "topic_3"]
    np.testing.assert_allclose(merged.theta[:, 1], model.theta[:, [1, 3]].sum(axis=1))
    np.testing.assert_allclose(merged.topic_word_counts[1], model.topic_word_counts[[1, 3]].sum(axis=0))
    twice_merged = merged.merge_topics([[1, 3]])
    np.testing.assert_allclose(twice_merged.transform(LETTERS), model.merge_topics([[1, 3], [2, 4]]).theta, atol=1e-6)


@pytest.mark.parametrize(
    ("method", "argument", "message"),
    [
        ("rename_topics", {0: "a"}, "labelled topic"),
        ("rename_topics", {4: "a"}, "labelled topic"),
        ("rename_topics", {1: "a", 2: "a"}, "use merge_topics"),
        ("rename_topics", {1: "topic_2"}, "two topics would be named"),
        ("rename_topics", {1: "id"}, "must be text other than"),
        ("merge_topics", [1, 2], "lists of topics"),
        ("merge_topics", [[1, 2], [2, 3]], "topic 2 is in two groups"),
        ("get_top_documents", 0, "topic"),
    ],
)
def test_invalid_topics_and_labels_are_refused(choice, method, argument, message):
    with pytest.raises(ValueError, match=message):
        getattr(choice.model(), method)(argument)


@pytest.mark.parametrize(
    "content",
    [
        b'topic,label\n1,"Caf\xc3\xa9, bar"\n2,\n3,Tax\n',
        "Label;Topic\r\nCafé, bar;topic_1\r\n\r\n Tax ;3\r\n".encode("utf-8-sig"),
        "1\tCafé, bar\n3\tTax\n".encode("utf-16"),
        'topic,label,words\n1,"Café, bar","a, b"\n3,Tax,"c, d"\n'.encode(),
    ],
)
def test_a_file_of_labels_reads_as_people_save_it(tmp_path, content):
    (tmp_path / "labels.csv").write_bytes(content)
    assert load_labels(tmp_path / "labels.csv") == {1: "Café, bar", 3: "Tax"}


def test_the_summary_and_the_top_documents_equal_their_definitions(choice):
    model = choice.model()
    summary, top_documents = model.summarize_topics(), model.get_top_documents(2, count=70)
    assert summary.loc[2, "coherence"] == pytest.approx(compute_npmi(model.phi[[1]], choice.corpus.counts))
    phi = pd.DataFrame(model.phi.T)
    assert summary.loc[2, "exclusivity"] == pytest.approx((phi[1] / phi.sum(axis=1))[phi[1].nlargest(10).index].mean())
    assert top_documents["share"].tolist() == model.shares["topic_2"].nlargest(70).tolist()
    expected = LETTERS.set_index("id").loc[top_documents.index]
    assert top_documents[["text", "year"]].to_numpy().tolist() == expected[["text", "year"]].to_numpy().tolist()
    assert summary.loc[2, "typical_documents"].split("; ")[0] == top_documents.index[0]


def test_an_effect_is_checked_against_the_chains_and_the_neighbors(choice):
    model = pickle.loads(pickle.dumps(choice.model()))
    port, music = (int(model.transform([word]).to_numpy().argmax()) + 1 for word in ("ferry", "cello"))
    effect = model.estimate_effects("desk").set_index(["topic", "term"]).loc[f"topic_{port}", "desk[T.port]"]
    assert effect["estimate"] > 0.9
    assert effect[["chains_min", "chains_max"]].tolist() == pytest.approx([effect["estimate"]] * 2, abs=0.05)
    assert 0.3 < effect["neighbors_min"] <= effect["neighbors_max"] <= 1
    merged = model.apply_labels({port: "both", music: "both"}).estimate_effects("desk")
    assert (merged.query("topic == 'both' and term != 'Intercept'")["chains_min"] > 0.9).tolist() == [True, True]


def test_differences_compare_the_extreme_groups_in_descending_order():
    table = pd.DataFrame(
        [
            ("a", "x", 5, 0.5, 0.4, 0.6),
            ("a", "y", 7, 0.4, 0.3, 0.5),
            ("a", "(missing)", 1, 0.99, 0, 1),
            ("b", "x", 5, 0.1, 0.04, 0.14),
            ("b", "y", 7, 0.6, 0.57, 0.68),
        ],
        columns=["topic", "group", "documents", "share", "low", "high"],
    )
    differences = compute_differences(table)
    assert differences["group_highest"].to_dict() == {"b": "y", "a": "x"}
    assert differences.iloc[0][["difference", "low", "high"]].tolist() == pytest.approx([0.5, 0.45, 0.6])


def test_excerpts_end_at_a_word_and_map_labels_omit_a_word_of_every_topic():
    assert [truncate_text("one two three", length) for length in (6, 7, 13)] == ["one…", "one two…", "one two three"]
    assert list_distinctive_words(np.array([[900, 40, 0], [800, 0, 30]]), ["the", "tax", "ox"], 1) == [["tax"], ["ox"]]


def test_labels_are_refused_if_a_rerun_changes_the_topics_that_they_name(tmp_path, stub_figures):
    run = partial(ldarepro.select, LETTERS, estimate=False, sweeps=1, out=tmp_path)
    labels = {1: "First"}
    first = run([2, 3, 4], k=4)
    assert first.recommendation.k == 3
    assert "k = 4, as you asked" in repr(first) and "k = 4, as you asked" in first._repr_html_()
    with pytest.raises(ValueError, match="are for k = 4, but this run recommends k = 3"):
        run([2, 3, 4], labels=labels)
    with pytest.raises(ValueError, match="topics at k = 4 are not those in"):
        run([6], k=4, labels=labels)
    assert ldarepro.load_choice(tmp_path).model().shares.equals(first.model().shares)

    for k in 4, 3:
        np.testing.assert_array_equal(run([2, 3, 4], k=k, labels=labels).theta, first.model(k).theta)
    run([6], k=4)
    assert run([6], k=4, labels=labels).model().topic_names[0] == "First"


def test_the_command_saves_labels_effects_and_sources_and_apply_uses_them(tmp_path, stub_figures):
    speeches = LETTERS.assign(id=np.arange(120) % 40, text=LETTERS["text"] + ".").groupby("id")
    speeches.agg({"text": "\n\n".join}).to_csv(tmp_path / "in.csv")
    speeches.agg({"year": "first"})[::-1].to_csv(tmp_path / "years.csv")
    label = INJECTION_STRINGS[2]
    pd.DataFrame({"topic": [1, 3], "label": label}).to_csv(tmp_path / "labels.csv", index=False)
    out = tmp_path / "out"
    command = ["select", tmp_path / "in.csv", "--out", out, "--topics", "3", "--no-estimate", "--chunk-size", "28"]
    command += ["--metadata", tmp_path / "years.csv", "--labels", tmp_path / "labels.csv", "--effects"]
    assert cli.main([*map(str, command), "decade"]) == 1
    assert not out.exists()
    assert cli.main([*map(str, command), "year"]) == 0

    model, names = ldarepro.load_choice(out).model(), [f"'{label}", "topic_2"]
    documents, sources = pd.read_csv(out / "document_topics.csv"), pd.read_csv(out / "source_topics.csv", index_col=0)
    assert (len(documents), model.topic_names) == (120, [label, "topic_2"])
    assert documents["dominant_topic"].equals(documents[names].idxmax(axis=1))
    np.testing.assert_allclose(sources[names], documents.groupby("id")[names].mean(), atol=1e-6)  # equal lengths
    assert sources["year"].tolist() == speeches["year"].first().tolist()
    assert pd.read_csv(out / "topics.csv")["label"][0] == names[0]
    np.testing.assert_allclose(pd.read_csv(out / "effects.csv")["low"], model.estimate_effects("year")["low"])
    assert "left 2" in (methods := ldarepro.load_choice(out).methods) and "source_row" in methods
    for _ in range(2):
        assert cli.main(["apply", str(out), str(tmp_path / "in.csv"), "--out", str(tmp_path / "new.csv")]) == 0
    np.testing.assert_allclose(pd.read_csv(tmp_path / "new.csv")[names], documents[names], atol=1e-6)
