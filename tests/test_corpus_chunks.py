"""`chunk_size`: where documents are cut, and what the chunks mean for clusters, new documents and embeddings."""

import numpy as np
import pandas as pd
import pytest

from ldarepro import Cleaning, read_corpus
from ldarepro.corpus.new_documents import count_new_documents
from ldarepro.selection.analysis.clusters import get_clusters
from ldarepro.selection.embeddings import drop_empty_documents

SENTENCE = "Farmers sold wheat to Mr. Lee today. "  # 7 words
TABLE = pd.DataFrame({"id": list("abcd"), "chunk": list("wxyz"), "text": [SENTENCE * 6, "", SENTENCE, SENTENCE * 4]})


@pytest.mark.parametrize(
    ("unit", "chunk_size"),
    [
        (SENTENCE, 11),
        (SENTENCE * 3 + "\r\n\r\n", 17),
        ("Farmers sold\nwheat and\nbarley today. ", 10),
        ("“政府讨论了经济问题。”", 9),
        ("今日は天気がいいです。", 10),
        ('<a href="x" title="two words">wheat</a> ', 3),
        ("har-\nbour ", 3),
    ],
)
def test_cuts_are_at_the_strongest_boundary(unit, chunk_size):
    chunks = read_corpus([unit * 12], chunk_size=chunk_size).texts
    assert len(chunks) > 2
    assert "".join(chunks) == unit * 12
    assert all(chunk.replace(unit, "") == "" for chunk in chunks)


def test_chinese_without_punctuation_is_cut_between_words():
    corpus = read_corpus(["政府经济问题" * 20], chunk_size=7)
    assert len(corpus.ids) > 5
    assert dict(zip(corpus.vocabulary, corpus.counts.sum(axis=0), strict=True)) == {"政府": 20, "经济": 20, "问题": 20}


@pytest.mark.parametrize("chunk_size", [1, 2, 5, 20])
def test_no_word_is_lost_and_no_chunk_is_tiny(chunk_size):
    rng = np.random.default_rng(0)
    words = ["wheat", "Barley", "Oats.", "rye\n\n"]
    tokens = [rng.choice(words, length, p=[0.7, 0.2, 0.07, 0.03]).tolist() for length in range(chunk_size, 70)]
    for source in tokens, list(map(" ".join, tokens)):
        corpus = read_corpus(source, chunk_size=chunk_size)
        assert " ".join(corpus.texts).split() == " ".join(map(" ".join, tokens)).split()
        assert all(chunk_size / 2 <= len(text.split()) <= 1.5 * chunk_size for text in corpus.texts)


def test_chunks_keep_the_id_and_metadata_of_their_source():
    corpus = read_corpus(TABLE, chunk_size=14)
    assert corpus.ids == list("aaacdd")
    assert corpus.metadata.to_dict("list") == {
        "chunk_original": list("wwwyzz"),
        "source_row": [1, 1, 1, 3, 4, 4],
        "chunk": [1, 2, 3, 1, 1, 2],
    }
    assert (corpus.dropped, corpus.dropped_rows) == ([("b", "empty")], [3])


@pytest.mark.parametrize(
    ("source", "chunk_size"), [(np.ones((2, 2)), 5), ("absent.csv", 0), ("absent.csv", 2.5), ("absent.csv", True)]
)
def test_counts_and_invalid_sizes_are_refused(source, chunk_size):
    with pytest.raises(ValueError, match="chunk_size"):
        read_corpus(source, chunk_size=chunk_size)


def test_a_footer_that_fills_a_chunk_is_boilerplate():
    rng = np.random.default_rng(0)
    words = [f"crop{letter}" for letter in "abcdefghijklmnop"]
    footer = "Recipients must destroy every copy received through clerical error"
    texts = [f"{' '.join(rng.choice(words, 18))}.\n\n{footer}." for _ in range(10)]
    corpus = read_corpus(texts, chunk_size=9)
    assert corpus.cleaning.boilerplate == (footer.lower(),)
    assert corpus.vocabulary == words


def test_new_documents_are_cut_once():
    corpus = read_corpus(TABLE.drop(index=1), chunk_size=14)
    cleaning = Cleaning.from_json(corpus.cleaning.to_json())
    for source in TABLE.drop(index=1), read_corpus(TABLE.drop(index=1)), corpus:
        new = count_new_documents(source, cleaning, corpus.vocabulary, corpus.text_columns, corpus.metadata.columns)
        assert list(new.ids) == corpus.ids
        assert new.metadata.to_dict("list") == corpus.metadata.to_dict("list")
        assert (new.counts != corpus.counts).nnz == 0


@pytest.mark.parametrize(
    ("columns", "expected_column", "expected_codes"),
    [
        ({"party": list("xxyy")}, "source_row", [0, 1, 2, 3]),
        ({"speech_id": ["s", "t", None, None]}, "source_row", [0, 1, 2, 3]),
        ({"speech_id": list("sstt")}, "speech_id", [0, 0, 1, 1]),
        ({"speech_id": ["s", "s", "t", None]}, "speech_id", [0, 0, 1, 2]),
    ],
)
def test_chunks_are_clustered_by_their_largest_source(columns, expected_column, expected_codes):
    corpus = read_corpus(pd.DataFrame({"text": [SENTENCE * 2] * 4, **columns}), id_column="none", chunk_size=7)
    clusters = get_clusters(corpus.metadata, corpus.ids, None)
    assert clusters.column == expected_column
    assert clusters.codes.tolist() == np.repeat(expected_codes, 2).tolist()


def test_embeddings_have_a_row_for_each_chunk():
    corpus = read_corpus(TABLE, chunk_size=14)
    vectors = np.arange(7)[:, None]
    assert drop_empty_documents(vectors, corpus).ravel().tolist() == [0, 1, 2, 4, 5, 6]
    assert drop_empty_documents(vectors[:6], corpus).ravel().tolist() == [0, 1, 2, 3, 4, 5]
    with pytest.raises(ValueError, match=r"has 4 rows, .* embed the 6 chunks in corpus.texts"):
        drop_empty_documents(vectors[:4], corpus)
    with pytest.raises(ValueError, match="could be those of the chunks or of the documents"):
        drop_empty_documents(vectors[:2], read_corpus([SENTENCE * 2, ""], chunk_size=7))
