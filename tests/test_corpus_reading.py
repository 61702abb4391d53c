import csv
import io
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import io as scipy_io
from scipy import sparse

from ldarepro import read_corpus

R_CORPORA = Path(__file__).parent / "r_corpora"
TEXTS = ["The cat, and the dog; a cat's tail.", "", 'It said "null" or NA,\nnot nan', "The of and", "Dogs ran 42 km"]
IDS = ["007", "b", "NA", "d", "e"]
WORDS = ["cat", "dog", "dogs", "km", "na", "nan", "null", "ran", "said", "tail"]
TEXT_COUNTS = [[2, 1, 0, 0, 0, 0, 0, 0, 0, 1], [0, 0, 0, 0, 1, 1, 1, 0, 1, 0], [0, 0, 1, 1, 0, 0, 0, 1, 0, 0]]
COUNTS = [[2, 0, 1, 0], [3, 0, 1, 1], [4, 0, 2, 0]]
TERMS = ["apple", "null", "NA", "café"]


def format_csv(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()


def read_content(tmp_path, content, name="corpus.csv", file_encoding="utf-8", **options):
    (tmp_path / name).write_bytes(content.encode(file_encoding))
    return read_corpus(tmp_path / name, **options)


def summarize_corpus(corpus):
    return corpus.counts.toarray().tolist(), corpus.vocabulary, corpus.ids


ROWS = [["id", "year", "text"], *zip(IDS, range(2000, 2005), TEXTS, strict=True)]


@pytest.mark.parametrize(
    ("content", "name", "file_encoding"),
    [
        (format_csv(ROWS), "a.csv", "utf-8"),
        (format_csv(ROWS, delimiter=";"), "a.CSV", "utf-8-sig"),
        (format_csv(ROWS, delimiter="\t"), "a.tsv", "utf-16"),
        (format_csv(ROWS, quoting=csv.QUOTE_ALL, lineterminator="\r"), "a.csv", "utf-8"),
        ("Reviews\n\n" + format_csv(ROWS) + "\n,,\n", "a.csv", "utf-8"),
        ("My export,,\nSaved,today,\n,,\n" + format_csv(ROWS), "a.csv", "utf-8"),
        (format_csv([[" ID", "Year", "TEXT "], *ROWS[1:]]), "a.csv", "utf-8"),
        (format_csv([["", *ROWS[0]], *([index, *row] for index, row in enumerate(ROWS[1:]))]), "a.csv", "utf-8"),
    ],
)
def test_a_text_table_in_common_dialects(tmp_path, content, name, file_encoding):
    corpus = read_content(tmp_path, content, name, file_encoding)
    assert summarize_corpus(corpus) == (TEXT_COUNTS, WORDS, ["007", "NA", "e"])
    assert corpus.dropped == [("b", "empty"), ("d", "no words left after pruning")]


def test_every_other_form_of_text(tmp_path):
    frame = pd.DataFrame({"speech": [text or None for text in TEXTS]}, index=IDS)
    frame.rename_axis("id").to_excel(tmp_path / "a.xlsx", startrow=2)
    (tmp_path / "directory").mkdir()
    for index, text in enumerate(TEXTS):
        (tmp_path / "directory" / f"{index}.txt").write_text(text)
    lines = "\r\n".join(text.replace("\n", "\f") for text in TEXTS)
    kept = ["007", "NA", "e"]
    for corpus, ids in [
        (read_corpus(frame), kept),
        (read_corpus(frame["speech"]), kept),
        (read_corpus(tmp_path / "a.xlsx"), kept),
        (read_corpus(iter(TEXTS)), [0, 2, 4]),
        (read_corpus(tmp_path / "directory"), ["0.txt", "2.txt", "4.txt"]),
        (read_content(tmp_path, lines, "a.txt"), [1, 3, 5]),
        (read_content(tmp_path, format_csv([["text"], *zip(TEXTS)])), [0, 2, 4]),
    ]:
        assert summarize_corpus(corpus) == (TEXT_COUNTS, WORDS, ids)


@given(st.lists(st.text("ab ,;\t\"'\n|", max_size=30), min_size=2, max_size=6), st.sampled_from(",;\t"))
def test_any_text_round_trips_with_any_delimiter(tmp_path_factory, texts, delimiter):
    texts = [f"word {text} and a few more words" for text in texts]
    content = format_csv([["id", "text"], *enumerate(texts)], delimiter=delimiter)
    directory = tmp_path_factory.mktemp("csv")
    try:
        corpus = read_content(directory, content)
    except ValueError as error:  # Each line of a text can look like a row.
        assert "separate rows" in str(error)
        corpus = read_content(directory, content, quote='"')
    assert corpus.texts == texts


def test_short_texts_beside_numbers_are_text(tmp_path):
    corpus = read_content(tmp_path, "user,year,stars,tweet\nann,2020,4,red fox ran\nbob,2021,5,big red bus\n")
    assert (corpus.vocabulary, corpus.ids) == (["big", "bus", "fox", "ran", "red"], ["ann", "bob"])


def test_a_very_long_cell(tmp_path):
    corpus = read_content(tmp_path, format_csv([["id", "text"], [1, "apple, pear; " * 40_000], [2, "pear"]]))
    assert corpus.counts.toarray().tolist() == [[40_000, 40_000], [0, 1]]


def test_token_lists_are_taken_as_given():
    corpus = read_corpus([["The", "New York", "42"], [], ["The", "The"]])
    assert summarize_corpus(corpus) == ([[1, 1, 1], [0, 0, 2]], ["42", "New York", "The"], [0, 2])


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_words_are_whole_in_any_script(form):
    words = ["café", "naïve", "हिन्दी", "தமிழ்", "한국어", "می\u200cخواهم", "ελληνικά", "中文", "м'яч"]  # noqa: RUF001
    corpus = read_corpus([unicodedata.normalize(form, " ".join(words).upper())], stop_words="none")
    assert corpus.vocabulary == sorted(words)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Der Hund und die Katze sind in dem Haus", ["haus", "hund", "katze"]),
        ("Le chat et l'oiseau sont dans la maison", ["chat", "maison", "oiseau"]),
    ],
)
def test_the_stop_list_follows_the_language(text, words):
    assert read_corpus([text]).vocabulary == words


