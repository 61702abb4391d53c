"""`select` with a user's document embeddings."""

import numpy as np
import pandas as pd
import pytest
import reference
from samples import make_letters, make_story_counts

import ldarepro
from ldarepro import cli


def make_vectors(labels, noise=0.1):
    return np.eye(labels.max() + 1)[labels] + np.random.RandomState(0).normal(0, noise, (len(labels), labels.max() + 1))


def test_embeddings_improve_the_topics_and_new_documents_need_only_words():
    counts, sections, _ = make_story_counts(sections=8, n_docs=320, length=3)
    models = [
        ldarepro.select(counts, [8], estimate=False, sweeps=1, embeddings=vectors).model()
        for vectors in (None, make_vectors(sections))
    ]
    plain, guided = (reference.compute_adjusted_mutual_information(m.theta.argmax(axis=1), sections) for m in models)
    assert guided > plain + 0.1
    np.testing.assert_allclose(models[1].transform(counts), models[1].theta, atol=1e-6)


def test_embeddings_decide_between_levels():
    counts, sections, stories = make_story_counts(sections=3, each=3, n_docs=270, length=12)
    ks = [
        ldarepro.select(counts, [3, 9], estimate=False, sweeps=1, embeddings=make_vectors(labels)).k
        for labels in (sections, stories)
    ]
    assert ks == [3, 9]


def test_rows_are_those_of_the_documents_as_read(tmp_path, stub_figures):
    letters = make_letters(60)
    vectors = make_vectors(pd.factorize(letters["desk"])[0])
    options = {"topics": [3], "estimate": False, "sweeps": 1}
    expected = ldarepro.select(letters["text"].tolist(), embeddings=vectors, **options).theta

    # An empty document, one of stop words and a duplicate each have a vector that must be ignored.
    texts = ["", *letters["text"][:9], "the and", letters["text"][0], *letters["text"][9:]]
    padded = np.insert(vectors, [0, 9, 9], 1000, axis=0)
    choice = ldarepro.select(texts, embeddings=padded, out=tmp_path, **options)
    np.testing.assert_allclose(np.delete(choice.theta, 9, axis=0), expected)
    assert ldarepro.load_choice(tmp_path).corpus.dropped_rows == [0, 10]
    with pytest.raises(ValueError, match=r"has 61 rows, .* 63 documents that were read, including the 2 with no words"):
        ldarepro.select(texts, embeddings=padded[2:], **options)


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        (np.ones(3), r"of shape \(3,\)"),
        (np.ones((3, 0)), r"of shape \(3, 0\)"),
        (np.ones((2, 3)), "has 2 rows"),
        ([["a"]] * 3, "must be real numbers"),
        ([[1], [np.nan], [np.inf]], "in 2 rows, from index 1"),
    ],
)
def test_invalid_embeddings_are_refused_before_any_work(tmp_path, vectors, message):
    with pytest.raises(ValueError, match=message):
        ldarepro.select(np.ones((3, 5)), embeddings=vectors, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_command_reads_a_file_whose_vectors_are_part_of_the_identity(tmp_path, capsys, stub_figures):
    counts, sections, _ = make_story_counts(n_docs=60)
    np.save(tmp_path / "counts.npy", counts)
    command = ["select", str(tmp_path / "counts.npy"), "--out", str(tmp_path / "out"), "--sweeps", "1"]
    option = ["--embeddings", str(tmp_path / "vectors.npy")]
    np.save(option[1], make_vectors(sections))
    assert [cli.main(command + option), cli.main(command + option), cli.main(command)] == [0, 0, 1]
    assert "but embeddings=None was requested" in capsys.readouterr().err
    assert "and by their embeddings" in ldarepro.load_choice(tmp_path / "out").methods
    np.save(option[1], make_vectors(sections, noise=0.2))
    assert cli.main(command + option) == 1
    assert "was created with embeddings=" in capsys.readouterr().err
    np.save(option[1], np.array([[{}]]))
    assert cli.main(command + option) == 1
    assert "is not a .npy file of numbers" in capsys.readouterr().err
