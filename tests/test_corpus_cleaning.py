"""`Cleaning`: counting, serialization and new documents."""

# ruff: noqa: RUF001

import json
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ldarepro import read_corpus
from ldarepro.corpus.text.cleaning import Cleaning
from ldarepro.corpus.text.languages import load_stop_list
from ldarepro.corpus.text.normalize import normalize_texts
from ldarepro.corpus.text.tokenize import fold_case, normalize_token, tokenize_text
from ldarepro.corpus.text.word_boundaries import WordBoundaries

TEXT_FRAGMENTS = ["the", "The", "being", "beings", "Oxen", "study", "studies", "Işık", "ışık", "ss", "l'", "U.S."]
TEXT_FRAGMENTS += "İßé.-'@&<>4\n   "
RANDOM_TEXTS = st.lists(
    st.lists(
        st.sampled_from(TEXT_FRAGMENTS) | st.text(st.characters(max_codepoint=0x900), max_size=2), max_size=25
    ).map("".join),
    max_size=6,
)


@given(RANDOM_TEXTS)
def test_counts_match_a_reference_implementation(texts):
    texts = [*texts, "zebra"]
    corpus = read_corpus(texts, stop_words="en")
    for index, row in zip(corpus.ids, corpus.counts.toarray(), strict=True):
        pretokens = normalize_texts([texts[index]])[0].split()
        words = [fold_case(normalize_token(token)) for pretoken in pretokens for token in tokenize_text(pretoken)]
        expected = Counter(word for word in words if word and word not in load_stop_list("en"))
        assert {fold_case(word): count for word, count in zip(corpus.vocabulary, row, strict=True) if count} == expected


@given(RANDOM_TEXTS, st.sampled_from(["en", "tr", "de,fr"]), st.booleans())
def test_a_deserialized_cleaning_reproduces_the_counts(texts, stop_words, stem):
    corpus = read_corpus([*texts, "zebra"], stop_words=stop_words, stem=stem, max_words=8)
    cleaning = Cleaning.from_json(corpus.cleaning.to_json())
    assert cleaning == corpus.cleaning
    assert cleaning.count(corpus.texts, corpus.vocabulary).toarray().tolist() == corpus.counts.toarray().tolist()


def test_a_deserialized_cleaning_uses_the_stored_stop_words():
    saved = json.loads(read_corpus(["The ox and the hen"]).cleaning.to_json())
    cleaning = Cleaning.from_json(json.dumps(saved | {"stop_words": ["ox"]}))
    assert cleaning.count(["The ox", None], ["the", "ox"]).toarray().tolist() == [[1, 0], [0, 0]]
    with pytest.raises(ValueError, match="not a cleaning"):
        Cleaning.from_json(json.dumps(saved | {"format": 99}))


def test_new_documents_are_matched_to_a_pretokenized_corpus():
    corpus = read_corpus([["Ox", "New York"], ["ox"]])
    assert corpus.vocabulary == ["New York", "Ox", "ox"]
    assert corpus.cleaning.count([["ox", "New York", "hen"]], corpus.vocabulary).toarray().tolist() == [[1, 0, 1]]
    assert corpus.cleaning.count(["An OX."], corpus.vocabulary).sum() == 1


def test_the_json_keys_are_stable():
    boundaries = WordBoundaries(is_presegmented=True, is_joined={"car\x02pet": True}, keeps_numbers=False)
    cleaning = Cleaning(("en",), frozenset({"the", "a"}), stem=True, boundaries=boundaries, boilerplate=("ox hen",))
    expected = {
        "format": 2,
        "languages": ["en"],
        "stop_words": ["a", "the"],
        "stem": True,
        "as_given": False,
        "boundaries": {"is_presegmented": True, "is_joined": {"car\x02pet": True}, "keeps_numbers": False},
        "boilerplate": ["ox hen"],
    }
    assert Cleaning.from_json(json.dumps(expected)) == cleaning
    cleaning = replace(cleaning, phrases=("new york",), chunk_size=200)
    expected |= {"format": 3, "phrases": ["new york"], "chunk_size": 200}
    assert json.loads(cleaning.to_json()) == expected
    assert Cleaning.from_json(json.dumps(expected)) == cleaning