def test_pruning_options(tmp_path):
    texts = ["x y z z", "x y w", "x v"]
    (tmp_path / "stop.txt").write_text("X\nw\n")
    assert read_corpus(texts, stop_words=str(tmp_path / "stop.txt")).vocabulary == ["v", "y", "z"]
    assert read_corpus(texts, stop_words=None, min_docs=2, max_doc_share=0.9).vocabulary == ["y"]
    assert read_corpus(texts, stop_words=["x"], max_words=2).vocabulary == ["y", "z"]


@pytest.mark.parametrize(
    "name",
    [
        *("dtm.rda", "tdm.rds", "matrix.rds", "dgCMatrix.rds", "dgTMatrix.rds", "dgRMatrix.rds", "dgeMatrix.rds"),
        *("write_csv.csv", "write_csv2.csv", "write_table.tsv", "write_table.txt"),
    ],
)
def test_counts_saved_by_r(name):
    assert summarize_corpus(read_corpus(R_CORPORA / name)) == (COUNTS, TERMS, ["a", "b", "c"])


@pytest.mark.parametrize(
    "name",
    ["data_frame", "SimpleCorpus", "VCorpus", "quanteda_corpus", "quanteda_tokens", "quanteda_dfm", "quanteda_padded"],
)
def test_corpora_saved_by_r_keep_their_metadata(name):
    corpus = read_corpus(R_CORPORA / f"{name}.rds")
    totals = dict(zip(corpus.vocabulary, corpus.counts.sum(axis=0), strict=True))
    assert totals == {"wheat": 2, "barley": 1, "tax": 1}
    assert corpus.metadata["party"].to_dict() == {"a": "red", "c": "red"}
    assert corpus.metadata["day"].dt.month.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("character", ["a", "c"]),
        ("text_list", ["a", "c"]),
        ("token_lists", ["a", "c"]),
        ("sapply", [1, 2]),
        ("numbered_corpus", [1, 3]),
    ],
)
def test_texts_saved_by_r_keep_their_names(name, ids):
    corpus = read_corpus(R_CORPORA / f"{name}.rds")
    assert summarize_corpus(corpus) == ([[1, 0, 1], [0, 1, 1]], ["barley", "tax", "wheat"], ids)


@pytest.mark.parametrize("name", ["stm", "lda", "stm_documents"])
def test_words_are_numbered_as_their_r_package_does(name):
    table = pd.DataFrame(COUNTS, columns=TERMS)
    words = read_corpus(R_CORPORA / "stm.rds").vocabulary if name == "stm_documents" else None
    corpus = read_corpus(R_CORPORA / f"{name}.rds", vocabulary=words)
    assert corpus.counts.toarray().tolist() == table[corpus.vocabulary].to_numpy().tolist()
    assert corpus.counts.sum() == 14


def test_counts_with_no_names(tmp_path):
    matrix = sparse.coo_array(COUNTS)
    scipy_io.mmwrite(tmp_path / "a.mtx", matrix)
    sparse.save_npz(tmp_path / "sparse.npz", matrix)
    np.savez(tmp_path / "dense.npz", np.array(COUNTS, float))
    np.savetxt(tmp_path / "bare.csv", COUNTS, delimiter=",")
    pd.DataFrame(COUNTS).to_csv(tmp_path / "indexed.csv")
    pd.DataFrame(COUNTS).to_csv(tmp_path / "numbered.csv", index=False)
    (tmp_path / "a.ldac").write_text("2 0:2 2:1\n3 0:3 2:1 3:1\n2 0:4 2:2\n")
    for source in [*tmp_path.iterdir(), COUNTS, matrix, pd.DataFrame(COUNTS)]:
        assert summarize_corpus(read_corpus(source, vocabulary=TERMS))[:2] == (COUNTS, TERMS), source


