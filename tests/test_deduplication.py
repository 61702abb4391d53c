"""Duplicates and boilerplate: what is removed, what is kept, and that every row has shares from its own words."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from samples import SUBJECTS, make_letters, make_story_counts

import ldarepro
from ldarepro.estimator.deduplication import DeduplicatedCorpus
from ldarepro.validation import check_count_matrix

FOOTER = (
    "NOTICE: This message is meant for its addressee alone, and may hold confidential material. If it reached you by "
    "mistake, kindly tell the sender, erase every copy from your computer, and forward it to nobody. Opinions are the "
    "writer's own, and bind neither the company nor its partners."
)
OTHER_FOOTER = (
    "Before printing this page, consider the forests. Our offices run on wind power, our couriers ride bicycles, and "
    "our canteen buys its vegetables from growers within twenty miles of headquarters."
)
NOTICE = "The full report was withdrawn on {} for legal reasons and cannot be shown."


def make_texts(count=300, length=6, seed=0):
    """Return short texts without final punctuation. Text i is on subject i % 3."""
    rng, subjects = np.random.RandomState(seed), [words.split() for words in SUBJECTS.values()]
    return [" ".join(rng.choice(subjects[index % 3], length)) for index in range(count)]


def assert_same_counts(actual, expected):
    assert (actual.vocabulary, actual.ids) == (expected.vocabulary, expected.ids)
    assert (actual.counts != expected.counts).nnz == 0


def select_three_topics(corpus, **options):
    return ldarepro.select(corpus, [3], estimate=False, sweeps=1, **options)


@pytest.mark.parametrize(
    "add_boilerplate",
    [
        pytest.param(lambda index, text: f"{text} {FOOTER}", id="footer on all"),
        pytest.param(lambda index, text: f"{text} {FOOTER}" if index < 100 else text, id="on a third"),
        pytest.param(lambda index, text: f"{text} {FOOTER}" if index % 3 else text, id="on two subjects"),
        pytest.param(lambda index, text: f"{text} {FOOTER}" if index < 6 else text, id="on six"),
        pytest.param(lambda index, text: f"{FOOTER.upper()}\n{text}", id="header in capitals"),
        pytest.param(lambda index, text: f"{text} {(FOOTER, OTHER_FOOTER)[index % 2]}", id="two footers"),
        pytest.param(lambda index, text: f"{OTHER_FOOTER} {text} {FOOTER * (index % 2)}", id="header and footer"),
        pytest.param(lambda index, text: f"{text} {FOOTER if index else FOOTER[:81]}", id="one truncated"),
    ],
)
def test_boilerplate_leaves_the_counts_of_the_clean_texts(add_boilerplate):
    texts = make_texts()
    with_boilerplate = [add_boilerplate(index, text) for index, text in enumerate(texts)]
    corpus = ldarepro.read_corpus(with_boilerplate, stop_words="en")
    assert_same_counts(corpus, ldarepro.read_corpus(texts, stop_words="en"))
    assert any("boilerplate" in line for line in corpus.summary())
    restored = ldarepro.Cleaning.from_json(corpus.cleaning.to_json())
    assert (restored.count(with_boilerplate[:1], [*corpus.vocabulary, "message"]).sum()) == 6


def test_a_short_notice_with_a_varying_date_is_removed_from_one_percent_of_the_texts():
    texts = make_texts(1000, length=40)
    texts[:10] = make_texts(10, length=8)
    with_notice = [f"{text}. {NOTICE.format(f'{index + 1}.3.2020')}" for index, text in enumerate(texts[:10])]
    assert_same_counts(ldarepro.read_corpus(with_notice + texts[10:], stop_words="en"), ldarepro.read_corpus(texts))


@pytest.mark.parametrize(
    "repeated_texts",
    [
        pytest.param([FOOTER] * 50, id="exact duplicates"),
        pytest.param([f"{FOOTER} Yours, {name}" for name in SUBJECTS["music"].split()], id="form letters"),
        pytest.param([FOOTER] * 50 + [f"{text} {FOOTER}" for text in make_texts(9, 40, 1)], id="mostly verbatim"),
        pytest.param([f"{text}. {FOOTER} {OTHER_FOOTER}" for text in make_texts(8, 6, 1)], id="syndicated article"),
        pytest.param([f"A bill to amend the fisheries act of the state to {text}" for text in make_texts(30, 12, 1)]),
        pytest.param(["harbour " * 30 + text for text in make_texts(30, 30, 1)], id="rebuilt from counts"),
    ],
)
def test_repeated_content_is_not_boilerplate(repeated_texts):
    assert ldarepro.read_corpus(make_texts(length=40) + repeated_texts).cleaning.boilerplate == ()


@pytest.mark.parametrize("footer_count", [100, 300])
def test_a_footer_in_counts_does_not_make_short_documents_duplicates(footer_count):
    counts = ldarepro.read_corpus(make_texts()).counts
    footers = np.outer(np.arange(300) < footer_count, np.ones(80, int))
    actual = DeduplicatedCorpus.from_counts(check_count_matrix(np.hstack([counts.toarray(), footers])))
    assert actual.rows.tolist() == DeduplicatedCorpus.from_counts(counts).rows.tolist()


def test_many_near_duplicates_in_counts_are_not_boilerplate():
    counts = ldarepro.generate(3, 0.1, 0.1, 40, 400, 80).counts.toarray()
    edited = counts[0] + np.eye(60, 400, dtype=int)
    deduplicated = DeduplicatedCorpus.from_counts(check_count_matrix(np.vstack([counts, edited])))
    assert deduplicated.spans == []
    assert deduplicated.duplicate_count > 55


def test_documents_that_differ_only_in_pruned_words_are_not_duplicates(tmp_path):
    bills = [f"Suspend the duty on {first}{second}ium" for first in "bcdfg" for second in "aeiou"]
    corpus = ldarepro.read_corpus([*make_letters()["text"], *bills, bills[0]], max_words=32)
    model = select_three_topics(corpus, out=tmp_path).model()
    assert model.unique_rows.tolist() == list(range(145))
    assert select_three_topics(ldarepro.load_choice(tmp_path).corpus).model().unique_rows.tolist() == list(range(145))
    assert len(select_three_topics(corpus.counts).model().unique_rows) == 121


def test_stored_models_are_not_reused_for_other_duplicates(tmp_path):
    bills = [f"Suspend the duty on {first}{second}ium" for first in "bcdfg" for second in "aeiou"]
    corpus = ldarepro.read_corpus([*make_letters()["text"], *bills])
    select_three_topics(corpus.counts, out=tmp_path)
    np.testing.assert_array_equal(select_three_topics(corpus, out=tmp_path).theta, select_three_topics(corpus).theta)


def test_a_near_duplicate_has_shares_from_its_own_words():
    data = ldarepro.generate(3, 0.01, 0.1, 60, 400, 80)
    counts, absent_topic = data.counts.toarray(), data.theta[0].argmin()
    edited = counts[0].copy()
    # A word that the document's topic also uses would be ambiguous.
    is_unused = ~counts[data.theta.argmax(axis=1) == data.theta[0].argmax()].any(axis=0)
    edited[(data.phi[absent_topic] * is_unused).argmax()] += 4
    model = select_three_topics(np.vstack([counts, edited])).model()
    assert model.unique_rows[-1] == 59
    assert (model.theta[-1] - model.theta[0]).max() == pytest.approx(4 / edited.sum(), rel=0.25)


def test_every_duplicate_counts_in_its_group(tmp_path):
    table = make_letters()
    table["group"] = ["A", "A", "B", "B"] * 30
    table = pd.concat([table, table.iloc[[0] * 100]], ignore_index=True).drop(columns="id")
    model = select_three_topics(table, by="group", out=tmp_path).model()
    expected = pd.read_csv(tmp_path / "document_topics.csv").groupby("group")[model.topic_names].mean()
    actual = pd.read_csv(tmp_path / "topics_by.csv")
    np.testing.assert_allclose(actual.pivot(index="group", columns="topic", values="share"), expected, atol=1e-7)
    assert actual["documents"].tolist()[:2] == [160, 60]


def test_short_training_documents_get_the_same_shares_from_transform():
    rng, words = np.random.RandomState(0), " ".join(SUBJECTS.values()).split()
    texts = [f"{text} {rng.choice(words)} {rng.choice(words)}" for text in make_texts(length=2)]
    choice = ldarepro.select(texts, [3, 9], estimate=False, sweeps=1)
    for k in choice.candidates:
        np.testing.assert_allclose(choice.model(k).transform(texts), choice.model(k).shares, atol=1e-6)


@given(arrays(int, (12, 4), elements=st.integers(0, 2)).filter(np.any))
def test_short_documents_are_duplicates_only_if_they_are_equal(counts):
    deduplicated = DeduplicatedCorpus.from_counts(check_count_matrix(counts))
    rows = [tuple(row) for row in counts if row.any()]
    assert deduplicated.spans or deduplicated.counts.shape[0] == len(set(rows))
    if not deduplicated.spans:
        restored = deduplicated.counts.toarray()[deduplicated.rows[deduplicated.rows >= 0]]
        assert restored.tolist() == np.array(rows)[:, deduplicated.words].tolist()
    assert (deduplicated.rows < 0).tolist() == (counts.sum(axis=1) == 0).tolist()


def test_an_edited_document_is_a_duplicate_and_a_document_on_the_same_subject_is_not():
    counts = ldarepro.generate(2, 0.01, 0.1, 100, 400, 80).counts.toarray()
    edited = counts[:30] + np.eye(30, 400, dtype=int)
    assert DeduplicatedCorpus.from_counts(check_count_matrix(np.vstack([counts, edited]))).rows.tolist() == [
        *range(100),
        *range(30),
    ]
    assert DeduplicatedCorpus.from_counts(ldarepro.generate(2, 0.01, 1, 100, 30, 2000).counts).duplicate_count == 0


@pytest.mark.parametrize(
    ("rows", "span_counts", "is_boilerplate"),
    [
        (np.arange(240), [1, 1, 2, 1], True),
        (np.arange(80), [1, 1, 1, 1, 1], True),
        (np.arange(0, 240, 3), [1, 1, 1, 1, 1], False),  # all of one section, so it is part of that subject
        (np.arange(240), [1, 1, 1], False),
        (np.arange(9), [1, 1, 1, 1, 1], False),
    ],
)
def test_a_span_is_boilerplate_only_if_long_frequent_and_independent_of_subject(rows, span_counts, is_boilerplate):
    counts, _, _ = make_story_counts()
    span_columns = np.zeros((len(counts), len(span_counts)), int)
    span_columns[rows] = span_counts
    extended_counts = np.hstack([counts, span_columns])
    assert (
        DeduplicatedCorpus.from_counts(check_count_matrix(extended_counts)).counts.toarray().tolist()
        == (counts if is_boilerplate else extended_counts).tolist()
    )


def test_common_words_of_long_documents_are_not_boilerplate():
    assert DeduplicatedCorpus.from_counts(ldarepro.generate(3, 1, 1, 200, 60, 300).counts).spans == []
