"""`phrases`: which pairs are joined, in the corpus and in new documents."""

import pytest

from ldarepro import Cleaning, read_corpus

NOUNS = ["wheat", "barley", "oats", "rye", "maize", "rice", "beans", "peas"]


def build_texts(*passages):
    return [f"{passage} and the {noun} that we had" for passage in passages for noun in NOUNS]


def count_words(corpus, text):
    [counts] = Cleaning.from_json(corpus.cleaning.to_json()).count([text], corpus.vocabulary).toarray()
    return {word: count for word, count in zip(corpus.vocabulary, counts.tolist(), strict=True) if count}


@pytest.mark.parametrize("stem", [False, True])
def test_new_documents_get_the_phrases_of_the_corpus(stem):
    texts = [*build_texts("New York", "new york", "Social Security"), "York is new", "social securities"]
    corpus = read_corpus(texts, phrases=True, stem=stem)
    assert set(corpus.cleaning.phrases) == {"new york", "social security"}
    assert "Joined 2 phrases, such as new_york, social_security." in corpus.notes
    assert (corpus.cleaning.count(texts, corpus.vocabulary) != corpus.counts).nnz == 0
    assert count_words(corpus, "(NEW\nYORK's) New-York new. York") == {"new_york": 2, "new": 1, "york": 1}
    assert ("social_security" in count_words(corpus, "social securities")) == stem
    assert corpus.cleaning.count(["new", "", "york"], corpus.vocabulary).sum(axis=1).tolist() == [1, 0, 1]


@pytest.mark.parametrize("separator", [". ", ", ", ",", " (", " - ", "—", " 12 ", "\n\n", " of ", "” ", "/"])
def test_phrases_do_not_span_punctuation_numbers_or_stop_words(separator):
    texts = build_texts(f"New{separator}York")
    corpus = read_corpus(texts, phrases=True)
    assert corpus.cleaning.phrases == ()
    assert (corpus.counts != read_corpus(texts).counts).nnz == 0


def test_the_stronger_of_overlapping_pairs_is_joined():
    corpus = read_corpus(build_texts("president Ada Quill", "president"), phrases=True)
    assert corpus.cleaning.phrases == ("ada quill",)
    assert count_words(corpus, "President Ada Quill") == {"president": 1, "ada_quill": 1}


def test_frequent_independent_words_and_duplicate_texts_are_not_phrases():
    texts = [f"{first} {second} {third}" for first in NOUNS for second in NOUNS for third in NOUNS]
    assert read_corpus([*texts, *["purple goat"] * 9], phrases=True).cleaning.phrases == ()


def test_phrases_need_text():
    with pytest.raises(ValueError, match="phrases is for text"):
        read_corpus([["new", "york"], ["york"]], phrases=True)