@pytest.mark.parametrize("name", ["doc_id", "ID", "", "respondent"])
def test_a_numeric_id_column_is_never_a_word(tmp_path, name):
    corpus = read_content(
        tmp_path, format_csv([[name, "name", "id", "text"], *([100 + index, 1, index % 2, 2.0] for index in range(12))])
    )
    assert (corpus.vocabulary, corpus.ids[0], corpus.counts.sum()) == (["name", "id", "text"], 100, 42)


def test_a_pivot_tables_totals_are_not_a_document_or_a_word(tmp_path):
    table = pd.DataFrame(COUNTS, ["a", "b", "c"], TERMS).assign(Total=lambda table: table.sum(axis=1))
    table.loc["Total"] = table.sum()
    assert summarize_corpus(read_content(tmp_path, table.to_csv())) == (COUNTS, TERMS, ["a", "b", "c"])


@pytest.mark.parametrize("separator", ["; ", ", ", " | ", "\0"])
def test_a_single_column_is_never_split(tmp_path, separator):
    texts = [f"apples and pears{separator}plums and figs number{index}" for index in range(30)]
    assert read_content(tmp_path, format_csv([["text"], *zip(texts)])).counts.sum(axis=1).tolist() == [5] * 30


def test_transposing_swaps_the_names(tmp_path):
    pd.DataFrame(COUNTS, ["a", "b", "c"], TERMS).T.to_csv(tmp_path / "a.csv")
    assert summarize_corpus(read_corpus(tmp_path / "a.csv", transpose=True)) == (COUNTS, TERMS, ["a", "b", "c"])


SENTENCE = "some words that make a sentence"


@pytest.mark.parametrize(
    ("content", "file_encoding", "message"),
    [
        (f"title,body\n{SENTENCE} 1,{SENTENCE}\n{SENTENCE},{SENTENCE} 2\n", "utf-8", "'title', 'body'.*--text-column"),
        ("text\ncafé au lait\n", "cp1252", "--encoding"),
        ("a,b\n0.25,1\n1,2\n", "utf-8", "tf-idf"),
        ("a;b;c\n0,25;1;1\n1;2;3\n", "utf-8", "tf-idf"),
        ("a,b\n1,\n0,2\n", "utf-8", "column 'b' holds ''"),
        ("a;b\n1.000;3\n1;2\n", "utf-8", "holds '1.000'"),
        (f'id,text\n1,"{SENTENCE}, and more"\n2,"{SENTENCE}, cut off', "utf-8", "quotation mark"),
        (f"id,text\n1,{SENTENCE}\n2,{SENTENCE}, and more\n3,{SENTENCE}\n", "utf-8", "row 3 has 3 cells"),
        (
            f"id,text\n1,{SENTENCE}\n{SENTENCE}\n{SENTENCE}\n{SENTENCE}\n{SENTENCE}\n2,{SENTENCE}\n",
            "utf-8",
            "row 3 has 1 cell",
        ),
        ("id,text\n", "utf-8", "no documents"),
        ("", "utf-8", "empty"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, content, file_encoding, message):
    with pytest.raises(ValueError, match=message):
        read_content(tmp_path, content, file_encoding=file_encoding)


def test_weights_from_r_are_refused():
    with pytest.raises(ValueError, match="counts"):
        read_corpus(R_CORPORA / "tfidf.rds")


def test_options_named_in_errors_resolve_them(tmp_path):
    content = f"title,body\n{SENTENCE},café\n"
    assert read_content(
        tmp_path, content, file_encoding="cp1252", encoding="cp1252", text_column="Body"
    ).vocabulary == ["café"]
    assert read_corpus(["今天 天气 很 好"], stop_words="none").counts.sum() == 4


def test_date_format_is_kept():
    table = {"text": ["wheat", "oats"], "day": ["01/02/2020"] * 2}
    assert read_corpus(table, date_format="%d/%m/%Y").date_format == "%d/%m/%Y"
    with pytest.raises(ValueError, match="matches no value"):
        read_corpus(table, date_format="%Y-%m-%d")


@pytest.mark.parametrize("date_format", ["dd/mm/yyyy", "%Q", "%d/%d", "%Y%", 3])
def test_invalid_date_format_is_refused_before_reading(date_format):
    with pytest.raises(ValueError, match="date_format"):
        read_corpus("missing.csv", date_format=date_format)


def test_text_columns_name_the_columns_that_were_read():
    table = {"Title": ["Wheat prices", "Barley prices"], "text": ["Wheat is dear", "Barley is cheap"]}
    assert read_corpus(table).text_columns == ("text",)
    assert read_corpus(table, text_column=["title", 2]).text_columns == ("Title", "text")
    assert read_corpus(table["text"]).text_columns == ()
